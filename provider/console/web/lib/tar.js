// Packs files as the tar archive that the station takes. The archive only refers to
// the files, so the browser reads them from disk as it uploads.
/** @import {Entry} from "./files.js" */

const BLOCK = 512;
const NAME_BYTES = 100;
const utf8 = new TextEncoder();

/** @param {Uint8Array} name @param {number} size @param {"0" | "x"} type a file, or the next file's attributes */
function header(name, size, type) {
  const block = new Uint8Array(BLOCK);
  /** @param {number} offset @param {number} value @param {number} digits */
  const octal = (offset, value, digits) => block.set(utf8.encode(value.toString(8).padStart(digits, "0") + "\0"), offset);
  block.set(name.subarray(0, NAME_BYTES));
  octal(100, 0o644, 7);
  octal(124, size, 11);
  block.set(utf8.encode(" ".repeat(8) + type), 148); // the checksum counts as spaces
  block.set(utf8.encode("ustar\x0000"), 257);
  octal(148, block.reduce((sum, byte) => sum + byte), 6);
  return block;
}

/** @param {Uint8Array} name @param {Blob} content @param {"0" | "x"} type */
const entry = (name, content, type) => [header(name, content.size, type), content, new Uint8Array(-content.size & (BLOCK - 1))];

/** A PAX record starts with its own length, those digits included. @param {string} path */
function longName(path) {
  const rest = new Blob([` path=${path}\n`]);
  const digits = String(rest.size + String(rest.size).length).length;
  return entry(utf8.encode("pax"), new Blob([String(rest.size + digits), rest]), "x");
}

/**
 * Files stand in the order in which the command line walks a directory, because that is
 * the order of their tasks: by name's bytes, and a folder's files together.
 * @param {Entry[]} entries
 */
export function pack(entries) {
  const listed = entries.map(({ file, path }) => ({ file, path, order: String.fromCharCode(...utf8.encode(path.replaceAll("/", "\0"))) }));
  listed.sort((a, b) => (a.order < b.order ? -1 : 1));
  const parts = listed.flatMap(({ file, path }) => {
    const name = utf8.encode(path);
    return [...(name.length > NAME_BYTES ? longName(path) : []), ...entry(name, file, "0")];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK)]);
}
