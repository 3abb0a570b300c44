// The signatures of Standard Webhooks. Its own library for JavaScript can't check a v1a
// signature, or one that is more than five minutes old.

import { type Bytes, concat, fromBase64, toBase64 } from "../bytes.js";

/** Says that the headers do not sign the body. */
export class SignatureError extends Error {
  override readonly name = "SignatureError";

  constructor(problem: string) {
    super(`${problem}; check the receiver's secret or public key, and its clock`);
  }
}

/** Reports whether any entry of a `webhook-signature` header signs the content. */
export type Key = (content: Uint8Array, entries: string[]) => Promise<boolean>;

/** Returns the bytes that a signature covers. */
export function signedContent(id: string, timestamp: string, body: Bytes): Uint8Array {
  return concat([`${id}.${timestamp}.`, body]);
}

/** Returns whichever of the two keys is given. */
export function parseKey(secret: string | undefined, publicKey: string | undefined): Key {
  if (secret && publicKey) {
    throw new TypeError("events are verified with a secret or with a publicKey; give only one");
  }
  return publicKey ? ed25519Key(publicKey.trim()) : secretKey(secret ?? "");
}

/** Returns a function that makes the `v1` entry for some content. */
export function secretSigner(secret: string): (content: Uint8Array) => Promise<string> {
  const bytes = fromBase64(secret.trim().replace(/^whsec_/, ""));
  if (bytes.length === 0) {
    throw new TypeError(
      "the secret must be the webhook's signing secret, whsec_ and base64; a whpk_ key goes in publicKey",
    );
  }
  return async (content) => {
    // Workers do not let requests share a promise, so each imports the key for itself.
    const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
    return `v1,${toBase64(await crypto.subtle.sign("HMAC", key, content))}`;
  };
}

function secretKey(secret: string): Key {
  const sign = secretSigner(secret);
  return async (content, entries) => {
    // Web Crypto's own verify would hash the body once for each entry that a stranger sends.
    const expected = await sign(content);
    return entries.some((entry) => equalInConstantTime(entry, expected));
  };
}

function equalInConstantTime(given: string, expected: string): boolean {
  let difference = given.length ^ expected.length;
  for (let i = 0; i < expected.length; i++) {
    difference |= given.charCodeAt(i) ^ expected.charCodeAt(i);
  }
  return difference === 0;
}

function ed25519Key(publicKey: string): Key {
  const bytes = fromBase64(publicKey.slice("whpk_".length));
  if (!publicKey.startsWith("whpk_") || bytes.length !== 32) {
    throw new TypeError("the public key must be the webhook's, whpk_ and the base64 of 32 bytes");
  }
  return async (content, entries) => {
    // A webhook has one key pair. Trying every entry would let a stranger make the receiver
    // hash a large body thousands of times.
    const entry = entries.find((candidate) => candidate.startsWith("v1a,"));
    if (entry === undefined) {
      throw new SignatureError("there is no v1a signature, which only a webhook with the scheme ed25519 sends");
    }
    const signature = fromBase64(entry.slice("v1a,".length));
    const key = await crypto.subtle.importKey("raw", bytes, "Ed25519", false, ["verify"]);
    // Workers throw on a signature of another length.
    return signature.length === 64 && crypto.subtle.verify("Ed25519", key, signature, content);
  };
}
