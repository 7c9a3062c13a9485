// One job: its graph, its failures and its output.
/** @import {Block, Failure, Job, Visit} from "../lib/types.js" */
import { API, address, get, peek, send } from "../lib/api.js";
import { MOST_DRAWN, dag } from "../lib/dag.js";
import { h } from "../lib/dom.js";
import { listed } from "../lib/files.js";
import { ask, choiceField } from "../lib/form.js";
import { bytes, count, date, duration, jobName, plural, rate, sentence } from "../lib/format.js";
import { SECOND, live } from "../lib/live.js";
import { attempt, badge, button, card, download, heading, link, notice, progress, search, stat, stats, table, tally, toast, transcript } from "../lib/ui.js";

const PREVIEW_BYTES = 4096;

/** @typedef {{start: Uint8Array, whole: boolean}} Preview */

/** @param {Visit} visit */
export function jobPage({ signal, id, query }) {
  /** @type {Preview | undefined} */
  let preview;
  /** @type {string | undefined} */
  let previewed;
  async function load() {
    /** @type {Job} */
    const job = await get(`/jobs/${id}`);
    if (job.state !== "done") preview = undefined;
    else if (!preview || previewed !== job.finished) preview = await peek(`/jobs/${id}/output`, PREVIEW_BYTES).catch(() => undefined);
    previewed = job.finished;
    return job;
  }
  return live(signal, load, (job, refresh) => {
    document.title = `${jobName(job)} · ${job.state} · OddCI`;
    return [
      heading([h("bdi", {}, jobName(job)), badge(job.state)], [`Submitted ${date(job.submitted)} by ${job.owner} · `, h("code", {}, id), job.seed !== undefined && [" · seed ", h("code", {}, String(job.seed))]], controls(job, preview, refresh)),
      job.error && notice("failed", sentence(job.error)),
      figures(job),
      blocks(job, query, refresh),
      failures(job),
      preview && output(job, preview),
    ];
  }, (job) => (job.state === "running" ? SECOND : 5 * SECOND));
}

/** @param {Job} job @param {Preview | undefined} preview @param {() => void} refresh */
function controls(job, preview, refresh) {
  const path = `/jobs/${job.job}`;
  const done = job.state === "done";
  const parents = new Set(job.blocks?.flatMap((block) => block.after ?? []));
  const partial = job.blocks?.some((block) => hasOutput(block) && !parents.has(block.name));
  const results = (done || partial) && download(done ? "Download results" : "Download partial results",
    `${path}/output?partial=${!done}`, jobName(job) + (!done ? ".partial" : preview && isPNG(preview) ? ".png" : ".out"), done ? "button primary" : "button");
  const files = Boolean(job.with_files) && download(done ? "Download files" : "Download files so far",
    address(`${path}/files`, { partial: !done }), jobName(job) + (done ? ".tar" : ".partial.tar"), "button");
  if (job.state === "running") return [files, results, button("Cancel", () => cancel(job, refresh))];
  return [
    button("Delete", () => remove(job)),
    link("Edit", `#${path}/edit`),
    done ? button("Run again", () => runAgain(job, refresh)) : button("Resume", () => attempt(() => send("POST", `${path}/resume`).then(refresh)), "primary"),
    files,
    results,
  ];
}

/** @param {Block} block */
const hasOutput = ({ state, done }) => state === "done" || done > 0;

/** @param {Job} job @param {Block} block */
function blockLinks(job, block) {
  const whole = block.state === "done";
  const [label, ending] = whole ? ["Output", "out"] : ["Partial output", "partial"];
  const path = `/jobs/${job.job}`;
  const name = `${jobName(job)}.${block.name}`;
  const query = { block: block.name, partial: job.state !== "done" };
  return h("span", { class: "links" },
    hasOutput(block) && download(label, address(`${path}/output`, query), `${name}.${ending}`, "", `${label} of ${block.name}`),
    Boolean(block.with_files) && download("Files", address(`${path}/files`, query), `${name}${whole ? "" : ".partial"}.tar`, "", `Files of ${block.name}`),
    block.done + block.failed > 0 && h("a", { href: "#" + address(`${path}/tasks`, { block: block.name }), "aria-label": `Tasks of ${block.name}` }, "Tasks"));
}

/** Such as "blastp · data db · input globins.fa". @param {Block} block */
function fileNames({ files: { programs = [], data, pre, post, inputs = [] } = {} }) {
  const parts = Object.entries({ data, input: listed(inputs), pre, post }).map(([what, name]) => name && `${what} ${name}`);
  return h("p", { class: "hint name files" }, h("bdi", {}, [programs.join(", "), ...parts].filter(Boolean).join(" · ")));
}

/** @param {Job} job @param {() => void} refresh */
function cancel({ job }, refresh) {
  ask({ title: "Cancel this job?", confirm: "Cancel job", danger: true, submit: () => send("POST", `/jobs/${job}/cancel`).then(refresh) },
    h("p", {}, "Its finished results are kept, and you can resume it later."));
}

/** @param {Job} job */
function remove({ job }) {
  async function submit() {
    await send("DELETE", `/jobs/${job}`);
    location.replace("#/jobs");
    toast("The job is deleted.");
  }
  ask({ title: "Delete this job?", confirm: "Delete job", danger: true, submit }, h("p", {}, "Its results are deleted too, and cannot be brought back."));
}

