// Passes a task's checkpoints on, at the rate that pna/dve keeps to.

/** @import { Bytes } from "../wire/codec.js" */

const saveEvery = 10_000;
const bytesPerSecond = 32 << 10;

export class Checkpoints {
  /** @type {Bytes | undefined} */
  #unsaved;
  #due = performance.now() + saveEvery;
  #timer = 0;
  #save;

  /** @param {(content: Bytes) => void} save */
  constructor(save) {
    this.#save = save;
  }

  /** @param {Bytes} content */
  add(content) {
    if (!this.#unsaved) this.#timer = setTimeout(() => this.flush(), this.#due - performance.now());
    this.#unsaved = content;
  }

  /** Saves what is waiting, at once. */
  flush() {
    const content = this.#unsaved;
    this.discard();
    if (!content) return;
    this.#due = performance.now() + Math.max(saveEvery, (1000 * content.length) / bytesPerSecond);
    this.#save(content);
  }

  discard() {
    clearTimeout(this.#timer);
    this.#unsaved = undefined;
  }
}
