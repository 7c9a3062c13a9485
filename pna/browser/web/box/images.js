// The programs that a box wants, and the files that they are made of.

import { hex, nothing, sha256 } from "../wire/codec.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Order } from "../wire/order.js"
 */

/** @typedef {{name: string, code: Bytes, data: Bytes}} Program its name is its two digests */
/** @typedef {{code: string, data: string, program?: Program, ready: boolean}} Load */

export class Images {
  /** @type {Map<string, Bytes>} */
  #blobs = new Map([["", nothing]]);
  /** @type {Map<string, Load>} */
  #loads = new Map();
  #prepare;

  /** @param {(program: Program) => void} prepare is given each program once it is whole and verified */
  constructor(prepare) {
    this.#prepare = prepare;
  }

  /** The digests of the files that are still to come. */
  missing() {
    return new Set([...this.#loads.values()].flatMap(({ code, data }) => [code, data]).filter((digest) => !this.#blobs.has(digest)));
  }

  /**
   * Takes a file that missing listed. It throws if that has been altered.
   * @param {string} digest
   * @param {Bytes} content
   */
  async hear(digest, content) {
    const actual = hex(await sha256(content));
    if (!this.missing().has(digest)) return;
    if (actual !== digest) throw new Error("its digest is not the one that the station signed");
    this.#blobs.set(digest, content);
    this.#loads.forEach((load, name) => this.#assemble(name, load));
  }

  /** @param {Order} order */
  want({ programs, data }) {
    const code = programs.get("wasi") ?? "";
    const name = `${code}+${data}`;
    const load = this.#loads.get(name) ?? { code, data, ready: false };
    this.#loads.set(name, load);
    this.#assemble(name, load);
    return load;
  }

  /** @param {string} name of a program that the sandbox is ready to run */
  prepared(name) {
    const load = this.#loads.get(name);
    if (load?.program) load.ready = true;
  }

  /** @param {Order[]} orders */
  keepOnly(orders) {
    const listed = new Set(["", ...orders.flatMap(({ programs, data }) => [...programs.values(), data])]);
    this.#blobs = new Map([...this.#blobs].filter(([digest]) => listed.has(digest)));
    this.#loads = new Map([...this.#loads].filter(([, { code, data }]) => listed.has(code) && listed.has(data)));
  }

  /**
   * @param {string} name
   * @param {Load} load
   */
  #assemble(name, load) {
    const [code, data] = [this.#blobs.get(load.code), this.#blobs.get(load.data)];
    if (code && data && !load.program) this.#prepare((load.program = { name, code, data }));
  }
}
