// Serves HTTPS on loopback in the unusual way that the argument names: "renegotiates",
// "http2", or the only cipher suite to offer. KEY and CERT hold the server's identity.

import { createSecureServer } from "node:http2";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";

const kind = process.argv[2];
const identity = { key: process.env.KEY, cert: process.env.CERT };
const tls12 = { ...identity, maxVersion: "TLSv1.2" };

const echo = async (request, response) => response.end(`got ${await text(request)}`);

// IIS and Apache do this for a path that takes an optional client certificate.
async function renegotiate(request, response) {
  const body = await text(request);
  request.socket.renegotiate({ requestCert: true, rejectUnauthorized: false }, () => response.end(`got ${body}`));
}

function create() {
  if (kind === "http2") {
    return createSecureServer(identity, echo);
  }
  return kind === "renegotiates" ? createServer(tls12, renegotiate) : createServer({ ...tls12, ciphers: kind }, echo);
}

const server = create().listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}`));
