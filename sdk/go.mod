module github.com/redial-webhooks/redial/sdk

go 1.24.0

// These are the oldest versions that work, so that an application can keep its own.
require (
	connectrpc.com/connect v1.19.0
	github.com/redial-webhooks/redial/gen v0.0.0-20270101073849-810d02647226
	github.com/shopspring/decimal v1.3.1
	github.com/standard-webhooks/standard-webhooks/libraries v1.3.0 // Earlier ones accept an empty secret.
	google.golang.org/genproto/googleapis/rpc v0.0.0-20240318140521-94a12d6c2237
	google.golang.org/protobuf v1.36.9
	pgregory.net/rapid v1.1.0
)

require buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go v1.36.6-20250613105001-9f2d3c737feb.1 // indirect
