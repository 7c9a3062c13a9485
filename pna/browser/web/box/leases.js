// What a box does with a lease. This is the Go package pna/worker for one box,
// and a test holds the two to the same transcripts. Times are in ms.

import { concat, nothing } from "../wire/codec.js";
import { checksumOf, encodeDecline, encodeFetch, encodeHold, encodeResult, encodeSave, failed, maxInline, maxPiece, parseStationMessage } from "../wire/task.js";
import { Run, firstPatience, firstPiece } from "./run.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Lease, Outcome, Result } from "../wire/task.js"
 * @import { Program } from "./images.js"
 */

const renewEvery = 30_000;
const leasesPerCore = 256;
const inputBudget = 32 << 20; // of fetched inputs, beyond one more than there are cores
const outputBudget = 32 << 20; // of results that wait to be closed, likewise

const quickAnswer = firstPatience / 2; // pieces double while they are answered so quickly
const maxSaveRepeats = 5; // of a failed run's last checkpoint, before its result goes without

export class Leases {
  /** @type {Map<bigint, Run>} the oldest first */
  #runs = new Map();
  /** @type {Set<Run>} in the order in which their deadlines were set */
  #timed = new Set();
  #patience = firstPatience; // for a piece, by how long the last ones took
  #config;

  /**
   * @param {object} config
   * @param {number} config.cores
   * @param {(message: Bytes) => void} config.send may lose the message
   * @param {(run: Run) => void} config.abort is told of a lease that ends while it runs
   * @param {(result: Result) => void} config.closed is told of a result that the station is done with
   */
  constructor(config) {
    this.#config = config;
  }

