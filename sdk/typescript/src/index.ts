/**
 * Redial's client, a thin layer over the generated one. It adds a bearer token, errors that
 * `instanceof` can tell apart, iterators over pages, and publishing that is safe to retry.
 * Start at {@link Redial}. To receive webhooks, see `@redial-webhooks/sdk/receiver`, and to
 * test an application, `@redial-webhooks/sdk/testing`.
 *
 * @module
 */

export { durationFromMs, durationMs, timestampDate, timestampFromDate } from "@bufbuild/protobuf/wkt";
export { type CallOptions, Code } from "@connectrpc/connect";
export * from "./api.js";
export type { AnyEvents } from "./catalog.js";
export { Redial, type RedialOptions } from "./client.js";
export type { ConsumerOptions, PulledEvent } from "./consume.js";
export {
  EventInvalidError,
  EventWithdrawnError,
  IdempotencyKeyReusedError,
  RedialError,
  RequestIdReusedError,
  SendingHeldError,
  WebhookChangedError,
  WebhookPausedError,
  WebhookReplayQuotaExceededError,
  WebhookTooManySecretsError,
} from "./errors.js";
export type { NewEvent } from "./event.js";
export { toJson } from "./json.js";
export { publishTx, type Transaction } from "./transaction.js";
