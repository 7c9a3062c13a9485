// The fields that all messages are made of, as docs/protocol.md describes them.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

export const nothing = new Uint8Array(0);

/** @param {string} text */
export const utf8 = (text) => new TextEncoder().encode(text);

/** @param {Bytes} bytes */
export const textOf = (bytes) => new TextDecoder().decode(bytes);

/** @param {Bytes} bytes */
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} digits */
export const fromHex = (digits) => Uint8Array.from(digits.match(/../g) ?? [], (pair) => parseInt(pair, 16));

/** @param {Bytes} bytes */
export const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));

/** @param {Bytes[]} parts */
export function concat(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

export class Malformed extends Error {
  message = "malformed message";
}

/** Reads big-endian fields, and throws Malformed past their end. */
export class Reader {
  /** @param {Bytes} message */
  constructor(message) {
    this.rest = message;
  }

  /** @param {number} size */
  fixed(size) {
    if (size > this.rest.length) throw new Malformed();
    const field = this.rest.subarray(0, size);
    this.rest = this.rest.subarray(size);
    return field;
  }

  /** @param {number} size */
  #view(size) {
    return new DataView(this.fixed(size).slice().buffer);
  }

  uint8 = () => this.fixed(1)[0];
  uint32 = () => this.#view(4).getUint32(0);
  uint64 = () => this.#view(8).getBigUint64(0);
  flag = () => (this.uint8() & 1) === 1;

  float() {
    const value = this.#view(8).getFloat64(0);
    if (!Number.isFinite(value)) throw new Malformed();
    return value;
  }

  /** Rounds a number above 2⁵³, which no size is, and no time under a hundred days. */
  varint(limit = 2 ** 63) {
    for (let value = 0, shift = 0; shift < 64; shift += 7) {
      const byte = this.uint8();
      value += (byte & 0x7f) * 2 ** shift;
      if (value > limit) break;
      if (byte < 0x80) return value;
    }
    throw new Malformed();
  }

  bytes(limit = this.rest.length) {
    return this.fixed(this.varint(limit));
  }

  text = () => textOf(this.bytes());

  /**
   * Reads a one-byte count, and so many items.
   * @template T
   * @param {() => T} item
   */
  list(item) {
    return Array.from({ length: this.uint8() }, item);
  }
}

/** Writes what Reader reads. */
export class Writer {
  /** @type {Bytes[]} */
  #parts = [];

  /** @param {Bytes} field */
  fixed(field) {
    this.#parts.push(field);
    return this;
  }

  /**
   * @param {number} size
   * @param {(view: DataView) => void} fill
   */
  #number(size, fill) {
    const field = new Uint8Array(size);
    fill(new DataView(field.buffer));
    return this.fixed(field);
  }

  /** @param {number} value */
  uint8 = (value) => this.fixed(Uint8Array.of(value));
  /** @param {number} value */
  uint32 = (value) => this.#number(4, (view) => view.setUint32(0, value));
  /** @param {bigint} value */
  uint64 = (value) => this.#number(8, (view) => view.setBigUint64(0, value));
  /** @param {number} value */
  float = (value) => this.#number(8, (view) => view.setFloat64(0, value));

  /** @param {number} value */
  varint(value) {
    const bytes = [];
    for (value = Math.round(value); value >= 0x80; value = Math.floor(value / 0x80)) bytes.push(value % 0x80 | 0x80);
    return this.fixed(Uint8Array.of(...bytes, value));
  }

  /** @param {Bytes} field */
  bytes(field) {
    return this.varint(field.length).fixed(field);
  }

  /** @param {string} field */
  text = (field) => this.bytes(utf8(field));

  done = () => concat(this.#parts);
}
