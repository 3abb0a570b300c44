import { type Bytes, isBytes, toText } from "../bytes.js";

/** A header's value as frameworks and Kafka's clients give it, or an attribute from the SQS API or from Lambda. */
type HeaderValue =
  | Bytes
  | readonly Bytes[]
  | readonly number[]
  | { StringValue?: string | undefined }
  | { stringValue?: string | undefined }
  | null
  | undefined;

type HeaderRecord = Readonly<Record<string, HeaderValue>>;

/**
 * The headers of a request or of a Kafka record, or the attributes of an SQS message. They may be an
 * object, a `Headers`, a `Map`, or a list of pairs or of objects. The names may be in any case.
 */
export type MessageHeaders = Headers | HeaderRecord | Iterable<readonly [Bytes, HeaderValue] | HeaderRecord>;

/** Returns the headers as text, by their names in lower case. */
export function readHeaders(headers: MessageHeaders | undefined): Map<string, string> {
  const items = Symbol.iterator in Object(headers) ? [...(headers as Iterable<object>)] : [headers ?? {}];
  const pairs = items.flatMap((item) => (Array.isArray(item) ? [item] : Object.entries(item)));
  return new Map(pairs.map(([name, value]) => [toText(name).toLowerCase(), valueText(value)]));
}

function valueText(value: unknown): string {
  if (isBytes(value)) {
    return toText(value);
  }
  if (Array.isArray(value)) {
    // Lambda gives the bytes of a Kafka header as numbers.
    return typeof value[0] === "number" ? toText(Uint8Array.from(value)) : value.map(valueText).join();
  }
  const { StringValue, stringValue }: { StringValue?: string; stringValue?: string } = Object(value);
  return StringValue ?? stringValue ?? "";
}
