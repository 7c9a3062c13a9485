// Charts over time. Their cost depends on the number of samples, never on the audience.
/** @import {Moment} from "./history.js" */
import { h, morph, svg } from "./dom.js";
import { clock, compact, count, duration } from "./format.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} state which picks the colour
 * @property {(moment: Moment) => number} value
 * @property {boolean} [line] drawn on its own, where the others are stacked as areas
 */

const WIDTH = 1000;
const HEIGHT = 100;
const SHORTEST_MS = 30_000;

/** The chart under the pointer, which has to outlast each redrawing. */
let pointed = { chart: "", share: 0 };

/** The least round number, with a whole half, that is at least n. @param {number} n */
function ceiling(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => Math.round(step * power)).find((top) => top >= n && top % 2 === 0) ?? 10 * power;
}

/** A path's points, without those in the middle of a level stretch. @param {string[]} xs @param {string[]} ys */
const points = (xs, ys) => xs.flatMap((x, i) => (ys[i] === ys[i - 1] && ys[i] === ys[i + 1] ? [] : `${x},${ys[i]}`));

/** @param {string} label which also tells charts apart @param {Moment[]} moments @param {Series[]} series */
export function chart(label, moments, series) {
  const end = moments.at(-1)?.at ?? Date.now();
  const span = Math.max(end - (moments[0]?.at ?? end), SHORTEST_MS);
  let stacked = moments.map(() => 0);
  const layers = series.map(({ state, line, value }) => {
    const below = stacked;
    const values = moments.map((moment, i) => value(moment) + (line ? 0 : (below[i] ?? 0)));
    if (!line) stacked = values;
    return { state, line, below, values, unused: values.every((n, i) => n === below[i]) };
  });
  const top = ceiling(Math.max(...layers.flatMap((layer) => layer.values)));
  const xs = moments.map((moment) => (WIDTH * (1 - (end - moment.at) / span)).toFixed(1));
  /** @param {number[]} values */
  const trace = (values) => points(xs, values.map((value) => (HEIGHT * (1 - value / top)).toFixed(1)));
  const drawn = layers.filter((layer) => layer.line || !layer.unused);

  function readout() {
    const moment = pointed.chart === label && moments.find(({ at }) => at >= end - span * (1 - pointed.share));
    if (!moment) return [];
    const share = 1 - (end - moment.at) / span;
    return [h("div", { class: `cursor ${share > 0.5 ? "late" : ""}`, style: `left: ${100 * share}%` },
      h("div", {}, h("p", { class: "muted" }, clock(moment.at)),
        series.map(({ state, label, value }) => key(state, label, count(value(moment))))))];
  }

  /** @param {Event} event */
  function point(event) {
    if (!(event instanceof PointerEvent && event.currentTarget instanceof Element)) return;
    pointed = { chart: event.type === "pointermove" ? label : "", share: event.offsetX / event.currentTarget.clientWidth };
    morph(event.currentTarget, readout());
  }

  const latest = moments.at(-1);
  const summary = latest ? series.map(({ label, value }) => `${label} ${count(value(latest))}`).join(", ") : "no samples yet";
  return h("div", { class: "chart", role: "img", "aria-label": `${label}. Now: ${summary}` },
    h("div", { class: "scale" }, [top, top / 2, 0].map((n) => h("span", {}, compact(n)))),
    h("div", { class: "plot" },
      svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" },
        svg("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0,${y}H${WIDTH}`).join("") }),
        drawn.map(({ state, line, values, below }) => !line && svg("polygon", { class: state, points: [...trace(values), ...trace(below).reverse()].join(" ") })),
        drawn.map((layer) => (layer.line || layer === layers[0]) && svg("polyline", { class: layer.state, points: trace(layer.values).join(" ") }))),
      h("div", { class: "readout", onpointermove: point, onpointerleave: point }, readout())),
    h("div", { class: "times" }, h("span", {}, `${duration(Math.round(span / 10_000) * 10)} ago`), h("span", {}, "now")));
}

/** One entry of a legend. @param {string} state @param {string} label @param {string} [value] */
export const key = (state, label, value) => h("span", { class: `key ${state}` }, label, value && h("b", {}, value));
