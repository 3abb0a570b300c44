import { create, toBinary } from "@bufbuild/protobuf";
import { StringValueSchema } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, createConnectRouter } from "@connectrpc/connect";
import { createFetchHandler } from "@connectrpc/connect/protocol";
import type { AnyEvents } from "../catalog.js";
import { Redial } from "../client.js";
import { EventService, type PublishEventRequest } from "../gen/redial/v1/event_pb.js";
import { decode, type ReceivedEvent } from "../receiver/event.js";
import { envelope, eventProblem, maxBatch, newEventId, storedData } from "./server.js";

/** An event as a receiver would get it, and the rest of what it was published with. */
export type PublishedEvent<Events = AnyEvents> = ReceivedEvent<Events> &
  Pick<PublishEventRequest, "organizationId" | "tags" | "channels" | "idempotencyKey" | "orderingKey">;

/** An event that has been accepted. */
interface Accepted {
  id: string;
  body: string;
  request: PublishEventRequest;
}

/**
 * Stands in for a server, in memory. It refuses a malformed event and honours idempotency keys as a
 * server does. It has every organization, and no webhooks or catalog.
 */
export class Fake<Events = AnyEvents> {
  /**
   * A real client, to give to the code under test. It publishes to the fake, and does not retry.
   * Any other call fails with `Code.Unimplemented`.
   */
  readonly client: Redial<Events>;

  // An event with no idempotency key is under its id. A Map keeps the order in which they came.
  readonly #acceptedByKey = new Map<string, Accepted>();
  #failure: Code | undefined;

  constructor() {
    const { handlers } = createConnectRouter().service(EventService, {
      publishEvent: (request) => this.#publish([request], () => "")[0] ?? {},
      publishEvents: ({ events }) => ({ results: this.#publish(events, (index) => `events[${index}].`) }),
    });
    const fetch: typeof globalThis.fetch = async (url, init) => {
      init?.signal?.throwIfAborted();
      const handler = handlers.find(({ requestPath }) => String(url).endsWith(requestPath));
      if (!handler) {
        throw new ConnectError("the fake only publishes; use a throwaway server for other calls", Code.Unimplemented);
      }
      return createFetchHandler(handler)(new Request(url, { ...init, signal: null }));
    };
    this.client = new Redial({ url: "http://fake.invalid", token: "fake", retryForMs: 0, fetch });
  }

  /** The events that have been accepted, oldest first, without duplicates. */
  get events(): PublishedEvent<Events>[] {
    return [...this.#acceptedByKey.values()].map(({ id, body, request }) => {
      const { organizationId, tags, channels, idempotencyKey, orderingKey } = request;
      const event = decode<Events>({ id, body, test: false }, false);
      return { ...event, organizationId, tags: [...tags], channels: [...channels], idempotencyKey, orderingKey };
    });
  }

  /** Has every publish fail with a code, such as `Code.Unavailable`, until it is called with `undefined`. */
  fail(code: Code | undefined): void {
    this.#failure = code;
  }

  /** Accepts all of the events or none. A refusal begins with the place of the one at fault. */
  #publish(requests: PublishEventRequest[], place: (index: number) => string) {
    if (this.#failure !== undefined) {
      throw new ConnectError("the fake was told to fail", this.#failure);
    }
    check(requests, place);
    const added = new Map<string, Accepted>();
    const results = requests.map((request, index) => {
      const id = newEventId();
      const key = request.idempotencyKey ? `${request.organizationId}\0${request.idempotencyKey}` : id;
      const earlier = this.#acceptedByKey.get(key) ?? added.get(key);
      if (!earlier) {
        added.set(key, { id, request, body: envelope(request.type, storedData(request.data), request.timestamp) });
        return { eventId: id };
      }
      if (!repeats(request, earlier.request)) {
        throw keyReused(place(index), request.idempotencyKey);
      }
      return { eventId: earlier.id, duplicate: true };
    });
    for (const [key, event] of added) {
      this.#acceptedByKey.set(key, event);
    }
    return results;
  }
}

function check(requests: PublishEventRequest[], place: (index: number) => string): void {
  if (requests.length === 0 || requests.length > maxBatch) {
    const problem = `events: there are ${requests.length}, and a batch has 1 to ${maxBatch}`;
    throw new ConnectError(problem, Code.InvalidArgument);
  }
  for (const [index, request] of requests.entries()) {
    const problem = eventProblem(request);
    if (problem !== undefined) {
      throw new ConnectError(place(index) + problem, Code.InvalidArgument);
    }
  }
}

function repeats(request: PublishEventRequest, earlier: PublishEventRequest): boolean {
  const sameContent = request.type === earlier.type && storedData(request.data) === storedData(earlier.data);
  return sameContent && (request.requestId === "" || request.requestId === earlier.requestId);
}

function keyReused(place: string, key: string): ConnectError {
  const reason = "IdempotencyKeyReused";
  const error = new ConnectError(
    `${reason}: ${place}idempotency_key: ${JSON.stringify(key)} belongs to an event with another type, other data or another request_id`,
    Code.AlreadyExists,
  );
  // An ErrorInfo's reason is field 1, as a StringValue's value is.
  const value = toBinary(StringValueSchema, create(StringValueSchema, { value: reason }));
  error.details.push({ type: "google.rpc.ErrorInfo", value });
  return error;
}
