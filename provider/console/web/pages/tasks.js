// A job's ended tasks, with their stderr and their output files.
/** @import {Job, Task, Visit} from "../lib/types.js" */
import { address, get, scan } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, duration, jobName, parseWhole, plural, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, button, card, download, empty, filters, heading, link, search, transcript } from "../lib/ui.js";

const MOST_SHOWN = 50;
const SECOND_NS = 1e9;

/** @type {Record<string, (task: Task) => unknown>} */
const KINDS = { "": () => true, failed: (task) => task.failed, stderr: (task) => task.stderr || task.stderr_dropped, files: (task) => task.file_bytes };

/** @param {Visit} visit */
export function tasksPage({ signal, id, query }) {
  const path = `/jobs/${id}/tasks`;
  const block = query.get("block");
  /** @param {Task} task */
  const wanted = (task) => Boolean(KINDS[query.get("only") ?? ""]?.(task));
  /** @returns {Promise<[Job, Task[]]>} */
  function load() {
    const typed = query.get("task")?.trim();
    const task = parseWhole(typed ?? "") ?? 0;
    return Promise.all([get(`/jobs/${id}`), typed && task < 1 ? [] : scan(`/jobs/${id}/log`, { block, task }, wanted, MOST_SHOWN + 1)]);
  }
  // The log may have millions of lines, so it is read only when asked for.
  return live(signal, load, ([job, tasks], refresh) => [
    heading("Tasks", ["Of ", block ? ["the block ", h("bdi", {}, block), " in "] : "", h("bdi", {}, jobName(job))], link("Back to the job", `#/jobs/${id}`)),
    card("As they ended", [search("Task number", path, query, "task", refresh), filters("Kinds", path, query, "only", Object.keys(KINDS)), button("Refresh", refresh, "small")],
      tasks.length ? tasks.slice(0, MOST_SHOWN).map((task) => describe(job, task)) : empty("No such task has ended", "A block's tasks are numbered from 1."),
      tasks.length > MOST_SHOWN && h("p", { class: "hint" }, `These are the first ${MOST_SHOWN}. Give a task's number, or download the task log.`)),
  ], () => Infinity);
}

/** @param {Job} job @param {Task} task */
function describe(job, { block, task = 0, box, elapsed, runs, failed, input, params = [], file_bytes, stderr, stderr_dropped }) {
  const files = file_bytes ? download(`Files, ${bytes(file_bytes)}`, address(`/jobs/${job.job}/files`, { block, task, partial: true }),
    `${jobName(job)}.${block}.${task}.tar`, "", `Files of task ${task}`) : undefined;
  const facts = [params.join(" "), input, duration(elapsed / SECOND_NS), plural(runs, "run")].filter(Boolean).join(" · ");
  return h("article", { class: "failure" },
    h("h3", {}, h("bdi", {}, block), h("span", { class: "muted" }, task ? ` · task ${count(task)} ` : " "), badge(failed ? "failed" : "done")),
    h("p", { class: "muted name" }, h("bdi", {}, facts), " · box ", h("code", { title: box }, short(box)), files && [" · ", files]),
    stderr ? transcript("stderr", stderr) : stderr_dropped && h("p", { class: "muted" }, "Its stderr was not kept: the job had reached its 16 MiB of that."));
}
