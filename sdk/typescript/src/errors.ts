import { fromBinary } from "@bufbuild/protobuf";
import { StringValueSchema } from "@bufbuild/protobuf/wkt";
import type { Code, ConnectError } from "@connectrpc/connect";

/** A call that failed. A refusal that a program would branch on has a subclass of its own. */
export class RedialError extends Error {
  override readonly name: string = "RedialError";
  declare readonly cause: ConnectError;
  /** The kind of failure, such as `Code.NotFound`. */
  readonly code: Code;
  /** Such as `"WebhookPaused"`. Most errors have none; expect new ones. */
  readonly reason: string | undefined;
  /** How long the server asks the caller to wait, if it does. */
  readonly retryAfterMs: number | undefined;

  constructor(cause: ConnectError) {
    super(cause.message, { cause });
    this.code = cause.code;
    this.reason = reasonOf(cause);
    const seconds = Number(cause.metadata.get("retry-after"));
    this.retryAfterMs = seconds > 0 ? seconds * 1000 : undefined;
  }
}

/** The event does not fit the catalog, and the server's `validation` is `enforce`. */
export class EventInvalidError extends RedialError {
  override readonly name = "EventInvalidError";
}

/** The operator has withdrawn the event, so nothing sends it again. */
export class EventWithdrawnError extends RedialError {
  override readonly name = "EventWithdrawnError";
}

/** The idempotency key belongs to an event with another type or other data. */
export class IdempotencyKeyReusedError extends RedialError {
  override readonly name = "IdempotencyKeyReusedError";
}

/** The `requestId` belongs to an earlier call with other input. */
export class RequestIdReusedError extends RedialError {
  override readonly name = "RequestIdReusedError";
}

/** The operator holds the webhook's sending, so it cannot be tested. */
export class SendingHeldError extends RedialError {
  override readonly name = "SendingHeldError";
}

/** The webhook was edited after the update's `etag` was read. */
export class WebhookChangedError extends RedialError {
  override readonly name = "WebhookChangedError";
}

/** The webhook must be set to `active` first. */
export class WebhookPausedError extends RedialError {
  override readonly name = "WebhookPausedError";
}

/** The organization has used up today's replays; `retryAfterMs` runs to midnight UTC. */
export class WebhookReplayQuotaExceededError extends RedialError {
  override readonly name = "WebhookReplayQuotaExceededError";
}

/** The webhook has as many live secrets as it may; one must expire first. */
export class WebhookTooManySecretsError extends RedialError {
  override readonly name = "WebhookTooManySecretsError";
}

const classByReason = new Map<string | undefined, typeof RedialError>([
  ["EventInvalid", EventInvalidError],
  ["EventWithdrawn", EventWithdrawnError],
  ["IdempotencyKeyReused", IdempotencyKeyReusedError],
  ["RequestIdReused", RequestIdReusedError],
  ["SendingHeld", SendingHeldError],
  ["WebhookChanged", WebhookChangedError],
  ["WebhookPaused", WebhookPausedError],
  ["WebhookReplayQuotaExceeded", WebhookReplayQuotaExceededError],
  ["WebhookTooManySecrets", WebhookTooManySecretsError],
]);

/** Returns the error of the class that fits the failure's reason. */
export function toRedialError(failure: ConnectError): RedialError {
  const ErrorClass = classByReason.get(reasonOf(failure)) ?? RedialError;
  return new ErrorClass(failure);
}

function reasonOf(failure: ConnectError): string | undefined {
  for (const detail of failure.details) {
    if ("type" in detail && detail.type === "google.rpc.ErrorInfo") {
      // The reason is field 1, as a StringValue's value is, so google/rpc need not be generated.
      return fromBinary(StringValueSchema, detail.value).value;
    }
  }
  return undefined;
}
