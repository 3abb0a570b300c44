/**
 * For an application's own tests, which then need no server. A {@link Fake} records what the
 * application publishes, and {@link createSigner} makes the requests that its receiver would get.
 *
 * @module
 */

export { Fake, type PublishedEvent } from "./fake.js";
export { createSigner, type Message, type Signer, type SignerOptions } from "./signer.js";
