import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Code,
  durationFromMs,
  EventInvalidError,
  EventWithdrawnError,
  IdempotencyKeyReusedError,
  Redial,
  RedialError,
  SendingHeldError,
  WebhookChangedError,
  WebhookPausedError,
  WebhookReplayQuotaExceededError,
  WebhookTooManySecretsError,
} from "../src/index.js";
import { collect, createOrganization, createWebhook, eventually, listen, redial } from "./support.js";

test("a URL and a token work as people paste them", async () => {
  const { REDIAL_URL = "", REDIAL_API_KEY } = process.env;
  const pasted = new Redial({ url: ` ${REDIAL_URL.toUpperCase()}/\n`, token: `${REDIAL_API_KEY}\r\n` });
  assert.equal((await pasted.policies.getPolicy({ name: "strict" })).policy?.name, "strict");
});

test("a bad URL or token is refused at once, and not quoted", () => {
  for (const [options, says] of [
    [{ url: "" }, /REDIAL_URL/],
    [{ url: "localhost:8080" }, /such as http:/],
    [{ url: "http://me:hunter2@localhost" }, /password/],
    [{ token: " " }, /REDIAL_API_KEY/],
    [{ token: "hunter2\nhunter2" }, /line break/],
  ] as const) {
    assert.throws(
      () => new Redial(options),
      (error) => error instanceof TypeError && says.test(error.message) && !error.message.includes("hunter2"),
    );
  }
});

test("an error without a reason is a RedialError with a code", async () => {
  await assert.rejects(redial.organizations.getOrganization({ organizationId: "nobody" }), {
    name: "RedialError",
    code: Code.NotFound,
    reason: undefined,
    retryAfterMs: undefined,
  });
  await assert.rejects(
    new Redial({ token: "wrong" }).policies.listPolicies({}),
    (error) => error instanceof RedialError && error.code === Code.Unauthenticated,
  );
});

test("each reason has a class", async (t) => {
  const organizationId = await createOrganization({ dailyReplayQuota: 1 });
  const webhookId = await createWebhook(organizationId, await listen(t, (_, response) => response.end()));
  const { eventId } = await redial.publish({ organizationId, type: "a", idempotencyKey: "key" });
  await eventually("an attempt", async () => (await collect(redial.allAttempts({ webhookId }))).length > 0);
  const deliveryId = (await collect(redial.allDeliveries({ webhookId })))[0]?.id;

  await assert.rejects(redial.publish({ organizationId, type: "b", idempotencyKey: "key" }), IdempotencyKeyReusedError);

  const { webhook } = await redial.webhooks.getWebhook({ webhookId });
  const edit = (description: string) => redial.webhooks.updateWebhook({ webhookId, description, etag: webhook?.etag });
  await edit("first");
  await assert.rejects(edit("second"), WebhookChangedError);

  await redial.operations.holdSending({ organizationId, reason: "a test" });
  await assert.rejects(redial.webhooks.testWebhook({ webhookId }), SendingHeldError);
  assert.equal((await collect(redial.allHolds({ organizationId })))[0]?.reason, "a test");
  await redial.operations.releaseSending({ organizationId });

  await redial.webhooks.updateWebhook({ webhookId, status: "paused" });
  await assert.rejects(redial.webhooks.resendWebhookDelivery({ deliveryId }), WebhookPausedError);

  await redial.webhooks.updateWebhook({ webhookId, status: "active" });
  await redial.operations.withdrawEvents({ eventIds: [eventId] });
  await assert.rejects(redial.webhooks.resendWebhookDelivery({ deliveryId }), EventWithdrawnError);

  const repeat = async (call: () => Promise<unknown>) => {
    for (let i = 0; i < 6; i++) {
      await call();
    }
  };
  await assert.rejects(
    repeat(() => redial.webhooks.rotateWebhookSecret({ webhookId })),
    WebhookTooManySecretsError,
  );
  await assert.rejects(
    repeat(() => redial.webhooks.createWebhookReplay({ webhookId })),
    (error) => {
      assert.ok(error instanceof WebhookReplayQuotaExceededError);
      assert.equal(error.code, Code.ResourceExhausted);
      assert.equal(error.reason, "WebhookReplayQuotaExceeded");
      assert.ok(error.retryAfterMs !== undefined && error.retryAfterMs >= 1000 && error.retryAfterMs <= 86_400_000);
      return true;
    },
  );
});

test("an event that does not fit the catalog has a class", async (t) => {
  const organizationId = await createOrganization();
  await redial.organizations.updateDefaults({ validation: "enforce" });
  t.after(() => redial.organizations.updateDefaults({ validation: "warn" }));
  await assert.rejects(redial.publish({ organizationId, type: "uncatalogued" }), EventInvalidError);
});

test("an iterator fetches each page when it is needed", async (t) => {
  const organizationId = await createOrganization();

  for (const type of ["a", "b", "c", "d", "e"]) {
    await redial.publish({ organizationId, type });
  }
  const spy = t.mock.fn(fetch);
  const request = Object.freeze({ organizationId, pageSize: 2 });
  const events = new Redial({ fetch: spy }).allEvents(request);

  assert.equal((await events.next()).value?.type, "e");
  assert.equal(spy.mock.callCount(), 1);
  assert.deepEqual(
    (await collect(events)).map((event) => event.type),
    ["d", "c", "b", "a"],
  );
  assert.equal(spy.mock.callCount(), 3);
});

test("an iterator throws its call's error", async () => {
  await assert.rejects(collect(redial.allEvents({ pageToken: "nonsense" })), { code: Code.InvalidArgument });
});

test("each list has an iterator", async (t) => {
  const organizationId = await createOrganization();
  await redial.policies.putPolicy({ policy: { name: "hourly", retryDelays: [durationFromMs(3_600_000)] } });
  const url = await listen(t, (_, response) => response.writeHead(500).end());
  const webhookId = await createWebhook(organizationId, url, { policy: "hourly" });
  await redial.organizations.createApiKey({ organizationId, name: "reports", scope: "read" });
  await redial.events.putEventType({ eventType: { name: "invoice.paid" } });
  await redial.publish({ organizationId, type: "invoice.paid" });
  await eventually("an attempt", async () => (await collect(redial.allAttempts({ webhookId }))).length > 0);
  await redial.webhooks.createWebhookReplay({ webhookId });

  assert.ok((await collect(redial.allOrganizations())).some(({ id }) => id === organizationId));
  assert.ok((await collect(redial.allPolicies())).some(({ name }) => name === "hourly"));
  assert.equal((await collect(redial.allApiKeys({ organizationId })))[0]?.name, "reports");
  assert.equal((await collect(redial.allEventTypes()))[0]?.name, "invoice.paid");
  assert.equal((await collect(redial.allWebhooks({ organizationId })))[0]?.id, webhookId);
  assert.equal((await collect(redial.allReplays({ webhookId })))[0]?.webhookId, webhookId);
  assert.equal((await collect(redial.allBacklogs({ organizationId })))[0]?.webhookId, webhookId);
  assert.equal((await collect(redial.allAuditEntries({ organizationId })))[0]?.action, "CreateWebhookReplay");
});
