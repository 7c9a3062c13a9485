// A guest's open files.

import { errno, fileTypes } from "./abi.js";
import { Directory, RegularFile, describe } from "./files.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Stat } from "./abi.js"
 * @import { Files } from "./files.js"
 */

const maxOpenFiles = 256;

/** What is open under a number. As it is, it is a device that can do nothing. */
export class Descriptor {
  preopened = true;
  appends = false;
  path = "";

  /** @returns {Stat} */
  stat() {
    return { type: fileTypes.device, inode: 0n, size: 0 };
  }

  /** @type {(buffer: Bytes) => number} */
  read(_buffer) {
    throw errno.badf;
  }

  /** @type {(buffer: Bytes, offset: number) => number} */
  readAt(_buffer, _offset) {
    throw errno.badf;
  }

  /** @type {(bytes: Bytes) => void} */
  write(_bytes) {
    throw errno.badf;
  }

  /** @type {(bytes: Bytes, offset: number) => void} */
  writeAt(_bytes, _offset) {
    throw errno.badf;
  }

  /** @type {(offset: number, whence: number) => number} */
  seek(_offset, _whence) {
    throw errno.nosys;
  }

  /** @type {(size: number) => void} */
  truncate(_size) {
    throw errno.nosys;
  }

  close() {}
}

export class OpenDirectory extends Descriptor {
  /** @type {{name: string, stat: Stat}[]} */
  #listing = [];
  // A listing goes on from where it was, or starts again.
  #firstCookie = 0;
  #lastCookie = 0;
  #files;

  /**
   * @param {Files} files
   * @param {string} path
   * @param {boolean} preopened
   */
  constructor(files, path, preopened) {
    super();
    this.#files = files;
    this.path = path;
    this.preopened = preopened;
  }

  stat = () => describe(this.path, new Directory());
  read = () => fail(errno.isdir);
  seek = () => fail(errno.isdir);
  readAt = () => fail(this.preopened ? errno.isdir : errno.badf);
  write = this.readAt;
  writeAt = this.readAt;
  truncate = () => fail(this.preopened ? errno.isdir : errno.nosys);

  /**
   * Returns up to count entries, by name.
   * @param {number} cookie
   * @param {number} count
   */
  list(cookie, count) {
    if (cookie === 0) {
      const directory = this.#files.find(this.path);
      if (!(directory instanceof Directory)) throw errno.notdir;
      const entries = [...directory.entries].sort(([a], [b]) => (a < b ? -1 : 1));
      this.#listing = [
        { name: ".", stat: this.stat() },
        { name: "..", stat: { ...this.stat(), inode: 0n } },
        ...entries.map(([name, node]) => ({ name, stat: describe(`${this.path}/${name}`, node) })),
      ];
      this.#lastCookie = 0;
    } else if (cookie < this.#firstCookie || cookie > this.#lastCookie) {
      throw errno.noent;
    }
    const entries = this.#listing.slice(cookie, cookie + count);
    [this.#firstCookie, this.#lastCookie] = [cookie, Math.max(this.#lastCookie, cookie + entries.length)];
    return entries;
  }
}

/** @type {(number: number) => never} */
const fail = (number) => {
  throw number;
};

export class OpenFile extends Descriptor {
  preopened = false;
  #offset = 0;
  #files;
  #file;
  #temporary;
  #writable;

  /**
   * @param {Files} files
   * @param {string} path
   * @param {RegularFile} file
   * @param {{writes: boolean, appends: boolean}} mode
   */
  constructor(files, path, file, { writes, appends }) {
    super();
    this.path = path;
    this.appends = appends;
    this.#files = files;
    this.#file = file;
    this.#writable = writes;
    this.#temporary = files.isWritable(path);
    if (this.#temporary) file.holders++;
    if (writes) file.writers++;
  }

  stat() {
    return describe(this.path, this.#file);
  }

  /** @param {Bytes} buffer */
  read(buffer) {
    const size = this.readAt(buffer, this.#offset);
    this.#offset += size;
    return size;
  }

  /** @type {Descriptor["readAt"]} */
  readAt(buffer, offset) {
    if (offset < 0) throw errno.io;
    const part = this.#file.content().subarray(offset, offset + buffer.length);
    buffer.set(part);
    return part.length;
  }

  /** @param {Bytes} bytes */
  write(bytes) {
    if (this.appends) this.#offset = this.#file.size;
    this.writeAt(bytes, this.#offset);
    this.#offset += bytes.length;
  }

  /** @type {Descriptor["writeAt"]} */
  writeAt(bytes, offset) {
    if (!this.#temporary) throw errno.badf;
    if (offset < 0) throw offset + bytes.length < 0 ? errno.inval : errno.io;
    if (bytes.length === 0) return;
    if (!this.#writable) throw errno.badf;
    this.#files.resize(this.#file, Math.max(this.#file.size, offset + bytes.length));
    this.#file.content().set(bytes, offset);
  }

  /** @type {Descriptor["seek"]} */
  seek(offset, whence) {
    const target = [0, this.#offset, this.#file.size][whence] + offset;
    if (!(target >= 0)) throw errno.inval;
    return (this.#offset = target);
  }

  /** @param {number} size */
  truncate(size) {
    if (!this.#temporary) throw errno.badf;
    if (size < 0 || !this.#writable) throw errno.inval;
    this.#files.resize(this.#file, size);
  }

  close() {
    if (this.#writable && --this.#file.writers === 0) this.#files.finished(this.#file);
    if (this.#temporary) this.#files.release(this.#file);
  }
}

export class Descriptors {
  /** @type {Map<number, Descriptor>} */
  #open;
  #files;

  /**
   * @param {Files} files
   * @param {Descriptor[]} stdio
   */
  constructor(files, stdio) {
    this.#files = files;
    this.#open = new Map([...stdio, new OpenDirectory(files, ".", true)].entries());
  }

  /** @param {number} fd */
  has = (fd) => this.#open.has(fd);

  /** @param {number} fd */
  get = (fd) => this.#open.get(fd) ?? fail(errno.badf);

  /**
   * Returns the lowest free number.
   * @param {string} path
   * @param {{creates: boolean, exclusive: boolean, truncates: boolean, directory: boolean, writes: boolean, appends: boolean}} mode
   */
  open(path, mode) {
    const files = this.#files;
    const node = mode.creates ? files.locate(path).node : files.find(path);
    if (node && mode.creates && mode.exclusive) throw errno.exist;
    if (node instanceof Directory) return this.#add(mode.writes ? fail(errno.isdir) : new OpenDirectory(files, path, false));
    if (mode.directory) throw errno.notdir;
    if ([...this.#open.values()].filter((open) => open instanceof OpenFile).length >= maxOpenFiles) throw errno.again;
    const file = node instanceof RegularFile && !mode.writes ? node : files.create(path);
    if (mode.truncates) files.resize(file, 0);
    return this.#add(new OpenFile(files, path, file, mode));
  }

  /** @param {number} fd */
  close(fd) {
    this.get(fd).close();
    this.#open.delete(fd);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  renumber(from, to) {
    const moved = to < 0 ? fail(errno.badf) : this.get(from);
    if (moved.preopened || this.#open.get(to)?.preopened) throw errno.notsup;
    this.#open.delete(from);
    this.#open.get(to)?.close();
    this.#open.set(to, moved);
  }

  /** @param {Descriptor} descriptor */
  #add(descriptor) {
    let fd = 0;
    while (this.#open.has(fd)) fd++;
    this.#open.set(fd, descriptor);
    return fd;
  }
}
