import { create, fromJson } from "@bufbuild/protobuf";
import { type Timestamp, TimestampSchema, timestampFromDate } from "@bufbuild/protobuf/wkt";
import type { AnyEvents, TypeIn } from "./catalog.js";
import {
  type PublishEventRequest,
  PublishEventRequestSchema,
  type PublishEventResponse,
} from "./gen/redial/v1/event_pb.js";

/** Something that happened, to be told to an organization's webhooks. */
export type NewEvent<Events = AnyEvents> = Content<Events> & EventDetails;

/** An event's type and its data, which must agree as `Events` says. */
export type Content<Events> = {
  [Type in TypeIn<Events>]: ContentOfType<Type, Events[Type]> & NeedsData<Events[Type]>;
}[TypeIn<Events>];

interface ContentOfType<Type, Data> {
  /** What happened, such as `"invoice.paid"`. */
  type: Type;
  /** Any value that `JSON.stringify` can encode, with no `NaN`, `Infinity`, `Map` or `Set` in it. The default is `{}`. */
  data?: Data;
  /** JSON text, in place of `data`, that reaches receivers byte for byte. */
  rawData?: string;
}

/** Demands data unless the default, an empty object, fits its type. */
type NeedsData<Data> = Record<never, never> extends Data ? unknown : { data: Data } | { rawData: string };

interface EventDetails {
  /** May be left out if the token is one organization's. */
  organizationId?: string;
  /** When it occurred. An RFC 3339 string can carry microseconds. The default is now. */
  timestamp?: Date | string;
  /** Up to 5 labels to find it by, such as `"order:123"`. */
  tags?: string[];
  /** Up to 10 parts of the organization that it concerns. A webhook with channels gets only events that share one. */
  channels?: string[];
  /** Within one organization, the same key gives the same event and no second delivery. */
  idempotencyKey?: string;
  /** An ordered webhook gets the events of one key one at a time, in order. */
  orderingKey?: string;
}

/** Encodes an event, or throws a `TypeError`. `path` comes before a field's name in the error. */
export function toRequest(event: NewEvent, path = ""): PublishEventRequest {
  return create(PublishEventRequestSchema, {
    organizationId: event.organizationId,
    type: event.type,
    data: field(`${path}data`, () => dataText(event)),
    timestamp: field(`${path}timestamp`, () => toTimestamp(event.timestamp)),
    tags: event.tags,
    channels: event.channels,
    idempotencyKey: event.idempotencyKey,
    orderingKey: event.orderingKey,
  });
}

/** Is {@link toRequest} with a random idempotency key by default, so that the request is safe to repeat. */
export function toRepeatableRequest(event: NewEvent, path = ""): PublishEventRequest {
  return { ...toRequest(event, path), idempotencyKey: event.idempotencyKey || `auto_${crypto.randomUUID()}` };
}

/**
 * Hides the random key's work. Only an earlier try of the same call can have used that key,
 * so to the caller the event is new.
 */
export function toResult(response: PublishEventResponse, callersKey: string | undefined): PublishEventResponse {
  return callersKey ? response : { ...response, duplicate: false };
}

function field<T>(name: string, encode: () => T): T {
  try {
    return encode();
  } catch (cause) {
    throw new TypeError(`${name}: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

function dataText({ data, rawData }: NewEvent): string {
  if (data === undefined) {
    return rawData ?? "{}";
  }
  if (rawData !== undefined) {
    throw new Error("give data or rawData, not both");
  }
  const text: string | undefined = JSON.stringify(data, refuseLoss);
  if (text === undefined) {
    throw new Error(`JSON has no form for this ${typeof data}; give an object, an array or a plain value`);
  }
  return text;
}

/** Stops at the values that `JSON.stringify` would silently write as `null` or `{}`. */
function refuseLoss(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new Error(`JSON has no form for ${value}, at the key "${key}"; give null or a string`);
  }
  if (value instanceof Map || value instanceof Set) {
    throw new Error(
      `JSON has no form for a ${value.constructor.name}, at the key "${key}"; give an object or an array`,
    );
  }
  return value;
}

function toTimestamp(time: Date | string | undefined): Timestamp | undefined {
  if (time === undefined) {
    return undefined;
  }
  if (typeof time === "string") {
    return fromJson(TimestampSchema, time);
  }
  if (Number.isNaN(time.getTime())) {
    throw new Error("is an invalid Date");
  }
  return timestampFromDate(time);
}
