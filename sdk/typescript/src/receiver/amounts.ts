import Big from "big.js";
import { type Latest, latest, type Position } from "./latest.js";

// This bounds the work of an addition, which writes out every digit of 1e999999999.
const maxExponent = 100;

/** The named components of a sum, such as a cost, each a decimal string from the latest event that priced it. */
export type Amounts = Readonly<Record<string, Latest<string>>>;

/**
 * Returns the amounts with an event's components merged in. A null or missing one is not priced in
 * that event, which is not to say zero, and changes nothing. Leave out the payload's own total.
 * Whatever the order of the events, and however often each comes, the result is the same.
 * Throws a `TypeError` if a component is not a decimal string.
 */
export function mergeAmounts(
  held: Amounts | null | undefined,
  event: Position,
  components: Readonly<Record<string, string | null | undefined>>,
): Amounts {
  const merged = new Map(Object.entries(held ?? {}));
  for (const [name, amount] of Object.entries(components)) {
    if (amount !== null && amount !== undefined) {
      merged.set(name, latest(merged.get(name), event, parse(name, amount).toFixed()));
    }
  }
  return Object.fromEntries(merged);
}

/** Returns the exact sum of the components, which is null until one is priced. */
export function totalAmount(amounts: Amounts | null | undefined): string | null {
  const values = Object.values(amounts ?? {}).map(({ value }) => new Big(value));
  return values.length === 0 ? null : values.reduce((total, value) => total.plus(value)).toFixed();
}

function parse(name: string, amount: string): Big {
  if (typeof amount !== "string") {
    throw new TypeError(
      `${name}: a ${typeof amount} may not be exact; an amount must be a decimal string, such as "0.0079"`,
    );
  }
  let value: Big;
  try {
    value = new Big(amount);
  } catch (cause) {
    throw new TypeError(`${name}: an amount must be a decimal string, such as "0.0079"`, { cause });
  }
  if (Math.abs(value.e) > maxExponent) {
    throw new TypeError(`${name}: an amount must lie between 1e-${maxExponent} and 1e${maxExponent}, or be zero`);
  }
  return value;
}
