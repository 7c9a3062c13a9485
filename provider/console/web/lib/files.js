// Files and folders that the user has chosen.
import { bytes, count, plural } from "./format.js";

/** @typedef {{path: string, file: File}} Entry */
/** @typedef {{name: string, entries: Entry[], folder?: boolean, hidden?: number}} Choice hidden: how many files were left out */

const MOST_NAMED = 3;

/** @param {string[]} names */
export const listed = (names) => (names.length > MOST_NAMED ? `${names.slice(0, MOST_NAMED).join(", ")} and ${count(names.length - MOST_NAMED)} more` : names.join(", "));

/** @param {string} path */
export const baseName = (path) => path.replace(/\/+$/, "").replace(/.*\//, "");

/** A chosen folder's own name is not part of its files' paths. @param {File} file @returns {Entry} */
export const entryOf = (file) => ({ path: file.webkitRelativePath.split("/").slice(1).join("/") || file.name, file });

/** @param {File[]} files @returns {Choice} */
export const ofFiles = (...files) => ({ name: listed(files.map((file) => file.name)), entries: files.map((file) => ({ path: file.name, file })) });

/** Hidden files, such as .env and those in .git, stay out unless they are asked for. @param {string} name @param {Entry[]} all @returns {Choice} */
export function ofFolder(name, all, hiddenToo = false) {
  const entries = all.filter(({ path }) => hiddenToo || !/(^|\/)\./.test(path));
  return { name, entries, folder: true, hidden: all.length - entries.length };
}

/**
 * Finds a file or a folder by its path in a chosen folder. Editors and file systems disagree on how to write an accent.
 * @param {Entry[]} all @param {string} path
 */
export function find(all, path, hiddenToo = false) {
  /** @type {string[]} */
  const parts = [];
  for (const part of path.normalize().split("/")) {
    if (part === ".." && !parts.pop()) return undefined;
    if (!["", ".", ".."].includes(part)) parts.push(part);
  }
  const prefix = parts.map((part) => part + "/").join("");
  const inside = all.filter((entry) => (entry.path.normalize() + "/").startsWith(prefix))
    .map((entry) => ({ ...entry, path: entry.path.split("/").slice(parts.length).join("/") }));
  const [first] = inside;
  if (!first) return undefined;
  return first.path ? ofFolder(parts.at(-1) ?? ".", inside, hiddenToo) : ofFiles(first.file);
}

/** @param {Choice[]} choices */
export function describe(choices) {
  const entries = choices.flatMap((choice) => choice.entries);
  const hidden = choices.reduce((sum, choice) => sum + (choice.hidden ?? 0), 0);
  const names = listed(choices.map(({ name, folder, entries }) => (folder ? `${name}/ (${plural(entries.length, "file")})` : name || "Nothing")));
  return [names, bytes(entries.reduce((sum, { file }) => sum + file.size, 0)), hidden > 0 && `${plural(hidden, "hidden file")} left out`].filter(Boolean).join(" · ");
}

/** A browser reads a file only while it is as it was when chosen. @param {Choice[]} choices */
export async function checkUnchanged(choices) {
  for (const { path, file } of choices.flatMap((choice) => choice.entries)) {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer().catch(() => {
      throw new Error(`the file ${path} has changed or moved since you chose it: choose it again`);
    });
  }
}
