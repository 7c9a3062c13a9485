// The messages of the task path, as docs/protocol.md describes them.

import { Malformed, Reader, Writer, concat, hex, utf8 } from "./codec.js";

/** @import { Bytes } from "./codec.js" */

/**
 * @typedef {object} Limits zero takes the sandbox's default
 * @property {number} time in ms
 * @property {number} memory in bytes
 * @property {number} output in bytes
 */

/**
 * @typedef {object} Lease
 * @property {"lease"} kind
 * @property {bigint} id
 * @property {string} instance
 * @property {number} priority
 * @property {Limits} limits
 * @property {Bytes[]} args
 * @property {bigint} seed
 * @property {Bytes[]} env each NAME=VALUE
 * @property {number} inputSize
 * @property {Bytes} input all of a small one, and none of a large one
 * @property {number} checkpointSize it is fetched as if it followed the input
 * @property {number} checkpointChecksum
 */

/**
 * @typedef {Lease
 *   | {kind: "piece", id: bigint, offset: number, data: Bytes}
 *   | {kind: "receipt", id: bigint, have: number}
 *   | {kind: "saved", id: bigint, checksum: number, have: number}
 *   | {kind: "close", id: bigint}} StationMessage
 */

/**
 * @typedef {object} Outcome
 * @property {number} exitCode
 * @property {"" | "timed out" | "out of memory" | "too much output" | "crashed" | "bad output file" | "the sandbox failed"} fault
 * @property {Bytes} stderr
 * @property {number} wallTime in ms
 * @property {number} cpuTime in ms
 * @property {number} peakMemory in bytes
 * @property {Bytes} [files] the archive of its output files
 */

export const maxPayload = 64 << 20;
export const maxCheckpoint = 8 << 20;
export const maxPiece = 512 << 10;
export const maxInline = 4 << 10;
const maxStderr = 8 << 10; // of a failed run
const maxLog = 2 << 10; // of one that succeeded
const nanosPerMilli = 1e6;

const kinds = { lease: 1, piece: 2, receipt: 3, close: 4, hold: 5, decline: 6, fetch: 7, result: 8, save: 10, saved: 11 };

/** @param {Outcome} outcome */
export const failed = (outcome) => outcome.exitCode !== 0 || outcome.fault !== "";

/**
 * @param {Bytes} message
 * @returns {StationMessage}
 */
export function parseStationMessage(message) {
  const r = new Reader(message);
  const [kind, id] = [r.uint8(), r.uint64()];
  switch (kind) {
    case kinds.lease:
      return readLease(r, id);
    case kinds.piece:
      return { kind: "piece", id, offset: r.varint(maxPayload + maxCheckpoint), data: r.bytes(maxPiece) };
    case kinds.receipt:
      return { kind: "receipt", id, have: r.varint(maxPayload) };
    case kinds.saved:
      return { kind: "saved", id, checksum: r.uint32(), have: r.varint(maxCheckpoint) };
    case kinds.close:
      return { kind: "close", id };
  }
  throw new Malformed();
}

/**
 * @param {Reader} r
 * @param {bigint} id
 * @returns {Lease}
 */
function readLease(r, id) {
  const [instance, priority] = [hex(r.fixed(16)), r.float()];
  const limits = { time: r.varint() / nanosPerMilli, memory: r.varint(), output: r.varint(maxPayload) };
  const strings = () => Array.from({ length: r.varint(r.rest.length) }, () => r.bytes().slice());
  const args = strings();
  const inputSize = r.varint(maxPayload);
  const input = r.bytes(Math.min(inputSize, maxInline)).slice();
  const seed = r.rest.length > 0 ? r.uint64() : 0n;
  const env = r.rest.length > 0 ? strings() : [];
  const [checkpointSize, checkpointChecksum] = r.rest.length > 0 ? [r.varint(maxCheckpoint), r.uint32()] : [0, 0];
  return { kind: "lease", id, instance, priority, limits, args, inputSize, input, seed, env, checkpointSize, checkpointChecksum };
}

/**
 * @param {number} kind
 * @param {bigint} id
 */
const start = (kind, id) => new Writer().uint8(kind).uint64(id);

/** @param {bigint} id */
export const encodeHold = (id) => start(kinds.hold, id).done();

/** @param {bigint} id */
export const encodeDecline = (id) => start(kinds.decline, id).done();

/**
 * @param {bigint} id
 * @param {number} offset
 * @param {number} length
 */
export const encodeFetch = (id, offset, length) => start(kinds.fetch, id).varint(offset).varint(length).done();

/**
 * Encodes up to length bytes of a checkpoint, from offset.
 * @param {bigint} id
 * @param {{content: Bytes, checksum: number, offset: number}} saving
 * @param {number} length
 */
export function encodeSave(id, { content, checksum, offset }, length) {
  return start(kinds.save, id).varint(content.length).uint32(checksum).varint(offset).bytes(content.subarray(offset, offset + length)).done();
}

/** @typedef {{outcome: Outcome, output: Bytes, checksum: number, fileBytes: number}} Result its output is stdout, and then the files */

/**
 * Encodes how a run ended, with up to length bytes of its output from offset.
 * @param {bigint} id
 * @param {Result} result
 * @param {number} offset
 * @param {number} length
 */
export function encodeResult(id, { outcome, output, checksum, fileBytes }, offset, length) {
  const { exitCode, fault, stderr, wallTime, cpuTime, peakMemory } = outcome;
  const w = start(kinds.result, id).uint32(exitCode).text(fault).bytes(clipStderr(stderr, failed(outcome) ? maxStderr : maxLog));
  w.varint(wallTime * nanosPerMilli).varint(cpuTime * nanosPerMilli).varint(peakMemory).float(wallTime > 0 ? cpuTime / wallTime : 0);
  return w.varint(output.length).uint32(checksum).varint(offset).bytes(output.subarray(offset, offset + length)).varint(fileBytes).done();
}

/**
 * @param {Bytes} stderr
 * @param {number} limit
 */
function clipStderr(stderr, limit) {
  if (stderr.length <= limit) return stderr;
  const gap = utf8("\n[...]\n");
  const half = (limit - gap.length) >> 1;
  return concat([stderr.subarray(0, half), gap, stderr.subarray(-half)]);
}

const crcTable = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

/**
 * The CRC-32 of an output.
 * @param {Bytes} output
 */
export function checksumOf(output) {
  let crc = -1;
  for (let i = 0; i < output.length; i++) crc = (crc >>> 8) ^ crcTable[(crc ^ output[i]) & 0xff];
  return ~crc >>> 0;
}
