// WASI preview 1's numbers, and a guest's memory. Names and arguments are strings of
// one character a byte, so that they keep their bytes and sort by them.

/** @import { Bytes } from "../wire/codec.js" */

/** A system call that fails throws its number, which costs less than an Error. */
export const errno = {
  again: 6, badf: 8, exist: 20, fault: 21, inval: 28, io: 29, isdir: 31, nametoolong: 37, noent: 44,
  nosys: 52, notdir: 54, notempty: 55, notsup: 58, perm: 63, rofs: 69,
};

export const fileTypes = { device: 1, directory: 3, regular: 4 };
export const fdFlags = { append: 1, dsync: 2, nonblock: 4, rsync: 8, sync: 16 };

/** @typedef {{type: number, inode: bigint, size: number}} Stat */

/** @param {Bytes} bytes */
export const stringOf = (bytes) => bytes.reduce((text, byte) => text + String.fromCharCode(byte), "");

/** @param {string} string */
export const bytesOf = (string) => Uint8Array.from(string, (character) => character.charCodeAt(0));

/** Addresses and sizes arrive as signed numbers, and one that is out of range is errno.fault. */
export class GuestMemory {
  /** @param {WebAssembly.Memory} memory */
  constructor(memory) {
    this.memory = memory;
  }

  /**
   * @param {number} address
   * @param {number} size
   */
  bytes(address, size) {
    const { buffer } = this.memory;
    if ((address >>> 0) + (size >>> 0) > buffer.byteLength) throw errno.fault;
    return new Uint8Array(buffer, address >>> 0, size >>> 0);
  }

  /**
   * @param {number} address
   * @param {number} size
   */
  view(address, size) {
    const { buffer, byteOffset, length } = this.bytes(address, size);
    return new DataView(buffer, byteOffset, length);
  }

  /**
   * @param {number} address
   * @param {number} value
   */
  setUint32(address, value) {
    this.view(address, 4).setUint32(0, value, true);
  }

  /**
   * @param {number} address
   * @param {bigint[]} values
   */
  setUint64s(address, ...values) {
    const view = this.view(address, 8 * values.length);
    values.forEach((value, i) => view.setBigUint64(8 * i, value, true));
  }

  /**
   * The buffers that an array of iovecs names.
   * @param {number} address
   * @param {number} count
   */
  *buffers(address, count) {
    const vectors = this.view(address, count << 3);
    for (let at = 0; at < vectors.byteLength; at += 8) yield this.bytes(vectors.getUint32(at, true), vectors.getUint32(at + 4, true));
  }
}
