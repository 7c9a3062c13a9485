// Reads common data: a tar archive of regular files and directories.

import { stringOf } from "./abi.js";
import { Directory, RegularFile, clean } from "./files.js";

/** @import { Bytes } from "../wire/codec.js" */

const blockSize = 512;

/**
 * Returns the archive's tree. Its files are views of the archive.
 * @param {Bytes} archive
 */
export function unpack(archive) {
  const root = new Directory();
  let longName = "";
  for (let at = 0; archive.subarray(at, at + blockSize).some(Boolean); ) {
    /** @type {(offset: number, size: number) => string} */
    const field = (offset, size) => stringOf(archive.subarray(at + offset, at + offset + size)).split("\0")[0];
    const [type, size] = [field(156, 1), parseInt(field(124, 12), 8)];
    const prefix = field(257, 6) === "ustar" ? field(345, 155) : "";
    const name = longName || (prefix && `${prefix}/`) + field(0, 100);
    const body = archive.subarray(at + blockSize, at + blockSize + size);
    if (body.length !== size || at + blockSize > archive.length) throw new Error("the common data is not a whole, uncompressed tar archive");
    at += blockSize + Math.ceil(size / blockSize) * blockSize;

    longName = "";
    if (type === "x") longName = paxPath(stringOf(body));
    else if (type === "L") longName = stringOf(body).split("\0")[0];
    else if (type === "5" || (type === "" && name.endsWith("/"))) add(root, name, new Directory());
    else if (type === "0" || type === "") add(root, name, new RegularFile(body));
    else throw new Error("the common data holds a link or a special file");
  }
  return root;
}

/** @param {string} records each is "LENGTH KEY=VALUE\n" */
function paxPath(records) {
  for (let length; (length = parseInt(records)) > 0; records = records.slice(length)) {
    const record = records.slice(records.indexOf(" ") + 1, length - 1);
    if (record.startsWith("path=")) return record.slice("path=".length);
  }
  return "";
}

/**
 * @param {Directory} root
 * @param {string} path
 * @param {Directory | RegularFile} node
 */
function add(root, path, node) {
  const names = clean(path).split("/");
  if (names[0] === "" || names[0] === "..") throw new Error("a path in the common data leaves the archive");
  let parent = root;
  for (const [i, name] of names.entries()) {
    const wanted = i === names.length - 1 ? node : new Directory();
    const present = name === "." ? parent : parent.entries.get(name);
    if (present && !(present instanceof Directory && wanted instanceof Directory)) throw new Error("a name in the common data is used twice");
    if (!present) parent.entries.set(name, wanted);
    if (wanted instanceof Directory) parent = present ?? wanted;
  }
}
