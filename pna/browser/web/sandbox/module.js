// Compiles a WASI command so that each task can be handed a memory with its own limit.

import { Reader, Writer } from "../wire/codec.js";

/** @import { Bytes } from "../wire/codec.js" */

/** @typedef {{module: WebAssembly.Module, initialPages: number, maxPages: number}} Compiled */

export const pageSize = 64 << 10;
const addressablePages = 1 << 16;
const headerSize = 8;
const sectionIds = { custom: 0, type: 1, import: 2, memory: 5 };
const memoryKind = 2;
const [unbounded, bounded] = [0, 1];

/**
 * A browser sets no limit on the memory that a module defines for itself, so this turns
 * it into the import oddci.memory. That changes no index, and no instruction.
 * @param {Bytes} code
 * @returns {Promise<Compiled>}
 */
export async function compile(code) {
  const r = new Reader(code);
  const w = new Writer().fixed(r.fixed(headerSize));
  /** @type {Map<number, Bytes>} */
  const sections = new Map();
  while (r.rest.length) sections.set(r.uint8(), r.bytes());
  const limits = readLimits(sections.get(sectionIds.memory));

  const imports = new Reader(sections.get(sectionIds.import) ?? Uint8Array.of(0));
  const count = imports.varint();
  const extended = new Writer().varint(count + 1).fixed(imports.rest).text("oddci").text("memory").uint8(memoryKind).uint8(unbounded).varint(limits.initialPages);
  w.uint8(sectionIds.type).bytes(sections.get(sectionIds.type) ?? Uint8Array.of(0)).uint8(sectionIds.import).bytes(extended.done());
  for (const [id, content] of sections) if (!Object.values(sectionIds).includes(id)) w.uint8(id).bytes(content);

  const module = await WebAssembly.compile(w.done());
  if (!WebAssembly.Module.exports(module).some(({ name, kind }) => name === "_start" && kind === "function")) throw new Error("it exports no _start");
  const foreign = WebAssembly.Module.imports(module).slice(0, count).find(({ module }) => module !== "wasi_snapshot_preview1");
  if (foreign) throw new Error(`it imports ${foreign.module}.${foreign.name}`);
  return { module, ...limits };
}

/** @param {Bytes} [section] */
function readLimits(section) {
  const r = new Reader(section ?? Uint8Array.of(0));
  const count = r.varint();
  if (count === 0) return { initialPages: 0, maxPages: 0 };
  const form = r.uint8();
  if (count > 1 || form > bounded) throw new Error("it needs several memories, threads or 64-bit addresses");
  return { initialPages: r.varint(), maxPages: form === bounded ? r.varint() : addressablePages };
}
