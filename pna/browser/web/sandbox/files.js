// All that a guest sees of files, in memory: the common data as a read-only root, and
// its own files under .task. It answers as pna/dve does, down to inodes and errors.

import { errno, fileTypes } from "./abi.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Stat } from "./abi.js"
 */

/** @typedef {Directory | RegularFile} Node */

const ownPath = ".task";
export const tempPath = `${ownPath}/tmp`;
export const outPath = `${ownPath}/out`;
const checkpointDirectory = `${ownPath}/checkpoint`;
export const checkpointPath = `${checkpointDirectory}/state`;
const writablePaths = [tempPath, outPath, checkpointDirectory]; // they share one limit on size
export const inputPath = `${ownPath}/input`;

const tempSize = 256 << 20;
const entryCost = 4096; // of $TMPDIR, for a file or directory besides its bytes
const maxName = 255;

export class Directory {
  /** @type {Map<string, Node>} */
  entries = new Map();
  size = 0;
}

export class RegularFile {
  holders = 1; // its name, and its descriptors in $TMPDIR
  writers = 0; // descriptors that are open for writing
  #room;

  /** @param {Bytes} content */
  constructor(content) {
    this.#room = content;
    this.size = content.length;
  }

  content() {
    return this.#room.subarray(0, this.size);
  }

  /** @param {number} size */
  resize(size) {
    if (size > this.#room.length || size < this.size) {
      const kept = this.content().subarray(0, size);
      this.#room = new Uint8Array(Math.max(size, Math.floor(1.5 * kept.length)));
      this.#room.set(kept);
    }
    this.size = size;
  }
}

/**
 * The shortest path that names the same file.
 * @param {string} path
 */
