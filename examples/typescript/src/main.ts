// This program is a whole webhook receiver. It tracks the status of emails and the cost of text
// messages, and gets both right whatever the order and the number of deliveries.
//
//   npm ci && npm run build --workspaces
//   DATABASE_URL=postgres://… WEBHOOK_SECRET=whsec_… npm start --workspace examples/typescript
//
// It takes webhooks at POST /webhooks, and answers GET /emails/{id} and GET /sms/{id}.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createHandler, Inbox } from "@redial-webhooks/sdk/receiver";
import express from "express";
import pg from "pg";
import { schema, show } from "./state.js";
import { track, viewEmail, viewSms } from "./track.js";

const { DATABASE_URL, WEBHOOK_SECRET, PORT = "9000" } = process.env;
if (!DATABASE_URL || !WEBHOOK_SECRET) {
  console.error("set DATABASE_URL to a PostgreSQL database and WEBHOOK_SECRET to the webhook's secret");
  process.exit(1);
}

const stop = new AbortController();
process.once("SIGINT", () => stop.abort()).once("SIGTERM", () => stop.abort());

const pool = new pg.Pool({ connectionString: DATABASE_URL });
pool.on("error", console.error); // Unheard, the loss of an idle connection would end the process.
const inbox = new Inbox(pool);
await inbox.migrate();
await pool.query(schema);

const server = express()
  .post("/webhooks", createHandler({ secret: WEBHOOK_SECRET, store: inbox.store }))
  .get("/emails/:id", show(pool, "email", viewEmail))
  .get("/sms/:id", show(pool, "sms", viewSms))
  .listen(Number(PORT), "127.0.0.1");
await once(server, "listening");
console.log(`receiving at http://127.0.0.1:${(server.address() as AddressInfo).port}/webhooks`);

await inbox.work({ process: track, signal: stop.signal });
server.close().closeAllConnections(); // A request that this cuts off is unacknowledged, and will come again.
await pool.end();
