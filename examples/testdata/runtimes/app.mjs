// An application on Web APIs alone. Given the URLs of a server, it uses every part of the SDK that
// needs no database, and answers with what it saw.

import { Code, Redial } from "@redial-webhooks/sdk";
import { createFetchHandler, createVerifier } from "@redial-webhooks/sdk/receiver";
import { createSigner, Fake } from "@redial-webhooks/sdk/testing";

const secret = "whsec_ZXhhbXBsZS1yZWNlaXZlci1zaWduaW5nLXNlY3JldA==";
const stored = [];

// Workers allow no timer, random number or request at the top of a module.
const receive = createFetchHandler({ secret, store: async (event) => stored.push(event) });
const fake = new Fake();

export default {
  async fetch(request) {
    const { origin, pathname } = new URL(request.url);
    if (pathname === "/webhooks") {
      return receive(request);
    }
    return Response.json(await run(origin, await request.json()).catch((error) => `${error}\n${error.stack}`));
  },
};

async function run(origin, { url, token, unreliableUrl, redirectingUrl, organizationId }) {
  const redial = new Redial({ url, token });
  const webhook = { organizationId, events: ["*"], secret, signatures: [{ scheme: "ed25519" }] };
  await redial.webhooks.createWebhook({ ...webhook, url: `${origin}/webhooks` });
  const webhookId = (await redial.webhooks.createWebhook({ ...webhook, kind: "pull" })).webhook.id;

  const event = { organizationId, type: "invoice.paid", data: "é😀" };
  const { eventId } = await new Redial({ url: unreliableUrl, token }).publish(event);
  while (stored.length === 0) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }

  const pulled = [];
  const stop = new AbortController();
  const { publicKey } = await redial.webhooks.getWebhookSecret({ webhookId });
  const onError = (error) => stop.abort(pulled.push({ data: String(error) }));
  await redial.consume({ webhookId, publicKey, onError, signal: stop.signal, handle: (e) => stop.abort(pulled.push(e)) });

  const signer = await createSigner({ secret });
  const old = await signer.sign({ ...event, signedAt: new Date(0) });
  const verify = createVerifier({ publicKey: signer.publicKey, anyAge: true });
  await fake.client.publish({ ...event, idempotencyKey: "k" });
  const failure = (promise) => promise.then(String, (error) => `${error.name} ${Code[error.code] ?? ""}`.trim());

  return {
    received: stored[0].id === eventId && stored[0].data,
    pulled: pulled.map(({ data }) => data),
    queued: (await verify(old.headers, old.body)).data,
    faked: fake.events.map(({ data }) => data),
    refused: [
      (await receive(await signer.request({ ...event, signedAt: new Date(0) }))).status,
      await failure(verify({ ...old.headers, "webhook-signature": "v1a,AAAA" }, old.body)),
      await failure(fake.client.publish({ ...event, idempotencyKey: "k", data: 1 })),
      await failure(redial.publish({ ...event, organizationId: "nobody" })),
      await failure(new Redial({ url: redirectingUrl, token, retryForMs: 0 }).publish(event)),
      await failure(Promise.resolve().then(() => new Redial())),
    ],
  };
}
