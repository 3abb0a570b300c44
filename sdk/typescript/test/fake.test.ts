import assert from "node:assert/strict";
import { test } from "node:test";
import { Code, type NewEvent, type Redial, RedialError } from "../src/index.js";
import { createHandler, type ReceivedEvent } from "../src/receiver/index.js";
import { Fake } from "../src/testing/index.js";
import { createOrganization, createWebhook, eventually, listen, redial, secret } from "./support.js";

test("the fake answers as a server does", async () => {
  const [organizationId, other] = [await createOrganization(), await createOrganization()];
  const text = (length: number) => "😀".repeat(length);
  const labels = (count: number) => Array.from({ length: count }, (_, i) => `label${i}`);
  const singles: Partial<NewEvent>[] = [
    ...["", "a b", "é", "a\n", "a.*", "redial.a", "a".repeat(255), "a".repeat(256), "A_1-.:/[]@+"].map((type) => ({
      type,
    })),
    ...["", " ", "{", "\uFEFF[]", "1 2", '"\\u0000"', `"${"x".repeat((1 << 20) - 2)}"`, `"${text(1 << 18)}"`].map(
      (rawData) => ({ rawData }),
    ),
    ...[labels(5), labels(6), labels(10), labels(11), [""], [text(255)], [text(256)], ["\0"]].flatMap((list) => [
      { tags: list },
      { channels: list },
    ]),
    ...[text(255), text(256), "\0"].flatMap((key) => [{ idempotencyKey: key }, { orderingKey: key }]),
    ...["0000-12-31", "0001-01-01", "9999-12-31", "+010000-01-01"].map((day) => ({
      timestamp: new Date(`${day}T00:00Z`),
    })),
    { data: { n: Number.NaN } },
    { idempotencyKey: "k" },
    { idempotencyKey: "k", rawData: "", tags: ["another"] },
    { idempotencyKey: "k", rawData: "{ }" },
    { idempotencyKey: "k", type: "b" },
    { idempotencyKey: "k", type: "b", organizationId: other },
  ];
  const batches: Partial<NewEvent>[][] = [
    [{ idempotencyKey: "twice" }, { idempotencyKey: "twice" }, { idempotencyKey: "k" }, {}, {}],
    [{ idempotencyKey: "undone" }, { idempotencyKey: "undone", data: 1 }],
    [{ idempotencyKey: "undone" }, { type: "" }],
    [{ idempotencyKey: "undone", data: 2 }],
    Array.from({ length: 1001 }, () => ({})),
  ];

  /** Returns each call's outcome. An event's id becomes its place among the client's ids. */
  async function outcomes(client: Redial): Promise<unknown[]> {
    const event = (fields: Partial<NewEvent>) => ({ organizationId, type: "a", ...fields });
    const ids = new Set<string>();
    const all: unknown[] = [];
    for (const call of [...singles, ...batches]) {
      try {
        const results = Array.isArray(call)
          ? await client.publishBatch(call.map(event))
          : [await client.publish(event(call))];
        all.push(results.map(({ eventId, duplicate }) => [[...ids.add(eventId)].indexOf(eventId), duplicate]));
      } catch (error) {
        const field = /(events\[\d+\]\.)?\b(type|data|tags|channels|\w+_key|timestamp|events)\b/.exec(
          String(error),
        )?.[0];
        all.push([(error as Error).name, error instanceof RedialError && error.code, field]);
      }
    }
    return all;
  }

  assert.deepEqual(await outcomes(new Fake().client), await outcomes(redial));
});

test("the fake tells a repeat from another request as a server does", async () => {
  const organizationId = await createOrganization();
  const calls = ["a 1", "a 1", "a 2", "a ", "b ", "b 1", " 1", " 2", `c ${"é".repeat(256)}`];

  async function outcomes(client: Redial) {
    const all = [];
    for (const [idempotencyKey, requestId] of calls.map((call) => call.split(" "))) {
      const answer = client.events.publishEvent({ organizationId, type: "a", idempotencyKey, requestId });
      all.push(await answer.then(({ duplicate }) => duplicate).catch(({ name, code }) => [name, code]));
    }
    return all;
  }

  assert.deepEqual(await outcomes(new Fake().client), await outcomes(redial));
});

test("the fake records an event as a receiver gets it", async (t) => {
  const received: ReceivedEvent[] = [];
  const organizationId = await createOrganization();
  await createWebhook(organizationId, await listen(t, createHandler({ secret, store: async (e) => received.push(e) })));
  const details = { organizationId, tags: ["x"], channels: ["web"], idempotencyKey: "k", orderingKey: "o" };
  const event = { ...details, type: "a", data: { at: new Date(0) }, timestamp: "1969-07-20T22:17:40.123456789+02:00" };
  const fake = new Fake();

  const { eventId } = await fake.client.publish(event);
  await fake.client.publish(event);
  await redial.publish(event);

  await eventually("the webhook", () => received.length > 0);
  assert.deepEqual(fake.events, [{ ...received[0], ...details, id: eventId }]);
});

test("the fake fails when it is told to, and at what it can't do", async () => {
  const fake = new Fake();
  fake.fail(Code.Unavailable);
  await assert.rejects(fake.client.publish({ type: "a" }), { name: "RedialError", code: Code.Unavailable });
  fake.fail(undefined);
  await assert.rejects(fake.client.publish({ type: "b" }, { signal: AbortSignal.abort() }), { code: Code.Canceled });
  await fake.client.publish({ type: "c" });

  assert.deepEqual(
    fake.events.map(({ type }) => type),
    ["c"],
  );
  await assert.rejects(fake.client.recover("whk_1"), { code: Code.Unimplemented });
  await assert.rejects(fake.client.events.listEvents({}), { code: Code.Unimplemented });
});
