// What a box says of itself, and the reset that may answer it.

import { Malformed, Reader, Writer, fromHex, hex } from "./codec.js";

/**
 * @import { Bytes } from "./codec.js"
 * @import { Attributes } from "./order.js"
 */

/** @typedef {"idle" | "loading" | "busy" | "paused"} State */
/** @typedef {{instance: string, generation: number}} Stay an instance, as of one wakeup */

const version = 1;
const states = ["idle", "loading", "busy", "paused"];

/**
 * @param {"beat" | "reset" | "lease" | "result"} topic
 * @param {string} box
 */
export const subject = (topic, box) => `oddci.box.${topic}.${box.slice(0, 2)}.${box}`;

/**
 * @param {{boot: number, sequence: number, serial: bigint, state: State, stay?: Stay, attributes: Attributes,
 *   uncounted: boolean, dialed: boolean, window: number, channel: number}} beat
 */
export function encodeHeartbeat({ boot, sequence, serial, state, stay, attributes, uncounted, dialed, window, channel }) {
  const w = new Writer().uint8(version).uint32(boot).uint32(sequence).uint64(serial).uint8(states.indexOf(state));
  if (stay) w.fixed(fromHex(stay.instance)).uint32(stay.generation);
  w.bytes(encodeAttributes(attributes));
  if (uncounted) w.uint8(1).uint8(Number(dialed)).varint(window);
  else if (channel) w.uint8(0);
  if (channel) w.uint8(channel);
  return w.done();
}

/** @param {Attributes} attributes */
function encodeAttributes({ arch, numbers }) {
  const [noNativeImages, atAllHours] = [0, 0];
  const w = new Writer().text(arch).uint8(noNativeImages).varint(atAllHours).uint8(numbers.size);
  for (const [name, value] of [...numbers].sort(([a], [b]) => (a < b ? -1 : 1))) w.text(name).float(value);
  return w.done();
}

/**
 * @param {Bytes} message
 * @returns {Stay}
 */
export function parseReset(message) {
  const r = new Reader(message);
  if (r.uint8() !== version) throw new Malformed();
  return { instance: hex(r.fixed(16)), generation: r.uint32() };
}
