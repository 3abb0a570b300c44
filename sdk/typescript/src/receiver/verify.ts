import { createPublicKey, verify } from "node:crypto";
import { Webhook } from "standardwebhooks";

// How far a signature's time may be from now. The Standard Webhooks library allows the same.
const toleranceSeconds = 5 * 60;

/** The headers that sign a request. A missing header is empty. */
export type SignedHeaders = Record<"webhook-id" | "webhook-timestamp" | "webhook-signature", string>;

/** Throws unless the headers sign the body. */
export type Verifier = (body: Buffer, headers: SignedHeaders) => void;

/** Returns a verifier for whichever of the two keys is given. */
export function createVerifier(secret: string | undefined, publicKey: string | undefined): Verifier {
  if (secret && publicKey) {
    throw new TypeError("a handler verifies with a secret or with a publicKey; give only one");
  }
  return publicKey ? ed25519Verifier(publicKey.trim()) : secretVerifier(secret ?? "");
}

function secretVerifier(secret: string): Verifier {
  try {
    const webhook = new Webhook(secret);
    return (body, headers) => webhook.verify(body, headers, { jsonParse: false });
  } catch (cause) {
    throw new TypeError(
      "the secret must be the webhook's signing secret, whsec_ and base64; a whpk_ key goes in publicKey",
      { cause },
    );
  }
}

/** Checks a request's `v1a` signature, which the Standard Webhooks library does not. */
function ed25519Verifier(publicKey: string): Verifier {
  const encoded = /^whpk_([A-Za-z0-9+/]{43})=?$/.exec(publicKey)?.[1];
  if (encoded === undefined) {
    throw new TypeError("the public key must be the webhook's, whpk_ and the base64 of 32 bytes");
  }
  const x = Buffer.from(encoded, "base64").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });

  return (body, { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures }) => {
    if (id === "" || !/^\d+$/.test(timestamp)) {
      throw new Error("missing required headers");
    }
    if (Math.abs(Date.now() / 1000 - Number(timestamp)) > toleranceSeconds) {
      throw new Error("the signature's time is more than five minutes from now");
    }
    // A webhook has one key pair. Trying every entry would let a stranger make the receiver
    // hash a large body thousands of times.
    const entry = signatures.split(" ").find((candidate) => candidate.startsWith("v1a,"));
    if (entry === undefined) {
      throw new Error("there is no v1a signature, which only a webhook with the scheme ed25519 sends");
    }
    const content = Buffer.concat([Buffer.from(`${id}.${timestamp}.`), body]);
    if (!verify(null, content, key, Buffer.from(entry.slice("v1a,".length), "base64"))) {
      throw new Error("no matching signature found");
    }
  };
}
