// A field that chooses files or folders, and uploads them.
/** @import {Choice, Entry} from "./files.js" */
import { upload } from "./api.js";
import { h, morph, nodes } from "./dom.js";
import { baseName, checkUnchanged, describe, entryOf, find, listed, ofFiles, ofFolder } from "./files.js";
import { Mistake } from "./form.js";
import { percent } from "./format.js";
import { button, meter } from "./ui.js";

/** The station keeps an upload that nothing names for an hour. */
const KEPT_MS = 45 * 60 * 1000;

/** @typedef {<Answer>(path: string, content: Blob) => Promise<Answer>} Post */
/** @typedef {"file" | "files" | "folder"} Kind */
/** @typedef {{wanted?: string, choice?: Choice}} Slot A path that a job file names, and what was chosen for it. */

/** A button that opens the browser's chooser. @param {string} label @param {string} name @param {Kind} kind @param {(files: File[]) => unknown} take */
export function chooser(label, name, kind, take) {
  const input = h("input", { type: "file", hidden: true, name: `${name}-${kind}`, multiple: kind === "files", webkitdirectory: kind === "folder" });
  input.addEventListener("change", () => {
    if (input.files?.length) take([...input.files]);
    input.value = ""; // or the same file, rebuilt, could not be chosen again
  });
  return [button(label, () => input.click(), "small"), input];
}

/**
 * With a folder among its kinds, files that are chosen together count as one folder.
 * @template Value
 * @param {{label: string, name: string, hint: string, takes: Kind[], kept?: Value, keptName?: string, wanted?: string[], hiddenToo?: boolean}} options
 *   kept is what the station already has, and wanted what a job file names
 * @param {(choices: Choice[], post: Post) => Promise<Value>} convert
 */
export function picker({ label, name, hint, takes, kept, keptName, wanted = [], hiddenToo }, convert) {
  /** @type {Slot[]} */
  let slots = wanted.map((path) => ({ wanted: path }));
  let keptUntil = Infinity;
  const ofFolders = takes.includes("folder");
  const chosen = h("span", { class: "chosen" });
  const sending = h("div", { class: "sending" });
  const choosers = takes.map((kind) => chooser(`Choose ${kind}`, name, kind, take));
  const element = h("div", { class: "field", role: "group", "aria-label": label },
    h("span", { class: "label" }, label), h("div", { class: "picker" }, choosers, chosen), sending, h("p", { class: "hint" }, hint));
  const choices = () => slots.flatMap((slot) => slot.choice ?? []);
  const missing = () => slots.flatMap((slot) => (slot.choice ? [] : slot.wanted ?? []));

  /** @param {File[]} files */
  function take(files) {
    const folder = files[0]?.webkitRelativePath.split("/")[0];
    files.sort((a, b) => (a.name < b.name ? -1 : 1));
    place(folder ? [ofFolder(folder, files.map(entryOf), hiddenToo)] : ofFolders ? [ofFiles(...files)] : files.map((file) => ofFiles(file)));
  }

  /** What a job file names keeps its place in the order. Anything else replaces the last choice. @param {Choice[]} now */
  function place(now) {
    const next = slots.filter((slot) => slot.wanted).map((slot) => ({ ...slot }));
    const others = [];
    for (const choice of now) {
      const namesakes = next.filter((slot) => baseName(slot.wanted ?? "") === choice.name);
      const slot = namesakes.find((slot) => !slot.choice) ?? namesakes[0];
      if (slot) slot.choice = choice;
      else others.push(choice);
    }
    const free = next.filter((slot) => !slot.choice);
    if (others.length > free.length) return set(now.map((choice) => ({ choice })));
    others.forEach((choice, i) => Object.assign(free[i] ?? {}, { choice }));
    set(next);
  }

  /** Takes what the job file names from its folder, and reports whether that had any. @param {Entry[]} entries @param {string} base the job file's path in it */
  function offer(entries, base) {
    const next = slots.map((slot) => {
      const found = slot.wanted && !slot.wanted.startsWith("/") && find(entries, `${base}/../${slot.wanted}`, hiddenToo);
      return found && Boolean(found.folder) === ofFolders ? { ...slot, choice: found } : slot;
    });
    const any = next.some((slot, i) => slot !== slots[i]);
    if (any) set(next);
    return any;
  }

  /** @param {Slot[]} now */
  function set(now) {
    [slots, kept] = [now, undefined];
    element.querySelector(".mistake")?.remove();
    show();
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function show() {
    const text = choices().length ? describe(choices()) : kept && (keptName || "As submitted");
    const lacking = missing().length > 0 && h("bdi", { class: "wanted" }, `Needs ${listed(missing())}`);
    const clear = () => {
      set([]);
      element.querySelector("button")?.focus();
    };
    chosen.replaceChildren(...nodes(Boolean(text || lacking) && [h("span", { class: "name" }, text && h("bdi", {}, text), lacking),
      h("button", { type: "button", class: "clear", "aria-label": `Clear ${label}`, onclick: clear }, "×")]));
  }

  /** Throws if something that the job file names has not been chosen. */
  function check() {
    if (missing().length) throw new Mistake(`choose ${listed(missing())}, which the job file names`, element);
  }

  /** @param {AbortSignal} signal @returns {Promise<Value | undefined>} */
  async function read(signal) {
    if (!slots.length) return kept;
    const [before, reading] = [slots, choices()];
    /** @param {number} share */
    const showProgress = (share) => {
      morph(sending, [meter("Upload", 1, ["running", share]), h("span", { class: "hint" }, `Uploading, ${percent(share)}`)]);
    };
    try {
      await checkUnchanged(reading);
      if (kept && Date.now() < keptUntil) return kept;
      showProgress(0);
      sending.scrollIntoView({ block: "nearest" });
      const value = await convert(reading, (path, content) => upload(path, content, (sent) => showProgress(sent / (content.size || 1)), signal));
      if (slots === before) [kept, keptUntil] = [value, Date.now() + KEPT_MS];
      return value;
    } catch (error) {
      throw new Mistake(error instanceof Error ? error.message : String(error), element);
    } finally {
      sending.replaceChildren();
    }
  }

  show();
  return {
    element, check, read, offer, place,
    isEmpty: () => !slots.length && !kept,
    isAsGiven: () => !slots.length && Boolean(kept),
    name: () => (slots.length ? listed(slots.map((slot) => slot.choice?.name ?? slot.wanted ?? "")) : (kept && keptName) || ""),
  };
}

/** Stores a blob and returns its digest. @param {Post} post @param {Blob} content */
export const store = async (post, content) => /** @type {{digest: string}} */ (await post("/blobs", content)).digest;

/** The bytes of a choice of one file. @param {Choice} [choice] */
export const contentOf = (choice) => choice?.entries[0]?.file ?? new Blob();
