// The fields of one block.
/** @import {Entry} from "../lib/files.js" */
/** @import {BlockSpec, Instance, Names, Paths, Step} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { Mistake, amountField, checkbox, linesField, reveal, row, textField, wholeField } from "../lib/form.js";
import { addName, imageName } from "../lib/names.js";
import { contentOf, picker, store } from "../lib/picker.js";
import { button, card } from "../lib/ui.js";
import { imageFields } from "./image-fields.js";
import { cutFields, sourceFields } from "./input-fields.js";
import { requireField } from "./instances.js";

/**
 * An instance, where given, is the one on which the job runs.
 * @typedef {object} BlockForm
 * @property {HTMLElement} element
 * @property {() => string} name
 * @property {(all: BlockForm[]) => void} link Finds the parents that its spec names.
 * @property {(entries: Entry[], base: string) => void} offer Takes what its job file, at base, names from a folder.
 * @property {(all: BlockForm[], instance?: Instance) => void} update Shows the fields that apply.
 * @property {(instance?: Instance) => void} check Throws what is missing, before anything is uploaded.
 * @property {(instance: Instance | undefined, named: Names, signal: AbortSignal) => Promise<BlockSpec>} read Adds its blobs' names to named.
 */

const SECOND_NS = 1e9;
const MIB = 1 << 20;
const ARGS_HINT = "One on each line. {} names a file that holds the task's input.";

/**
 * What the form has no field for stays as the spec has it.
 * @param {BlockSpec} spec
 * @param {{passesOn?: boolean, names?: Names, paths?: Paths}} origin passesOn: it came without a program
 * @param {() => void} remove
 * @returns {BlockForm}
 */
export function blockForm(spec, { passesOn, names = {}, paths }, remove) {
  const name = textField("Name", { name: "block", value: spec.name, required: true, maxlength: 200 });
  const image = imageFields(spec.image, names, paths);
  const own = row(image.program, image.data);
  const borrowed = instanceFields(image);
  const source = sourceFields(spec, paths);
  const cut = cutFields(spec);
  const pre = stepField("Pre-process", "pre", "A WASI program that reads the input and writes a file for each task into out/.", spec.pre, names, paths?.pre);
  const post = stepField("Post-process", "post", "A WASI program that reads the results in in/ and writes the block's output.", spec.post, names, paths?.post);
  const args = linesField("Arguments", "args", spec.args, spec.literal_args ? `${ARGS_HINT} Once they are edited, {NAME}, {#}, {seed} and {name} are replaced too.`
    : `${ARGS_HINT} {NAME} is a parameter or a column, {#} the task's number, and {seed} its seed.`);
  const env = linesField("Environment", "env", spec.env, "NAME=VALUE, one on each line.");
  const tag = checkbox("Start each line of the output with its task's parameters or input", { name: "tag", checked: spec.tag });
  const require = requireField(spec.require);
  const retries = wholeField("Retries", { name: "retries", value: spec.retries ?? 0, min: 0 });
  const quorum = wholeField("Boxes that must agree", { name: "quorum", value: spec.quorum, min: 1, placeholder: "1" });
  const time = amountField("Seconds for a task", SECOND_NS, spec.limits?.time, { name: "time", max: 1e9, placeholder: "Default" });
  const memory = amountField("MiB for a task", MIB, spec.limits?.memory, { name: "memory", max: 1e9, placeholder: "Default" }, "Only boxes with this much get tasks.");
  const removing = button("Remove", remove, "small");
  const element = card("Block", removing, row(name, source.kind), source.element, own, borrowed.element, cut.elements, args.element,
    h("details", { open: Boolean(paths?.pre ?? paths?.post) }, h("summary", {}, "Environment, limits, and steps at the station"),
      h("div", { class: "stack" }, row(env, require), tag.element, row(retries, quorum), row(time, memory), row(pre, post))));
  /** The instance whose image the block runs. @param {Instance} [instance] */
  const lender = (instance) => (passesOn && image.program.isEmpty() ? undefined : instance);

  /** @type {BlockForm} */
  const self = {
    element,
    name: name.read,
    link: source.link,
    offer(entries, base) {
      for (const field of [source, ...image.offered, pre, post]) field.offer(entries, base);
    },
    update(all, instance) {
      removing.hidden = all.length === 1;
      reveal(own, !lender(instance));
      borrowed.update(lender(instance));
      source.update(all.filter((other) => other !== self));
      const kind = source.kind.control.value;
      cut.update(kind !== "directory" && kind !== "params" && pre.isEmpty(), kind !== "range" && kind !== "params");
    },
    check(instance) {
      for (const field of [source, ...(lender(instance) ? [borrowed] : [image.program, image.data]), pre, post]) field.check();
      const idle = image.program.isEmpty() && pre.isEmpty() && post.isEmpty() && source.kind.control.value !== "after";
      if (idle && !instance && !passesOn) throw new Mistake("choose the program that runs the tasks", image.program.element);
    },
    read: async (instance, named, signal) => ({
      ...spec,
      name: name.read(),
      ...(await source.read(signal)),
      ...cut.read(),
      image: lender(instance)?.image ?? (await image.read(signal, named)),
      pre: await pre.read(signal, named),
      post: await post.read(signal, named),
      args: args.read(),
      literal_args: spec.literal_args && args.read() === spec.args,
      env: env.read(),
      tag: tag.control.checked,
      require: require.read() || undefined,
      retries: retries.read(),
      quorum: quorum.read(),
      limits: { ...spec.limits, time: time.read(), memory: memory.read() },
    }),
  };
  return self;
}

/** Says what an instance runs. That takes the place of the block's own image only once the user agrees. @param {ReturnType<typeof imageFields>} own */
function instanceFields(own) {
  const [runs, question] = [h("bdi", { class: "strong name" }), h("bdi", { class: "name" })];
  const consent = checkbox(question, { name: "replace" });
  const element = h("div", { class: "field borrowed" }, h("p", {}, "The instance runs ", runs, "."), consent.element);
  /** @type {Instance | undefined} */
  let last;
  return {
    element,
    /** @param {Instance} [instance] */
    update(instance) {
      if (instance !== last) consent.control.checked = false;
      last = instance;
      reveal(element, Boolean(instance));
      if (!instance) return;
      reveal(consent.element, own.differsFrom(instance.image));
      runs.textContent = imageName(instance);
      question.textContent = `Run that in place of ${own.name()}`;
    },
    check() {
      if (!consent.element.hidden && !consent.control.checked) throw new Mistake("tick this, or run the job on boxes that are woken for it", element);
    },
  };
}

/** @param {string} label @param {string} name @param {string} hint @param {Step | undefined} given @param {Names} names @param {string[]} [named] a job file's path and arguments */
function stepField(label, name, hint, given, names, named) {
  const field = picker({ label, name, hint, takes: ["file"], kept: given?.program, keptName: names[given?.program ?? ""], wanted: named?.slice(0, 1) },
    ([choice], post) => store(post, contentOf(choice)));
  return {
    ...field,
    /** @param {AbortSignal} signal @param {Names} now @returns {Promise<Step | undefined>} */
    async read(signal, now) {
      const program = await field.read(signal);
      addName(now, [program], field.name());
      return program ? { args: named?.slice(1), ...given, program } : undefined;
    },
  };
}
