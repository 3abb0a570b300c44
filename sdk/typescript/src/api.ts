// The generated messages and services, under one name.

export * from "./gen/redial/v1/alert_pb.js";
export * from "./gen/redial/v1/audit_pb.js";
export * from "./gen/redial/v1/authentication_pb.js";
export * from "./gen/redial/v1/broker_pb.js";
export * from "./gen/redial/v1/defaults_pb.js";
export * from "./gen/redial/v1/delivery_pb.js";
export * from "./gen/redial/v1/erasure_pb.js";
export * from "./gen/redial/v1/event_pb.js";
export * from "./gen/redial/v1/hold_pb.js";
export * from "./gen/redial/v1/operations_pb.js";
export * from "./gen/redial/v1/organization_pb.js";
export * from "./gen/redial/v1/policy_pb.js";
export * from "./gen/redial/v1/pull_pb.js";
export * from "./gen/redial/v1/replay_pb.js";
export * from "./gen/redial/v1/search_pb.js";
export * from "./gen/redial/v1/traffic_pb.js";
export * from "./gen/redial/v1/usage_pb.js";
export * from "./gen/redial/v1/webhook_pb.js";
