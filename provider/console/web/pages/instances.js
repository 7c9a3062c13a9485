// Provisioning, resizing and releasing instances.
/** @import {Instance, Job, Names, Visit} from "../lib/types.js" */
import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { Mistake, amountField, ask, row, textField, wholeField } from "../lib/form.js";
import { boxes, date, jobName, plural, short } from "../lib/format.js";
import { followHistory } from "../lib/history.js";
import { live } from "../lib/live.js";
import { actions, attempt, button, empty, heading, link, notice, pager, toast } from "../lib/ui.js";
import { imageFields } from "./image-fields.js";
import { instanceCard, listInstances, sizeLegend } from "./instance-card.js";

const MINUTE_NS = 60e9;
const PAGE = 24;

/** @param {Visit} visit */
export function instancesPage({ signal, query }) {
  const first = Number(query.get("after")) || 0;
  const history = followHistory();
  return live(signal, () => Promise.all([listInstances(), history()]), ([{ instances, jobs }, moments], refresh) => [
    heading("Instances", "An instance is the boxes that are woken for one program and its data.", button("Provision", () => provision(refresh), "primary")),
    instances.length
      ? [h("div", { class: "aside" }, sizeLegend()),
        h("div", { class: "tiles raised", "data-key": "instances" },
          instances.slice(first, first + PAGE).map((instance) => instanceCard(instance, jobs, moments, controls(instance, jobs, refresh))))]
      : h("div", { class: "card" }, empty("No instances", "A job wakes its own boxes. Provision an instance to hold boxes ready, so that jobs start at once.")),
    pager("/instances", query, instances.length > first + PAGE ? String(first + PAGE) : undefined),
  ]);
}

/** @param {Instance} instance @param {Job[]} jobs @param {() => void} refresh */
function controls(instance, jobs, refresh) {
  const facts = {
    Id: h("code", {}, instance.instance),
    Requires: instance.require ? h("code", {}, instance.require) : "nothing",
    Suitable: boxes(instance.suitable),
    ...(instance.jobs?.length ? { Jobs: jobLinks(instance.jobs, jobs) } : {}),
    Ends: instance.job ? "with its job's tasks" : instance.expires ? date(instance.expires) : "when it is released",
  };
  return [
    h("dl", { class: "facts" }, Object.entries(facts).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])),
    !instance.job && !instance.released && actions(
      link("Run a job", `#/jobs/new?instance=${instance.instance}`, "small"),
      button("Resize", () => resize(instance, refresh), "small"),
      button("Release", () => attempt(() => release(instance, refresh)), "small")),
  ];
}

/** @param {string[]} ids @param {Job[]} jobs */
const jobLinks = (ids, jobs) => h("span", {}, ids.map((id, i) => [i > 0 && ", ", h("a", { href: `#/jobs/${id}` }, jobName(jobs.find(({ job }) => job === id) ?? { job: id }))]));

/** @param {string} [value] */
export const requireField = (value) =>
  textField("Requirements", { name: "require", value, placeholder: "Any box" }, "Such as mem>=512,cpu>=1000,arch=arm64.");

/** @param {() => void} refresh */
function provision(refresh) {
  const [fields, require] = [imageFields(), requireField()];
  const { program, data } = fields;
  const size = wholeField("Boxes", { name: "size", required: true, min: 1 }, "Such as 500 or 1e5.");
  const lifetime = amountField("Lifetime in minutes", MINUTE_NS, undefined, { name: "lifetime", max: 1e7, placeholder: "Until released" });
  /** @param {AbortSignal} closed */
  async function submit(closed) {
    if (program.isEmpty()) throw new Mistake("choose the program that the boxes are woken for", program.element);
    /** @type {Names} */
    const names = {};
    const image = await fields.read(closed, names);
    closed.throwIfAborted();
    await send("POST", "/instances", { image, names, size: size.read(), require: require.read() || undefined, lifetime: lifetime.read() });
    toast("The image is on air.");
    refresh();
  }
  ask({ title: "Provision an instance", confirm: "Provision", submit }, program.element, data.element, row(size, lifetime), require.element);
}

/** @param {Instance} instance @param {() => void} refresh */
function resize({ instance, requested, suitable }, refresh) {
  const size = wholeField("Boxes", { name: "size", required: true, min: 0, value: requested }, `${boxes(suitable)} of the audience could serve it.`);
  const submit = () => send("PATCH", `/instances/${instance}`, { size: size.read() }).then(refresh);
  ask({ title: `Resize instance ${short(instance)}`, confirm: "Resize", submit }, size.element);
  size.control.select();
}

/** A job may have started since the page was drawn. @param {Instance} drawn @param {() => void} refresh */
async function release(drawn, refresh) {
  const { instances, jobs } = await listInstances();
  const { instance, size, jobs: running = [] } = instances.find((now) => now.instance === drawn.instance) ?? drawn;
  const submit = () => send("DELETE", `/instances/${instance}`).then(refresh);
  ask({ title: `Release instance ${short(instance)}?`, confirm: running.length ? `Release, and fail ${plural(running.length, "job")}` : "Release", danger: true, submit },
    running.length > 0 && notice("warning", "What runs on it will fail: ", jobLinks(running, jobs), ". Finished results are kept. Edit such a job to resume it on other boxes."),
    h("p", {}, `It gives up ${boxes(size)}, and jobs can no longer run on it.`));
}
