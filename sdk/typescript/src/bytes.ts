// Text and bytes, without Node's Buffer.

/** Text, which stands for its UTF-8, or bytes. */
export type Bytes = string | Uint8Array | ArrayBuffer;

/** Reports whether a value is text or bytes. Under Jest, a Buffer is no `instanceof Uint8Array`. */
export function isBytes(value: unknown): value is Bytes {
  return (
    typeof value === "string" || /^\[object (Uint8Array|ArrayBuffer)]$/.test(Object.prototype.toString.call(value))
  );
}

export function toBytes(value: Bytes): Uint8Array {
  if (typeof value === "string") {
    return new TextEncoder().encode(value);
  }
  return ArrayBuffer.isView(value) ? value : new Uint8Array(value);
}

export function toText(value: Bytes): string {
  return typeof value === "string" ? value : new TextDecoder("utf-8", { ignoreBOM: true }).decode(value);
}

export function concat(parts: readonly Bytes[]): Uint8Array {
  const chunks = parts.map(toBytes);
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

export function toBase64(bytes: ArrayBuffer | Uint8Array): string {
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}

/** Returns no bytes for text that is not base64. */
export function fromBase64(text: string): Uint8Array {
  try {
    return Uint8Array.from(/\s/.test(text) ? "" : atob(text), (character) => character.charCodeAt(0));
  } catch {
    return new Uint8Array();
  }
}
