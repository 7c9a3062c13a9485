// An instance's size against its target.
/** @import {Content} from "../lib/dom.js" */
/** @import {Moment} from "../lib/history.js" */
/** @import {Instance, Job} from "../lib/types.js" */
import { get } from "../lib/api.js";
import { chart, key } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import { boxes, count, jobName, sentence, short } from "../lib/format.js";
import { imageName } from "../lib/names.js";
import { badge } from "../lib/ui.js";

const LEAD_MS = 5000; // of a chart, before its instance was made
const MOST_RUNNING = 255; // as many as there can be instances
const MOST_RECENT = 5;

/**
 * The instances, and the jobs that run, which give them their names, followed by the latest others.
 * @returns {Promise<{instances: Instance[], jobs: Job[]}>}
 */
export async function listInstances() {
  /** @type {[{instances: Instance[]}, {jobs: Job[]}, {jobs: Job[]}]} */
  const [{ instances }, running, recent] = await Promise.all([get("/instances"), get("/jobs", { state: "running", limit: MOST_RUNNING }), get("/jobs", { limit: MOST_RECENT })]);
  return { instances, jobs: [...new Map([...running.jobs, ...recent.jobs].map((job) => [job.job, job])).values()] };
}

export const sizeLegend = () => [key("busy", "Busy"), key("loading", "Loading"), key("target", "Target")];

/** @param {Instance} instance */
function standing({ released, size, requested, waits, error }) {
  if (released) return badge("cancelled", "releasing");
  if (error) return badge("failed");
  if (size === requested) return badge("done", "at target");
  if (size > requested) return badge("loading", "shrinking");
  return waits ? badge("failed", "short of boxes") : badge("loading", "growing");
}

/** @param {Instance} instance @param {Job[]} jobs @param {Moment[]} moments @param {Content} [footer] */
export function instanceCard(instance, jobs, moments, footer) {
  const id = instance.instance;
  const job = jobs.find(({ job }) => job === instance.job);
  /** @param {"size" | "loading" | "requested"} what @returns {(moment: Moment) => number} */
  const sampled = (what) => (moment) => moment.instances.get(id)?.[what] ?? 0;
  const purpose = instance.job ? h("a", { href: `#/jobs/${instance.job}` }, job ? jobName(job) : "a job") : instance.owner;
  const hindrance = !instance.released && (instance.error ?? instance.waits);
  return h("article", { class: "tile", "data-key": id },
    h("div", { class: "spread" }, h("h3", { class: "clip" }, short(id), purpose && h("span", { class: "muted" }, " for ", purpose)), standing(instance)),
    h("p", { class: "clip muted", title: imageName(instance) }, h("bdi", {}, imageName(instance))),
    h("p", {}, h("span", { class: "value" }, count(instance.size)), h("span", { class: "muted" }, ` of ${boxes(instance.released ? 0 : instance.requested)}`)),
    chart(`Size of instance ${id}`, moments.filter(({ at }) => at > Date.parse(instance.created) - LEAD_MS), [
      { state: "busy", label: "Busy", value: sampled("size") },
      { state: "loading", label: "Loading", value: sampled("loading") },
      { state: "target", label: "Target", value: sampled("requested"), line: true },
    ]),
    hindrance && h("p", { class: "hint name" }, sentence(hindrance)),
    footer);
}
