// A guest's clock and randomness. Both follow from the task alone, exactly as in
// pna/dve, so that a tab and any other box agree in a quorum.

import { Writer, concat, nothing, sha256 } from "../wire/codec.js";

/** @import { Bytes } from "../wire/codec.js" */

/** The earliest time at which a task starts: 2000-01-01 00:00 UTC, in ns. */
export const epoch = 946_684_800_000_000_000n;
/** How far the clock moves each time it is read, in ns. */
export const clockStep = 1000n;

/** @type {Int32Array | undefined} */
let neverSignalled;

/** @param {number} ms */
function block(ms) {
  const until = performance.now() + ms;
  try {
    // Waiting needs shared memory, which most pages can have in this way.
    neverSignalled ??= new Int32Array(new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }).buffer);
    Atomics.wait(neverSignalled, 0, 0, ms);
  } catch {
    while (performance.now() < until); // a television may have none
  }
}

/**
 * The Short method of Go's box.Seed.
 * @param {bigint} seed
 */
export function shortSeed(seed) {
  const mask = 2 ** 30 - 1;
  let x = Number(BigInt.asUintN(30, seed));
  x = Math.imul(x ^ (x >>> 15), 0x2c1b3c6d) & mask;
  x = Math.imul(x ^ (x >>> 12), 0x297a2d39) & mask;
  return x ^ (x >>> 15);
}

export class World {
  slept = 0; // in ms
  #elapsed;
  #key;
  #random = nothing;

  /**
   * @param {bigint} seed
   * @param {Bytes} key
   */
  constructor(seed, key) {
    this.#key = key;
    this.#elapsed = BigInt(shortSeed(seed)) * 1_000_000_000n + BigInt(new DataView(key.buffer).getUint32(0) % 1e9);
  }

  /**
   * @param {bigint} seed
   * @param {Bytes} args joined by NUL bytes
   * @param {Bytes} firstInput
   */
  static async of(seed, args, firstInput) {
    return new World(seed, await sha256(concat([await sha256(firstInput), new Writer().uint64(seed).done(), args])));
  }

  /** Nanoseconds since the epoch. */
  readClock() {
    return (this.#elapsed += clockStep);
  }

  /**
   * Really waits, but moves the clock by exactly what was asked.
   * @param {bigint} nanos
   */
  sleep(nanos) {
    const start = performance.now();
    block(Number(nanos) / 1e6);
    this.slept += performance.now() - start;
    this.#elapsed += nanos;
  }

  /** @param {Bytes} buffer */
  fillRandom(buffer) {
    for (let filled = 0; filled < buffer.length; ) {
      if (this.#random.length === 0) {
        const round = chacha8(this.#key);
        [this.#random, this.#key] = [round.subarray(0, -keySize), round.slice(-keySize)];
      }
      const part = this.#random.subarray(0, buffer.length - filled);
      buffer.set(part, filled);
      filled += part.length;
      this.#random = this.#random.subarray(part.length);
    }
  }
}

const keySize = 32;
const sigma = [0x61707865, 0x3320646e, 0x79622d32, 0x6b206574];
const doubleRound = [[0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15], [0, 5, 10, 15], [1, 6, 11, 12], [2, 7, 8, 13], [3, 4, 9, 14]];

/**
 * One iteration of ChaCha8Rand (c2sp.org/chacha8rand), which is Go's generator: sixteen
 * blocks, interleaved in fours, of which the last 32 bytes are the next key.
 * @param {Bytes} keyBytes
 */
function chacha8(keyBytes) {
  const key = new Uint32Array(keyBytes.buffer);
  const words = new Uint32Array(16 * 16);
  for (let block = 0; block < 16; block++) {
    const x = Uint32Array.of(...sigma, ...key, block, 0, 0, 0);
    /** @type {(sum: number, added: number, mixed: number, bits: number) => void} */
    const stir = (sum, added, mixed, bits) => {
      x[sum] += x[added];
      x[mixed] ^= x[sum];
      x[mixed] = (x[mixed] << bits) | (x[mixed] >>> (32 - bits));
    };
    for (let round = 0; round < 8; round += 2) {
      for (const [a, b, c, d] of doubleRound) {
        stir(a, b, d, 16);
        stir(c, d, b, 12);
        stir(a, b, d, 8);
        stir(c, d, b, 7);
      }
    }
    key.forEach((word, i) => (x[sigma.length + i] += word));
    x.forEach((word, i) => (words[(block >> 2) * 64 + i * 4 + (block & 3)] = word));
  }
  return new Uint8Array(words.buffer);
}
