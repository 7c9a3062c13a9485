// The system calls on open files.

import { bytesOf, errno, fdFlags, fileTypes } from "./abi.js";
import { OpenDirectory, OpenFile } from "./descriptors.js";
import { readTimes, writeStat } from "./wasi_path.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Guest } from "./wasi.js"
 */

// Rights are reported, and not enforced.
const fileRights = 0x08e001ffn;
const directoryRights = 0x07bffe19n;

const lastAdvice = 5;
const fromHere = 1;
const direntSize = 24;

/** @param {Guest} guest */
export function descriptorCalls({ memory, descriptors, files, world }) {
  const { get } = descriptors;

  /** @type {(vectors: number, count: number, result: number, read: (buffer: Bytes, done: number) => number) => void} */
  function scatter(vectors, count, result, read) {
    let done = 0;
    for (const buffer of memory.buffers(vectors, count)) {
      const size = buffer.length && read(buffer, done);
      done += size;
      if (size < buffer.length) break;
    }
    memory.setUint32(result, done);
  }

  /** @type {(vectors: number, count: number, result: number, write: (bytes: Bytes, done: number) => void) => void} */
  function gather(vectors, count, result, write) {
    let done = 0;
    for (const bytes of memory.buffers(vectors, count)) {
      write(bytes, done);
      done += bytes.length;
    }
    memory.setUint32(result, done);
  }

  /** @param {number} fd */
  function preopenedName(fd) {
    if (!get(fd).preopened) throw errno.badf;
    return bytesOf(get(fd) instanceof OpenDirectory ? "/" : "");
  }

  return {
    /** @type {(fd: number, vectors: number, count: number, result: number) => void} */
    fd_read(fd, vectors, count, result) {
      const open = get(fd);
      scatter(vectors, count, result, (buffer) => open.read(buffer));
    },
    /** @type {(fd: number, vectors: number, count: number, offset: bigint, result: number) => void} */
    fd_pread(fd, vectors, count, offset, result) {
      const open = get(fd);
      scatter(vectors, count, result, (buffer, done) => open.readAt(buffer, Number(offset) + done));
    },
    /** @type {(fd: number, vectors: number, count: number, result: number) => void} */
    fd_write(fd, vectors, count, result) {
      const open = get(fd);
      gather(vectors, count, result, (bytes) => open.write(bytes));
    },
    /** @type {(fd: number, vectors: number, count: number, offset: bigint, result: number) => void} */
    fd_pwrite(fd, vectors, count, offset, result) {
      const open = get(fd);
      gather(vectors, count, result, (bytes, done) => bytes.length && open.writeAt(bytes, Number(offset) + done));
    },
    /** @type {(fd: number, offset: bigint, whence: number, result: number) => void} */
    fd_seek: (fd, offset, whence, result) => memory.setUint64s(result, BigInt(get(fd).seek(Number(offset), whence))),
    /** @type {(fd: number, result: number) => void} */
    fd_tell: (fd, result) => memory.setUint64s(result, BigInt(get(fd).seek(0, fromHere))),
    /** @param {number} fd */
    fd_close: (fd) => descriptors.close(fd),
    /** @type {(from: number, to: number) => void} */
    fd_renumber: (from, to) => descriptors.renumber(from, to),
    fd_sync: get,
    fd_datasync: get,
    /** @type {(fd: number, offset: bigint, size: bigint, advice: number) => void} */
    fd_advise(fd, _offset, _size, advice) {
      if (get(fd) && (advice & 0xff) > lastAdvice) throw errno.inval;
    },
    /** @type {(fd: number, offset: bigint, size: bigint) => void} */
    fd_allocate(fd, offset, size) {
      const [open, end] = [get(fd), Number(BigInt.asIntN(64, offset + size))];
      if (end < 0) throw errno.inval;
      if (end > open.stat().size) open.truncate(end);
    },
    /** @type {(fd: number, result: number) => void} */
    fd_fdstat_get(fd, result) {
      const { type } = get(fd).stat();
      const rights = type === fileTypes.directory ? [directoryRights, directoryRights | fileRights] : [fileRights, 0n];
      memory.setUint64s(result, BigInt(type | (get(fd).appends ? fdFlags.append << 16 : 0)), ...rights);
    },
    /** @type {(fd: number, flags: number) => void} */
    fd_fdstat_set_flags(fd, flags) {
      if (flags & (fdFlags.dsync | fdFlags.rsync | fdFlags.sync)) throw errno.inval;
      const open = get(fd);
      if (open instanceof OpenDirectory) throw errno.isdir;
      if (flags & fdFlags.nonblock) throw errno.nosys;
      open.appends = open instanceof OpenFile && Boolean(flags & fdFlags.append);
    },
    /** @type {(fd: number, result: number) => void} */
    fd_filestat_get: (fd, result) => writeStat(memory, result, get(fd).stat()),
    /** @type {(fd: number, size: bigint) => void} */
    fd_filestat_set_size: (fd, size) => get(fd).truncate(Number(size)),
    /** @type {(fd: number, accessed: bigint, modified: bigint, flags: number) => void} */
    fd_filestat_set_times(fd, _accessed, _modified, flags) {
      const { path } = get(fd);
      readTimes(world, flags);
      if (!files.isWritable(path)) throw errno.rofs;
    },
    /** @type {(fd: number, result: number) => void} */
    fd_prestat_get: (fd, result) => memory.setUint64s(result, BigInt(preopenedName(fd).length) << 32n),
    /** @type {(fd: number, buffer: number, size: number) => void} */
    fd_prestat_dir_name(fd, buffer, size) {
      const name = preopenedName(fd);
      if (size >>> 0 > name.length) throw errno.nametoolong;
      memory.bytes(buffer, size).set(name.subarray(0, size));
    },
    /** @type {(fd: number, buffer: number, size: number, cookie: bigint, result: number) => void} */
    fd_readdir(fd, buffer, size, cookie, result) {
      if ((size >>>= 0) < direntSize) throw errno.inval;
      const open = get(fd);
      if (!(open instanceof OpenDirectory)) throw errno.badf;
      let used = 0;
      for (const { name, stat } of open.list(Number(cookie), Math.floor(size / direntSize) + 2)) {
        const end = used + direntSize + name.length;
        if (used + direntSize <= size) memory.setUint64s(buffer + used, ++cookie, stat.inode, BigInt(name.length) | (BigInt(stat.type) << 32n));
        if (end <= size) memory.bytes(buffer + used + direntSize, name.length).set(bytesOf(name));
        used = Math.min(end, size); // a full buffer says that there is more
      }
      memory.setUint32(result, used);
    },
  };
}
