module github.com/redial-webhooks/redial/gen

go 1.24.0

// These are the oldest versions that work, so that an application can keep its own.
require (
	buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go v1.36.6-20250613105001-9f2d3c737feb.1
	connectrpc.com/connect v1.19.0
	google.golang.org/protobuf v1.36.9
)
