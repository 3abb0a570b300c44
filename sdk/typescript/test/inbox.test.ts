import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { type TestContext, test } from "node:test";
import pg from "pg";
import { schema } from "../src/receiver/inbox.js";
import { createHandler, Inbox, type WorkerOptions } from "../src/receiver/index.js";
import { collect, createOrganization, createWebhook, eventually, listen, redial, secret } from "./support.js";

type Process = WorkerOptions["process"];

const allProcessed = "SELECT bool_and(processed_at IS NOT NULL) FROM webhook_inbox";

const record: Process = (tx, event) =>
  tx.query("INSERT INTO effects VALUES ($1, $2)", [event.id, JSON.stringify(event.data)]);

/** Returns an inbox in a schema of its own, which also has a table of effects. */
async function fixture(t: TestContext) {
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, options: `-c search_path=${name}` });
  const stops: (() => Promise<void>)[] = [];
  t.after(() => Promise.all(stops.map((stop) => stop())).then(() => pool.end()));
  await pool.query(`CREATE SCHEMA ${name}; CREATE TABLE effects (id text, data text)`);
  const inbox = new Inbox(pool);
  await inbox.migrate();
  const holds = async (condition: string) =>
    (await pool.query(`SELECT (${condition}) AS holds`)).rows[0].holds === true;
  return {
    inbox,
    exec: (statement: string) => pool.query(statement),
    check: async (condition: string) => assert.ok(await holds(condition), condition),
    until: (condition: string) => eventually(condition, () => holds(condition)),
    async store(...ids: string[]) {
      for (const id of ids) {
        await inbox.store({ id, type: "", data: [1], body: "[1]", test: false });
      }
    },
    /** Starts a worker, and returns a function that stops it. */
    work(options: WorkerOptions) {
      const abort = new AbortController();
      const done = inbox.work({ onError: () => {}, ...options, signal: abort.signal });
      const stop = () => {
        abort.abort();
        return done;
      };
      stops.push(stop);
      return stop;
    },
  };
}

test("the table is the Go kit's, so receivers in both languages can share it", async () => {
  assert.equal(schema.trim(), (await readFile("../receiver/inbox.sql", "utf8")).trim());
});

test("an event and its duplicate are acknowledged before the slow work ends", async (t) => {
  const f = await fixture(t);
  const organizationId = await createOrganization();
  const webhookId = await createWebhook(
    organizationId,
    await listen(t, createHandler({ secret, store: f.inbox.store })),
  );
  const acknowledged = (n: number) =>
    eventually(
      "an acknowledgement",
      async () => (await collect(redial.allAttempts({ webhookId, status: "delivered" }))).length === n,
    );
  let finish: (() => void) | undefined;
  f.work({
    async process(tx, event, signal) {
      await new Promise<void>((resolve) => {
        finish = resolve;
      });
      await record(tx, event, signal);
    },
  });

  const { eventId } = await redial.publish({ organizationId, type: "a", data: "é" });
  await acknowledged(1);
  await eventually("the work to start", () => finish !== undefined);
  await redial.webhooks.resendWebhookDelivery({
    deliveryId: (await collect(redial.allDeliveries({ webhookId })))[0]?.id,
  });
  await acknowledged(2);

  finish?.();
  await f.until(allProcessed);
  await f.check(`SELECT array_agg(id || ' ' || data) = ARRAY['${eventId} "é"'] FROM effects`);
});

test("racing receivers process each event once", async (t) => {
  const f = await fixture(t);
  await f.exec("DROP TABLE webhook_inbox");
  const run = async () => {
    await f.inbox.migrate();
    f.work({ process: record });
    await f.store(...Array.from({ length: 25 }, (_, i) => `evt_${i}`));
  };
  await Promise.all([run(), run(), run(), run()]);
  await f.until(allProcessed);
  await f.check("SELECT count(*) = 25 AND count(DISTINCT id) = 25 AND bool_and(data = '[1]') FROM effects");
});

