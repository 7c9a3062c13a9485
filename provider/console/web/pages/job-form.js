// Submitting a job, and changing one that has stopped.
/** @import {Entry} from "../lib/files.js" */
/** @import {BlockSpec, Instance, JobSpec, Names, Outline, Visit} from "../lib/types.js" */
/** @import {BlockForm} from "./block-form.js" */
import { Problem, get, idempotent, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Mistake, checkbox, choiceField, form, reveal, row, textField, wholeField } from "../lib/form.js";
import { boxes, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { imageName } from "../lib/names.js";
import { button, card, empty, heading, link } from "../lib/ui.js";
import { blockForm } from "./block-form.js";
import { jobFileCard } from "./job-file.js";

const DEFAULT_RETRIES = 2;
const MOST_EDITED = 100;

const REUSE_ON_EDIT = "A task's result is kept while its program, data, arguments, environment, input and the boxes that must agree stay the same. "
  + "Adding or deleting a record runs the tasks after it again, unless the block has one record in a task and at most 1,000,000 tasks, and the job no seed of your choice.";

/** @type {[string, string][]} */
const ALLOCATORS = [
  ["", "Any free box"],
  ["deepg", "The weakest that suffice (deepg)"],
  ["unison", "The best, in turns (unison)"],
  ["waterfilling", "The first to finish (waterfilling)"],
];

/** @returns {Promise<Instance[]>} those that a job can run on */
async function provisioned() {
  /** @type {{instances: Instance[]}} */
  const { instances } = await get("/instances");
  return instances.filter((instance) => !instance.job && !instance.released);
}

/** @param {Visit} visit */
export function newJobPage({ signal, query }) {
  const submit = idempotent("/jobs");
  /** @param {JobSpec} spec */
  const deliver = async (spec) => /** @type {{job: string}} */ (await submit(spec)).job;
  const instance = query.get("instance") ?? undefined;
  return live(signal, provisioned, (instances) => {
    /** @param {Outline} outline */
    const build = ({ spec, paths }) => jobForm({ spec: { ...spec, instance }, paths }, instances, { confirm: "Submit job", back: "#/jobs", deliver });
    let shown = build({ spec: { blocks: [] } });
    /** @param {Outline} outline */
    function open(outline) {
      if (outline.spec.blocks.length > MOST_EDITED) throw new Error(`it has more than the ${MOST_EDITED} blocks that this form holds`);
      const next = build(outline);
      shown.element.replaceWith(next.element);
      shown = next;
      next.element.dispatchEvent(new Event("input")); // it is a draft now
      return next.offer;
    }
    return h("div", { class: "stack narrow" },
      heading("New job", "A block cuts its input into tasks, runs a program on each, and joins the results in order."), jobFileCard(open, signal), shown.element);
  }, () => Infinity);
}

/** @param {Visit} visit */
export function editJobPage({ signal, id }) {
  /** @type {() => Promise<[JobSpec, Instance[]]>} */
  const load = () => Promise.all([get(`/jobs/${id}/spec`), provisioned()]);
  /** @param {JobSpec} spec */
  const deliver = (spec) => send("POST", `/jobs/${id}/resume`, { spec }).then(() => id);
  return live(signal, load, ([spec, instances]) => h("div", { class: "stack narrow" },
    heading("Edit job", REUSE_ON_EDIT),
    spec.blocks.length > MOST_EDITED
      ? empty("This job has too many blocks for a form", "Change its job file, and use the command line.")
      : jobForm({ spec }, instances, { confirm: "Save and resume", back: `#/jobs/${id}`, deliver }).element), () => Infinity);
}

/**
 * What the form has no field for stays as the spec has it.
 * @param {Outline} outline @param {Instance[]} instances
 * @param {{confirm: string, back: string, deliver: (spec: JobSpec) => Promise<string>}} ending
 */
function jobForm({ spec, paths }, instances, { confirm, back, deliver }) {
  const name = textField("Name", { name: "job", value: spec.name, maxlength: 200, placeholder: "Optional" });
  const size = wholeField("Most boxes", { name: "size", value: spec.size, min: 1, placeholder: "1,000" }, "It takes no more than it has tasks for.");
  const seed = wholeField("Seed", { name: "seed", value: spec.seed, min: 0, placeholder: "Drawn for this job" }, "An earlier job's seed repeats its random numbers.");
  const reuse = checkbox("Reuse results of my earlier jobs", { name: "reuse", checked: spec.reuse });
  /** @type {[string, string][]} */
  const venues = instances.map((held) => [held.instance, `${imageName(held)}, on instance ${short(held.instance)} of ${boxes(held.requested)}`]);
  const venue = choiceField("Run on", "instance", [["", "Boxes woken for this job"], ...venues], spec.instance ?? "");
  const allocated = ALLOCATORS.find(([plugin]) => plugin in (spec.plugins ?? {}))?.[0] ?? "";
  const allocator = choiceField("Which boxes get the tasks", "allocator", ALLOCATORS, allocated);
  const list = h("div", { class: "stack" });
  const adding = button("Add a block", addBlock);
  /** @type {BlockForm[]} */
  let blocks = [];

  const instance = () => instances.find(({ instance }) => instance === venue.control.value);

  function update() {
    reveal(size.element, !instance());
    for (const block of blocks) block.update(blocks, instance());
  }

  /** @param {BlockSpec} given */
  function add(given) {
    const index = spec.blocks.indexOf(given);
    const passesOn = index >= 0 && !given.image?.programs && !paths?.[index]?.image;
    const block = blockForm(given, { passesOn, names: spec.names, paths: paths?.[index] }, () => {
      blocks = blocks.filter((other) => other !== block);
      block.element.remove();
      adding.focus();
      update();
    });
    blocks.push(block);
    list.append(block.element);
    return block;
  }

  function addBlock() {
    let number = blocks.length + 1;
    while (blocks.some((block) => block.name() === `block-${number}`)) number++;
    const block = add({ name: `block-${number}`, after: blocks.slice(-1).map((last) => last.name()), retries: DEFAULT_RETRIES });
    block.link(blocks);
    update();
    block.element.querySelector("input")?.select();
    block.element.scrollIntoView({ block: "nearest" });
  }

  function plugins() {
    const chosen = allocator.control.value;
    if (chosen === allocated) return spec.plugins;
    const others = Object.entries(spec.plugins ?? {}).filter(([plugin]) => plugin !== allocated);
    return Object.fromEntries(chosen ? [[chosen, null], ...others] : others);
  }

  /** @param {AbortSignal} signal */
  async function submit(signal) {
    for (const block of blocks) block.check(instance());
    const specs = [];
    /** @type {Names} */
    const names = { ...instance()?.names };
    for (const block of blocks) specs.push(await block.read(instance(), names, signal));
    signal.throwIfAborted();
    try {
      const where = { instance: instance()?.instance, size: instance() ? undefined : size.read() };
      const job = await deliver({ ...spec, name: name.read(), ...where, seed: seed.read(), reuse: reuse.control.checked, names, blocks: specs, plugins: plugins() });
      if (!signal.aborted) location.hash = `#/jobs/${job}`;
    } catch (error) {
      const faulty = blocks.findLast((block) => error instanceof Problem && block.name() === error.block);
      throw faulty && error instanceof Problem ? new Mistake(error.message, faulty.element) : error;
    }
  }

  (spec.blocks.length ? spec.blocks : [{ name: "main", retries: DEFAULT_RETRIES }]).forEach(add);
  for (const block of blocks) block.link(blocks);
  update();
  const element = form({ confirm, beside: link("Go back", back), submit },
    card("Job", false, row(name, venue), row(size, allocator),
      h("details", { open: spec.seed !== undefined || spec.reuse }, h("summary", {}, "Seed and reuse"), h("div", { class: "stack" }, row(seed), reuse.element))),
    list, h("div", {}, adding));
  element.addEventListener("input", update);
  element.addEventListener("change", update);
  /** @param {Entry[]} entries @param {string} base */
  function offer(entries, base) {
    for (const block of blocks) block.offer(entries, base);
    update();
  }
  return { element, offer };
}
