// The control file: the signed root of all that a station broadcasts.

import { Malformed, Reader, hex, textOf } from "./codec.js";
import { parseRequirements } from "./order.js";
import { signedPart } from "./signature.js";

/**
 * @import { Bytes } from "./codec.js"
 * @import { Order } from "./order.js"
 */

/**
 * @typedef {object} Control
 * @property {bigint} serial
 * @property {number} channel which of the station's multiplexes carried it
 * @property {number} interval between a box's heartbeats, in ms
 * @property {number} spread within which a box reports a change, in ms
 * @property {number} start of slow start, in ms; 0 in a recording
 * @property {number} window within which a newcomer reports, in ms
 * @property {Order[]} orders the oldest instance first
 */

const magic = "OddCI\x01";
const digestSize = 32;

/**
 * Checks a control file's signature, and only then reads it.
 * @param {Bytes} file
 * @param {CryptoKey} station
 * @returns {Promise<Control>}
 */
export async function verifyControl(file, station) {
  const signed = await signedPart(file, station);
  if (!signed) throw new Error("the control file is not signed by the trusted station");
  if (textOf(signed.subarray(0, magic.length)) !== magic) {
    throw new Error("the control file has a newer format: reload this page");
  }
  const r = new Reader(signed.subarray(magic.length));
  const [serial, interval, spread] = [r.uint64(), r.varint(), r.varint()];
  if (interval === 0) throw new Malformed();
  // A tab reaches NATS through its page's origin and needs no agent, so it skips
  // the addresses, their anchor and the agents.
  r.list(r.text);
  r.bytes();
  readPrograms(r);
  const orders = r.list(() => readOrder(new Reader(r.bytes())));
  r.uint64(); // the census: a tab reports to a new one as soon as it has reconnected
  const [start, window] = [r.varint(), r.varint() || interval];
  r.varint(); // it replaces a lost connection at its own pace
  // The cells follow. A tab belongs to the centre, whatever its shard.
  return { serial, interval, spread, start, window, orders, channel: r.uint8() };
}

/**
 * @param {Reader} r
 * @returns {Order}
 */
function readOrder(r) {
  return {
    instance: hex(r.fixed(16)),
    generation: r.uint32(),
    joinStrength: r.uint32(),
    joinTicket: r.uint64(),
    keepTicket: r.uint64(),
    lifetime: r.varint(),
    upcoming: r.flag(),
    require: parseRequirements(r.text()),
    scale: new Map(r.list(() => [r.text(), r.float()])),
    programs: readPrograms(r),
    data: r.flag() ? hex(r.fixed(digestSize)) : "",
  };
}

/** @param {Reader} r */
function readPrograms(r) {
  return new Map(r.list(() => [r.text(), hex(r.fixed(digestSize))]));
}
