import { type Bytes, concat, isBytes, toBytes } from "../bytes.js";
import type { AnyEvents } from "../catalog.js";
import { MalformedBodyError, type ReceivedEvent } from "./event.js";
import { failure } from "./failure.js";
import { SignatureError } from "./signature.js";
import { createVerifier, type WebhookOptions } from "./verify.js";

// This leaves ample room around the 1 MiB of data that an event can have.
const maxBodyBytes = 2 << 20;

/** Describes the receiving end of one webhook. */
export interface HandlerOptions<Events = AnyEvents> extends WebhookOptions {
  /**
   * Must make the event durable before it resolves, and should do nothing slower. It may see an
   * event more than once. An inbox's `store` fits.
   */
  store: (event: ReceivedEvent<Events>) => Promise<unknown>;
  /** Is told of the cause of every 503, as when `store` fails. The default is `console.error`. */
  onError?: (error: Error) => void;
}

/** A request in a form that any framework can supply. */
export interface ReceivedRequest {
  method: string | undefined;
  /** The names may be in any case. */
  headers: Headers | Record<string, string | string[] | undefined>;
  /** The body as it was sent, whole or as a stream. The signature covers its bytes, so parsed JSON won't do. */
  body: Bytes | AsyncIterable<Uint8Array> | undefined;
}

/** What to answer a request with. */
export interface Answer {
  status: number;
  headers?: Record<string, string>;
  text?: string;
}

/**
 * Returns a function that answers 204 only when a request has been verified and stored. Otherwise
 * its answer is an error, whose text shows in the webhook's attempt log. It is for frameworks that
 * neither `createHandler` nor `createFetchHandler` fits.
 */
export function createReceiver<Events = AnyEvents>(
  options: HandlerOptions<Events>,
): (request: ReceivedRequest) => Promise<Answer> {
  const { store, onError = console.error } = options;
  const verify = createVerifier<Events>({ ...options, anyAge: false });

  return async (request) => {
    if (request.method !== "POST") {
      return refusal(405, "webhooks are sent with POST", { allow: "POST" });
    }
    const body = await read(request.body);
    if ("status" in body) {
      return body;
    }
    let event: ReceivedEvent<Events>;
    try {
      event = await verify(request.headers, body);
    } catch (error) {
      if (error instanceof SignatureError || error instanceof MalformedBodyError) {
        return refusal(error instanceof SignatureError ? 401 : 400, error.message);
      }
      // The runtime's cryptography failed, which is no fault of the request.
      onError(failure("could not verify a webhook", error));
      return refusal(503, "the receiver could not check the signature; send it again");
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

/** Is {@link createReceiver} for runtimes and frameworks that use the Fetch API's `Request` and `Response`. */
export function createFetchHandler<Events = AnyEvents>(
  options: HandlerOptions<Events>,
): (request: Request) => Promise<Response> {
  const receive = createReceiver(options);
  return async (request) => {
    const { status, headers, text } = await receive({
      method: request.method,
      headers: request.headers,
      body: request.bodyUsed ? undefined : (request.body ?? ""),
    });
    return new Response(text, { status, headers });
  };
}

async function read(body: ReceivedRequest["body"]): Promise<Uint8Array | Answer> {
  if (body === undefined || !(isBytes(body) || Symbol.asyncIterator in Object(body))) {
    return refusal(
      500,
      "the body was read and its bytes were not kept; mount the webhook handler before any body parser, " +
        'or have the framework keep the bytes, as express.raw({ type: "*/*" }) and Fastify\'s parseAs: "buffer" do',
    );
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of isBytes(body) ? [toBytes(body)] : body) {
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
  return concat(chunks);
}

function refusal(status: number, text: string, headers?: Record<string, string>): Answer {
  return { status, text: `${text}\n`, headers: { "content-type": "text/plain; charset=utf-8", ...headers } };
}
