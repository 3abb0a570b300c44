import type { ClientBase, Pool } from "pg";
import { toText } from "../bytes.js";
import type { AnyEvents } from "../catalog.js";
import { sleep } from "../sleep.js";
import { decode, type ReceivedEvent } from "./event.js";
import { failure, messageOf } from "./failure.js";

const idleDelayMs = 200;
const errorDelayMs = 1000;

// The try is committed before the work begins. An event that crashes the process then waits its
// turn like any that failed, and is not the first to be taken on every restart.
const claimEvent = `
  UPDATE webhook_inbox
  SET tries = tries + 1, due_at = now() + make_interval(secs => least(2 ^ least(tries, 12), 3600))
  WHERE id = (
    SELECT id FROM webhook_inbox WHERE processed_at IS NULL AND due_at <= now()
    ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED
  )
  RETURNING id, type, body, test, tries`;
// The lock keeps other workers off for as long as the work takes, and ends with a crash.
// Unlike an update, it does not hold up the insert of a duplicate.
const lockEvent = "SELECT id FROM webhook_inbox WHERE id = $1 AND tries = $2 AND processed_at IS NULL FOR UPDATE";
const finishEvent = "UPDATE webhook_inbox SET processed_at = clock_timestamp(), last_error = NULL WHERE id = $1";
// The wait begins again, so that events which are slow to fail can't take up all of the time.
const failEvent = `
  UPDATE webhook_inbox
  SET last_error = $3, due_at = now() + make_interval(secs => least(2 ^ least(tries - 1, 12), 3600))
  WHERE id = $1 AND tries = $2 AND processed_at IS NULL`;

/** Describes the slow part of receiving. */
export interface WorkerOptions<Events = AnyEvents> {
  /**
   * Acts on an event. The transaction also marks the event as processed, so what is written through
   * it happens exactly once; anything else, at least once. It must neither commit nor roll back.
   * If it rejects, the event is tried again. The signal aborts when the try is given up.
   */
  process: (tx: ClientBase, event: ReceivedEvent<Events>, signal: AbortSignal) => Promise<unknown>;
  /** Stops the worker. A try that is under way is rolled back. */
  signal?: AbortSignal;
  /** How long one try may take. The default is 5 minutes. */
  timeoutMs?: number;
  /** Is told of every failure. The default is `console.error`. */
  onError?: (error: Error) => void;
}

interface Claim {
  id: string;
  type: string;
  body: Uint8Array;
  test: boolean;
  tries: number;
}

/** Is the loop behind `Inbox.work`. */
export async function work<Events>(pool: Pool, options: WorkerOptions<Events>): Promise<void> {
  const { signal, onError = console.error } = options;
  while (!signal?.aborted) {
    try {
      const claim = (await pool.query<Claim>(claimEvent)).rows[0];
      if (claim === undefined) {
        await sleep(idleDelayMs, signal);
        continue;
      }
      await runTry(pool, claim, options).catch(async (error: unknown) => {
        if (!signal?.aborted) {
          onError(failure(`could not process webhook ${claim.id} at try ${claim.tries}`, error));
          // The error may quote a payload, and PostgreSQL's text takes no NUL.
          await pool.query(failEvent, [claim.id, claim.tries, messageOf(error).replaceAll("\0", "\uFFFD")]);
        }
      });
    } catch (error) {
      onError(failure("could not use webhook_inbox", error));
      await sleep(errorDelayMs, signal);
    }
  }
}

/** Lends a try its connection, and gives the try up when its time, its connection or the worker ends. */
async function runTry<Events>(pool: Pool, claim: Claim, options: WorkerOptions<Events>): Promise<void> {
  const { process: act, signal, timeoutMs = 300_000 } = options;
  const client = await pool.connect();
  const end = new AbortController();
  const giveUp = (reason: unknown) => end.abort(reason);
  const givenUp = new Promise<never>((_, reject) =>
    end.signal.addEventListener("abort", () => reject(end.signal.reason)),
  );
  const timer = setTimeout(giveUp, timeoutMs, new Error(`timed out after ${timeoutMs} ms`));
  const stop = () => giveUp(signal?.reason);
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) {
    stop();
  }
  client.on("error", giveUp); // Unheard, a lost connection would end the process.
  let failed = true;
  try {
    await Promise.race([transact<Events>(client, claim, (event) => act(client, event, end.signal)), givenUp]);
    client.off("error", giveUp);
    failed = false;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    // Closing the connection rolls back, and keeps a try that goes on regardless out of another's transaction.
    client.release(failed);
  }
}

async function transact<Events>(
  tx: ClientBase,
  claim: Claim,
  act: (event: ReceivedEvent<Events>) => Promise<unknown>,
): Promise<void> {
  await tx.query("BEGIN");
  // With no row, this worker stalled after its claim, and another has taken over.
  if ((await tx.query(lockEvent, [claim.id, claim.tries])).rowCount === 1) {
    await act(decode<Events>({ id: claim.id, body: toText(claim.body), test: claim.test }, claim.type === ""));
    await tx.query(finishEvent, [claim.id]);
  }
  await tx.query("COMMIT");
}
