// The fields of one block.
/** @import {BlockSpec, Image} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { Mistake, amountField, checkbox, choiceField, field, reveal, row, textField, wholeField } from "../lib/form.js";
import { dataPicker, inputPicker, programPicker, stepPicker } from "../lib/picker.js";
import { button, card } from "../lib/ui.js";
import { requireField } from "./instances.js";

/**
 * An image, where given, is that of the instance on which the job runs.
 * @typedef {object} BlockForm
 * @property {HTMLElement} element
 * @property {() => string} name
 * @property {(all: BlockForm[]) => void} link Finds the parents that its spec names.
 * @property {(all: BlockForm[], image?: Image) => void} update Shows the fields that apply.
 * @property {(image?: Image) => void} check Throws what is missing, before anything is uploaded.
 * @property {(image: Image | undefined, signal: AbortSignal) => Promise<BlockSpec>} read
 */

const SECOND_NS = 1e9;
const MIB = 1 << 20;

/**
 * @param {BlockSpec} spec @param {boolean} passesOn whether it was submitted without a program @param {() => void} remove
 * @returns {BlockForm}
 */
export function blockForm(spec, passesOn, remove) {
  const name = textField("Name", { name: "block", value: spec.name, required: true, maxlength: 200 });
  const program = programPicker(spec.image?.programs);
  const data = dataPicker(spec.image?.data);
  const own = row(program, data);
  const source = sourceFields(spec);
  const cut = cutFields(spec);
  const pre = stepPicker("Pre-process", "pre", "A WASI program that reads the input and writes a file for each task into out/.", spec.pre);
  const post = stepPicker("Post-process", "post", "A WASI program that reads the results in in/ and writes the block's output.", spec.post);
  const args = field("Arguments", h("textarea", { name: "args", rows: 2, spellcheck: "false" }, spec.args?.join("\n")), "One on each line. {} names a file that holds the task's input.");
  const require = requireField(spec.require);
  const retries = wholeField("Retries", { name: "retries", value: spec.retries ?? 0, min: 0 });
  const quorum = wholeField("Boxes that must agree", { name: "quorum", value: spec.quorum, min: 1, placeholder: "1" });
  const time = amountField("Seconds for a task", SECOND_NS, spec.limits?.time, { name: "time", max: 1e9, placeholder: "Default" });
  const memory = amountField("MiB for a task", MIB, spec.limits?.memory, { name: "memory", max: 1e9, placeholder: "Default" });
  const removing = button("Remove", remove, "small");
  const element = card("Block", removing, row(name, source.kind), source.element, own, cut.element,
    h("details", {}, h("summary", {}, "Arguments, limits, and steps at the station"),
      h("div", { class: "stack" }, row(args, require), row(retries, quorum), row(time, memory), row(pre, post))));
  const byFiles = () => source.kind.control.value === "directory" || !pre.isEmpty();

  /** @type {BlockForm} */
  const self = {
    element,
    name: name.read,
    link: source.link,
    update(all, image) {
      removing.hidden = all.length === 1;
      reveal(own, !image);
      source.update(all.filter((other) => other !== self));
      cut.update(!byFiles(), source.kind.control.value !== "range");
    },
    check(image) {
      source.check();
      const idle = program.isEmpty() && pre.isEmpty() && post.isEmpty() && source.kind.control.value !== "after";
      if (idle && !image && !passesOn) throw new Mistake("choose the program that runs the tasks", program.element);
    },
    read: async (image, signal) => ({
      name: name.read(),
      ...(await source.read(signal)),
      ...(byFiles() ? {} : cut.read()),
      image: image && !passesOn ? image : { programs: await program.read(signal), data: await data.read(signal) },
      pre: await pre.read(signal),
      post: await post.read(signal),
      args: args.control.value === args.control.defaultValue ? spec.args : args.control.value.split("\n").filter((line) => line.trim()),
      require: require.read() || undefined,
      retries: retries.read(),
      quorum: quorum.read(),
      limits: { ...spec.limits, time: time.read(), memory: memory.read() },
    }),
  };
  return self;
}

/** Where a block's input comes from. @param {BlockSpec} spec */
function sourceFields({ input, after = [] }) {
  const kind = choiceField("Input", "source",
    [["file", "A file of records"], ["directory", "Many files"], ["range", "A range of numbers"], ["after", "The output of other blocks"]],
    after.length ? "after" : input?.range ? "range" : input?.directory ? "directory" : "file");
  const files = { file: inputPicker("file", input), directory: inputPicker("directory", input) };
  const first = wholeField("From", { name: "first", required: true, value: input?.range?.first ?? 1 });
  const last = wholeField("To", { name: "last", required: true, value: input?.range?.last }, "Both ends are included.");
  const choices = h("div", { class: "choices" });
  const order = h("p", { class: "hint" });
  const panes = { file: files.file.element, directory: files.directory.element, range: row(first, last), after: h("fieldset", {}, h("legend", {}, "Comes after"), choices, order) };
  /** @type {BlockForm[]} in the order in which their outputs are joined */
  let parents = [];
  let offered = "";
  const picker = () => (kind.control.value === "file" ? files.file : kind.control.value === "directory" ? files.directory : undefined);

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
      const needed = picker();
      if (needed?.isEmpty()) throw new Mistake("choose the input", needed.element);
      if (kind.control.value === "after" && !parents.length) throw new Mistake("tick the blocks whose output this one reads", panes.after);
    },
    /** @param {AbortSignal} signal @returns {Promise<Pick<BlockSpec, "input" | "after">>} */
    async read(signal) {
      if (kind.control.value === "after") return { after: parents.map((parent) => parent.name()) };
      return { input: (await picker()?.read(signal)) ?? { range: { first: first.read() ?? 0, last: last.read() ?? 0 } } };
    },
  };
}

/** How records are grouped into tasks. @param {BlockSpec} spec */
function cutFields(spec) {
  const by = choiceField("Cut into tasks", "cut", [["chunk", "By records in a task"], ["tasks", "Into even parts"], ["auto", "By each box's speed"]],
    spec.auto_chunk ? "auto" : spec.tasks ? "tasks" : "chunk");
  const chunk = wholeField("Records in a task", { name: "chunk", value: spec.chunk, min: 1, placeholder: "1" });
  const tasks = wholeField("Parts", { name: "tasks", value: spec.tasks, min: 1, required: true });
  const start = textField("A record starts with", { name: "record-start", value: spec.record_start, placeholder: "Any line" });
  const element = row(by, chunk, tasks, start);
  return {
    element,
    /** @param {boolean} shown @param {boolean} text */
    update(shown, text) {
      reveal(element, shown);
      reveal(chunk.element, by.control.value === "chunk");
      reveal(tasks.element, by.control.value === "tasks");
      reveal(start.element, text);
    },
    read: () => ({
      chunk: chunk.element.hidden ? undefined : chunk.read(),
      tasks: tasks.element.hidden ? undefined : tasks.read(),
      auto_chunk: by.control.value === "auto",
      record_start: start.element.hidden ? undefined : start.control.value,
    }),
  };
}
