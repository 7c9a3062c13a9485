// Submitting a job, and changing one that has stopped.
/** @import {BlockSpec, Instance, JobSpec, Visit} from "../lib/types.js" */
/** @import {BlockForm} from "./block-form.js" */
import { Problem, get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Mistake, choiceField, form, reveal, row, textField, wholeField } from "../lib/form.js";
import { boxes, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { button, card, empty, heading, link } from "../lib/ui.js";
import { blockForm } from "./block-form.js";

const DEFAULT_RETRIES = 2;
const MOST_EDITED = 100;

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
  const spec = { instance: query.get("instance") ?? undefined, blocks: [] };
  /** @type {(spec: JobSpec) => Promise<string>} */
  const deliver = async (spec) => (await send("POST", "/jobs", spec)).job;
  return live(signal, provisioned, (instances) => h("div", { class: "stack narrow" },
    heading("New job", "A block cuts its input into tasks, runs a program on each, and joins the results in order."),
    jobForm(spec, instances, { confirm: "Submit job", back: "#/jobs", deliver })), () => Infinity);
}

/** @param {Visit} visit */
export function editJobPage({ signal, id }) {
  /** @type {() => Promise<[JobSpec, Instance[]]>} */
  const load = () => Promise.all([get(`/jobs/${id}/spec`), provisioned()]);
  /** @param {JobSpec} spec */
  const deliver = (spec) => send("POST", `/jobs/${id}/resume`, { spec }).then(() => id);
  return live(signal, load, ([spec, instances]) => h("div", { class: "stack narrow" },
    heading("Edit job", "What a change reaches runs again. Other results are kept."),
    spec.blocks.length > MOST_EDITED
      ? empty("This job has too many blocks for a form", "Change its job file, and use the command line.")
      : jobForm(spec, instances, { confirm: "Save and resume", back: `#/jobs/${id}`, deliver })), () => Infinity);
}

/**
 * What the form has no field for stays as the spec has it.
 * @param {JobSpec} spec @param {Instance[]} instances
 * @param {{confirm: string, back: string, deliver: (spec: JobSpec) => Promise<string>}} ending
 */
function jobForm(spec, instances, { confirm, back, deliver }) {
  const name = textField("Name", { name: "job", value: spec.name, maxlength: 200, placeholder: "Optional" });
  const size = wholeField("Most boxes", { name: "size", value: spec.size, min: 1, placeholder: "1,000" }, "It takes no more than it has tasks for.");
  /** @type {[string, string][]} */
  const venues = instances.map(({ instance, requested }) => [instance, `Instance ${short(instance)}, ${boxes(requested)}`]);
  const venue = choiceField("Run on", "instance", [["", "Boxes woken for this job"], ...venues], spec.instance ?? "");
  const allocated = ALLOCATORS.find(([plugin]) => plugin in (spec.plugins ?? {}))?.[0] ?? "";
  const allocator = choiceField("Which boxes get the tasks", "allocator", ALLOCATORS, allocated);
  const list = h("div", { class: "stack" });
  const adding = button("Add a block", addBlock);
  /** @type {BlockForm[]} */
  let blocks = [];

  const image = () => instances.find(({ instance }) => instance === venue.control.value)?.image;

  function update() {
    reveal(size.element, !image());
    for (const block of blocks) block.update(blocks, image());
  }

  /** @param {BlockSpec} given */
  function add(given) {
    const block = blockForm(given, spec.blocks.includes(given) && !given.image?.programs, () => {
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
    for (const block of blocks) block.check(image());
    const specs = [];
    for (const block of blocks) specs.push(await block.read(image(), signal));
    signal.throwIfAborted();
    try {
      const where = image() ? { instance: venue.control.value } : { size: size.read() };
      const job = await deliver({ name: name.read(), ...where, blocks: specs, plugins: plugins() });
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
    card("Job", false, row(name, venue), row(size, allocator)), list, h("div", {}, adding));
  element.addEventListener("input", update);
  element.addEventListener("change", update);
  return element;
}
