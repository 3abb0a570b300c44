// Delivers one event, with the binary that its argument names and the installed SDK.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Redial } from "@redial-webhooks/sdk";
import { createHandler } from "@redial-webhooks/sdk/receiver";

const signal = AbortSignal.timeout(300_000);
const server = spawn(process.argv[2], ["throwaway"], { stdio: ["ignore", "pipe", "inherit"], signal });
const exited = once(server, "exit");
const receiver = createServer().listen(0, "127.0.0.1");
try {
  const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  assert.ok(line, "the server ended before it printed its URL");
  const { url, api_key: token } = JSON.parse(line);
  const redial = new Redial({ url, token });
  await redial.organizations.createOrganization({ organizationId: "acme" });
  const { secret } = await redial.webhooks.createWebhook({
    organizationId: "acme",
    url: `http://127.0.0.1:${receiver.address().port}/`,
    events: ["invoice.paid"],
  });

  const inbox = new EventEmitter();
  const arrival = once(inbox, "event", { signal });
  receiver.on("request", createHandler({ secret, store: async (event) => void inbox.emit("event", event) }));
  const { eventId } = await redial.publish({ organizationId: "acme", type: "invoice.paid", data: { invoice: 42 } });
  const [event] = await arrival;
  assert.deepEqual([event.id, event.type, event.data], [eventId, "invoice.paid", { invoice: 42 }]);
  console.log(`The release delivered ${eventId}, and its signature holds.`);
} finally {
  server.kill();
  await exited;
  receiver.close();
}
