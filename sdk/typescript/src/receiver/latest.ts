import { microseconds } from "../time.js";
import type { ReceivedEvent } from "./event.js";

/** A value and the event that set it. Keep all three fields, as JSON or in text columns. */
export interface Latest<T> {
  value: T;
  timestamp?: string;
  eventId: string;
}

/** What places an event among others. */
export type Position = Pick<ReceivedEvent, "id" | "timestamp">;

/**
 * Returns the new value if its event is later than the one held, and otherwise `held` itself.
 * Whatever the order of the events, and however often each comes, the one that occurred last wins.
 * Timestamps are compared to the microsecond, and a tie goes to the greater id.
 */
export function latest<T>(held: Latest<T> | null | undefined, event: Position, value: T): Latest<T> {
  const time = timeOf(event); // First, so that a malformed one throws and is never held.
  if (held && (time < timeOf(held) || (time === timeOf(held) && event.id <= held.eventId))) {
    return held;
  }
  return { value, timestamp: event.timestamp, eventId: event.id };
}

function timeOf({ timestamp }: { timestamp?: string }): bigint {
  return microseconds(timestamp ?? "0001-01-01T00:00:00Z");
}
