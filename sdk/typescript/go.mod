// This file only keeps the TypeScript SDK out of the Go SDK's module.
module github.com/redial-webhooks/redial/sdk/typescript
