// The list of jobs.
/** @import {Job, Visit} from "../lib/types.js" */
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { date, duration, jobName } from "../lib/format.js";
import { live } from "../lib/live.js";
import { may } from "../lib/session.js";
import { badge, card, empty, filters, heading, link, pager, progress, search, table, tally } from "../lib/ui.js";

/** @param {Visit} visit */
export function jobsPage({ account, signal, query }) {
  const admin = may(account, "admin");
  const filter = () => ({ state: query.get("state"), name: query.get("name")?.trim(), owner: query.get("owner")?.trim() });
  /** @type {() => Promise<{jobs: Job[], next?: string}>} */
  const load = () => get("/jobs", { limit: 50, after: query.get("after"), ...filter() });
  return live(signal, load, ({ jobs, next }, refresh) => [
    heading("Jobs", "They run on the station, whether or not this page is open.", link("New job", "#/jobs/new", "primary")),
    card("Newest first", [
      search("Find by name", "/jobs", query, "name", refresh),
      admin && search("Owner", "/jobs", query, "owner", refresh),
      filters("States", "/jobs", query, "state", ["", "running", "done", "failed", "cancelled"]),
    ], jobs.length
      ? table(jobs, (job) => job.job, [
        ["Name", (job) => h("a", { class: "strong name", href: `#/jobs/${job.job}` }, jobName(job))],
        admin && ["Owner", (job) => job.owner, "extra"],
        ["State", (job) => badge(job.state)],
        ["Progress", progress, "wide extra"],
        ["Tasks", tally, "number"],
        ["Time", (job) => duration(job.makespan_seconds), "number extra"],
        ["Submitted", (job) => date(job.submitted), "number extra"],
      ])
      : Object.values(filter()).some(Boolean) ? empty("No job matches", "Change the name or the state.")
      : empty("No jobs yet", "A job runs your program over an input, on many boxes at once.", link("Submit a job", "#/jobs/new"))),
    pager("/jobs", query, next),
  ]);
}
