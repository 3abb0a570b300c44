import { fromJson } from "@bufbuild/protobuf";
import { TimestampSchema } from "@bufbuild/protobuf/wkt";

/** A webhook whose signature has been verified. */
export interface ReceivedEvent {
  /** Its `webhook-id`, which is the same on every retry, replay and resend. */
  id: string;
  /** What happened. It is empty if the body is data alone. */
  type: string;
  /**
   * When it occurred, in RFC 3339, because a `Date` would drop the microseconds. There is none if
   * the body is data alone: the `webhook-timestamp` header can't stand in, being the time of one attempt.
   */
  timestamp?: string;
  /** The publisher's JSON, as `JSON.parse` reads it. */
  data: unknown;
  /** The request's body as it was sent, for numbers that `JSON.parse` would round. */
  body: string;
  /** Marks a test request, whose data is only an example. */
  test: boolean;
}

/** Returns the fields of an event that come from its body. Throws if it is malformed. */
export function decode(bytes: Buffer, dataOnly: boolean): Omit<ReceivedEvent, "id" | "test"> {
  const body = bytes.toString();
  const json: unknown = JSON.parse(body);
  if (dataOnly) {
    return { type: "", data: json, body };
  }
  const { type, timestamp, data }: Record<string, unknown> = Object(json);
  if (typeof type !== "string" || type === "" || typeof timestamp !== "string" || data === undefined) {
    throw new Error(`it lacks type, timestamp or data; if the webhook's body_format is "data", set dataOnly`);
  }
  microseconds(timestamp); // One that can't be compared must not be acknowledged.
  return { type, timestamp, data, body };
}

/** Returns the whole microseconds from 1970 to an RFC 3339 time. Throws if it is malformed. */
export function microseconds(timestamp: string): bigint {
  const { seconds, nanos } = fromJson(TimestampSchema, timestamp);
  return seconds * 1_000_000n + BigInt(nanos) / 1000n;
}
