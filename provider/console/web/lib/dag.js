// Draws a job's blocks from left to right, each one column after its last parent.
/** @import {Block} from "./types.js" */
import { h, svg } from "./dom.js";
import { count } from "./format.js";
import { badge, progress, tally } from "./ui.js";

export const MOST_DRAWN = 100;
const WIDTH = 220;
const HEIGHT = 92;
const COLUMN = WIDTH + 64;
const GAP = 16;

/**
 * A block or, without one, the lane in which an edge crosses a column without passing behind a block.
 * @typedef {{block?: Block, from: Block, column: number, parents: Slot[], lane?: Slot, middle: number}} Slot
 */

/** @param {Block[]} blocks */
function arrange(blocks) {
  const byName = new Map(blocks.map((block) => [block.name, block]));
  /** @type {Map<Block, Slot>} */
  const placed = new Map();
  /** @type {Slot[][]} */
  const columns = [];

  /** @param {Slot} slot */
  function add(slot) {
    (columns[slot.column] ??= []).push(slot);
    return slot;
  }

  /** @param {Slot} slot @param {number} column @returns {Slot} */
  function reach(slot, column) {
    if (slot.column === column) return slot;
    return reach((slot.lane ??= add({ from: slot.from, column: slot.column + 1, parents: [slot], middle: 0 })), column);
  }

  /** @param {Block} block @returns {Slot} */
  function place(block) {
    let slot = placed.get(block);
    if (!slot) {
      const parents = (block.after ?? []).flatMap((name) => byName.get(name) ?? []).map(place);
      const column = Math.max(-1, ...parents.map((parent) => parent.column)) + 1;
      slot = add({ block, from: block, column, parents: parents.map((parent) => reach(parent, column - 1)), middle: 0 });
      placed.set(block, slot);
    }
    return slot;
  }

  blocks.forEach(place);
  return columns;
}

/** @param {Slot} slot */
const room = (slot) => (slot.block ? HEIGHT : 0) + GAP;

/** @param {Slot} slot */
const pull = ({ parents }) => parents.reduce((sum, parent) => sum + parent.middle / parents.length, 0);

/** Centres each column, with slots in the order of their parents, so that few edges cross. @param {Slot[][]} columns */
function spread(columns) {
  const heights = columns.map((column) => column.reduce((sum, slot) => sum + room(slot), 0));
  const height = Math.max(0, ...heights);
  columns.forEach((column, i) => {
    let y = (height - (heights[i] ?? 0)) / 2;
    for (const slot of column.sort((a, b) => pull(a) - pull(b))) {
      slot.middle = y + room(slot) / 2;
      y += room(slot);
    }
  });
  return height;
}

/** @param {Slot} parent @param {Slot} slot */
function edge(parent, slot) {
  const [start, end] = [parent.column * COLUMN + WIDTH, slot.column * COLUMN];
  const bend = (start + end) / 2 - 4;
  const finish = slot.block ? "h7m-5,-4l5,4l-5,4" : `h${WIDTH + 8}`;
  const d = `M${start},${parent.middle}C${bend},${parent.middle} ${bend},${slot.middle} ${end - 8},${slot.middle}${finish}`;
  return svg("path", { d, class: parent.from.state === "done" ? "done" : "waiting" });
}

/** @param {Block} block @param {Slot} slot */
function node(block, { column, middle }) {
  const style = `left: ${column * COLUMN}px; top: ${middle - HEIGHT / 2}px; width: ${WIDTH}px; height: ${HEIGHT}px`;
  const note = block.failed ? `${count(block.failed)} failed` : block.running ? `${count(block.running)} running` : "";
  return h("div", { class: `node ${block.state}`, style, "data-key": block.name },
    h("div", { class: "spread" }, h("bdi", { class: "clip strong", title: block.name }, block.name), badge(block.state)),
    progress(block),
    h("div", { class: "spread hint" }, h("span", {}, block.tasks ? `${tally(block)} tasks` : block.state === "done" ? "No tasks" : "No tasks yet"), h("span", {}, note)));
}

/** @param {Block[]} blocks at most {@link MOST_DRAWN} */
export function dag(blocks) {
  const columns = arrange(blocks);
  const [width, height] = [(columns.length - 1) * COLUMN + WIDTH, spread(columns)];
  const slots = columns.flat();
  return h("div", { class: "dag", tabindex: 0, role: "group", "aria-label": "The blocks as a graph" },
    h("div", { style: `width: ${width}px; height: ${height}px` },
      svg("svg", { width, height, "aria-hidden": "true" }, slots.flatMap((slot) => slot.parents.map((parent) => edge(parent, slot)))),
      slots.map((slot) => slot.block && node(slot.block, slot))));
}
