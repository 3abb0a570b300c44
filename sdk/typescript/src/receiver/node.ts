// Fits the receiver to the requests and responses of Node's frameworks. It imports only
// types from Node, so the module that exports it loads in any runtime.

import type { IncomingMessage, ServerResponse } from "node:http";
import { isBytes } from "../bytes.js";
import type { AnyEvents } from "../catalog.js";
import { createReceiver, type HandlerOptions } from "./handler.js";

/** The properties in which frameworks leave a body that they have read. */
interface KeptBody {
  body?: unknown;
  rawBody?: unknown;
}

/** The part of Fastify's reply that the handler uses. */
interface FastifyReply {
  code(status: number): unknown;
  headers(values: Record<string, string>): unknown;
  send(text?: string): unknown;
}

/**
 * Returns a listener, for `node:http`, Express or Fastify, that answers 204 only when a request has
 * been verified and stored. Otherwise its answer is an error, whose text shows in the webhook's
 * attempt log. The signature covers the body's bytes, so the listener must run before any body
 * parser, or after a parser that leaves the bytes in `request.body` or `request.rawBody`.
 */
export function createHandler<Events = AnyEvents>(
  options: HandlerOptions<Events>,
): (
  request: KeptBody & (IncomingMessage | { raw: IncomingMessage }),
  response: ServerResponse | FastifyReply,
) => Promise<void> {
  const receive = createReceiver(options);
  return async (request, response) => {
    const stream = "resume" in request ? request : request.raw;
    const answer = await receive({
      method: stream.method,
      headers: stream.headers,
      body: stream.readableDidRead
        ? [request.rawBody, request.body].find(isBytes)
        : // Destroying a request that is too large would close the connection before the answer.
          stream.iterator({ destroyOnReturn: false }),
    });
    stream.resume();
    if ("writeHead" in response) {
      response.writeHead(answer.status, answer.headers).end(answer.text);
    } else {
      response.code(answer.status);
      response.headers(answer.headers ?? {});
      await response.send(answer.text);
    }
  };
}
