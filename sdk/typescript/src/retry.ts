import { type CallOptions, Code, ConnectError } from "@connectrpc/connect";
import { RedialError } from "./errors.js";
import { sleep } from "./sleep.js";

export const firstDelayMs = 100;
export const longestDelayMs = 4000;

/**
 * Makes an idempotent call until it succeeds, is refused, or has had its time.
 * The options' timeout covers all of the tries together.
 */
export async function retry<T>(
  periodMs: number,
  options: CallOptions,
  call: (options: CallOptions) => Promise<T>,
): Promise<T> {
  const start = performance.now();
  const timeoutMs = options.timeoutMs ?? 0; // To Connect, 0 means none.
  const left = (limitMs: number) => Math.floor(start + limitMs - performance.now());
  if (timeoutMs > 0) {
    periodMs = Math.min(periodMs, timeoutMs);
  }
  for (let delayMs = firstDelayMs; ; delayMs = Math.min(2 * delayMs, longestDelayMs)) {
    try {
      return await call({ ...options, timeoutMs: timeoutMs > 0 ? Math.max(left(timeoutMs), 1) : 0 });
    } catch (error) {
      // Publishers that failed together would otherwise all come back at once.
      const waitMs = (delayMs * (1 + Math.random())) / 2;
      if (!(error instanceof RedialError) || error.code !== Code.Unavailable || left(periodMs) < waitMs) {
        throw error;
      }
      await sleep(waitMs, options.signal);
      if (options.signal?.aborted) {
        throw new RedialError(
          new ConnectError(`aborted while waiting to try again after ${error.message}`, Code.Canceled),
        );
      }
    }
  }
}
