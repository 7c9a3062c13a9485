// The document's link to the set. The set joins this folder's files into one classic script, which runs
// before the application's own: see script.go. An application can undo all of it, so nothing here is a guard.

/** @import { Start, FromApplication, ToApplication } from "../types.js" */

const { open: openRequest, send: sendRequest } = XMLHttpRequest.prototype;

/** The frame's name lasts through the application's documents. */
const [RUN] = window.name.split(" ");

/**
 * Calls the set and waits, since HbbTV's methods return their result.
 * @param {string} name @param {Record<string, string>} values
 * @returns {string | null} null if the set refuses
 */
export function call(name, values = {}) {
  const request = new XMLHttpRequest();
  openRequest.call(request, "POST", `${location.origin}/.tv/${name}?${new URLSearchParams({ run: RUN, ...values })}`, false);
  sendRequest.call(request);
  return request.status === 200 ? request.responseText : null;
}

/** @type {Start} */
export const terminal = JSON.parse(call("start") ?? "null");

/** @param {FromApplication} message */
export const tell = (message) => parent.postMessage(message, terminal.page);

/** @type {((message: ToApplication) => void)[]} */
const hearers = [];

/** @param {(message: ToApplication) => void} hearer */
export const hear = (hearer) => hearers.push(hearer);

addEventListener("message", (event) => {
  if (event.source !== parent) return;
  event.stopImmediatePropagation();
  if (event.data.type === "broadcast") Object.assign(terminal, event.data.broadcast);
  for (const hearer of hearers) guarded(() => hearer(event.data));
});

/** Runs the application's code, whose exception must not stop the set's. @param {() => void} run */
export function guarded(run) {
  try {
    run();
  } catch (error) {
    reportError(error);
  }
}

/** The address of this document as the application's author knows it. */
export function publicLocation() {
  const origin = Object.keys(terminal.origins).find((allowed) => terminal.origins[allowed] === location.origin);
  return origin ? origin + location.href.slice(location.origin.length) : location.href;
}
