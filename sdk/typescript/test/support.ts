// What the tests share. e2e/typescript starts the server and the database that they use.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Redial } from "../src/index.js";

export const secret = "whsec_cmVjZWl2ZXItdGVzdHMtc2lnbmluZy1zZWNyZXQ=";

/** Has the admin key. */
export const redial = new Redial();

/** Serves on loopback until the test ends, and returns the URL. */
export async function listen(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Creates an organization that only one test uses, and returns its id. */
export async function createOrganization(settings: { dailyReplayQuota?: number } = {}): Promise<string> {
  const organizationId = crypto.randomUUID();
  await redial.organizations.createOrganization({ organizationId, ...settings });
  return organizationId;
}

/** Creates a webhook for all of an organization's events, and returns its id. */
export async function createWebhook(
  organizationId: string,
  url: string,
  settings: { policy?: string; bodyFormat?: string } = {},
): Promise<string> {
  const { webhook } = await redial.webhooks.createWebhook({ organizationId, url, events: ["*"], secret, ...settings });
  assert.ok(webhook);
  return webhook.id;
}

/** Waits until a condition holds. The deadline is generous, because only a failing test uses it up. */
export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 90_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
    await sleep(20);
  }
}

export async function collect<T>(rows: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const row of rows) {
    all.push(row);
  }
  return all;
}
