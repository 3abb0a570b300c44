// Compiled by TypeScript 5 with --module commonjs, and run by Jest 29 with no configuration.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { Code, Redial, RedialError, toJson } from "@redial-webhooks/sdk";
import { createHandler, mergeAmounts, type ReceivedEvent, totalAmount } from "@redial-webhooks/sdk/receiver";
import express from "express";
import fastify, { type FastifyInstance } from "fastify";
import { mount } from "./mount";

const redial = new Redial();
const secret = "whsec_ZXhhbXBsZS1yZWNlaXZlci1zaWduaW5nLXNlY3JldA==";
// Parsing and writing this again would change it, and it is beyond both frameworks' default limits.
const data = `{"total": 1.10, "note": "é${"x".repeat((1 << 20) - 30)}"}`;

let stored: ReceivedEvent[] = [];
const store = async (event: ReceivedEvent) => stored.push(event);
const closers: (() => unknown)[] = [];
afterEach(async () => {
  stored = [];
  await Promise.all(closers.splice(0).map((close) => close()));
});

async function expressWith(...parsers: express.RequestHandler[]): Promise<string> {
  const server = express()
    .post("/webhooks", ...parsers, createHandler({ secret, store }))
    .listen(0, "127.0.0.1");
  closers.push(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function fastifyWith(route: (app: FastifyInstance) => unknown): Promise<string> {
  const app = fastify({ forceCloseConnections: true });
  closers.push(() => app.close());
  await route(app);
  return app.listen({ host: "127.0.0.1", port: 0 });
}

/** Has Redial send a signed request, and returns the attempt. */
async function send(origin: string, data: string) {
  const organizationId = randomUUID();
  await redial.organizations.createOrganization({ organizationId });
  const url = `${origin}/webhooks`;
  const { webhook } = await redial.webhooks.createWebhook({ organizationId, url, events: ["*"], secret });
  return (await redial.webhooks.testWebhook({ webhookId: webhook?.id, data })).attempt;
}

const limit = "2mb";
const verify = (request: object, _: unknown, rawBody: Buffer) => Object.assign(request, { rawBody });

test.each<[string, () => Promise<string>]>([
  ["Express with no parser", () => expressWith()],
  ["express.raw for every type", () => expressWith(express.raw({ type: "*/*", limit }))],
  ["express.raw for other types", () => expressWith(express.raw())],
  ["express.text", () => expressWith(express.text({ type: "*/*", limit }))],
  ["express.json that saves rawBody", () => expressWith(express.json({ limit, verify }))],
  ["Fastify as the docs show it", () => fastifyWith((app) => mount(app, secret, store))],
])("a webhook arrives whole under %s", async (_, start) => {
  const attempt = await send(await start(), data);

  expect([attempt?.responseStatusCode, attempt?.responseBody]).toEqual([204, ""]);
  expect(stored.map((event) => event.body.includes(data))).toEqual([true]);
});

test.each<[string, () => Promise<string>]>([
  ["express.json", () => expressWith(express.json())],
  ["Fastify's own parser", () => fastifyWith((app) => app.post("/webhooks", createHandler({ secret, store })))],
])("the answer says that the bytes are gone after %s", async (_, start) => {
  const attempt = await send(await start(), "{}");

  expect(attempt?.responseStatusCode).toBe(500);
  expect(attempt?.responseBody).toContain("its bytes were not kept");
  expect(stored).toEqual([]);
});

test("a lost connection is unavailable, so that a publish is tried again", async () => {
  const url = await fastifyWith((app) => app.addHook("onRequest", async ({ raw }) => raw.socket.destroy()));

  const failure = await new Redial({ url, retryForMs: 0 }).publish({ type: "a" }).catch((error: unknown) => error);

  expect(failure).toBeInstanceOf(RedialError);
  expect(failure).toMatchObject({ code: Code.Unavailable });
});

test("the SDK's other parts load", async () => {
  const policy = toJson(await redial.policies.getPolicy({ name: "standard" }));
  const event = { id: "evt_1", timestamp: "2026-03-01T12:00:00Z" };

  expect(policy).toMatchObject({ policy: { connectTimeout: "5s" } });
  expect(totalAmount(mergeAmounts({}, event, { a: "0.1", b: "0.2" }))).toBe("0.3");
});
