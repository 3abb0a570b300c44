import type { Pool } from "pg";
import { toBytes } from "../bytes.js";
import type { AnyEvents } from "../catalog.js";
import type { ReceivedEvent } from "./event.js";
import { type WorkerOptions, work } from "./worker.js";

// Sent together, the statements run in one transaction.
export const schema = `
-- Receivers that start together would otherwise race to create the table.
SELECT pg_advisory_xact_lock(hashtext('webhook_inbox'));

CREATE TABLE IF NOT EXISTS webhook_inbox (
    id           text PRIMARY KEY,
    type         text NOT NULL, -- Empty if the body is data alone.
    body         bytea NOT NULL,
    test         boolean NOT NULL,
    received_at  timestamptz NOT NULL DEFAULT now(),
    tries        integer NOT NULL DEFAULT 0,
    due_at       timestamptz NOT NULL DEFAULT now(),
    last_error   text,
    processed_at timestamptz
);

CREATE INDEX IF NOT EXISTS webhook_inbox_due ON webhook_inbox (due_at) WHERE processed_at IS NULL;
`;

const storeEvent =
  "INSERT INTO webhook_inbox (id, type, body, test) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO NOTHING";
const pruneEvents = "DELETE FROM webhook_inbox WHERE processed_at < now() - make_interval(secs => $1)";

/**
 * Keeps events in the PostgreSQL table `webhook_inbox` until {@link work} has processed them, and
 * afterwards to know their duplicates. Any number of processes may share one.
 */
export class Inbox<Events = AnyEvents> {
  readonly #pool: Pool;

  /** Takes a pool of the `pg` package, and uses its current schema. It runs no statement. */
  constructor(pool: Pool) {
    this.#pool = pool;
  }

  /** Creates the table unless it exists. Several processes may call it at once. */
  async migrate(): Promise<void> {
    await this.#pool.query(schema);
  }

  /** Commits an event, unless its id is already known. It can be passed on unbound, as a handler's `store`. */
  readonly store = async (event: ReceivedEvent): Promise<void> => {
    await this.#pool.query(storeEvent, [event.id, event.type, toBytes(event.body), event.test]);
  };

  /**
   * Processes events one at a time until the signal aborts, and outlasts a database outage. For
   * more at a time, call it several times or from several processes: no two take the same event.
   * An event that fails is tried again after a wait that doubles from a second to an hour, is
   * never given up, and holds up no other.
   */
  work(options: WorkerOptions<Events>): Promise<void> {
    return work(this.#pool, options);
  }

  /**
   * Deletes the events that were processed longer ago than this, and returns their number. One that
   * is then sent again counts as new, so keep them for longer than the sender's `owed_retention`.
   */
  async prune(ageMs: number): Promise<number> {
    const { rowCount } = await this.#pool.query(pruneEvents, [ageMs / 1000]);
    return rowCount ?? 0;
  }
}
