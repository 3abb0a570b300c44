import type { AnyEvents, TypeIn } from "../catalog.js";
import { microseconds } from "../time.js";
import { messageOf } from "./failure.js";

/** A webhook whose signature has been verified. Given `Events`, a test of its `type` narrows its `data`. */
export type ReceivedEvent<Events = AnyEvents> = {
  [Type in TypeIn<Events>]: EventOfType<Type, Events[Type]>;
}[TypeIn<Events>];

/** A {@link ReceivedEvent} of one type. */
export interface EventOfType<Type, Data> {
  /** Its `webhook-id`, which is the same on every retry, replay and resend. */
  id: string;
  /** What happened. It is empty if the body is data alone. */
  type: Type;
  /**
   * When it occurred, in RFC 3339, because a `Date` would drop the microseconds. There is none if
   * the body is data alone: the `webhook-timestamp` header can't stand in, being the time of one attempt.
   */
  timestamp?: string;
  /** The publisher's JSON, as `JSON.parse` reads it. */
  data: Data;
  /** The request's body as it was sent, for numbers that `JSON.parse` would round. */
  body: string;
  /** Marks a test request, whose data is only an example. */
  test: boolean;
}

/** Says that a body is not JSON, or has no envelope. */
export class MalformedBodyError extends Error {
  override readonly name = "MalformedBodyError";
}

/** Adds the fields that come from the body, or throws a {@link MalformedBodyError}. */
export function decode<Events>(
  message: Pick<ReceivedEvent, "id" | "body" | "test">,
  dataOnly: boolean,
): ReceivedEvent<Events> {
  try {
    const json: unknown = JSON.parse(message.body);
    // The caller vouches for Events.
    return { ...message, ...(dataOnly ? { type: "", data: json } : openEnvelope(json)) } as ReceivedEvent<Events>;
  } catch (cause) {
    throw new MalformedBodyError(`the body is malformed: ${messageOf(cause)}`, { cause });
  }
}

function openEnvelope(json: unknown): Pick<ReceivedEvent, "type" | "timestamp" | "data"> {
  const { type, timestamp, data }: Record<string, unknown> = Object(json);
  if (typeof type !== "string" || type === "" || typeof timestamp !== "string" || data === undefined) {
    throw new Error(`it lacks type, timestamp or data; if the webhook's body_format is "data", set dataOnly`);
  }
  microseconds(timestamp); // One that can't be compared must not be acknowledged.
  return { type, timestamp, data };
}
