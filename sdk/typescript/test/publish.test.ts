import assert from "node:assert/strict";
import type { ServerResponse } from "node:http";
import { buffer, text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { Code, type NewEvent, Redial, RequestIdReusedError } from "../src/index.js";
import { collect, createOrganization, createWebhook, eventually, listen, redial } from "./support.js";

test("any JSON value reaches the receiver", async (t) => {
  const bodies = new Map<unknown, string>();
  const url = await listen(t, async (request, response) => {
    bodies.set(request.headers["webhook-id"], await text(request));
    response.end();
  });
  const organizationId = await createOrganization();
  await createWebhook(organizationId, url, { bodyFormat: "data" });
  const rawData = '{"big": 9007199254740993, "price":1.10}';

  for (const [fields, want] of [
    [{}, "{}"],
    [{ data: { text: "<&> é 😀 \0", at: new Date(0) } }, '{"text":"<&> é 😀 \\u0000","at":"1970-01-01T00:00:00.000Z"}'],
    [{ data: [1, true] }, "[1,true]"],
    [{ data: "{}" }, '"{}"'],
    [{ data: 0 }, "0"],
    [{ data: null }, "null"],
    [{ rawData }, rawData],
  ] as const) {
    const { eventId, deliveryCount } = await redial.publish({ organizationId, type: "a", ...fields });
    assert.equal(deliveryCount, 1);
    await eventually(`the body ${want}`, () => bodies.has(eventId));
    assert.equal(bodies.get(eventId), want);
  }
});

test("an event keeps its fields, and its key makes a repeat harmless", async () => {
  const fields = {
    organizationId: await createOrganization(),
    type: "a",
    tags: ["x"],
    channels: ["web"],
    idempotencyKey: "k",
    orderingKey: "o",
  };
  const first = await redial.publish({ ...fields, timestamp: "1970-01-01T02:00:01.000002+02:00" });
  const second = await redial.publish(fields);
  assert.deepEqual([first.duplicate, second.duplicate, second.eventId], [false, true, first.eventId]);

  const { event } = await redial.events.getEvent({ eventId: first.eventId });
  assert.deepEqual(event, { ...event, ...fields });
  assert.deepEqual([event?.timestamp?.seconds, event?.timestamp?.nanos], [1n, 2000]);
});

test("an event that can't be encoded is named, and nothing of its batch is sent", async () => {
  const organizationId = await createOrganization();
  const good = { organizationId, type: "a" };
  const cases: [Partial<NewEvent>, RegExp][] = [
    [{ data: { n: 1n } }, /^events\[1\]\.data: .*BigInt/],
    [{ data: { price: Number.NaN } }, /NaN, at the key "price"/],
    [{ data: { seen: new Set([1]) } }, /Set, at the key "seen"/],
    [{ data: () => 1 }, /function/],
    [{ data: 1, rawData: "1" }, /not both/],
    [{ timestamp: "yesterday" }, /^events\[1\]\.timestamp: .*RFC 3339/],
    [{ timestamp: new Date("yesterday") }, /invalid Date/],
  ];
  for (const [fields, message] of cases) {
    await assert.rejects(redial.publishBatch([good, { ...good, ...fields }]), { name: "TypeError", message });
  }
  await assert.rejects(redial.publishBatch([good, { ...good, rawData: "{" }]), {
    code: Code.InvalidArgument,
    message: /\[1\]/,
  });
  assert.deepEqual(await collect(redial.allEvents({ organizationId })), []);
  assert.deepEqual(await redial.publishBatch([]), []);
});

type Fault = (response: ServerResponse) => void;

const unavailable: Fault = (response) => response.writeHead(503).end();
const lostBeforeTheAnswer: Fault = (response) => response.destroy();
const lostDuringTheAnswer: Fault = (response) =>
  response
    .writeHead(200, { "content-type": "application/proto", "content-length": 99 })
    .write("x", () => response.destroy());

/** Starts a proxy that passes each call on to the server, and then spoils the first answers. */
async function proxy(t: TestContext, ...faults: Fault[]): Promise<{ url: string; calls: () => number }> {
  let calls = 0;
  const url = await listen(t, async (request, response) => {
    const fault = faults[calls++];
    const { authorization = "", "content-type": type = "" } = request.headers;
    const answer = await fetch(`${process.env.REDIAL_URL}${request.url}`, {
      method: "POST",
      headers: { authorization, "content-type": type },
      body: await buffer(request),
    });
    const body = Buffer.from(await answer.arrayBuffer());
    if (fault) {
      fault(response);
    } else {
      response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" }).end(body);
    }
  });
  return { url, calls: () => calls };
}

test("a retry never doubles an event", async (t) => {
  const organizationId = await createOrganization();
  const { url, calls } = await proxy(t, unavailable, lostBeforeTheAnswer, lostDuringTheAnswer);

  const { eventId, duplicate } = await new Redial({ url }).publish({ organizationId, type: "a" });

  assert.equal(calls(), 4);
  assert.equal(duplicate, false);
  assert.deepEqual(
    (await collect(redial.allEvents({ organizationId }))).map(({ id }) => id),
    [eventId],
  );
});

test("a retry never doubles a batch, whose equal events stay apart", async (t) => {
  const event = { organizationId: await createOrganization(), type: "a" };
  const { url } = await proxy(t, lostBeforeTheAnswer);

  const results = await new Redial({ url }).publishBatch([event, event]);

  const stored = await collect(redial.allEvents({ organizationId: event.organizationId }));
  assert.deepEqual(
    results.map(({ duplicate }) => duplicate),
    [false, false],
  );
  assert.deepEqual(results.map(({ eventId }) => eventId).sort(), stored.map(({ id }) => id).sort());
});

test("a refusal is not retried", async (t) => {
  const { url, calls } = await proxy(t);
  await assert.rejects(new Redial({ url }).publish({ organizationId: "nobody", type: "a" }), { code: Code.NotFound });
  assert.equal(calls(), 1);
});

test("a redirect is not followed", async (t) => {
  const url = await listen(t, (request, response) =>
    response.writeHead(307, { location: `${process.env.REDIAL_URL}${request.url}` }).end(),
  );
  await assert.rejects(new Redial({ url }).policies.listPolicies({}), { message: /redirects with status 307/ });
});

test("retries end with their period, the timeout or the signal", async (t) => {
  const event = { organizationId: "acme", type: "a" };
  let calls = 0;
  const url = await listen(t, (_, response) => {
    calls++;
    lostBeforeTheAnswer(response);
  });
  const lost = { code: Code.Unavailable, message: /no answer from 127\.0\.0\.1/ };

  await assert.rejects(new Redial({ url, retryForMs: 0 }).publish(event), lost);
  assert.equal(calls, 1);
  await assert.rejects(new Redial({ url, retryForMs: 300 }).publish(event), lost);

  const patient = new Redial({ url, retryForMs: Number.POSITIVE_INFINITY });
  await assert.rejects(patient.publish(event, { timeoutMs: 300 }), { name: "RedialError" });

  const abort = new AbortController();
  const before = calls;
  const aborted = assert.rejects(patient.publish(event, { signal: abort.signal }), { code: Code.Canceled });
  await eventually("a retry", () => calls > before + 1);
  abort.abort();
  await aborted;
});

test("a retried recovery starts one replay", async (t) => {
  const organizationId = await createOrganization();
  const webhookId = await createWebhook(organizationId, await listen(t, (_, response) => response.end()));
  await redial.webhooks.updateWebhook({ webhookId, status: "paused" });
  await redial.publish({ organizationId, type: "a" });
  const { url, calls } = await proxy(t, unavailable, lostBeforeTheAnswer);

  const { count, replay, quotaRemaining } = await new Redial({ url }).recover(webhookId);

  assert.deepEqual({ calls: calls(), count, quotaRemaining }, { calls: 3, count: 1, quotaRemaining: 19 });
  await assert.rejects(
    redial.webhooks.createWebhookReplay({ webhookId, requestId: replay?.requestId }),
    RequestIdReusedError,
  );
});
