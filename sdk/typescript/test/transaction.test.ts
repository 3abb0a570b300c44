import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { publishTx } from "../src/index.js";
import { collect, createOrganization, eventually, redial } from "./support.js";

test("an event is published, whole, only if its transaction commits", async (t) => {
  const organizationId = await createOrganization();
  const client = new pg.Client(process.env.REDIAL_DATABASE_URL);
  await client.connect();
  t.after(() => client.end());
  const labels = ['a,"b"', "{é}\\", "NULL"];
  const fields = { organizationId, type: "a", tags: labels, channels: ["web"], idempotencyKey: "k'", orderingKey: "o" };
  const rawData = '{"price": 1.10}';

  await client.query("BEGIN");
  await publishTx(client, { organizationId, type: "rolled.back" });
  await assert.rejects(publishTx(client, { organizationId, type: "no good" }), { code: "22023" });
  await client.query("ROLLBACK");
  await client.query("BEGIN");
  await assert.rejects(publishTx(client, { organizationId, type: "a", data: Number.NaN }), TypeError);
  await publishTx(client, { ...fields, rawData, timestamp: "1970-01-01T02:00:01.000002999+02:00" });
  await publishTx({ unsafe: (sql, values) => client.query(sql, values) }, { organizationId, type: "plain" });
  await client.query("COMMIT");

  const events = () => collect(redial.allEvents({ organizationId }));
  await eventually("two events", async () => (await events()).length >= 2);
  const [plain, full, ...others] = await events();
  assert.deepEqual(full, { ...full, ...fields, data: rawData });
  assert.deepEqual([full?.timestamp?.seconds, full?.timestamp?.nanos], [1n, 2000]);
  assert.deepEqual(plain, { ...plain, type: "plain", data: "{}", tags: [], channels: [], idempotencyKey: "" });
  assert.deepEqual(others, []);
});
