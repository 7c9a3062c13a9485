// Where a block's input comes from, and how it is cut into tasks.
/** @import {Entry} from "../lib/files.js" */
/** @import {BlockSpec, Input, Paths} from "../lib/types.js" */
/** @import {BlockForm} from "./block-form.js" */
import { h } from "../lib/dom.js";
import { listed, ofFiles } from "../lib/files.js";
import { Mistake, checkbox, choiceField, reveal, row, textField, wholeField } from "../lib/form.js";
import { contentOf, picker, store } from "../lib/picker.js";
import { pack } from "../lib/tar.js";
import { button } from "../lib/ui.js";
import { paramFields } from "./param-fields.js";

/** @type {[string, string][]} */
const SOURCES = [["file", "Files of records"], ["directory", "A file for each task"], ["range", "A range of numbers"], ["params", "Parameters to sweep"],
  ["after", "The output of other blocks"]];

/** @type {[string, string][]} */
const FORMATS = [["", "By name and content"], ["lines", "Lines"], ["fasta", "FASTA"], ["fastq", "FASTQ"], ["csv", "CSV"], ["tsv", "TSV"], ["raw", "Lines, no byte changed"]];

const PICKERS = {
  file: { label: "Input files", hint: "Several run one after another, in the order shown.", takes: /** @type {["files"]} */ (["files"]) },
  directory: { label: "Input files", hint: "Each file is a task, in the order of their names.", takes: /** @type {["files", "folder"]} */ (["files", "folder"]) },
};

/** @param {"file" | "directory"} kind @param {Input[]} given @param {string[]} [wanted] */
function inputPicker(kind, given, wanted) {
  const kept = given[0]?.[kind] ? given : undefined;
  return picker({ ...PICKERS[kind], name: kind, kept, keptName: listed(given.flatMap((input) => input.name ?? [])), wanted }, async (choices, post) => {
    /** @type {Input[]} */
    const inputs = [];
    for (const choice of choices) inputs.push({ name: choice.name, [kind]: await store(post, kind === "file" ? contentOf(choice) : pack(choice.entries)) });
    return inputs;
  });
}

/** @param {Input[]} given */
function rangeFields(given) {
  const rows = h("div", { class: "stack" });
  /** @param {Input["range"]} range */
  function add(range) {
    const required = !rows.children.length;
    const first = wholeField("From", { name: "first", required, value: range?.first ?? (required && 1) });
    const last = wholeField("To", { name: "last", required, value: range?.last }, required && "Both ends are included.");
    rows.append(row(first, last));
    return { first, last };
  }
  const ranges = (given[0]?.range ? given : [{}]).map((input) => add(input.range));
  const adding = button("Add a range", () => ranges[ranges.push(add(undefined)) - 1]?.first.control.focus(), "small");
  return {
    element: h("div", { class: "stack" }, rows, h("div", {}, adding)),
    /** An empty row is left out. @returns {Input[]} */
    read: () => ranges.flatMap((fields) => {
      const [first, last] = [fields.first.read(), fields.last.read()];
      if (first !== undefined && last !== undefined) return { range: { first, last } };
      if (first === last) return [];
      throw new Mistake("give both ends of the range", (first === undefined ? fields.first : fields.last).element);
    }),
  };
}

