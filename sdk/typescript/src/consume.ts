import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { type Client, Code } from "@connectrpc/connect";
import type { PulledMessage, WebhookService } from "./api.js";
import { toBytes, toText } from "./bytes.js";
import type { AnyEvents } from "./catalog.js";
import { RedialError } from "./errors.js";
import type { ReceivedEvent } from "./receiver/event.js";
import { failure, messageOf } from "./receiver/failure.js";
import { createVerifier, type Verifier, type WebhookOptions } from "./receiver/verify.js";
import { firstDelayMs, longestDelayMs, retry } from "./retry.js";
import { sleep } from "./sleep.js";

const pullWaitMs = 20_000;
// This ends a call whose connection has gone silent.
const pullTimeoutMs = pullWaitMs + 15_000;
// This lets a pull that is being answered finish. Cut off, it would leave its messages leased to nobody.
const stopGraceMs = 500;

// The server would refuse the same call again.
const hopeless = new Set([
  Code.InvalidArgument,
  Code.NotFound,
  Code.FailedPrecondition,
  Code.Unauthenticated,
  Code.PermissionDenied,
  Code.Unimplemented,
]);

/** A pulled event whose signature has been verified. */
export type PulledEvent<Events = AnyEvents> = ReceivedEvent<Events> & {
  deliveryId: string;
  /** The signatures that a request would have carried. */
  headers: Record<string, string>;
};

/** Describes the consumer of one pull webhook. */
export interface ConsumerOptions<Events = AnyEvents> extends WebhookOptions {
  webhookId: string;
  /**
   * Acts on an event, which it may see more than once. Returning acknowledges it. Throwing fails the
   * attempt, and the webhook's policy decides on a retry. The error's text goes to the attempt log.
   * The signal aborts shortly before the lease ends.
   */
  handle: (event: PulledEvent<Events>, signal: AbortSignal) => unknown;
  /** Stops the consumer. */
  signal?: AbortSignal;
  /** How many events are handled at once, up to 1,000. The default is 10. */
  concurrency?: number;
  /** How long an event may take, from 1 second to 10 minutes. The default is 30 seconds. */
  leaseMs?: number;
  /** Is told of every failure but those of `handle`. The default is `console.error`. */
  onError?: (error: Error) => void;
}

type Webhooks = Client<typeof WebhookService>;

/** What became of one message. An error of `undefined` acknowledges it. */
interface Result {
  ackId: string;
  error: string | undefined;
}

/** Is the loop behind `Redial.consume`. */
export async function consume<Events>(webhooks: Webhooks, options: ConsumerOptions<Events>): Promise<void> {
  const consumer = new Consumer(webhooks, options);
  const calls = new AbortController();
  let grace: ReturnType<typeof setTimeout> | undefined;
  const stop = () => {
    grace = setTimeout(() => calls.abort(), stopGraceMs);
  };
  options.signal?.addEventListener("abort", stop);
  try {
    await consumer.pull(calls.signal);
  } finally {
    options.signal?.removeEventListener("abort", stop);
    clearTimeout(grace);
    await consumer.holdsFewerThan(1);
  }
}

/** Pulls only as many messages as it has room to handle, so none waits with its lease running. */
class Consumer<Events> {
  readonly #webhooks: Webhooks;
  readonly #options: ConsumerOptions<Events> & Required<Pick<ConsumerOptions, "concurrency" | "leaseMs" | "onError">>;
  readonly #verify: Verifier<Events>;

  #held = 0; // Messages that are pulled and not yet settled.
  #results: Result[] = [];
  #settling = false;
  #onSettled = () => {};

