// The system calls of WASI preview 1. Where its specification leaves a choice, they
// answer as pna/dve does, and a test compares the two call by call.

import { GuestMemory, bytesOf, errno } from "./abi.js";
import { descriptorCalls } from "./wasi_fd.js";
import { pathCalls } from "./wasi_path.js";
import { clockStep, epoch } from "./world.js";

/**
 * @import { Descriptors } from "./descriptors.js"
 * @import { Files } from "./files.js"
 * @import { World } from "./world.js"
 */

/** @typedef {{memory: GuestMemory, world: World, files: Files, descriptors: Descriptors}} Guest */

const clocks = { realtime: 0, monotonic: 1 };
const events = { clock: 0, read: 1, write: 2 };
const [subscriptionSize, eventSize] = [48, 32];
const forever = 2n ** 63n - 1n;

export class Exit {
  /** @param {number} code */
  constructor(code) {
    this.code = code;
  }
}

/**
 * Returns a module's imports. Each returns the number that its call throws, or 0.
 * @param {Omit<Guest, "memory"> & {memory: WebAssembly.Memory, args: string[], environment: string[]}} task
 */
export function wasi(task) {
  const guest = { ...task, memory: new GuestMemory(task.memory) };
  /** @type {Record<string, (...args: never[]) => unknown>} */
  const calls = { ...processCalls(guest, task.args, task.environment), ...descriptorCalls(guest), ...pathCalls(guest) };
  /** @param {(...args: never[]) => unknown} call */
  const numbered = (call) => (/** @type {never[]} */ ...args) => {
    try {
      call(...args);
      return 0;
    } catch (thrown) {
      if (typeof thrown === "number") return thrown;
      throw thrown;
    }
  };
  return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, numbered(call)]));
}

/**
 * @param {Guest} guest
 * @param {string[]} args
 * @param {string[]} environment
 */
function processCalls(guest, args, environment) {
  const { memory, world } = guest;
  /** @type {(strings: string[]) => (count: number, size: number) => void} */
  const measure = (strings) => (count, size) => {
    memory.setUint32(count, strings.length);
    memory.setUint32(size, strings.join("").length + strings.length);
  };
  /** @type {(strings: string[]) => (pointers: number, text: number) => void} */
  const copy = (strings) => (pointers, text) => {
    for (const [i, string] of strings.entries()) {
      memory.setUint32(pointers + 4 * i, text);
      memory.bytes(text, string.length + 1).set(bytesOf(`${string}\0`));
      text += string.length + 1;
    }
  };
  /** @param {number} clock */
  const originOf = (clock) => {
    if (clock !== clocks.realtime && clock !== clocks.monotonic) throw errno.inval;
    return clock === clocks.realtime ? epoch : 0n;
  };
  /** @param {number} number */
  const failing = (number) => () => {
    throw number;
  };
  return {
    args_sizes_get: measure(args),
    args_get: copy(args),
    environ_sizes_get: measure(environment),
    environ_get: copy(environment),
    /** @type {(clock: number, result: number) => void} */
    clock_res_get(clock, result) {
      originOf(clock);
      memory.setUint64s(result, clockStep);
    },
    /** @type {(clock: number, precision: bigint, result: number) => void} */
    clock_time_get: (clock, _precision, result) => memory.setUint64s(result, originOf(clock) + world.readClock()),
    /** @type {(buffer: number, size: number) => void} */
    random_get: (buffer, size) => world.fillRandom(memory.bytes(buffer, size)),
    /** @type {(subscriptions: number, events: number, count: number, result: number) => void} */
    poll_oneoff: (...args) => poll(guest, ...args),
    /** @param {number} code */
    proc_exit(code) {
      throw new Exit(code);
    },
    sched_yield() {},
    proc_raise: failing(errno.nosys),
    fd_fdstat_set_rights: failing(errno.nosys),
    sock_accept: failing(errno.badf),
    sock_recv: failing(errno.badf),
    sock_send: failing(errno.badf),
    sock_shutdown: failing(errno.badf),
  };
}

/**
 * Every subscription has its event. Whatever can be read is ready, so only a poll without any sleeps.
 * @param {Guest} guest
 * @param {number} subscriptions
 * @param {number} out
 * @param {number} count
 * @param {number} result
 */
function poll({ memory, world, descriptors }, subscriptions, out, count, result) {
  if (count === 0) throw errno.inval;
  const asked = memory.view(subscriptions, count * subscriptionSize);
  memory.bytes(out, count * eventSize).fill(0);
  memory.setUint32(result, count);
  let timeout = forever;
  /** @type {Record<"others" | "readable", {tag: bigint, type: number, error: number}[]>} */
  const { others, readable } = { others: [], readable: [] };
  for (let at = 0; at < asked.byteLength; at += subscriptionSize) {
    const event = { tag: asked.getBigUint64(at, true), type: asked.getUint8(at + 8), error: 0 };
    const fd = asked.getInt32(at + 16, true);
    if (event.type === events.clock) {
      const [wait, flags] = [asked.getBigInt64(at + 24, true), asked.getUint16(at + 40, true)];
      if (flags) throw flags === 1 ? errno.notsup : errno.inval;
      if (wait < timeout) timeout = wait;
    } else if (event.type > events.write || fd < 0) {
      throw event.type > events.write ? errno.inval : errno.badf;
    } else {
      event.error = !descriptors.has(fd) ? errno.badf : event.type === events.write ? errno.notsup : 0;
    }
    (event.type === events.read && !event.error ? readable : others).push(event);
  }
  for (const [i, { tag, type, error }] of [...others, ...readable].entries()) {
    memory.setUint64s(out + i * eventSize, tag, BigInt(error | (type << 16)));
  }
  if (readable.length > 0) descriptors.get(0);
  else if (timeout > 0n) world.sleep(timeout);
}
