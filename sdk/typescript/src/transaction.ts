import type { AnyEvents } from "./catalog.js";
import { type NewEvent, toRequest } from "./event.js";
import { formatTime } from "./time.js";

// Every value travels as text, because drivers do not agree on how to pass an array or a time.
const publishSql = `SELECT redial.publish($1::text, $2::text, $3::text,
  idempotency_key => NULLIF($4::text, ''),
  ordering_key => NULLIF($5::text, ''),
  tags => ARRAY(SELECT json_array_elements_text($6::text::json)),
  occurred_at => NULLIF($7::text, '')::timestamptz,
  channels => ARRAY(SELECT json_array_elements_text($8::text::json)))`;

/** Runs a statement in a transaction: a client of `pg` has `query`, and one of Postgres.js or Bun has `unsafe`. */
export type Transaction =
  | { query(sql: string, values: string[]): PromiseLike<unknown> }
  | { unsafe(sql: string, values: string[]): PromiseLike<unknown> };

/**
 * Publishes an event inside a transaction on the database that Redial uses. The event is sent if
 * the transaction commits, and never if it rolls back. If the database refuses the event, the
 * transaction is aborted and this rejects with the driver's error. An event that can't be encoded
 * rejects with a `TypeError`, and no statement is run.
 *
 * The role needs `USAGE` on the schema `redial` and `EXECUTE` on the function `redial.publish`.
 */
export async function publishTx<Events = AnyEvents>(
  tx: Transaction,
  event: NewEvent<Events> & { organizationId: string },
): Promise<void> {
  const { organizationId, type, data, idempotencyKey, orderingKey, tags, timestamp, channels } = toRequest(event);
  const values = [
    organizationId,
    type,
    data,
    idempotencyKey,
    orderingKey,
    JSON.stringify(tags),
    timestamp ? formatTime(timestamp) : "",
    JSON.stringify(channels),
  ];
  await ("query" in tx ? tx.query(publishSql, values) : tx.unsafe(publishSql, values));
}
