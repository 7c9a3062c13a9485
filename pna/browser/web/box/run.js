// A lease on this box, and the state of its transfers. Times are in ms.

import { nothing } from "../wire/codec.js";
import { checksumOf } from "../wire/task.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Lease, Result } from "../wire/task.js"
 * @import { Program } from "./images.js"
 */

// Pieces start small, for a slow channel.
export const firstPiece = 32 << 10;
export const firstPatience = 2000;

export class Run {
  /** @type {"waiting" | "fetching" | "queued" | "running" | "returning" | "ended"} */
  stage = "waiting";
  /** @type {Result | undefined} */
  result;
  /** @type {{content: Bytes, checksum: number, offset: number, repeats: number, next?: Bytes} | undefined} a checkpoint on its way out */
  saving;
  reserved = 0; // bytes of the input budget
  offset = 0; // of the piece that is under way, coming in or going out
  piece = firstPiece;
  patience = firstPatience;
  asked = 0; // when the piece under way was first asked for or sent
  due = Infinity;

  /**
   * @param {Lease} lease
   * @param {Program} program
   */
  constructor(lease, program) {
    this.lease = lease;
    this.program = program;
    this.fetchSize = lease.inputSize + lease.checkpointSize;
  }

  /** @param {Bytes} [content] */
  beginSave(content) {
    this.saving = content && { content, checksum: checksumOf(content), offset: 0, repeats: 0 };
  }

  /** What the run gives the sandbox. A checkpoint that is not whole is left out. */
  task() {
    const { input, inputSize, checkpointSize, checkpointChecksum } = this.lease;
    const checkpoint = input.slice(inputSize);
    const whole = checkpoint.length === checkpointSize && checksumOf(checkpoint) === checkpointChecksum;
    return { ...this.lease, input: input.subarray(0, inputSize), checkpoint: whole ? checkpoint : nothing };
  }
}
