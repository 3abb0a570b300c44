import type { IncomingMessage, ServerResponse } from "node:http";
import { Webhook } from "standardwebhooks";
import { decode, type ReceivedEvent } from "./event.js";
import { failure, messageOf } from "./failure.js";

// This leaves ample room around the 1 MiB of data that an event can have.
const maxBodyBytes = 2 << 20;

/** Describes the receiving end of one webhook. */
export interface HandlerOptions {
  /**
   * The webhook's signing secret, `whsec_…`. While a rotation overlaps, requests are signed with
   * the old one and the new one, so either will do.
   */
  secret: string;
  /**
   * Must make the event durable before it resolves, and should do nothing slower. It may see an
   * event more than once. An inbox's `store` fits.
   */
  store: (event: ReceivedEvent) => Promise<unknown>;
  /** Says that the webhook's `body_format` is `"data"`: its bodies have no envelope. */
  dataOnly?: boolean;
  /** Is told when `store` fails. The default is `console.error`. */
  onError?: (error: Error) => void;
}

/**
 * Returns a listener, for `node:http` or Express, that answers 204 only when a request has been
 * verified and stored. Otherwise its answer is an error, whose text shows in the webhook's attempt
 * log. The signature covers the body's bytes, so it must run before any body parser.
 */
export function createHandler(
  options: HandlerOptions,
): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  const receive = createReceiver(options);
  return async (request, response) => {
    const { status, headers, text } = await receive({
      method: request.method,
      header: (name) => request.headers[name]?.toString(),
      bodyUsed: request.readableDidRead,
      // Destroying a request that is too large would close the connection before the answer.
      body: request.iterator({ destroyOnReturn: false }),
    });
    request.resume();
    response.writeHead(status, headers).end(text);
  };
}

/** Is {@link createHandler} for frameworks that use the Fetch API's `Request` and `Response`. */
export function createFetchHandler(options: HandlerOptions): (request: Request) => Promise<Response> {
  const receive = createReceiver(options);
  return async (request) => {
    const { status, headers, text } = await receive({
      method: request.method,
      header: (name) => request.headers.get(name) ?? undefined,
      bodyUsed: request.bodyUsed,
      body: request.body ?? [],
    });
    return new Response(text, { status, headers });
  };
}

interface Incoming {
  method: string | undefined;
  header: (name: string) => string | undefined;
  bodyUsed: boolean;
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

interface Answer {
  status: number;
  headers?: Record<string, string>;
  text?: string;
}

function createReceiver(options: HandlerOptions): (request: Incoming) => Promise<Answer> {
  const { store, dataOnly = false, onError = console.error } = options;
  const verifier = createVerifier(options.secret);

  return async (request) => {
    if (request.method !== "POST") {
      return refusal(405, "webhooks are sent with POST", { allow: "POST" });
    }
    if (request.bodyUsed) {
      return refusal(500, "the body has already been read; mount the webhook handler before any body parser");
    }
    const body = await read(request.body);
    if ("status" in body) {
      return body;
    }
    const signed = {
      "webhook-id": request.header("webhook-id") ?? "",
      "webhook-timestamp": request.header("webhook-timestamp") ?? "",
      "webhook-signature": request.header("webhook-signature") ?? "",
    };
    try {
      verifier.verify(body, signed, { jsonParse: false });
    } catch (error) {
      return refusal(401, `${messageOf(error)}; check the receiver's secret and its clock`);
    }
    let event: ReceivedEvent;
    try {
      event = { id: signed["webhook-id"], ...decode(body, dataOnly), test: request.header("webhook-test") === "true" };
    } catch (error) {
      return refusal(400, `the body is malformed: ${messageOf(error)}`);
    }
    try {
      await store(event);
    } catch (error) {
      onError(failure(`could not store webhook ${event.id}`, error));
      return refusal(503, "the event could not be stored; send it again");
    }
    return { status: 204 };
  };
}

function createVerifier(secret: string): Webhook {
  try {
    return new Webhook(secret);
  } catch (cause) {
    throw new TypeError("the secret must be the webhook's signing secret, whsec_ and base64", { cause });
  }
}

async function read(body: Incoming["body"]): Promise<Buffer | Answer> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of body) {
      length += chunk.length;
      if (length > maxBodyBytes) {
        return refusal(413, "the body is larger than 2 MiB");
      }
      chunks.push(chunk);
    }
  } catch {
    // Every policy retries a 408, and a 400 could end the delivery.
    return refusal(408, "the body did not arrive whole; send it again");
  }
  return Buffer.concat(chunks);
}

function refusal(status: number, text: string, headers?: Record<string, string>): Answer {
  return { status, text: `${text}\n`, headers: { "content-type": "text/plain; charset=utf-8", ...headers } };
}
