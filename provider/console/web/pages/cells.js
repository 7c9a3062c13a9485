// A station's cells and channels, where it has more than one.
/** @import {Cell, Channel, Health, Overview} from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { bitrate, count, duration, percent, plural } from "../lib/format.js";
import { badge, card, meter, notice, table } from "../lib/ui.js";

/** The state whose colour each health takes. @type {Record<Health, string>} */
const TONES = { up: "done", counting: "loading", behind: "paused", silent: "paused", lost: "failed", drained: "idle", spare: "idle" };

/** @param {Cell} cell */
const nameOf = (cell) => (cell.centre ? "centre" : cell.shards);

/** What the operator has to see to. @param {Overview} now */
export function alarms({ cells, channels }) {
  const lost = cells.filter((cell) => cell.health === "lost").map(nameOf);
  const dark = channels.filter((channel) => channel.dark).map((channel) => channel.name);
  return lost.length + dark.length > 0 && notice("failed",
    lost.length > 0 && `Lost cells: ${lost.join(", ")}. Their boxes have moved, or left their instances. `,
    dark.length > 0 && `Dark channels: ${dark.join(", ")}. Most of their boxes no longer hear the broadcast.`);
}

/** @param {Cell[]} cells */
export function cellsCard(cells) {
  return cells.length > 1 && card("Cells", plural(cells.length, "cell"), table(cells, nameOf, [
    ["Cell", nameOf],
    ["Health", ({ health, silent_seconds }) => badge(TONES[health], health === "silent" ? `silent for ${duration(silent_seconds)}` : health)],
    ["Serves", (cell) => cell.serves.join(", ") || "–", "extra"],
    ["Boxes", (cell) => count(cell.boxes), "number"],
    ["Busy", (cell) => count(cell.busy), "number extra"],
    ["Load", (cell) => h("div", { class: "gauge" }, meter("Load", 1, ["busy", Math.min(cell.load, 1)]), h("span", {}, percent(cell.load))), "wide"],
  ]));
}

/** @param {Channel} channel */
function signal({ dark, boxes }) {
  if (dark) return badge("failed", "dark");
  return boxes ? badge("done", "heard") : badge("idle", "unknown");
}

/** @param {Channel[]} channels */
export function channelsCard(channels) {
  return channels.length > 1 && card("Channels", plural(channels.length, "channel"), table(channels, (channel) => channel.name, [
    ["Channel", (channel) => h("bdi", { class: "name" }, channel.name)],
    ["Signal", signal],
    ["Rate", (channel) => bitrate(channel.bitrate), "number extra"],
    ["Boxes", (channel) => count(channel.boxes), "number"],
    ["Without signal", (channel) => count(channel.no_signal), "number extra"],
  ]));
}
