import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { type Amounts, type Latest, latest, mergeAmounts, totalAmount } from "../src/receiver/index.js";

fc.configureGlobal({ seed: 1, numRuns: 200 });

function eventAt(id: string, microsecond: number) {
  return { id, timestamp: `2026-03-01T12:00:00.${String(microsecond).padStart(6, "0")}Z` };
}

test("an event never overwrites a later one", () => {
  const held = latest(undefined, eventAt("evt_5", 10), "old");
  for (const [why, event, want] of [
    ["a microsecond later", eventAt("evt_1", 11), "new"],
    ["a microsecond earlier", eventAt("evt_9", 9), "old"],
    ["a tie with a greater id", eventAt("evt_6", 10), "new"],
    ["a tie with a smaller id", eventAt("evt_4", 10), "old"],
    ["a duplicate", eventAt("evt_5", 10), "old"],
    ["a tie with fewer digits", { id: "evt_4", timestamp: "2026-03-01T12:00:00.00001Z" }, "old"],
    ["earlier with no fraction", { id: "evt_9", timestamp: "2026-03-01T12:00:00Z" }, "old"],
    ["later only by nanoseconds", { id: "evt_4", timestamp: "2026-03-01T12:00:00.000010999Z" }, "old"],
    ["earlier in another zone", { id: "evt_9", timestamp: "2026-03-01T14:00:00+02:00" }, "old"],
  ] as const) {
    assert.equal(latest(held, event, "new").value, want, why);
  }
});

test("a malformed timestamp is never held", () => {
  assert.throws(() => latest(null, { id: "evt_1", timestamp: "noon" }, 1), /RFC 3339/);
});

test("each component comes from the latest event that priced it", () => {
  let cost: Amounts = {};
  const long = "9007199254740993.000000000000000001";
  for (const [why, at, components, want] of [
    ["a null cost prices nothing", 9, {}, [undefined, undefined, null]],
    ["nor do null components", 8, { transaction: null, passthrough: null }, [undefined, undefined, null]],
    ["the total is of what is priced", 3, { transaction: null, passthrough: "0.2" }, [undefined, "0.2", "0.2"]],
    ["an older event fills a gap, exactly", 1, { transaction: "0.1", passthrough: "7" }, ["0.1", "0.2", "0.3"]],
    ["null is not zero", 4, { transaction: null }, ["0.1", "0.2", "0.3"]],
    ["zero is a price", 5, { passthrough: "0" }, ["0.1", "0", "0.1"]],
    ["no digit is lost", 6, { passthrough: long }, ["0.1", long, "9007199254740993.100000000000000001"]],
  ] as const) {
    cost = mergeAmounts(Object.freeze(cost), eventAt("evt_1", at), components);
    assert.deepEqual([cost.transaction?.value, cost.passthrough?.value, totalAmount(cost)], want, why);
  }
});

test("an amount that is inexact, malformed or too long to add is refused by name", () => {
  for (const amount of ["0.1", '""', '"1,5"', '"1e999999999"', '"1e-999999999"']) {
    const components = JSON.parse(`{"passthrough":${amount}}`);
    assert.throws(() => mergeAmounts(null, eventAt("evt_1", 0), components), {
      name: "TypeError",
      message: /^passthrough: /,
    });
  }
});

// Prices are in millionths, so that the model can add integers.
const price = fc.option(fc.bigInt({ min: 0n, max: 10n ** 20n }), { freq: 2 });
const decimal = (millionths: bigint | null) =>
  millionths === null
    ? null
    : String(millionths)
        .padStart(7, "0")
        .replace(/\d{6}$/, ".$&");
const trimmed = (millionths: bigint | null) => decimal(millionths)?.replace(/\.?0*$/, "") ?? null;

// Events in their true order, all within a millisecond, and an order of arrival with duplicates.
const histories = fc
  .array(fc.record({ at: fc.nat(3), id: fc.nat(9), transaction: price, passthrough: price }), {
    minLength: 1,
    maxLength: 8,
  })
  .map((drawn) =>
    drawn.sort((a, b) => a.at - b.at || a.id - b.id).map((e, i) => ({ ...e, ...eventAt(`evt_${e.id}${i}`, e.at) })),
  )
  .chain((events) =>
    fc.subarray(events).chain((duplicates) => {
      const all = [...events, ...duplicates];
      return fc.record({ events: fc.constant(events), arrivals: fc.shuffledSubarray(all, { minLength: all.length }) });
    }),
  );

/** Is what a receiver does with its state between two events. */
function saveAndLoad<T>(state: T): T {
  return JSON.parse(JSON.stringify(state));
}

test("the latest value is the same in any order, with duplicates", () => {
  fc.assert(
    fc.property(histories, ({ events, arrivals }) => {
      let held: Latest<string> | undefined;
      for (const event of arrivals) {
        held = saveAndLoad(latest(held, event, event.id));
      }
      assert.equal(held?.value, events.at(-1)?.id);
    }),
  );
});

test("amounts are the same in any order, with duplicates", () => {
  fc.assert(
    fc.property(histories, ({ events, arrivals }) => {
      let cost: Amounts = {};
      for (const event of arrivals) {
        cost = saveAndLoad(
          mergeAmounts(cost, event, {
            transaction: decimal(event.transaction),
            passthrough: decimal(event.passthrough),
          }),
        );
      }
      const transaction = events.findLast((event) => event.transaction !== null)?.transaction ?? null;
      const passthrough = events.findLast((event) => event.passthrough !== null)?.passthrough ?? null;
      const total = transaction === null && passthrough === null ? null : (transaction ?? 0n) + (passthrough ?? 0n);
      assert.deepEqual(
        [cost.transaction?.value ?? null, cost.passthrough?.value ?? null, totalAmount(cost)],
        [transaction, passthrough, total].map(trimmed),
      );
    }),
  );
});
