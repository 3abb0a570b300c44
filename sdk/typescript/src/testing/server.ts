// What a server does with an event. A test gives the same events to the fake and to a real server.

import { type Timestamp, timestampNow } from "@bufbuild/protobuf/wkt";
import { toBytes } from "../bytes.js";
import type { PublishEventRequest } from "../gen/redial/v1/event_pb.js";
import { messageOf } from "../receiver/failure.js";
import { formatTime } from "../time.js";

export const maxBatch = 1000;
const maxCharacters = 255;
const maxChannels = 10;
const maxDataBytes = 1 << 20;
const maxTags = 5;

export function newEventId(): string {
  return `evt_${crypto.randomUUID().replaceAll("-", "").slice(0, 26).toUpperCase()}`;
}

/** Returns the JSON text that receivers get for a request's data. */
export function storedData(data: string): string {
  return data.replace(/^\uFEFF/, "") || "{}";
}

/** Returns the body that a webhook with the usual format gets. */
export function envelope(type: string, data: string, timestamp: Timestamp = timestampNow()): string {
  return `{"type":"${type}","timestamp":"${formatTime(timestamp)}","data":${data}}`;
}

/** Names the field for which a server would refuse an event, if there is one. */
export function eventProblem(request: PublishEventRequest): string | undefined {
  if (request.type.startsWith("redial.")) {
    return `type: types that begin with "redial." are Redial's own; choose another prefix`;
  }
  return (
    textProblem("organization_id", [request.organizationId]) ??
    typeProblem(request.type) ??
    labelsProblem("tags", request.tags, maxTags) ??
    labelsProblem("channels", request.channels, maxChannels) ??
    textProblem("idempotency_key", [request.idempotencyKey]) ??
    textProblem("ordering_key", [request.orderingKey]) ??
    textProblem("request_id", [request.requestId]) ??
    timeProblem(request.timestamp) ??
    dataProblem(storedData(request.data))
  );
}

export function typeProblem(type: string): string | undefined {
  return /^[\w.:/[\]@+-]{1,255}$/.test(type)
    ? undefined
    : "type: must be 1 to 255 letters, digits or the characters _ - . : / [ ] @ +";
}

export function dataProblem(data: string): string | undefined {
  const { length } = toBytes(data);
  if (length > maxDataBytes) {
    return `data: is ${length} bytes, and the limit is 1 MiB`;
  }
  try {
    JSON.parse(data);
    return undefined;
  } catch (error) {
    return `data: must be JSON text: ${messageOf(error)}`;
  }
}

function timeProblem(timestamp: Timestamp | undefined): string | undefined {
  return timestamp && /^([+-]|0000)/.test(formatTime(timestamp))
    ? "timestamp: must be a time between the years 1 and 9999"
    : undefined;
}

function labelsProblem(field: string, labels: string[], most: number): string | undefined {
  return labels.length > most || labels.includes("")
    ? `${field}: there may be ${most}, and none may be empty`
    : textProblem(field, labels);
}

function textProblem(field: string, texts: string[]): string | undefined {
  return texts.some((text) => [...text].length > maxCharacters || text.includes("\0"))
    ? `${field}: may have ${maxCharacters} characters, and no NUL`
    : undefined;
}
