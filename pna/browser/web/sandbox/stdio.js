// A guest's stdin, stdout and stderr.

import { concat, nothing, utf8 } from "../wire/codec.js";
import { Descriptor } from "./descriptors.js";
import { RegularFile } from "./files.js";

/** @import { Bytes } from "../wire/codec.js" */

// pna/dve hands over the input in pieces of this size, and a guest can tell.
const pieceSize = 60 << 10;
const clipEnd = 4 << 10;

// Stderr is passed on at once, so that a task that is killed has had its say, but a flood only now and then.
const promptWrites = 256;
const floodEvery = 100;

export class TooMuchOutput extends Error {}

export class Stdin extends Descriptor {
  #input;
  #offset = 0;

  /** @param {Bytes} input */
  constructor(input) {
    super();
    this.#input = input;
  }

  firstPiece() {
    return this.#input.subarray(0, pieceSize);
  }

  /** @param {Bytes} buffer */
  read(buffer) {
    const part = this.#input.subarray(this.#offset, this.#offset + Math.min(buffer.length, pieceSize - (this.#offset % pieceSize)));
    buffer.set(part);
    this.#offset += part.length;
    return part.length;
  }
}

export class Stdout extends Descriptor {
  #output = new RegularFile(new Uint8Array(0));
  #limit;

  /** @param {number} limit */
  constructor(limit) {
    super();
    this.#limit = limit;
  }

  /** @param {Bytes} bytes */
  write(bytes) {
    const { size } = this.#output;
    if (size + bytes.length > this.#limit) throw new TooMuchOutput();
    this.#output.resize(size + bytes.length);
    this.#output.content().set(bytes, size);
  }

  written() {
    return this.#output.content();
  }
}

/** Keeps the start and the end of what it is given. */
export class Stderr extends Descriptor {
  #head = nothing;
  #tail = nothing;
  #total = 0;
  #writes = 0;
  #toldAt = 0;
  #tell;

  /** @param {(soFar: Bytes) => void} tell */
  constructor(tell) {
    super();
    this.#tell = tell;
  }

  /** @param {Bytes} bytes */
  write(bytes) {
    const room = clipEnd - this.#head.length;
    this.#total += bytes.length;
    if (room > 0) this.#head = concat([this.#head, bytes.subarray(0, room)]);
    this.#tail = concat([this.#tail, bytes.subarray(room).subarray(-clipEnd)]).subarray(-clipEnd);
    if (++this.#writes > promptWrites && performance.now() < this.#toldAt + floodEvery) return;
    this.#toldAt = performance.now();
    this.#tell(this.kept());
  }

  kept() {
    const dropped = this.#total - this.#head.length - this.#tail.length;
    return concat([this.#head, dropped > 0 ? utf8(`\n[${dropped} bytes left out]\n`) : nothing, this.#tail]);
  }
}