  constructor(webhooks: Webhooks, options: ConsumerOptions<Events>) {
    const { concurrency = 10, leaseMs = 30_000, onError = console.error } = options;
    if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 1000) {
      throw new TypeError(`a consumer's concurrency must be from 1 to 1000, not ${concurrency}`);
    }
    if (typeof options.handle !== "function" || typeof options.webhookId !== "string") {
      throw new TypeError("a consumer needs a webhookId and a handle function");
    }
    this.#webhooks = webhooks;
    this.#options = { ...options, webhookId: options.webhookId.trim(), concurrency, leaseMs, onError };
    this.#verify = createVerifier<Events>({ ...options, anyAge: false });
  }

  async holdsFewerThan(count: number): Promise<void> {
    while (this.#held >= count) {
      await new Promise<void>((resolve) => {
        this.#onSettled = resolve;
      });
    }
  }

  async pull(cutOff: AbortSignal): Promise<void> {
    const { webhookId, signal, concurrency, leaseMs, onError } = this.#options;
    const request = { webhookId, wait: durationFromMs(pullWaitMs), lease: durationFromMs(leaseMs) };
    for (let delayMs = firstDelayMs, wasPaused = false; !signal?.aborted; await this.holdsFewerThan(concurrency)) {
      try {
        const { messages, paused } = await this.#webhooks.pullDeliveries(
          { ...request, maxCount: concurrency - this.#held },
          { signal: cutOff, timeoutMs: pullTimeoutMs },
        );
        this.#held += messages.length;
        for (const message of messages) {
          void this.#work(message);
        }
        if (paused && !wasPaused) {
          onError(new Error(`webhook ${webhookId} is paused, and gives nothing until it is resumed`));
        }
        [delayMs, wasPaused] = [firstDelayMs, paused];
      } catch (error) {
        if (signal?.aborted) {
          return;
        }
        if (!(error instanceof RedialError) || hopeless.has(error.code)) {
          throw error;
        }
        onError(failure("could not pull; trying again", error));
        await sleep((delayMs * (1 + Math.random())) / 2, signal);
        delayMs = Math.min(2 * delayMs, longestDelayMs);
      }
    }
  }

  /** Handles a message, and settles it. The results that come in during a call share the next. */
  async #work(message: PulledMessage): Promise<void> {
    const error = await this.#handle(message).then(() => undefined, sendable);
    this.#results.push({ ackId: message.ackId, error });
    if (this.#settling) {
      return;
    }
    this.#settling = true;
    await sleep(0); // The others of its pull may be done at once too.
    while (this.#results.length > 0) {
      const batch = this.#results.splice(0);
      await this.#settle(batch);
      this.#held -= batch.length;
      this.#onSettled();
    }
    this.#settling = false;
  }

  async #handle({ eventId, deliveryId, headers, body }: PulledMessage): Promise<void> {
    const { handle, leaseMs, onError } = this.#options;
    let event: PulledEvent<Events>;
    try {
      event = { ...(await this.#verify(headers, body)), deliveryId, headers };
    } catch (cause) {
      const error = failure(`could not verify event ${eventId}`, cause);
      onError(error);
      throw error;
    }
    await handle(event, AbortSignal.timeout(Math.floor(leaseMs * 0.9))); // The rest is for settling.
  }

  async #settle(batch: Result[]): Promise<void> {
    const { webhookId, leaseMs, onError } = this.#options;
    const request = {
      webhookId,
      acks: batch.filter(({ error }) => error === undefined).map(({ ackId }) => ackId),
      failures: batch.filter(({ error }) => error !== undefined),
    };
    try {
      // By the end of this time, every lease has ended.
      const { stale } = await retry(leaseMs, { timeoutMs: leaseMs }, (once) =>
        this.#webhooks.settleDeliveries(request, once),
      );
      if (stale.length > 0) {
        onError(new Error(`${stale.length} events were settled after their lease had ended, and may come again`));
      }
    } catch (error) {
      onError(failure(`could not settle ${batch.length} events, so their attempts will fail`, error));
    }
  }
}

/** Cuts an error's text to what the server keeps, and takes out what it would refuse. */
function sendable(thrown: unknown): string {
  return toText(toBytes(messageOf(thrown)).subarray(0, 1024)).replaceAll("\0", "\uFFFD");
}
