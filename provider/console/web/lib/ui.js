// The pieces that pages are made of.
/** @import {Content} from "./dom.js" */
/** @import {Progress} from "./types.js" */
import { API, is } from "./api.js";
import { byId, h } from "./dom.js";
import { count, sentence } from "./format.js";

/** @typedef {"" | "primary" | "danger" | "quiet" | "small"} Look */

const TOAST_MS = 6000;

/** @param {string} label @param {() => unknown} onclick @param {Look} look */
export const button = (label, onclick, look = "") => h("button", { type: "button", class: `button ${look}`, "data-key": label, onclick }, label);

/** @param {string} label @param {string} href @param {Look} look */
export const link = (label, href, look = "") => h("a", { class: `button ${look}`, "data-key": label, href }, label);

/** @param {string} label @param {string} path of the API @param {string} name @param {string} look @param {string} [described] for those who do not see its row */
export const download = (label, path, name, look, described) => h("a", { class: look, href: API + path, download: name, "data-key": label, "aria-label": described }, label);

/** @param {Content[]} content */
export const actions = (...content) => h("div", { class: "actions" }, ...content);

/** @param {Content} title @param {Content} about @param {Content[]} buttons */
export function heading(title, about, ...buttons) {
  return h("div", { class: "heading", "data-key": "heading" }, h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, about)), actions(...buttons));
}

/** @param {string} title @param {Content} aside @param {Content[]} content */
export function card(title, aside, ...content) {
  return h("section", { class: "card", "data-key": title }, h("header", {}, h("h2", {}, title), h("div", { class: "aside" }, aside)), ...content);
}

/** @param {string} label @param {Content} value @param {Content} note */
export function stat(label, value, note) {
  return h("div", { class: "stat" }, h("dt", {}, label), h("dd", { class: "value" }, value), h("dd", { class: "muted" }, note));
}

/** @param {Content[]} content */
export const stats = (...content) => h("dl", { class: "stats", "data-key": "stats" }, ...content);

/** @param {string} state which also picks the colour @param {string} label */
export const badge = (state, label = state) => h("span", { class: `badge ${state}` }, label);

/** @param {string} title @param {Content} text @param {Content} [action] */
export function empty(title, text, action) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", { class: "muted" }, text), action);
}

export const loading = () => h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, h("div"), h("div"), h("div"));

/** @param {unknown} error @param {() => unknown} retry */
export function trouble(error, retry) {
  if (is(error, "not_found")) return empty("Not found", "It has been deleted, or it belongs to another account.", link("Go to the overview", "#/"));
  return h("div", { role: "alert" }, empty("This page could not be loaded", sentence(error), button("Try again", retry)));
}

/** @param {"failed" | "warning"} kind @param {Content[]} content */
export const notice = (kind, ...content) => h("p", { class: `notice ${kind}`, role: "alert", "data-key": kind }, ...content);

/** @param {string} label @param {number} total @param {[state: string, amount: number][]} parts */
export function meter(label, total, ...parts) {
  /** @param {number} amount */
  const width = (amount) => (total > 0 ? Math.min((100 * amount) / total, 100) : 0);
  return h("div", { class: "meter", role: "meter", "aria-label": label, "aria-valuenow": width(parts[0]?.[1] ?? 0).toFixed(0) },
    parts.map(([state, amount]) => h("span", { class: state, style: `width: ${width(amount).toFixed(2)}%` })));
}

/** @param {Progress & {state: string}} work */
export function progress({ state, tasks, done, failed, running }) {
  if (state === "done") return meter("Progress", 1, ["done", 1]);
  return meter("Progress", tasks, [state === "running" ? "running" : "cancelled", done], ["failed", failed], ["leased", Math.min(running, tasks - done - failed)]);
}

/** @param {Progress} work */
export const tally = ({ done, tasks }) => (tasks ? `${count(done)} / ${count(tasks)}` : "–");

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => Content, look?: string]} Column
 * A look holds "number" to align right, "wide" to take the room and "extra" to be left out on a phone.
 */

/**
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => string} key @param {(Column<Row> | false)[]} given
 */
export function table(rows, key, given) {
  const columns = given.filter((column) => column !== false);
  return h("div", { class: "table" }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([title, , look]) => h("th", { scope: "col", class: look }, title)))),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": key(row) }, columns.map(([, cell, look]) => h("td", { class: look }, cell(row))))))));
}

/** @param {string} path @param {URLSearchParams} query @param {string} [next] */
export function pager(path, query, next) {
  /** @param {string} after */
  const page = (after) => `#${path}?${new URLSearchParams({ ...Object.fromEntries(query), after })}`;
  const later = Boolean(query.get("after"));
  return (later || next) && h("nav", { class: "actions end", "aria-label": "Pages" }, later && link("First page", page("")), next && link("Next page", page(next)));
}

/**
 * Links that set one parameter of a list's address. The empty choice stands for all.
 * @param {string} label @param {string} path @param {URLSearchParams} query @param {string} parameter @param {string[]} choices
 */
export function filters(label, path, query, parameter, choices) {
  /** @param {string} choice */
  function href(choice) {
    const next = new URLSearchParams(query);
    next.set(parameter, choice);
    next.delete("after");
    return `#${path}?${next}`;
  }
  return h("nav", { class: "filters", "aria-label": label },
    choices.map((choice) => h("a", { href: href(choice), "aria-current": choice === (query.get(parameter) ?? "") && "true" }, choice || "all")));
}

/**
 * A field that sets one parameter of a list's address as the user types, and reloads the list.
 * @param {string} label @param {string} path @param {URLSearchParams} query @param {string} parameter @param {() => void} refresh
 */
export function search(label, path, query, parameter, refresh) {
  const input = h("input", { type: "search", class: "search", name: "search", "aria-label": label, placeholder: label, value: query.get(parameter) ?? "" });
  input.addEventListener("input", () => {
    query.set(parameter, input.value);
    query.delete("after");
    history.replaceState(history.state, "", `#${path}?${query}`);
    refresh();
  });
  return input;
}

/** @param {string} text @param {"done" | "failed"} kind */
export function toast(text, kind = "done") {
  const note = byId("toasts").appendChild(h("p", { class: kind }, text));
  setTimeout(() => note.remove(), TOAST_MS);
}

/** Runs an action that has no form to show its error in. @param {() => Promise<unknown>} action */
export const attempt = (action) => action().catch((error) => toast(sentence(error), "failed"));

/** What a program wrote. @param {string} label @param {string} text */
export const transcript = (label, text) => h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);

/** Text to take elsewhere, such as a token. @param {string} text */
export function copyable(text) {
  /** @param {Event} event */
  async function copy(event) {
    const shown = event.target instanceof Element && event.target.previousSibling;
    if (shown) getSelection()?.selectAllChildren(shown);
    if (!isSecureContext) return toast("It is selected: copy it with your keyboard.");
    await attempt(() => navigator.clipboard.writeText(text).then(() => toast("Copied.")));
  }
  return h("div", { class: "copyable" }, h("code", {}, text), h("button", { type: "button", class: "button small", onclick: copy }, "Copy"));
}
