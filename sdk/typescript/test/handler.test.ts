import assert from "node:assert/strict";
import { buffer, text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { Webhook } from "standardwebhooks";
import { durationFromMs } from "../src/index.js";
import {
  createFetchHandler,
  createHandler,
  createReceiver,
  type HandlerOptions,
  type ReceivedEvent,
} from "../src/receiver/index.js";
import { collect, createOrganization, createWebhook, eventually, listen, redial, secret } from "./support.js";

const timestamp = "2026-03-01T12:00:00.000001Z";
const envelope = `{"type":"email.delivered","timestamp":"${timestamp}","data":null}`;

function signed(body: string, key = secret, at = new Date()): RequestInit {
  const headers = {
    "webhook-id": "evt_1",
    "webhook-timestamp": String(Math.floor(at.getTime() / 1000)),
    "webhook-signature": new Webhook(key).sign("evt_1", at, body),
  };
  return { method: "POST", headers, body };
}

const mustNotStore = async () => assert.fail("the event was stored");

type Send = (t: TestContext, options: HandlerOptions, request: RequestInit) => Promise<Response>;

const senders: Record<string, Send> = {
  createHandler: async (t, options, request) => fetch(await listen(t, createHandler(options)), request),
  createFetchHandler: (_, options, request) => createFetchHandler(options)(new Request("http://127.0.0.1/", request)),
  "createHandler, given the bytes in rawBody,": async (t, options, init) => {
    const handler = createHandler(options);
    const url = await listen(t, async (request, response) => {
      await handler(Object.assign(request, { rawBody: await buffer(request), body: {} }), response);
    });
    return fetch(url, init);
  },
  createReceiver: async (_, options, init) => {
    const request = new Request("http://127.0.0.1/", init);
    const headers = Object.fromEntries([...request.headers].map(([name, value]) => [name.toUpperCase(), value]));
    const answer = await createReceiver(options)({ method: request.method, headers, body: await request.text() });
    return new Response(answer.text, answer);
  },
};

for (const [name, send] of Object.entries(senders)) {
  test(`${name} stores, and only then acknowledges`, async (t) => {
    let stored: ReceivedEvent | undefined;
    const store = async (event: ReceivedEvent) => {
      await redial.policies.listPolicies({}); // Like a real store, this takes a round trip.
      stored = event;
    };
    const response = await send(t, { secret: ` ${secret}\r\n`, store }, signed(envelope));
    assert.equal(response.status, 204);
    assert.deepEqual(stored, {
      id: "evt_1",
      type: "email.delivered",
      timestamp,
      data: null,
      body: envelope,
      test: false,
    });
  });

  test(`${name} reports a failure to store, and keeps the cause from the sender`, async (t) => {
    const errors: Error[] = [];
    const store = () => Promise.reject(new Error("disk full"));
    const response = await send(t, { secret, store, onError: (error) => errors.push(error) }, signed(envelope));
    assert.equal(response.status, 503);
    assert.doesNotMatch(await response.text(), /disk/);
    assert.match(String(errors), /evt_1: disk full/);
  });

  test(`${name} refuses a bad request without storing it`, async (t) => {
    for (const [request, status, says] of [
      [signed(envelope, "whsec_b3RoZXI="), 401, /no matching signature/],
      [signed(envelope, secret, new Date(Date.now() - 3_600_000)), 401, /more than five minutes/],
      [{ ...signed(envelope), body: `${envelope} ` }, 401, /no matching signature/],
      [{ method: "POST" }, 401, /missing required headers/],
      [{ method: "GET" }, 405, /POST/],
      [signed(envelope + " ".repeat(2 << 20)), 413, /2 MiB/],
      [signed("{"), 400, /malformed/],
      [signed('{"n":1}'), 400, /set dataOnly/],
      [signed('{"type":"a","timestamp":"noon","data":1}'), 400, /RFC 3339/],
    ] as const) {
      const response = await send(t, { secret, store: mustNotStore }, request);
      assert.match(await response.text(), says);
      assert.equal(response.status, status);
    }
  });
}

test("a body that breaks off gets a status that every policy retries", async () => {
  const body = new ReadableStream({ pull: (stream) => stream.error(new Error("reset")) });
  const request = new Request("http://127.0.0.1/", { ...signed(envelope), body, duplex: "half" });
  assert.equal((await createFetchHandler({ secret, store: mustNotStore })(request)).status, 408);
});

test("a body parser in front of the handler is named as the cause", async (t) => {
  const handler = createHandler({ secret, store: mustNotStore });
  const url = await listen(t, (request, response) => text(request).then(() => handler(request, response)));
  const response = await fetch(url, signed(envelope));
  assert.equal(response.status, 500);
  assert.match(await response.text(), /before any body parser/);
});

test("a handler needs a secret", () => {
  for (const bad of ["", "whsec_!"]) {
    assert.throws(() => createHandler({ secret: bad, store: mustNotStore }), /signing secret/);
  }
});

for (const bodyFormat of ["envelope", "data"]) {
  test(`Redial sends an event until it is stored, with the body format ${bodyFormat}`, async (t) => {
    const offered: ReceivedEvent[] = [];
    const store = async (event: ReceivedEvent) => assert.notEqual(offered.push(event), 1, "the first try fails");
    const dataOnly = bodyFormat === "data";
    const url = await listen(t, createHandler({ secret, store, dataOnly, onError: () => {} }));
    await redial.policies.putPolicy({ policy: { name: "quick", retryDelays: [durationFromMs(10)] } });
    const organizationId = await createOrganization();
    const webhookId = await createWebhook(organizationId, url, { policy: "quick", bodyFormat });

    const { eventId } = await redial.publish({ organizationId, type: "a", rawData: '["é😀", 1.10]', timestamp });
    const statuses = async () => (await collect(redial.allAttempts({ webhookId }))).map((a) => a.responseStatusCode);
    await eventually("two attempts", async () => (await statuses()).length === 2);
    await redial.webhooks.testWebhook({ webhookId });

    assert.deepEqual(await statuses(), [204, 503]);
    const [first, second, probe] = offered;
    assert.deepEqual(first, second);
    assert.deepEqual([first?.id, first?.data, first?.test, probe?.test], [eventId, ["é😀", 1.1], false, true]);
    assert.deepEqual([first?.type, first?.timestamp], dataOnly ? ["", undefined] : ["a", timestamp]);
    assert.ok(first?.body.includes('["é😀", 1.10]'));
  });
}