const failures: Record<string, Process> = {
  "bad \uFFFD byte": () => Promise.reject(new Error("bad \0 byte")),
  "transaction is aborted": (tx) => tx.query("SELECT 1 / 0").catch(() => {}),
  "terminating connection": (tx) => tx.query("SELECT pg_terminate_backend(pg_backend_pid())"),
};
for (const [says, fail] of Object.entries(failures)) {
  test(`a failed try is rolled back and holds up no other event: ${says}`, async (t) => {
    const f = await fixture(t);
    await f.store("evt_bad", "evt_good");
    let fixed = false;
    f.work({
      async process(tx, event, signal) {
        await record(tx, event, signal);
        if (event.id === "evt_bad" && !fixed) {
          await fail(tx, event, signal);
        }
      },
    });

    await f.until("SELECT array_agg(id) = '{evt_good}' FROM effects");
    await f.until(`SELECT last_error LIKE '%${says}%' FROM webhook_inbox WHERE id = 'evt_bad'`);
    fixed = true;
    await f.until(allProcessed);
    await f.check("SELECT array_agg(id ORDER BY id) = '{evt_bad,evt_good}' FROM effects");
    await f.check("SELECT tries > 1 AND last_error IS NULL FROM webhook_inbox WHERE id = 'evt_bad'");
  });
}

test("the wait after a failure doubles up to an hour", async (t) => {
  const f = await fixture(t);
  await f.store("9", "10", "5000");
  await f.exec("UPDATE webhook_inbox SET tries = id::int");
  f.work({ process: () => Promise.reject(new Error("no")) });
  await f.until("SELECT count(last_error) = 3 FROM webhook_inbox");

  for (const [id, wait] of Object.entries({ 9: "512 s", 10: "1024 s", 5000: "1 h" })) {
    await f.check(
      `SELECT due_at - interval '${wait}' BETWEEN received_at AND now() FROM webhook_inbox WHERE id = '${id}'`,
    );
  }
});

test("a try that takes too long fails, even if it ignores its signal", async (t) => {
  const f = await fixture(t);
  await f.store("evt_1");
  f.work({ timeoutMs: 50, process: () => new Promise(() => {}) });
  await f.until("SELECT last_error = 'timed out after 50 ms' AND processed_at IS NULL FROM webhook_inbox");
});

test("another worker takes over from one that stops", async (t) => {
  const f = await fixture(t);
  await f.store("evt_1");
  let written = false;
  const stop = f.work({
    async process(tx, event, signal) {
      await record(tx, event, signal);
      written = true;
      await once(signal, "abort");
    },
  });
  await eventually("the first worker to write", () => written);
  await stop();
  await f.check("SELECT processed_at IS NULL AND last_error IS NULL FROM webhook_inbox");

  f.work({ process: record });
  await f.until(allProcessed);
  await f.check("SELECT count(*) = 1 FROM effects");
});

test("a worker outlasts an outage", async (t) => {
  const f = await fixture(t);
  await f.store("evt_1");
  await f.exec("ALTER TABLE webhook_inbox RENAME TO away");
  const errors: Error[] = [];
  f.work({ process: record, onError: (error) => errors.push(error) });
  await eventually("the outage to be reported", () => String(errors).includes("could not use webhook_inbox"));

  await f.exec("ALTER TABLE away RENAME TO webhook_inbox");
  await f.until("SELECT count(*) = 1 FROM effects");
});

test("prune keeps recent and unprocessed events", async (t) => {
  const f = await fixture(t);
  await f.store("1 hour", "3 hours", "unprocessed");
  await f.exec(
    "UPDATE webhook_inbox SET received_at = now() - interval '1 day', processed_at = now() - nullif(id, 'unprocessed')::interval",
  );

  assert.equal(await f.inbox.prune(2 * 3_600_000), 1);
  await f.check("SELECT array_agg(id ORDER BY id) = '{1 hour,unprocessed}' FROM webhook_inbox");
});
