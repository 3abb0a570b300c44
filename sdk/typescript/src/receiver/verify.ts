import { type Bytes, isBytes, toText } from "../bytes.js";
import type { AnyEvents } from "../catalog.js";
import { decode, type ReceivedEvent } from "./event.js";
import { type MessageHeaders, readHeaders } from "./headers.js";
import { parseKey, SignatureError, signedContent } from "./signature.js";

// How far a signature's time may be from now. The Standard Webhooks libraries allow the same.
const toleranceSeconds = 5 * 60;

/** Says how a webhook's events are signed and shaped. */
export interface WebhookOptions {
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
  /** Says that the webhook's `body_format` is `"data"`: its bodies have no envelope. */
  dataOnly?: boolean;
}

/** Describes a verifier. */
export interface VerifierOptions extends WebhookOptions {
  /**
   * Accepts a signature however old it is. Set it for messages that wait in a queue or a topic,
   * and never for requests, which anyone who has seen one could send again.
   */
  anyAge?: boolean;
}

/**
 * Returns the event in a body, if the headers have signed it within five minutes of now, or at any
 * time with `anyAge`. It rejects with a `SignatureError` if they have not, and with a
 * `MalformedBodyError` if they have and the body holds no event.
 */
export type Verifier<Events = AnyEvents> = (
  headers: MessageHeaders | undefined,
  body: Bytes | null | undefined,
) => Promise<ReceivedEvent<Events>>;

/**
 * Returns a function that turns signed messages into events, however they came: in a request, by a
 * pull, or through a broker. Throws a `TypeError` if the secret or the public key is malformed.
 */
export function createVerifier<Events = AnyEvents>(options: VerifierOptions): Verifier<Events> {
  const { dataOnly = false, anyAge = false } = options;
  const key = parseKey(options.secret, options.publicKey);

  return async (messageHeaders, body) => {
    if (!isBytes(body)) {
      throw new TypeError("the body must be the text or the bytes that were sent, since the signature covers those");
    }
    const headers = readHeaders(messageHeaders);
    const id = headers.get("webhook-id");
    const timestamp = headers.get("webhook-timestamp") ?? "";
    const signatures = headers.get("webhook-signature");
    if (!id || !/^\d+$/.test(timestamp) || !signatures) {
      throw new SignatureError("missing required headers: webhook-id, webhook-timestamp or webhook-signature");
    }
    if (!anyAge && Math.abs(Date.now() / 1000 - Number(timestamp)) > toleranceSeconds) {
      throw new SignatureError("the signature's time is more than five minutes from now");
    }
    if (!(await key(signedContent(id, timestamp, body), signatures.split(" ")))) {
      throw new SignatureError("no matching signature found");
    }
    return decode<Events>({ id, body: toText(body), test: headers.get("webhook-test") === "true" }, dataOnly);
  };
}
