import {
  createRegistry,
  type DescMessage,
  type JsonValue,
  type Message,
  toJson as messageToJson,
} from "@bufbuild/protobuf";
import { DurationSchema, TimestampSchema } from "@bufbuild/protobuf/wkt";
import * as api from "./api.js";

/**
 * Returns a result, any message in it, or a list of them, as a value that `JSON.stringify` can
 * write. Times become RFC 3339 strings and durations strings such as `"1.5s"`, as in the JSON API.
 * Zero values are written out, and a time or other message that is not set is left out.
 */
export function toJson(result: Message | readonly Message[] | undefined): JsonValue {
  if (result === undefined) {
    return null;
  }
  if (Array.isArray(result)) {
    return result.map(toJson);
  }
  const message = result as Message;
  const schema = registry.getMessage(message.$typeName);
  if (!schema) {
    throw new TypeError("toJson takes a message that the SDK returned, or a list of such messages");
  }
  return messageToJson(schema, message, { alwaysEmitImplicit: true });
}

const schemas: DescMessage[] = Object.values(api).filter((descriptor) => descriptor.kind === "message");
const registry = createRegistry(DurationSchema, TimestampSchema, ...schemas);