  /** @param {Run["stage"][]} stages */
  at(...stages) {
    return [...this.#runs.values()].filter((run) => stages.includes(run.stage));
  }

  /**
   * @param {number} now
   * @param {Bytes} bytes a message from the station
   * @param {{instance: string, program: Program}} [assigned] what the box is busy with
   */
  receive(now, bytes, assigned) {
    const message = parseStationMessage(bytes);
    const run = this.#runs.get(message.id);
    if (!run) {
      if (message.kind === "lease") this.#take(now, message, assigned);
    } else if (message.kind === "lease") {
      if (run.stage === "fetching" || run.stage === "returning") this.#ask(now, run);
      else this.#config.send(encodeHold(message.id));
    } else if (message.kind === "piece") {
      this.#onPiece(now, run, message.offset, message.data);
    } else if (message.kind === "receipt") {
      this.#onReceipt(now, run, message.have);
    } else if (message.kind === "saved") {
      this.#onSaved(now, run, message.checksum, message.have);
    } else {
      if (run.result && run.result.output.length > maxInline) this.#answered(now, run);
      this.#end(run);
      if (run.result) this.#config.closed(run.result);
    }
    this.#load(now);
  }

  /** Returns a run for a free core, if there is one. Report its end with finish. */
  start() {
    const { cores } = this.#config;
    const returning = this.at("returning").map((run) => run.result?.output.length ?? 0);
    if (this.at("running").length >= cores || (returning.length > cores && sum(returning) >= outputBudget)) return undefined;
    const [run] = this.at("queued").sort((a, b) => b.lease.priority - a.lease.priority);
    if (run) run.stage = "running";
    return run;
  }

  /**
   * @param {number} now
   * @param {Run} run
   * @param {Bytes} output
   * @param {Outcome} outcome
   */
  finish(now, run, output, outcome) {
    if (run.stage !== "running") return;
    const files = (!failed(outcome) && outcome.files) || nothing;
    output = failed(outcome) ? nothing : concat([output, files]);
    [run.result, run.reserved, run.lease.input] = [{ outcome, output, checksum: checksumOf(output), fileBytes: files.length }, 0, nothing];
    if (!failed(outcome)) run.beginSave();
    else if (run.saving?.next) run.beginSave(run.saving.next);
    else if (run.saving) run.saving.repeats = 0;
    this.#transfer(now, run, "returning");
    this.#load(now);
  }

  /**
   * Sends a checkpoint of a run that has not finished. It waits for one that is under way.
   * @param {number} now
   * @param {Run} run
   * @param {Bytes} content
   */
  save(now, run, content) {
    if (run.stage !== "running") return;
    if (run.saving) return void (run.saving.next = content);
    run.beginSave(content);
    this.#begin(now, run, content.length);
    this.#ask(now, run);
  }

  /** Abandons every lease. */
  drop() {
    this.#runs.forEach((run) => this.#end(run));
  }

  /** When advance next has something to do. */
  deadline() {
    return Math.min(...Array.from(this.#timed, (run) => run.due));
  }

  /**
   * Renews leases, and repeats what has gone unanswered.
   * @param {number} now
   */
  advance(now) {
    for (const run of [...this.#timed].filter((run) => run.due <= now).sort((a, b) => a.due - b.due)) {
      if (run.stage === "fetching" || run.stage === "returning" || run.saving) {
        [run.piece, run.patience] = [Math.max(run.piece / 2, firstPiece), Math.min(2 * run.patience, renewEvery)];
        this.#ask(now, run);
      } else {
        this.#config.send(encodeHold(run.lease.id));
        this.#wait(run, now + renewEvery);
      }
    }
  }

  /**
   * @param {number} now
   * @param {Lease} lease
   * @param {{instance: string, program: Program}} [assigned]
   */
  #take(now, lease, assigned) {
    if (assigned?.instance !== lease.instance || this.#runs.size >= leasesPerCore * this.#config.cores) {
      return this.#config.send(encodeDecline(lease.id));
    }
    const run = new Run(lease, assigned.program);
    if (lease.input.length === run.fetchSize) run.stage = "queued";
    this.#runs.set(lease.id, run);
    this.#wait(run, now + renewEvery);
  }

  /**
   * Starts to fetch as many inputs as memory allows.
   * @param {number} now
   */
  #load(now) {
    for (const run of this.at("waiting")) {
      const loaded = Array.from(this.#runs.values(), (other) => other.reserved).filter(Boolean);
      const [{ fetchSize }, inline] = [run, run.lease.input];
      if (loaded.length > this.#config.cores && sum(loaded) + fetchSize > inputBudget) return;
      [run.reserved, run.lease.input] = [fetchSize, new Uint8Array(fetchSize)];
      run.lease.input.set(inline);
      this.#transfer(now, run, "fetching", inline.length);
    }
  }

  /**
   * @param {number} now
   * @param {Run} run
   * @param {"fetching" | "returning"} stage
   */
  #transfer(now, run, stage, offset = 0) {
    [run.stage, run.offset] = [stage, offset];
    this.#begin(now, run, run.result?.output.length ?? run.fetchSize);
    this.#ask(now, run);
  }

  /**
   * @param {number} now
   * @param {Run} run
   * @param {number} size of what it starts to move
   */
  #begin(now, run, size) {
    [run.piece, run.asked, run.patience] = [firstPiece, now, size > maxInline ? this.#patience : firstPatience];
  }

  /**
   * Asks for, or sends, the next piece. The lease's id spreads the repeats of a crowd of boxes.
   * @param {number} now
   * @param {Run} run
   */
  #ask(now, run) {
    const { lease, result, saving, offset, piece, patience } = run;
    if (saving && (!result || saving.repeats <= maxSaveRepeats)) {
      saving.repeats++;
      this.#config.send(encodeSave(lease.id, saving, piece));
    } else {
      this.#config.send(result ? encodeResult(lease.id, result, offset, piece) : encodeFetch(lease.id, offset, Math.min(piece, run.fetchSize - offset)));
    }
    this.#wait(run, now + patience + (patience * Number(lease.id % 64n)) / 256);
  }

  /**
   * @param {number} now
   * @param {Run} run
   * @param {number} offset
   * @param {Bytes} data
   */
  #onPiece(now, run, offset, data) {
    if (run.stage !== "fetching" || offset !== run.offset || offset + data.length > run.fetchSize) return;
    run.lease.input.set(data, offset);
    run.offset += data.length;
    this.#answered(now, run);
    const checkpointLost = data.length === 0 && offset >= run.lease.inputSize;
    if (run.offset < run.fetchSize && !checkpointLost) return this.#ask(now, run);
    run.lease.input = run.lease.input.subarray(0, run.offset);
    run.stage = "queued";
    this.#wait(run, now + renewEvery);
  }

  /**
   * @param {number} now
   * @param {Run} run
   * @param {number} have
   */
  #onReceipt(now, run, have) {
    if (!run.result || have === run.offset || have > run.result.output.length) return;
    run.offset = have;
    if (have === run.result.output.length) return;
    this.#answered(now, run);
    this.#ask(now, run);
  }

  /**
   * @param {number} now
   * @param {Run} run
   * @param {number} checksum
   * @param {number} have
   */
  #onSaved(now, run, checksum, have) {
    const { saving } = run;
    if (saving?.checksum !== checksum || have === saving.offset || have > saving.content.length) return;
    [saving.offset, saving.repeats] = [have, 0];
    this.#answered(now, run);
    if (have === saving.content.length) {
      run.beginSave(saving.next);
      this.#begin(now, run, saving.next?.length ?? 0);
    }
    if (run.result || run.saving) this.#ask(now, run);
    else this.#wait(run, now + renewEvery);
  }

  /**
   * Learns from a piece how slow the channel is. A repeat of one that is merely on its way
   * would take as long again.
   * @param {number} now
   * @param {Run} run
   */
  #answered(now, run) {
    const took = now - run.asked;
    this.#patience = Math.min(Math.max(4 * took, Math.floor((this.#patience * 3) / 4), firstPatience), renewEvery);
    if (took <= quickAnswer) run.piece = Math.min(2 * run.piece, maxPiece);
    [run.patience, run.asked] = [this.#patience, now];
  }

  /**
   * @param {Run} run
   * @param {number} due
   */
  #wait(run, due) {
    run.due = due;
    this.#timed.delete(run);
    this.#timed.add(run);
  }

  /** @param {Run} run */
  #end(run) {
    if (run.stage === "running") this.#config.abort(run);
    run.stage = "ended";
    this.#runs.delete(run.lease.id);
    this.#timed.delete(run);
    if (!this.#runs.size) this.#patience = firstPatience;
  }
}

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
