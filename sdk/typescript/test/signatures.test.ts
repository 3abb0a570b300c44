// Has a real server sign, and each scheme's maker verify with the library that it publishes.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { verify as verifyGitHub } from "@octokit/webhooks-methods";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";
import "@shopify/shopify-api/adapters/web-api";
import { Webhook as StandardWebhook } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import { durationFromMs } from "../src/index.js";
import { createReceiver } from "../src/receiver/index.js";
import { createOrganization, eventually, listen, redial, secret } from "./support.js";

interface Received {
  body: string;
  headers: Record<string, string>;
}

/** Creates a webhook, and returns its id and a function that gets the request for a new event. */
async function subscribe(t: TestContext, secret: string, signatures: { scheme: string; header?: string }[]) {
  const received: Received[] = [];
  const url = await listen(t, async (request, response) => {
    const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)]));
    received.push({ body: await text(request), headers });
    response.end();
  });
  const organizationId = await createOrganization();
  const { webhook } = await redial.webhooks.createWebhook({ organizationId, url, events: ["*"], secret, signatures });
  assert.ok(webhook);
  const next = async () => {
    await redial.publish({ organizationId, type: "order.paid", rawData: '{"name": "é😀", "price":1.10}' });
    await eventually("a request", () => received.length > 0);
    return received.pop() as Received;
  };
  return { webhookId: webhook.id, next };
}

function doesNotThrow(verify: () => unknown): boolean {
  try {
    verify();
    return true;
  } catch {
    return false;
  }
}

const verifiers: Record<string, (request: Received, secret: string) => boolean | Promise<boolean>> = {
  svix: ({ body, headers }, secret) => {
    // The library would fall back on the standard headers.
    const own = Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("svix-")));
    return doesNotThrow(() => new SvixWebhook(secret).verify(body, own));
  },
  stripe: ({ body, headers }, secret) =>
    doesNotThrow(() => Stripe.webhooks.constructEvent(body, headers["stripe-signature"] ?? "", secret)),
  github: ({ body, headers }, secret) => verifyGitHub(secret, body, headers["x-hub-signature-256"] ?? ""),
  shopify: async ({ body, headers }, apiSecretKey) => {
    const shopify = shopifyApi({
      apiKey: "unused",
      apiSecretKey,
      apiVersion: ApiVersion.January26,
      hostName: "app.example",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    // The library also wants the headers that describe a shop, which no signature covers.
    const shop = ["topic", "shop-domain", "api-version", "webhook-id"].map((name) => [`x-shopify-${name}`, "any"]);
    const rawRequest = new Request("https://app.example/", { headers: { ...headers, ...Object.fromEntries(shop) } });
    return (await shopify.webhooks.validate({ rawBody: body, rawRequest })).valid;
  },
};

for (const [scheme, old, overlaps] of [
  ["svix", secret, true],
  ["stripe", secret.replace(/=+$/, ""), true],
  ["github", "the customer's own words, in 日本語 too", false],
  ["shopify", "0123456789abcdef0123456789abcdef", false],
] as const) {
  test(`${scheme}'s own library verifies with the secret that a customer already holds`, async (t) => {
    const verifies = verifiers[scheme];
    assert.ok(verifies);
    const { webhookId, next } = await subscribe(t, old, [{ scheme }, { scheme: "ed25519" }]);

    const first = await next();
    assert.equal(await verifies(first, old), true);
    assert.equal(await verifies({ ...first, body: `${first.body} ` }, old), false);
    const { standardSecret } = await redial.webhooks.getWebhookSecret({ webhookId });
    new StandardWebhook(standardSecret).verify(first.body, first.headers);

    const rotated = await redial.webhooks.rotateWebhookSecret({ webhookId });
    const during = await next();
    assert.deepEqual([await verifies(during, old), await verifies(during, rotated.secret)], [overlaps, true]);

    await redial.webhooks.rotateWebhookSecret({ webhookId, secret: rotated.secret, overlap: durationFromMs(0) });
    const after = await next();
    assert.deepEqual([await verifies(after, old), await verifies(after, rotated.secret)], [false, true]);
  });
}

test("a renamed header takes the place of the usual one", async (t) => {
  const { next } = await subscribe(t, secret, [{ scheme: "github", header: "X-Acme-Signature" }]);
  const { body, headers } = await next();
  assert.equal(await verifyGitHub(secret, body, headers["x-acme-signature"] ?? ""), true);
  assert.equal(headers["x-hub-signature-256"], undefined);
});

test("the receiver kit verifies with the public key alone", async (t) => {
  const { webhookId, next } = await subscribe(t, secret, [{ scheme: "ed25519" }]);
  const { publicKey } = await redial.webhooks.getWebhookSecret({ webhookId });
  const store = async () => {};
  const receive = createReceiver({ publicKey: `${publicKey}\n`, store });
  const { body, headers } = await next();
  const answer = async (changed: Record<string, string>, text = body) => {
    const { status, text: said = "" } = await receive({
      method: "POST",
      headers: { ...headers, ...changed },
      body: text,
    });
    return `${status} ${said}`;
  };

  assert.equal(await answer({}), "204 ");
  assert.match(await answer({}, `${body} `), /^401 no matching signature/);
  assert.match(await answer({ "webhook-id": "evt_2" }), /^401 no matching signature/);
  assert.match(await answer({ "webhook-signature": "v1a,short" }), /^401 no matching signature/);
  assert.match(await answer({ "webhook-signature": "v1,AAAA" }), /^401 .*scheme ed25519/);
  assert.match(await answer({ "webhook-timestamp": "1" }), /^401 .*five minutes/);
  assert.match(await answer({ "webhook-timestamp": "" }), /^401 missing required headers/);
  assert.throws(() => createReceiver({ publicKey: secret, store }), /whpk_/);
  assert.throws(() => createReceiver({ secret: publicKey, store }), /goes in publicKey/);
  assert.throws(() => createReceiver({ secret, publicKey, store }), /only one/);
});
