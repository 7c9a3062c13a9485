// A task's output files, as the archive that Go's box.PackFiles makes of them.

import { concat } from "../wire/codec.js";
import { bytesOf } from "./abi.js";
import { Directory } from "./files.js";
import { TooMuchOutput } from "./stdio.js";

/** @import { Bytes } from "../wire/codec.js" */

const maxFiles = 10_000;
const maxFileName = 1024;
const headerSize = 6;

export class BadOutputFile extends Error {}

/**
 * Names have one character for each byte, so they sort as bytes do.
 * @param {Directory} directory
 * @param {string} prefix
 * @returns {Generator<{name: string, content: Bytes}>}
 */
function* walk(directory, prefix) {
  for (const [base, node] of directory.entries) {
    const name = prefix + base;
    if (name.length > maxFileName) throw new BadOutputFile(`a path in $ODDCI_OUT is over ${maxFileName} bytes long`);
    if (node instanceof Directory) yield* walk(node, `${name}/`);
    else yield { name, content: node.content() };
  }
}

/** @param {Bytes} name */
function isValidName(name) {
  try {
    return !/[\\\p{Cc}]/u.test(new TextDecoder("utf-8", { fatal: true }).decode(name));
  } catch {
    return false;
  }
}

/**
 * {name_size:16 content_size:32 name content}…
 * @param {Directory} directory
 * @param {number} room in bytes
 */
export function packFiles(directory, room) {
  const files = [...walk(directory, "")].sort((a, b) => (a.name < b.name ? -1 : 1));
  if (files.reduce((size, { name, content }) => size + headerSize + name.length + content.length, 0) > room) throw new TooMuchOutput();
  if (files.length > maxFiles) throw new BadOutputFile(`there are over ${maxFiles} output files; put them in one archive`);
  return concat(
    files.flatMap(({ name, content }) => {
      if (!isValidName(bytesOf(name))) throw new BadOutputFile("an output file needs another name: a UTF-8 path without backslashes or control characters");
      const header = new DataView(new ArrayBuffer(headerSize));
      header.setUint16(0, name.length);
      header.setUint32(2, content.length);
      return [new Uint8Array(header.buffer), bytesOf(name), content];
    }),
  );
}