/** @param {Job} job @param {() => void} refresh */
function runAgain({ job, blocks = [] }, refresh) {
  const from = choiceField("From block", "from", blocks.map(({ name }) => [name, name]), "", "This block and all after it run afresh, and their results are replaced.");
  ask({ title: "Run again", confirm: "Run again", submit: () => send("POST", `/jobs/${job}/resume`, { from: from.control.value }).then(refresh) }, from.element);
}

/** @param {Job} job */
function figures(job) {
  const running = job.state === "running";
  const notes = Object.entries({ running: job.running, failed: job.failed, reused: job.resumed }).filter(([, n]) => n > 0);
  return stats(
    stat("Tasks done", tally(job), notes.map(([what, n]) => `${count(n)} ${what}`).join(", ") || "none failed"),
    stat("Boxes", count(running ? job.boxes : job.boxes_used), running ? "at its disposal" : "returned results"),
    stat("Time", duration(job.makespan_seconds), job.tasks_per_second ? `${rate(job.tasks_per_second)} tasks a second` : "in all"),
    stat("Stored", bytes(job.stored_bytes), "of results"));
}

/** Of a long list, what has failed and what runs comes first. @param {Block} block */
const urgency = ({ state }) => ["done", "cancelled", "waiting", "preparing", "finishing", "running", "failed"].indexOf(state);

/** That a block waits for its parents shows in the graph. @param {Block} block */
const hindrance = ({ waits, state, after }) => waits && !(state === "waiting" && after) && h("p", { class: "hint name" }, sentence(waits));

/** @param {Job} job @param {URLSearchParams} query @param {() => void} refresh */
function blocks(job, query, refresh) {
  const { blocks = [], job: id } = job;
  const sought = query.get("block")?.toLowerCase() ?? "";
  const drawn = blocks.length <= MOST_DRAWN;
  const shown = drawn ? blocks : blocks.filter(({ name }) => name.toLowerCase().includes(sought)).sort((a, b) => urgency(b) - urgency(a)).slice(0, MOST_DRAWN);
  const finished = blocks.filter((block) => block.state === "done").length;
  return card("Blocks", [!drawn && search("Find a block", `/jobs/${id}`, query, "block", refresh), `${count(finished)} of ${count(blocks.length)} done`, download("Task log", `/jobs/${id}/log`, `${id}.jsonl`, "")],
    drawn ? dag(blocks) : h("p", { class: "hint" }, `Too many to draw. Up to ${MOST_DRAWN} are listed, those that most need a look first.`),
    table(shown, (block) => block.name, [
      ["Block", (block) => [h("bdi", { class: "strong name" }, block.name), fileNames(block), hindrance(block)]],
      ["After", ({ after = [] }) => h("bdi", { class: "name muted" }, after.length > 4 ? plural(after.length, "block") : after.join(", ") || "–"), "extra"],
      ["State", (block) => badge(block.state)],
      !drawn && ["Progress", progress, "wide extra"],
      ["Tasks", tally, "number"],
      ["Running", (block) => count(block.running), "number extra"],
      ["Retried", (block) => count(block.retried), "number extra"],
      ["Failed", (block) => count(block.failed), "number extra"],
      ["Results", (block) => blockLinks(job, block)],
    ]));
}

/** @param {Failure} failure */
function describe({ block, input, excerpt, runs, box, exit_code, fault, reason, stderr }) {
  return h("article", { class: "failure" },
    h("h3", {}, h("bdi", {}, block), h("span", { class: "muted" }, " · ", h("bdi", {}, input))),
    h("p", {}, h("span", { class: "cause" }, reason || fault || `exit status ${exit_code}`),
      h("span", { class: "muted" }, runs ? ` · ${plural(runs, "run")}` : "", box && [" · last on box ", h("code", {}, box)])),
    excerpt && h("p", { class: "muted" }, "Its input starts ", h("code", {}, h("bdi", {}, excerpt))),
    stderr ? transcript("stderr", stderr) : h("p", { class: "muted" }, "It wrote nothing to stderr."));
}

/** @param {Job} job */
function failures({ failures = [], failed }) {
  const aside = failed > failures.length ? `${failures.length} of ${count(failed)}; the task log has them all` : count(failures.length);
  return failures.length > 0 && card("Failures", aside, failures.map(describe));
}

/** @param {Preview} preview */
const isPNG = ({ start }) => String.fromCharCode(...start.subarray(0, 4)) === "\x89PNG";

/** @param {Job} job @param {Preview} preview */
function output({ job, finished }, preview) {
  const { start, whole } = preview;
  if (isPNG(preview)) return card("Results", "a PNG image", h("img", { class: "picture", src: `${API}/jobs/${job}/output?at=${finished}`, alt: "The job's output" }));
  if (!start.length || start.includes(0)) return card("Results", false, h("p", { class: "muted" }, start.length ? "The output is not text: download it." : "The output is empty."));
  return card("Results", whole ? bytes(start.length) : `the first ${bytes(start.length)}`, transcript("Results", new TextDecoder().decode(start, { stream: !whole })));
}
