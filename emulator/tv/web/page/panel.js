// The lists under the screen.
import { byId, fill, h } from "./dom.js";
import { serviceName } from "./picture.js";

/** @import { State, Signalled, CarouselFile, Running } from "../types.js" */

const MAX_ROWS = 200;
const MAX_TEXT = 1000;

let switchedOn = performance.now();

/** @param {number} seconds */
const time = (seconds) => `${seconds.toFixed(1)} s`;

/** @param {number} bytes */
const size = (bytes) => (bytes < 1024 ? `${bytes} B` : bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);

/** @param {string} id @param {HTMLElement} row */
function prepend(id, row) {
  byId(id).prepend(row);
  byId(id).children[MAX_ROWS]?.remove();
}

/** @param {{kind: string, text: string, seconds?: number}} entry */
export function addEntry({ kind, text, seconds = (performance.now() - switchedOn) / 1000 }) {
  const refused = kind !== "event" && text.match(/ --allow (https?:\/\/[-\w.:[\]]+)$/)?.[1];
  const row = h("li", kind, h("span", "grow", text.slice(0, MAX_TEXT)), !!refused && allowButton(refused), h("small", "", time(seconds)));
  prepend(kind === "event" ? "events" : "log", row);
}

/** An application can put this button under the pointer, so the browser asks too. @param {string} origin */
function allowButton(origin) {
  const onclick = async () => {
    if (!confirm(`Let applications load from and talk to ${origin}? The set will restart.`)) return;
    await fetch(`/allow?${new URLSearchParams({ url: origin })}`, { method: "POST" });
    location.reload();
  };
  return Object.assign(h("button", "badge active", "Allow…"), { value: origin, onclick });
}

/** @param {string} name */
export function addLack(name) {
  const row = h("li", "", h("code", "grow", name.slice(0, MAX_TEXT)));
  if (![...byId("lacks").children].some((old) => old.isEqualNode(row))) prepend("lacks", row);
}

export function clearPanel() {
  switchedOn = performance.now();
  for (const id of ["events", "log", "lacks"]) fill(id, []);
}

/** @param {Signalled} app @param {Running | null} running */
function applicationRow(app, running) {
  const facts = [`${app.org}/${app.id}`, `priority ${app.priority}`, app.serviceBound && "service-bound", app.teletext && "teletext", app.sources?.join(", then ")];
  const runs = running?.org === app.org && running.id === app.id;
  return h("li", "",
    h("div", "grow", h("strong", "", app.name), h("small", "", facts.filter(Boolean).join(" · ")), app.problem !== "" && h("small", "error", app.problem)),
    runs && h("span", running.loaded ? "badge good" : "badge warning", running.loaded ? "running" : "loading"),
    h("span", "badge", app.control));
}

/** @param {CarouselFile} file */
function fileRow({ path, size: bytes, seconds, copies, progress, missing }) {
  const row = h("li", "", Object.assign(h("code", "grow clip", path), { title: path }));
  if (progress < 1) row.append(Object.assign(h("progress", ""), { value: progress, title: missing }));
  else row.append(...(copies > 1 ? [h("span", "badge active", "updated")] : []), h("small", "", `${size(bytes)} · ${time(seconds)}`));
  return row;
}

/** @param {State} state @param {(program: number) => void} select */
export function showPanel({ services, program, applications, running, files, fileCount }, select) {
  fill("services", (services ?? []).map((service) => {
    const button = h("button", "grow", h("strong", "", serviceName(service)), h("small", "", service.now?.title ?? `program ${service.number}`));
    Object.assign(button, { value: String(service.number), onclick: () => select(service.number) });
    return h("li", "", button, service.number === program && h("span", "badge active", "tuned"));
  }));
  fill("applications", (applications ?? []).map((app) => applicationRow(app, running)));
  fill("files", (files ?? []).map(fileRow));
  byId("file-count").textContent = fileCount ? `${fileCount} in the carousel` : "";
}