export function clean(path) {
  const names = [];
  for (const name of path.split("/")) {
    if (name === ".." && names.length > 0 && names[names.length - 1] !== "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return (path.startsWith("/") ? "/" : "") + names.join("/") || ".";
}

/**
 * Describes a file with nothing that differs between boxes. Its inode is the FNV-1a of its path.
 * @param {string} path
 * @param {Node} node
 * @returns {Stat}
 */
export function describe(path, node) {
  let inode = 0xcbf29ce484222325n;
  for (const character of clean(path)) inode = BigInt.asUintN(64, (inode ^ BigInt(character.charCodeAt(0))) * 0x100000001b3n);
  return { inode, type: node instanceof Directory ? fileTypes.directory : fileTypes.regular, size: node.size };
}

/**
 * @param {string} path a clean one
 * @param {string} directory
 */
const isWithin = (path, directory) => path === directory || path.startsWith(`${directory}/`);

export class Files {
  #own = new Directory();
  #used = 0;
  #root;
  #saved;
  #checkpoints = new Directory();
  out = new Directory();

  /**
   * @param {Directory} root
   * @param {Bytes | undefined} input for the file that {} names
   * @param {Bytes} checkpoint that the task starts with
   * @param {(content: Bytes) => void} saved is told when the task has written its checkpoint; the bytes may change later
   */
  constructor(root, input, checkpoint, saved) {
    this.#root = root;
    this.#saved = saved;
    this.#own.entries.set("tmp", new Directory()).set("out", this.out).set("checkpoint", this.#checkpoints);
    if (checkpoint.length > 0) this.#checkpoints.entries.set("state", new RegularFile(checkpoint));
    this.#used = checkpoint.length > 0 ? entryCost + checkpoint.length : 0;
    if (input) this.#own.entries.set("input", new RegularFile(input));
  }

  /** @param {string} path */
  isWritable = (path) => writablePaths.some((directory) => isWithin(clean(path), directory));

  /** @param {Node} node that has been renamed, or closed after writing */
  finished(node) {
    if (node === this.#checkpoints.entries.get("state") && node instanceof RegularFile && node.writers === 0) this.#saved(node.content());
  }

  /**
   * Returns where a path leads. Its last name need not exist.
   * @param {string} path
   * @returns {{parent?: Directory, name: string, node?: Node}} without a parent if that is missing too
   */
  locate(path) {
    path = clean(path);
    const own = isWithin(path, ownPath);
    /** @type {ReturnType<Files["locate"]>} */
    let place = { name: "", node: own ? this.#own : this.#root };
    for (const name of path.slice(own ? ownPath.length : 0).split("/")) {
      if (name === "" || name === ".") continue;
      const parent = place.node;
      if (!parent) return { name };
      if (name.includes("\0")) throw errno.inval;
      if (!(parent instanceof Directory)) throw errno.notdir;
      if (name.length > maxName) throw errno.nametoolong;
      place = { parent, name, node: parent.entries.get(name) };
    }
    return place;
  }

  /** @param {string} path */
  find(path) {
    const { node } = this.locate(path);
    if (!node) throw errno.noent;
    return node;
  }

  /**
   * Is locate for a change, which needs room for cost bytes.
   * @param {string} path
   */
  toChange(path, cost = 0) {
    if (!this.isWritable(path)) throw errno.rofs;
    if (cost > tempSize - this.#used) throw errno.io;
    const { parent, name, node } = this.locate(path);
    if (!parent) throw errno.noent;
    return { parent, name, node };
  }

  /**
   * Returns the file at path, for writing. It is made if need be.
   * @param {string} path
   */
  create(path) {
    const { parent, name, node } = this.toChange(path, entryCost);
    return node instanceof RegularFile ? node : this.#link(parent, name, new RegularFile(new Uint8Array(0)));
  }

  /** @param {string} path */
  makeDirectory(path) {
    if (this.#exists(path)) throw errno.exist;
    const { parent, name } = this.toChange(path, entryCost);
    this.#link(parent, name, new Directory());
  }

  /**
   * @param {string} path
   * @param {typeof Directory | typeof RegularFile} kind
   */
  remove(path, kind) {
    const { parent, name, node } = this.toChange(path);
    if (!node) throw errno.noent;
    if (!(node instanceof kind)) throw kind === Directory ? errno.notdir : errno.isdir;
    if (parent === this.#own) throw errno.inval;
    if (node instanceof Directory && node.entries.size > 0) throw errno.notempty;
    this.#unlink(parent, name, node);
  }

  /**
   * @param {string} from
   * @param {string} to
   */
  rename(from, to) {
    if (!this.isWritable(from) || !this.isWritable(to)) throw errno.rofs;
    if (!writablePaths.some((directory) => isWithin(clean(from), directory) && isWithin(clean(to), directory))) throw errno.notsup;
    const [source, target] = [this.toChange(from), this.toChange(to)];
    if (!source.node) throw errno.noent;
    if (target.node instanceof Directory) throw errno.exist;
    if (source.node === target.node) return;
    if (source.parent === this.#own) throw errno.io;
    if (isWithin(clean(to), clean(from))) throw errno.inval;
    if (target.node && source.node instanceof Directory) throw errno.notdir;
    if (target.node) this.#unlink(target.parent, target.name, target.node);
    source.parent.entries.delete(source.name);
    target.parent.entries.set(target.name, source.node);
    this.finished(source.node);
  }

  /**
   * @param {RegularFile} file of $TMPDIR
   * @param {number} size
   */
  resize(file, size) {
    if (size - file.size > tempSize - this.#used) throw errno.io;
    this.#used += size - file.size;
    file.resize(size);
  }

  /** @param {RegularFile} file of $TMPDIR, which has lost its name or a descriptor */
  release(file) {
    if (--file.holders === 0) this.resize(file, 0);
  }

  /** @param {string} path */
  #exists(path) {
    try {
      return Boolean(this.locate(path).node);
    } catch {
      return false;
    }
  }

  /**
   * @template {Node} T
   * @param {Directory} parent
   * @param {string} name
   * @param {T} node
   */
  #link(parent, name, node) {
    this.#used += entryCost;
    parent.entries.set(name, node);
    return node;
  }

  /**
   * @param {Directory} parent
   * @param {string} name
   * @param {Node} node
   */
  #unlink(parent, name, node) {
    this.#used -= entryCost;
    parent.entries.delete(name);
    if (node instanceof RegularFile) this.release(node);
  }
}
