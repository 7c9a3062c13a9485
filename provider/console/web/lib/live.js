// Keeps a part of the page equal to what the station says.
/** @import {Content} from "./dom.js" */
import { is } from "./api.js";
import { byId, h, morph, nodes } from "./dom.js";
import { RESTORED } from "./drafts.js";
import { sentence } from "./format.js";
import { loading, notice, trouble } from "./ui.js";

export const SECOND = 1000;
export const RETRY_MS = 3 * SECOND;

/**
 * Loads, renders and loads again: one request at a time, and none while the view is out of sight.
 * When the station is away, the last answer stays on the page under a warning.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data, refresh: () => void) => Content} render
 * @param {(data: Data) => number} pause in milliseconds; Infinity waits for a refresh
 */
export function live(signal, load, render, pause = () => SECOND) {
  const view = h("div", { class: "stack" }, loading());
  /** @type {Data | undefined} */
  let last;
  let wake = () => {};
  let stale = false;
  let waited = 0;
  const inSight = () => !document.hidden && view.isConnected;

  function refresh() {
    stale = true;
    wake();
  }

  /** @param {Content[]} content */
  function show(...content) {
    const focused = view.contains(document.activeElement);
    morph(view, nodes(...content));
    if (focused && !view.contains(document.activeElement)) byId("page").focus({ preventScroll: true });
  }

  /** @returns {Promise<number>} the pause */
  async function step() {
    try {
      last = await load();
    } catch (error) {
      if (signal.aborted) return 0;
      if (is(error, "unauthorized")) return SECOND; // the sign-in form is about to replace the page
      const passing = !is(error, "not_found") && !is(error, "forbidden") && !is(error, "invalid");
      if (last === undefined || !passing) show(trouble(error, refresh));
      else show(notice("warning", `${sentence(error)} What you see may be out of date. Trying again…`), render(last, refresh));
      return passing ? RETRY_MS : Infinity;
    }
    if (!signal.aborted) show(render(last, refresh));
    return pause(last);
  }

  async function follow() {
    while (!signal.aborted) {
      stale = false;
      waited = await step();
      if (stale || signal.aborted) continue;
      let timer = 0;
      await new Promise((resolve) => {
        wake = () => resolve(undefined);
        if (waited < Infinity) timer = setTimeout(() => inSight() && wake(), waited);
      });
      clearTimeout(timer);
    }
  }

  for (const event of ["visibilitychange", RESTORED]) document.addEventListener(event, () => inSight() && waited < Infinity && refresh(), { signal });
  signal.addEventListener("abort", () => wake());
  void follow();
  return view;
}
