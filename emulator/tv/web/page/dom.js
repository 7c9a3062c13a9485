// A string always becomes a text node, never markup: most of what the page shows comes from the stream.

/** @param {string} id of an element in index.html */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string | false)[]} content
 */
export function h(tag, className, ...content) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...content.filter((part) => part !== false));
  return element;
}

/** Leaves a list alone unless it has changed, so that a selection or a click in it lasts. @param {string} id @param {HTMLElement[]} rows */
export function fill(id, rows) {
  const list = byId(id);
  const same = list.children.length === rows.length && rows.every((row, i) => row.isEqualNode(list.children[i]));
  if (!same) list.replaceChildren(...rows);
}
