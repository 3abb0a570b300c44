import assert from "node:assert/strict";
import { test } from "node:test";
import { Code, durationFromMs, Redial } from "../src/index.js";
import { collect, createOrganization, eventually, redial, secret } from "./support.js";

await redial.policies.putPolicy({ policy: { name: "quick", retryDelays: [durationFromMs(10)] } });

/** Creates a pull webhook that retries once, publishes events for it, and returns its consumer's settings. */
async function setUp(...types: string[]) {
  const organizationId = await createOrganization();
  const request = { organizationId, kind: "pull", events: ["*"], secret, policy: "quick" };
  const webhookId = (await redial.webhooks.createWebhook(request)).webhook?.id ?? "";
  await redial.publishBatch(types.map((type) => ({ organizationId, type, data: { n: 1 } })));
  return { webhookId, secret, leaseMs: 600_000, onError: () => {} };
}

/** Waits for some attempts, and returns each one's type and error, sorted. */
async function outcomes(webhookId: string, count: number): Promise<string[]> {
  const attempts = () => collect(redial.allAttempts({ webhookId }));
  await eventually("the attempts", async () => (await attempts()).length >= count);
  return (await attempts()).map(({ eventType, error }) => `${eventType}: ${error}`).sort();
}

test("a consumer settles what its handler says, and outlasts outages", async () => {
  const options = await setUp("works", "fails");
  let calls = 0;
  const flaky = new Redial({
    fetch: (...call) => (calls++ % 2 === 0 ? Promise.reject(new TypeError("the network is down")) : fetch(...call)),
  });
  const ended = assert.rejects(
    flaky.consume({
      ...options,
      handle: ({ type, data }) => {
        if (type === "fails") {
          throw new Error(`cannot use ${JSON.stringify(data)}\0`);
        }
      },
    }),
    { code: Code.NotFound },
  );

  const failed = 'fails: cannot use {"n":1}\uFFFD';
  assert.deepEqual(await outcomes(options.webhookId, 3), [failed, failed, "works: "]);
  await redial.webhooks.deleteWebhook({ webhookId: options.webhookId });
  await ended;
});

test("a stopped consumer finishes what it holds, and takes no more", async () => {
  const options = await setUp("a", "a", "a", "a", "a");
  const stop = new AbortController();
  const releases: (() => void)[] = [];
  const handle = () => new Promise<void>((resolve) => releases.push(resolve));
  const ended = redial.consume({ ...options, concurrency: 2, signal: stop.signal, handle });
  await eventually("two events to be handled", () => releases.length === 2);
  stop.abort();
  for (const release of releases) {
    release();
  }

  await ended;
  assert.deepEqual(await outcomes(options.webhookId, 0), ["a: ", "a: "]);
  assert.equal((await redial.webhooks.pullDeliveries({ webhookId: options.webhookId })).messages.length, 3);
});

test("a consumer handles nothing that it cannot verify", async () => {
  const options = await setUp("a");
  await redial.webhooks.rotateWebhookSecret({ webhookId: options.webhookId, overlap: durationFromMs(0) });
  const stop = new AbortController();
  const ended = redial.consume({ ...options, signal: stop.signal, handle: () => assert.fail("it was handled") });

  assert.match((await outcomes(options.webhookId, 2)).join(), /^a: could not verify.*,a: could not verify/);
  stop.abort();
  await ended;
});
