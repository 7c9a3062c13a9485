// What a job's tasks wrote to stderr.
/** @import {Job, Task, Visit} from "../lib/types.js" */
import { get, scan } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration, jobName, parseWhole, plural, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, button, card, empty, heading, link, search, transcript } from "../lib/ui.js";

const MOST_SHOWN = 50;
const SECOND_NS = 1e9;

/** @param {Visit} visit */
export function stderrPage({ signal, id, query }) {
  /** @returns {Promise<[Job, Task[], boolean]>} */
  async function load() {
    const typed = query.get("task")?.trim();
    const task = parseWhole(typed ?? "") ?? 0;
    /** @param {Task} task */
    const wanted = ({ stderr, stderr_dropped }) => Boolean(typed || stderr || stderr_dropped);
    const tasks = typed && task < 1 ? [] : scan(`/jobs/${id}/log`, { block: query.get("block"), task }, wanted, MOST_SHOWN + 1);
    return Promise.all([get(`/jobs/${id}`), tasks, Boolean(typed)]);
  }
  // The log may have millions of lines, so it is read only when asked for.
  return live(signal, load, ([job, tasks, one], refresh) => [
    heading("Stderr", ["Of ", query.get("block") ? ["the block ", h("bdi", {}, query.get("block") ?? ""), " in "] : "", h("bdi", {}, jobName(job))], link("Back to the job", `#/jobs/${id}`)),
    card("Tasks", [search("Task number", `/jobs/${id}/stderr`, query, "task", refresh), button("Refresh", refresh, "small")],
      tasks.length ? tasks.slice(0, MOST_SHOWN).map(describe)
        : one ? empty("No such task has ended", "A block's tasks are numbered from 1.") : empty("No task has written to stderr", "A task shows here once it has ended."),
      tasks.length > MOST_SHOWN && h("p", { class: "hint" }, `These are the first ${MOST_SHOWN}. Give a task's number, or download the task log.`)),
  ], () => Infinity);
}

/** @param {Task} task */
function describe({ block, task, box, elapsed, runs, failed, stderr, stderr_dropped }) {
  return h("article", { class: "failure" },
    h("h3", {}, h("bdi", {}, block), h("span", { class: "muted" }, task ? ` · task ${count(task)} ` : " "), badge(failed ? "failed" : "done")),
    h("p", { class: "muted" }, `${duration(elapsed / SECOND_NS)} · ${plural(runs, "run")} · box `, h("code", { title: box }, short(box))),
    stderr ? transcript("stderr", stderr)
      : h("p", { class: "muted" }, stderr_dropped ? "Its stderr was not kept: the job had reached its 16 MiB of that." : "It wrote nothing to stderr."));
}