/** @param {BlockSpec} spec @param {Paths} [paths] */
export function sourceFields({ input, inputs = input ? [input] : [], params, after = [] }, paths) {
  const kind = choiceField("Input", "source", SOURCES, after.length ? "after" : params ? "params" : inputs[0]?.range ? "range" : inputs[0]?.directory ? "directory" : "file");
  const files = { file: inputPicker("file", inputs, paths?.inputs), directory: inputPicker("directory", inputs, paths?.inputs) };
  const ranges = rangeFields(inputs);
  const sweep = paramFields(params);
  const choices = h("div", { class: "choices" });
  const order = h("p", { class: "hint" });
  const panes = { file: files.file.element, directory: files.directory.element, range: ranges.element, params: sweep.element,
    after: h("fieldset", {}, h("legend", {}, "Comes after"), choices, order) };
  /** @type {BlockForm[]} in the order in which their outputs are joined */
  let parents = [];
  let offered = "";
  const chosen = () => (kind.control.value === "file" ? files.file : kind.control.value === "directory" ? files.directory : undefined);
  // In a job file, a block with a pre program or without tasks may have no input.
  if (paths && !paths.inputs && (paths.pre || !paths.image)) files.file.place([ofFiles(new File([], ""))]);

  /** @param {BlockForm} other */
  function choice(other) {
    const oninput = () => (parents = parents.includes(other) ? parents.filter((parent) => parent !== other) : [...parents, other]);
    return checkbox(h("bdi", {}, other.name()), { name: "after", checked: parents.includes(other), oninput }).element;
  }

  return {
    kind,
    element: h("div", {}, Object.values(panes)),
    /** @param {BlockForm[]} all */
    link(all) {
      parents = after.flatMap((name) => all.find((block) => block.name() === name.trim()) ?? []);
    },
    /** @param {Entry[]} entries @param {string} base */
    offer(entries, base) {
      for (const [name, picker] of Object.entries(files)) if (picker.offer(entries, base)) kind.control.value = name;
    },
    /** @param {BlockForm[]} others */
    update(others) {
      for (const [name, pane] of Object.entries(panes)) reveal(pane, name === kind.control.value);
      parents = parents.filter((parent) => others.includes(parent));
      const names = JSON.stringify(others.map((other) => other.name()));
      if (names !== offered) choices.replaceChildren(...others.map(choice));
      offered = names;
      order.textContent = !others.length ? "Add another block first."
        : parents.length > 1 ? `Their outputs are joined as you ticked them: ${parents.map((parent) => parent.name()).join(", ")}.` : "";
    },
    check() {
      const needed = chosen();
      needed?.check();
      if (needed?.isEmpty()) throw new Mistake("choose the input", needed.element);
      if (kind.control.value === "range") ranges.read();
      if (kind.control.value === "params") sweep.check();
      if (kind.control.value === "after" && !parents.length) throw new Mistake("tick the blocks whose output this one reads", panes.after);
    },
    /** @param {AbortSignal} signal @returns {Promise<Pick<BlockSpec, "input" | "inputs" | "params" | "after">>} */
    async read(signal) {
      const none = { input: undefined, inputs: undefined, params: undefined, after: undefined };
      if (kind.control.value === "params") return { ...none, params: await sweep.read(signal) };
      if (kind.control.value === "after") return { ...none, after: parents.map((parent) => parent.name()) };
      const all = (await chosen()?.read(signal)) ?? ranges.read();
      return all.length === 1 ? { ...none, input: all[0] } : { ...none, inputs: all };
    },
  };
}

/** What a record is, and how records are grouped into tasks. @param {BlockSpec} spec */
export function cutFields(spec) {
  const format = choiceField("Format", "format", FORMATS, spec.format ?? "");
  const start = textField("A record starts with", { name: "record-start", value: spec.record_start, placeholder: "As the format has it" });
  const by = choiceField("Cut into tasks", "cut", [["chunk", "By records in a task"], ["tasks", "Into even parts"], ["auto", "By each box's speed"]],
    spec.auto_chunk ? "auto" : spec.tasks ? "tasks" : "chunk");
  const chunk = wholeField("Records in a task", { name: "chunk", value: spec.chunk, min: 1, placeholder: "1" });
  const tasks = wholeField("Parts", { name: "tasks", value: spec.tasks, min: 1, required: true });
  const [records, grouping] = [row(format, start), row(by, chunk, tasks)];
  const byLines = () => ["", "lines", "raw"].includes(format.control.value);
  let fromFiles = true;
  /** @param {{element: HTMLElement}} made */
  const shown = (made) => !made.element.closest("[hidden]");
  return {
    elements: [records, grouping],
    /** @param {boolean} cut whether there are records @param {boolean} text whether they are read from files */
    update(cut, text) {
      fromFiles = text;
      reveal(records, cut && text);
      reveal(grouping, cut);
      reveal(start.element, byLines());
      reveal(chunk.element, by.control.value === "chunk");
      reveal(tasks.element, by.control.value === "tasks");
    },
    read: () => ({
      format: (fromFiles && (shown(format) || byLines()) && format.control.value) || undefined, // raw also keeps files and a pre program's input packed
      record_start: shown(start) ? start.control.value : undefined,
      chunk: shown(chunk) ? chunk.read() : undefined,
      tasks: shown(tasks) ? tasks.read() : undefined,
      auto_chunk: shown(by) && by.control.value === "auto",
    }),
  };
}
