// Opening a job file. The station parses it, and the user chooses the files that it names.
/** @import {Entry} from "../lib/files.js" */
/** @import {Outline} from "../lib/types.js" */
import { upload } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { entryOf } from "../lib/files.js";
import { reason } from "../lib/format.js";
import { chooser } from "../lib/picker.js";
import { card } from "../lib/ui.js";

const MOST_BYTES = 4 << 20;

/**
 * @param {(outline: Outline) => (entries: Entry[], base: string) => void} open shows a job, and returns what takes its folder
 * @param {AbortSignal} signal
 */
export function jobFileCard(open, signal) {
  const chosen = h("bdi", { class: "chosen name" });
  const hint = h("p", { class: "hint" }, "Optional. It replaces what is entered below.");
  const fault = h("div", { class: "fault" });
  const folder = h("span", { hidden: true });

  /** @param {File[]} files */
  async function read([file]) {
    if (!file) return;
    fault.replaceChildren();
    try {
      if (file.size > MOST_BYTES) throw new Error("a job file is at most 4 MiB: choose an input below");
      const offer = open(await upload(`/job-files?${new URLSearchParams({ name: file.name })}`, file, () => {}, signal));
      folder.replaceChildren(...chooser("Choose its folder", "job", "folder", (files) => {
        const entries = files.map(entryOf);
        const places = entries.filter((entry) => entry.file.name === file.name).map((entry) => entry.path);
        offer(entries, places.toSorted((a, b) => a.length - b.length)[0] ?? file.name);
      }));
      folder.hidden = false;
      chosen.textContent = file.name;
      hint.textContent = "Choose its folder, of which only what it names is sent, or each file below. Build Go packages first, and pack scripts.";
    } catch (error) {
      fault.append(h("p", { class: "mistake", role: "alert" }, `It cannot be opened: ${reason(error)}`));
    }
  }

  return card("Job file", false, h("div", { class: "field" }, h("div", { class: "picker" }, chooser("Choose job file", "job", "file", read), folder, chosen), hint, fault));
}
