/**
 * For those who get webhooks from Redial. Delivery is at least once and in no promised order,
 * and each part of this module deals with one consequence:
 *
 * - {@link createHandler} verifies a request, has it stored, and only then acknowledges it.
 *   For a message from a queue or a topic, {@link createVerifier} does the first step alone.
 * - An {@link Inbox} stores events in PostgreSQL, drops duplicates, and does the slow part of
 *   the work in the background.
 * - {@link latest} keeps an old event from overwriting a newer one's state.
 * - {@link mergeAmounts} merges a value, such as a cost, whose parts come in different events.
 *
 * The parts work alone too.
 *
 * @module
 */

export type { AnyEvents } from "../catalog.js";
export { type Amounts, mergeAmounts, totalAmount } from "./amounts.js";
export { type EventOfType, MalformedBodyError, type ReceivedEvent } from "./event.js";
export {
  type Answer,
  createFetchHandler,
  createReceiver,
  type HandlerOptions,
  type ReceivedRequest,
} from "./handler.js";
export type { MessageHeaders } from "./headers.js";
export { Inbox } from "./inbox.js";
export { type Latest, latest } from "./latest.js";
export { createHandler } from "./node.js";
export { SignatureError } from "./signature.js";
export { createVerifier, type Verifier, type VerifierOptions } from "./verify.js";
export type { WorkerOptions } from "./worker.js";
