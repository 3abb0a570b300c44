import { toBase64 } from "../bytes.js";
import type { AnyEvents } from "../catalog.js";
import { type Content, toRequest } from "../event.js";
import { secretSigner, signedContent } from "../receiver/signature.js";
import { dataProblem, envelope, newEventId, storedData, typeProblem } from "./server.js";

/** Describes the webhook that a signer stands in for. */
export interface SignerOptions {
  /** The receiver's own secret, `whsec_…`. The default is a random one. */
  secret?: string;
  /** Leaves out the envelope, as the `body_format` `"data"` does. A message's type may then be empty. */
  dataOnly?: boolean;
}

/** An event on its way to a receiver. */
export type Message<Events = AnyEvents> = Content<Events> & {
  /** The default is a new one. Repeat an id to send a duplicate. */
  id?: string;
  /** When the event occurred. The default is now. */
  timestamp?: Date | string;
  /** When the attempt was made. The default is now. */
  signedAt?: Date;
  /** Marks a test request. */
  test?: boolean;
};

/** Signs messages as one webhook would, with a secret and with the scheme `ed25519`. */
export interface Signer<Events = AnyEvents> {
  readonly secret: string;
  /** For a receiver that verifies with no secret. The key pair is random. */
  readonly publicKey: string;
  /** Returns a message's headers and body. Rejects with a `TypeError` if Redial could not have sent it. */
  sign(message: Message<Events>): Promise<{ headers: Record<string, string>; body: string }>;
  /** Returns a signed `POST`, for a handler, or with the URL of a server for `fetch`. */
  request(message: Message<Events>, url?: string | URL): Promise<Request>;
}

/** Returns a signer. Rejects with a `TypeError` if the secret is malformed. */
export async function createSigner<Events = AnyEvents>(options: SignerOptions = {}): Promise<Signer<Events>> {
  const { secret = `whsec_${toBase64(crypto.getRandomValues(new Uint8Array(32)))}`, dataOnly = false } = options;
  const signWithSecret = secretSigner(secret);
  const keys = await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"]);
  if (!("privateKey" in keys)) {
    throw new Error("this runtime made no Ed25519 key pair");
  }

  const sign: Signer<Events>["sign"] = async (message) => {
    const { id = newEventId(), signedAt = new Date(), test } = message;
    if (Number.isNaN(signedAt.getTime())) {
      throw new TypeError("signedAt: is an invalid Date");
    }
    const body = bodyOf(message, dataOnly);
    const timestamp = String(Math.floor(signedAt.getTime() / 1000));
    const content = signedContent(id, timestamp, body);
    const withKey = await crypto.subtle.sign("Ed25519", keys.privateKey, content);
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `${await signWithSecret(content)} v1a,${toBase64(withKey)}`,
      ...(test && { "webhook-test": "true" }),
    };
    return { headers, body };
  };
  return {
    secret,
    publicKey: `whpk_${toBase64(await crypto.subtle.exportKey("raw", keys.publicKey))}`,
    sign,
    request: async (message, url = "http://localhost/") =>
      new Request(url, { method: "POST", ...(await sign(message)) }),
  };
}

function bodyOf(message: Message, dataOnly: boolean): string {
  const request = toRequest(message);
  const data = storedData(request.data);
  const problem = dataProblem(data) ?? (dataOnly ? undefined : typeProblem(request.type));
  if (problem !== undefined) {
    throw new TypeError(problem);
  }
  return dataOnly ? data : envelope(request.type, data, request.timestamp);
}
