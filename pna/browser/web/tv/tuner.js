// Reads the control file and the images from the carousel, where they are text.

import { sleep } from "../http.js";
import { concat } from "../wire/codec.js";

/**
 * @import { TunerConfig } from "../box/tuner.js"
 * @import { Bytes } from "../wire/codec.js"
 */

/** @typedef {(path: string, signal: AbortSignal) => Promise<string>} Read */

export const controlPath = "tv/control";
const controlEvery = 450; // as on air
const retryAfter = 2000;
// A file is unpacked before its digest can be checked.
const maxImageSize = 256 << 20;

/** @param {string} text */
function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {Bytes} packed */
async function gunzip(packed) {
  const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")).getReader();
  /** @type {Bytes[]} */
  const parts = [];
  for (let size = 0; size <= maxImageSize; ) {
    const { done, value } = await reader.read();
    if (done) return concat(parts);
    parts.push(value);
    size += value.length;
  }
  await reader.cancel();
  throw new Error("the image is too large for a television");
}

export class CarouselTuner {
  /** @type {Map<string, AbortController>} by digest */
  #reads = new Map();
  #following = new AbortController();
  #read;
  #config;

  /**
   * @param {Read} read
   * @param {TunerConfig} config
   */
  constructor(read, config) {
    this.#read = read;
    this.#config = config;
  }

  /** Follows the control file until it is stopped. A set does not tell when a file changes. */
  async follow() {
    const { signal } = this.#following;
    for (let known = ""; !signal.aborted; await sleep(controlEvery)) {
      try {
        const text = await this.#read(controlPath, signal);
        if (text !== known) await this.#config.hearControl(fromBase64(text));
        known = text;
      } catch (fault) {
        if (!signal.aborted) this.#config.failed(fault);
        await sleep(retryAfter);
      }
    }
  }

  stop() {
    this.#following.abort();
    this.updateWantedFiles(new Set());
  }

  /** The carousel needs no pass, so it has nothing to say of one. */
  recheck() {}

  /** A set does not tell how much of a file it has. */
  progress() {
    return { have: 0, size: 0 };
  }

  /** @param {Set<string>} digests the files to read; any other read is given up */
  updateWantedFiles(digests) {
    for (const [digest, stop] of this.#reads) {
      if (digests.has(digest)) continue;
      stop.abort();
      this.#reads.delete(digest);
    }
    for (const digest of digests) if (!this.#reads.has(digest)) void this.#receive(digest);
  }

  /** @param {string} digest */
  async #receive(digest) {
    const stop = new AbortController();
    this.#reads.set(digest, stop);
    while (!stop.signal.aborted) {
      try {
        return await this.#config.hearImage(digest, await gunzip(fromBase64(await this.#read(`tv/${digest}`, stop.signal))));
      } catch (fault) {
        if (!stop.signal.aborted) this.#config.failed(fault);
        await sleep(retryAfter);
      }
    }
  }
}
