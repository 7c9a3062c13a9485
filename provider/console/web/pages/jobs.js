// The list of jobs.
/** @import {Job, Visit} from "../lib/types.js" */
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { date, duration, jobName } from "../lib/format.js";
import { live } from "../lib/live.js";
import { may } from "../lib/session.js";
import { badge, empty, heading, link, pager, progress, table, tally } from "../lib/ui.js";

/** @param {Visit} visit */
export function jobsPage({ account, signal, query }) {
  /** @type {() => Promise<{jobs: Job[], next?: string}>} */
  const load = () => get("/jobs", { limit: 50, after: query.get("after") });
  return live(signal, load, ({ jobs, next }) => [
    heading("Jobs", "They run on the station, whether or not this page is open.", link("New job", "#/jobs/new", "primary")),
    h("div", { class: "card", "data-key": "jobs" }, jobs.length
      ? table(jobs, (job) => job.job, [
        ["Name", (job) => h("a", { class: "strong name", href: `#/jobs/${job.job}` }, jobName(job))],
        may(account, "admin") && ["Owner", (job) => job.owner, "extra"],
        ["State", (job) => badge(job.state)],
        ["Progress", progress, "wide extra"],
        ["Tasks", tally, "number"],
        ["Time", (job) => duration(job.makespan_seconds), "number extra"],
        ["Submitted", (job) => date(job.submitted), "number extra"],
      ])
      : empty("No jobs yet", "A job runs your program over an input, on many boxes at once.", link("Submit a job", "#/jobs/new"))),
    pager("/jobs", query, next),
  ]);
}
