// The system calls on paths.

import { bytesOf, errno, fdFlags, fileTypes, stringOf } from "./abi.js";
import { OpenDirectory } from "./descriptors.js";
import { Directory, RegularFile, clean, describe } from "./files.js";
import { epoch } from "./world.js";

/**
 * @import { GuestMemory, Stat } from "./abi.js"
 * @import { Guest } from "./wasi.js"
 * @import { World } from "./world.js"
 */

const openFlags = { create: 1, directory: 2, exclusive: 4, truncate: 8 };
const rights = { read: 2n, write: 64n };
const timeFlags = { accessed: 1, accessedNow: 2, modified: 4, modifiedNow: 8 };
const followLinks = 1;
const maxPath = 64 << 10; // so that a guest cannot fill the browser's memory with one

/**
 * @param {GuestMemory} memory
 * @param {number} address
 * @param {Stat} stat
 */
export function writeStat(memory, address, { inode, type, size }) {
  const [device, links, time] = [0n, 1n, type === fileTypes.device ? 0n : epoch];
  memory.setUint64s(address, device, inode, BigInt(type), links, BigInt(size), time, time, time);
}

/**
 * Files have fixed times, but asking for the present one still reads the clock.
 * @param {World} world
 * @param {number} flags
 */
export function readTimes(world, flags) {
  if (flags & timeFlags.accessed && flags & timeFlags.accessedNow) throw errno.inval;
  const contradicts = flags & timeFlags.modified && flags & timeFlags.modifiedNow;
  if (flags & timeFlags.accessedNow || (flags & timeFlags.modifiedNow && !contradicts)) world.readClock();
  if (contradicts) throw errno.inval;
}

/** @param {string} path */
function isUTF8(path) {
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(bytesOf(path));
    return true;
  } catch {
    return false;
  }
}

/** @param {Guest} guest */
export function pathCalls({ memory, descriptors, files, world }) {
  /**
   * Reads a path, which has to stay beneath the directory that it starts from.
   * @type {(fd: number, address: number, size: number) => string}
   */
  function at(fd, address, size) {
    if (size >>> 0 > maxPath) throw errno.nametoolong;
    const given = stringOf(memory.bytes(address, size));
    const path = clean(given);
    if (["", ".."].includes(path.split("/")[0]) || !isUTF8(path)) throw errno.perm;
    const start = descriptors.get(fd);
    if (!(start instanceof OpenDirectory)) throw errno.notdir;
    return (start.preopened ? "" : `${start.path === "." ? "" : start.path}/`) + path + (given.endsWith("/") ? "/" : "");
  }

  return {
    /** @type {(fd: number, lookup: number, path: number, size: number, flags: number, base: bigint, inherited: bigint, fdflags: number, result: number) => void} */
    path_open(fd, _lookup, address, size, flags, base, _inherited, fdflags, result) {
      const path = at(fd, address, size);
      const [creates, directory, exclusive, truncates] = Object.values(openFlags).map((flag) => Boolean(flags & flag));
      if (size === 0 || (creates && directory)) throw errno.inval;
      const appends = Boolean(fdflags & fdFlags.append);
      const writes = creates || truncates || Boolean(base & rights.write) || (appends && !(base & rights.read));
      memory.setUint32(result, descriptors.open(path, { creates, directory, exclusive, truncates, writes, appends }));
    },
    /** @type {(fd: number, lookup: number, path: number, size: number, result: number) => void} */
    path_filestat_get(fd, _lookup, address, size, result) {
      const path = at(fd, address, size);
      writeStat(memory, result, describe(path, files.find(path)));
    },
    /** @type {(fd: number, lookup: number, path: number, size: number, accessed: bigint, modified: bigint, flags: number) => void} */
    path_filestat_set_times(fd, lookup, address, size, _accessed, _modified, flags) {
      readTimes(world, flags);
      const path = at(fd, address, size);
      if (!(lookup & followLinks) && files.find(path) instanceof Directory) throw errno.isdir;
      if (!files.isWritable(path)) throw errno.rofs;
      if (!(lookup & followLinks)) throw errno.nosys;
    },
    /** @type {(fd: number, path: number, size: number) => void} */
    path_create_directory: (...path) => files.makeDirectory(at(...path)),
    /** @type {(fd: number, path: number, size: number) => void} */
    path_remove_directory: (...path) => files.remove(at(...path), Directory),
    /** @type {(fd: number, path: number, size: number) => void} */
    path_unlink_file: (...path) => files.remove(at(...path), RegularFile),
    /** @type {(fd: number, from: number, size: number, toFd: number, to: number, toSize: number) => void} */
    path_rename: (fd, from, size, toFd, to, toSize) => files.rename(at(fd, from, size), at(toFd, to, toSize)),

    // There are no links.
    /** @type {(fd: number, lookup: number, from: number, size: number, toFd: number, to: number, toSize: number) => void} */
    path_link(fd, _lookup, from, size, toFd, to, toSize) {
      at(fd, from, size);
      at(toFd, to, toSize);
      throw errno.nosys;
    },
    /** @type {(target: number, targetSize: number, fd: number, path: number, size: number) => void} */
    path_symlink(_target, targetSize, fd, address, size) {
      if (!(descriptors.get(fd) instanceof OpenDirectory)) throw errno.notdir;
      throw targetSize && size && at(fd, address, size) ? errno.nosys : errno.inval;
    },
    /** @type {(fd: number, path: number, size: number, buffer: number, bufferSize: number) => void} */
    path_readlink(fd, address, size, _buffer, bufferSize) {
      throw bufferSize && size && at(fd, address, size) ? errno.nosys : errno.inval;
    },
  };
}
