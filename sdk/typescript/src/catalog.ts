/**
 * The default for every `Events` type parameter: any type of event, with unknown data.
 *
 * In its place, give an interface from each type to its data, such as
 * `{ "invoice.paid": { invoice: number } }`. Only the compiler checks it, so an event of
 * another type, or with other data, can still arrive.
 */
export type AnyEvents = Record<string, unknown>;

/** The types that a catalog of events names. */
export type TypeIn<Events> = keyof Events & string;
