import { types } from "node:util";
import { decode, type ReceivedEvent } from "./event.js";
import { failure, messageOf } from "./failure.js";
import { createVerifier } from "./verify.js";

// This leaves ample room around the 1 MiB of data that an event can have.
const maxBodyBytes = 2 << 20;

/** Describes the receiving end of one webhook. */
export interface HandlerOptions {
  /**
   * The webhook's signing secret, `whsec_…`. While a rotation overlaps, requests are signed with
   * the old one and the new one, so either will do. If the secret was imported in another form,
   * give the webhook's `standard_secret`.
   */
  secret?: string;
  /**
   * Takes the place of `secret` for a webhook with the signature scheme `ed25519`: `whpk_…`. The
   * receiver then holds nothing with which to forge a request.
   */
  publicKey?: string;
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

/** A request in a form that any framework can supply. */
export interface ReceivedRequest {
  method: string | undefined;
  /** The names may be in any case. */
  headers: Headers | Record<string, string | string[] | undefined>;
  /** The body as it was sent, whole or as a stream. The signature covers its bytes, so parsed JSON won't do. */
  body: string | Uint8Array | AsyncIterable<Uint8Array> | undefined;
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
export function createReceiver(options: HandlerOptions): (request: ReceivedRequest) => Promise<Answer> {
  const { store, dataOnly = false, onError = console.error } = options;
  const verify = createVerifier(options.secret, options.publicKey);

  return async (request) => {
    if (request.method !== "POST") {
      return refusal(405, "webhooks are sent with POST", { allow: "POST" });
    }
    const body = await read(request.body);
    if ("status" in body) {
      return body;
    }
    const header = headerOf(request);
    const signed = {
      "webhook-id": header("webhook-id") ?? "",
      "webhook-timestamp": header("webhook-timestamp") ?? "",
      "webhook-signature": header("webhook-signature") ?? "",
    };
    try {
      verify(body, signed);
    } catch (error) {
      return refusal(401, `${messageOf(error)}; check the receiver's secret or public key, and its clock`);
    }
    let event: ReceivedEvent;
    try {
      event = { id: signed["webhook-id"], ...decode(body, dataOnly), test: header("webhook-test") === "true" };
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

function headerOf({ headers }: ReceivedRequest): (name: string) => string | undefined {
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return (name) => entries.find(([key]) => key.toLowerCase() === name)?.[1]?.toString();
}

/** Reports whether a value is a whole body that has not been parsed. */
export function isRawBody(value: unknown): value is string | Uint8Array {
  return typeof value === "string" || types.isUint8Array(value);
}

async function read(body: ReceivedRequest["body"]): Promise<Buffer | Answer> {
  if (body === undefined || !(isRawBody(body) || Symbol.asyncIterator in Object(body))) {
    return refusal(
      500,
      "the body was read and its bytes were not kept; mount the webhook handler before any body parser, " +
        'or have the framework keep the bytes, as express.raw({ type: "*/*" }) and Fastify\'s parseAs: "buffer" do',
    );
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of isRawBody(body) ? [Buffer.from(body)] : body) {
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
