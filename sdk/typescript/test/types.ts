// The compiler is this file's test, and nothing runs it. An expected error that does not come fails it too.

import type { Pool } from "pg";
import { type NewEvent, type PulledEvent, publishTx, type Redial } from "../src/index.js";
import {
  createFetchHandler,
  createHandler,
  createReceiver,
  createVerifier,
  Inbox,
  type ReceivedEvent,
} from "../src/receiver/index.js";
import { createSigner, Fake } from "../src/testing/index.js";

interface Events {
  "invoice.paid": { invoice: number };
  "user.renamed": { name: string };
  "cache.cleared": { reason?: string };
}

// Unlike an assignment, this tells a type from any and from never.
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Wanted>(proof: Same<Actual, Wanted>): void };

declare const pool: Pool;
declare const typed: Redial<Events>;
declare const untyped: Redial;

// A test of the type narrows the data, wherever an event arrives.
const paid = "invoice.paid";
type Paid = Events[typeof paid];
const inbox = new Inbox<Events>(pool);
createHandler<Events>({ store: async (event) => event.type === paid && typeOf(event.data).is<Paid>(true) });
createFetchHandler<Events>({ store: async (event) => event.type === paid && typeOf(event.data).is<Paid>(true) });
createReceiver<Events>({ store: async (event) => event.type === paid && typeOf(event.data).is<Paid>(true) });
createVerifier<Events>({})({}, "").then((event) => event.type === paid && typeOf(event.data).is<Paid>(true));
inbox.work({ process: async (_, event) => event.type === paid && typeOf(event.data).is<Paid>(true) });
typed.consume({ webhookId: "", handle: (event) => event.type === paid && typeOf(event.data).is<Paid>(true) });
new Fake<Events>().events.map((event) => event.type === paid && typeOf(event.data).is<Paid>(true));
createHandler<Events>({ store: inbox.store });
createHandler({ store: async (event: ReceivedEvent<Events>) => typeOf(event.type).is<keyof Events>(true) });

// An event's data must fit its type, wherever an event is made.
typed.publish({ type: paid, data: { invoice: 42 } });
typed.publish({ type: paid, rawData: "{}" });
typed.publish({ type: "cache.cleared" });
// @ts-expect-error The type is not in Events.
typed.publish({ type: "invoice.payed", data: { invoice: 42 } });
// @ts-expect-error The data is another type's.
typed.publish({ type: paid, data: { name: "Ada" } });
// @ts-expect-error The data is missing.
typed.publishBatch([{ type: paid }]);
// @ts-expect-error The invoice is no number.
publishTx<Events>(pool, { organizationId: "acme", type: paid, data: { invoice: "42" } });
// @ts-expect-error A transaction has no token that could name the organization.
publishTx(pool, { type: paid });
// @ts-expect-error The data is another type's.
(await createSigner<Events>()).sign({ type: paid, data: { name: "Ada" } });
typeOf(new Fake<Events>().client).is<Redial<Events>>(true);

// Without Events, a type is any string and data is unknown, and the event types can be extended.
interface Extended extends ReceivedEvent, Pick<PulledEvent, "deliveryId"> {}
interface Outgoing extends NewEvent {
  note: string;
}
declare const outgoing: Outgoing;
untyped.publish(outgoing);
untyped.consume({ webhookId: "", handle: (event: Extended) => typeOf(event.type).is<string>(true) });
createHandler({ store: async (event) => typeOf(event.data).is<unknown>(true) });
