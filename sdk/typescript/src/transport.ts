import { Code, ConnectError, type Interceptor, type Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { toRedialError } from "./errors.js";

/** Returns a transport whose calls carry the token, and fail only with a `RedialError`. */
export function createTransport(url: string, token: string, fetch?: typeof globalThis.fetch): Transport {
  const transport = createConnectTransport({
    baseUrl: url,
    fetch: (input, init) => callWithoutRedirects(fetch ?? globalThis.fetch, input, init),
    useBinaryFormat: true,
    interceptors: [authorize(token), codeNetworkErrors],
  });
  return {
    // An interceptor can't do this: Connect wraps whatever one throws in an error of its own.
    unary: (...call) =>
      transport.unary(...call).catch((error: unknown) => {
        throw toRedialError(ConnectError.from(error));
      }),
    stream: transport.stream,
  };
}

function authorize(token: string): Interceptor {
  return (next) => (request) => {
    request.header.set("Authorization", `Bearer ${token}`);
    return next(request);
  };
}

// Connect asks for redirect: "error", which Workers refuse.
async function callWithoutRedirects(
  fetch: typeof globalThis.fetch,
  ...[url, init]: Parameters<typeof globalThis.fetch>
): Promise<Response> {
  const response = await fetch(url, { ...init, redirect: "manual" });
  if (response.status >= 300 && response.status < 400) {
    await response.body?.cancel();
    throw new Error(`it redirects with status ${response.status}; give the URL of the server itself`);
  }
  return response;
}

// Each runtime has its own errors for a connection that is refused or lost, and Connect calls them
// all unknown. Its other failures have a code by now, except for an error's malformed JSON.
const codeNetworkErrors: Interceptor = (next) => async (request) => {
  try {
    return await next(request);
  } catch (error) {
    if (!isError(error) || error instanceof ConnectError || error.name === "SyntaxError") {
      throw error;
    }
    const why = (isError(error.cause) && error.cause.message) || error.message;
    const message = `no answer from ${new URL(request.url).host}: ${why}`;
    throw new ConnectError(message, Code.Unavailable, undefined, undefined, error);
  }
};

// Under Jest, fetch's errors belong to another realm, so instanceof Error is false for them.
function isError(value: unknown): value is Error {
  return Object.prototype.toString.call(value) === "[object Error]";
}
