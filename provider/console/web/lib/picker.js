// Fields that choose programs, common data and inputs, and upload them.
/** @import {Image, Input, Step} from "./types.js" */
import { upload } from "./api.js";
import { h, morph, nodes } from "./dom.js";
import { Mistake } from "./form.js";
import { bytes, percent, plural } from "./format.js";
import { pack } from "./tar.js";
import { button, meter } from "./ui.js";

/** The station keeps an upload that nothing names for an hour. */
const KEPT_MS = 45 * 60 * 1000;

/** @typedef {(content: Blob) => Promise<string>} Store */

/**
 * @template Value
 * @param {{label: string, name: string, hint: string, takes: ("file" | "files" | "folder")[], kept?: Value}} options
 *   kept is what the station already has
 * @param {(files: File[], store: Store) => Promise<Value>} convert
 */
function picker({ label, name, hint, takes, kept }, convert) {
  /** @type {File[]} */
  let files = [];
  let keptUntil = Infinity;
  const chosen = h("span", { class: "chosen" });
  const sending = h("div", { class: "sending" });
  const choosers = takes.map((kind) => {
    const input = h("input", { type: "file", hidden: true, name: `${name}-${kind}`, multiple: kind === "files", webkitdirectory: kind === "folder" });
    input.addEventListener("change", () => {
      choose([...(input.files ?? [])]);
      input.value = ""; // or the same file, rebuilt, could not be chosen again
    });
    return [button(`Choose ${kind}`, () => input.click(), "small"), input];
  });
  const element = h("div", { class: "field", role: "group", "aria-label": label },
    h("span", { class: "label" }, label), h("div", { class: "picker" }, choosers, chosen), sending, h("p", { class: "hint" }, hint));

  /** @param {File[]} now */
  function choose(now) {
    [files, kept] = [now, undefined];
    element.querySelector(".mistake")?.remove();
    describe();
  }

  function describe() {
    const text = files.length ? `${nameOf(files)} · ${bytes(files.reduce((sum, file) => sum + file.size, 0))}` : kept && "As submitted";
    const clear = () => {
      choose([]);
      element.querySelector("button")?.focus();
    };
    chosen.replaceChildren(...nodes(text && [h("bdi", { class: "clip" }, text), h("button", { type: "button", class: "clear", "aria-label": `Clear ${label}`, onclick: clear }, "×")]));
  }

  /** @param {AbortSignal} signal @returns {Promise<Value | undefined>} */
  async function read(signal) {
    if (!files.length || (kept && Date.now() < keptUntil)) return kept;
    const reading = files;
    /** @param {number} share */
    const show = (share) => {
      morph(sending, [meter("Upload", 1, ["running", share]), h("span", { class: "hint" }, `Uploading, ${percent(share)}`)]);
    };
    try {
      show(0);
      sending.scrollIntoView({ block: "nearest" });
      const value = await convert(reading, (content) => upload(content, (sent) => show(sent / (content.size || 1)), signal));
      if (files === reading) [kept, keptUntil] = [value, Date.now() + KEPT_MS];
      return value;
    } catch (error) {
      throw new Mistake(error instanceof Error ? error.message : String(error), element);
    } finally {
      sending.replaceChildren();
    }
  }

  describe();
  return { element, read, isEmpty: () => !files.length && !kept };
}

/** @param {File[]} files */
function nameOf(files) {
  const folder = files[0]?.webkitRelativePath.split("/")[0];
  if (folder) return `${folder}/ (${plural(files.length, "file")})`;
  return files.length > 3 ? plural(files.length, "file") : files.map((file) => file.name).join(", ");
}

/** @type {Record<number, string>} */
const ELF_MACHINES = { 8: "mipsle", 40: "arm", 62: "amd64", 183: "arm64" };

/** The station checks every program, and says what is wrong with one of another kind. @param {File} file */
async function platformOf(file) {
  const start = new Uint8Array(await file.slice(0, 20).arrayBuffer());
  const arch = String.fromCharCode(...start).startsWith("\x7fELF") && ELF_MACHINES[start[18] ?? 0];
  return arch ? `linux-${arch}` : "wasi";
}

/** @param {Image["programs"]} [kept] */
export function programPicker(kept) {
  const hint = "A WASI module (.wasm), or static Linux executables, one for each architecture.";
  return picker({ label: "Program", name: "program", hint, takes: ["files"], kept: kept ?? undefined }, async (files, store) => {
    /** @type {Record<string, string>} */
    const programs = {};
    for (const file of files) {
      const platform = await platformOf(file);
      if (programs[platform]) throw new Error(`two of these files would be the program for ${platform}: choose one for each platform`);
      programs[platform] = await store(file);
    }
    return programs;
  });
}

/** @param {string} [kept] */
export function dataPicker(kept) {
  const hint = "Optional. It is broadcast with the program, and every task can read it.";
  return picker({ label: "Common data", name: "data", hint, takes: ["files", "folder"], kept }, (files, store) => store(pack(files)));
}

/** @param {"file" | "directory"} kind @param {Input} [given] */
export function inputPicker(kind, given) {
  const common = { name: kind, kept: given?.[kind] ? given : undefined };
  if (kind === "file") {
    return picker({ ...common, label: "Input file", hint: "Each line is a record.", takes: ["file"] },
      async (files, store) => ({ name: nameOf(files), file: await store(new Blob(files)) }));
  }
  return picker({ ...common, label: "Input files", hint: "Each file is a task, in the order of their names.", takes: ["files", "folder"] },
    async (files, store) => ({ name: files[0]?.webkitRelativePath.split("/")[0], directory: await store(pack(files)) }));
}

/** @param {string} label @param {string} name @param {string} hint @param {Step} [kept] */
export function stepPicker(label, name, hint, kept) {
  return picker({ label, name, hint, takes: ["file"], kept }, async (files, store) => ({ ...kept, program: await store(new Blob(files)) }));
}
