import { fromJson } from "@bufbuild/protobuf";
import { type Timestamp, TimestampSchema } from "@bufbuild/protobuf/wkt";

/** Returns the whole microseconds from 1970 to an RFC 3339 time. Throws if it is malformed. */
export function microseconds(timestamp: string): bigint {
  const { seconds, nanos } = fromJson(TimestampSchema, timestamp);
  return seconds * 1_000_000n + BigInt(nanos) / 1000n;
}

/** Writes a time as a webhook's body has it: in UTC, and cut to the microsecond. */
export function formatTime({ seconds, nanos }: Timestamp): string {
  const fraction = String(nanos).padStart(9, "0").slice(0, 6);
  return new Date(Number(seconds) * 1000).toISOString().replace(".000Z", `.${fraction}Z`);
}
