// The station at a glance.
/** @import {AiredFile, BoxState, Instance, Job, Overview, Visit} from "../lib/types.js" */
import { get } from "../lib/api.js";
import { chart, key } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import { bitrate, count, duration, jobName, percent, plural, rate, short } from "../lib/format.js";
import { followHistory } from "../lib/history.js";
import { live } from "../lib/live.js";
import { may } from "../lib/session.js";
import { badge, card, empty, heading, link, meter, progress, stat, stats, table, tally } from "../lib/ui.js";
import { alarms, cellsCard, channelsCard } from "./cells.js";
import { instanceCard, listInstances, sizeLegend } from "./instance-card.js";

/** @type {[BoxState, string][]} */
const STATES = [["busy", "Busy"], ["loading", "Loading"], ["paused", "Paused"], ["idle", "Idle"]];
const MOST_INSTANCES = 12;
const MOST_FILES = 10;
const MOST_JOBS = 5;

/** @param {Visit} visit */
export function overviewPage({ account, signal }) {
  const client = may(account, "client");
  const history = followHistory();
  /** @type {() => Promise<Overview>} */
  const overview = () => get("/overview");
  const load = () => Promise.all([overview(), history(), client ? listInstances() : { instances: [], jobs: [] }]);

  return live(signal, load, ([now, moments, { instances, jobs }]) => {
    const beats = moments.at(-1)?.beats ?? 0;
    return [
      heading("Overview", censusNote(now),
        link("Lend this browser", "/join"), client && link("New job", "#/jobs/new", "primary")),
      alarms(now),
      stats(
        stat("Audience", count(now.audience), "boxes tuned in"),
        stat("Busy", count(now.busy), `${percent(now.busy / (now.audience || 1))} of the audience`),
        stat("Heartbeats", `${rate(beats)}/s`, `each box every ${duration(now.interval_seconds)}`),
        stat("Carousel", bitrate(now.broadcast.bitrate), `a cycle takes ${duration(now.broadcast.cycle_seconds)}`)),
      h("div", { class: "columns", "data-key": "audience" },
        card("Audience by state", STATES.map(([state, label]) => key(state, label, count(now[state]))),
          now.audience || moments.some((moment) => moment.idle || moment.busy)
            ? chart("Audience by state", moments, STATES.map(([state, label]) => ({ state, label, value: (moment) => moment[state] })))
            : empty("No box is tuned in", ["Boxes appear with their first heartbeat. To try the station without any, start it with ", h("code", {}, "--audience 1e5"), "."])),
        card("Heartbeat rate", "per second",
          chart("Heartbeat rate", moments, [{ state: "beats", label: "Per second", value: (moment) => moment.beats }]))),
      cellsCard(now.cells),
      channelsCard(now.channels),
      client && card("Instances", instances.length > 0 && [sizeLegend(), h("a", { href: "#/instances" }, instances.length > MOST_INSTANCES ? `All ${instances.length}` : "Manage")],
        instances.length
          ? h("div", { class: "tiles" }, instances.slice(0, MOST_INSTANCES).map((instance) => instanceCard(instance, jobs, moments)))
          : empty("No instances", "A job wakes its own boxes. You can also hold some ready.", link("Go to instances", "#/instances"))),
      client && h("div", { class: may(account, "admin") ? "columns" : "stack", "data-key": "work" },
        may(account, "admin") && onAir(now.broadcast.files, instances), recentJobs(jobs)),
    ];
  });
}

/** @param {AiredFile[]} files @param {Instance[]} instances */
function onAir(files, instances) {
  /** @param {AiredFile} file */
  function describe({ path }) {
    const [directory, name = ""] = path.split("/");
    if (directory !== "images") return [directory === "agent" ? "Agent " : "Control file ", h("span", { class: "muted" }, name)];
    const users = instances.filter(({ image }) => image.data === name || Object.values(image.programs ?? {}).includes(name));
    const whose = users.length > 2 ? plural(users.length, "instance") : users.map((user) => short(user.instance)).join(", ");
    const called = users.find((user) => user.names?.[name])?.names?.[name];
    const kind = users[0]?.image.data === name ? "Common data" : "Program";
    return [h("bdi", { class: "name" }, called ?? kind), " ", h("span", { class: "muted", title: path }, whose && `of ${whose}`)];
  }
  const shown = files.toSorted((a, b) => b.share - a.share).slice(0, MOST_FILES);
  const rest = files.filter((file) => !shown.includes(file));
  return card("On air", plural(files.length, "file"),
    table(files.filter((file) => shown.includes(file)), (file) => file.path, [
      ["File", describe],
      ["Share of the rate", (file) => h("div", { class: "gauge" }, meter("Share", 1, ["busy", file.share]), h("span", {}, file.share < 0.001 ? "<0.1%" : percent(file.share))), "wide"],
      ["Cycle", (file) => duration(file.cycle_seconds), "number"],
    ]),
    rest.length > 0 && h("p", { class: "hint" }, `${plural(rest.length, "more file")}: ${percent(rest.reduce((sum, file) => sum + file.share, 0))} of the rate.`));
}

/** @param {Job[]} jobs */
function recentJobs(jobs) {
  if (!jobs.length) return card("Jobs", false, empty("No jobs yet", "Upload a program and its input."));
  const running = jobs.filter((job) => job.state === "running").length;
  const links = [running > MOST_JOBS && h("a", { href: "#/jobs?state=running" }, "All that run"), h("a", { href: "#/jobs" }, "All jobs")];
  return card("Jobs", links, h("ul", { class: "recent" }, jobs.slice(0, MOST_JOBS).map((job) =>
    h("li", { "data-key": job.job },
      h("div", { class: "spread" }, h("a", { class: "clip strong", href: `#/jobs/${job.job}` }, jobName(job)), h("span", { class: "hint" }, tally(job)), badge(job.state)),
      progress(job)))));
}

/** @param {Overview} now */
function censusNote({ behind, settled, arriving, audience, cells }) {
  if (cells.some((cell) => cell.health === "silent")) return "A cell is silent, so its counts are out of date and no box is woken.";
  if (behind) return "The station is behind with heartbeats, so these counts are out of date.";
  if (settled) return "The station now, and its last minutes.";
  return `The audience is still being counted${arriving > audience ? `: about ${count(Number(arriving.toPrecision(2)))} boxes are tuning in` : ""}.`;
}
