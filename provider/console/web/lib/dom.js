// Builds and updates the page. A string always becomes a text node, never markup.

/**
 * @typedef {Node | string | false | undefined} Leaf
 * @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Content
 * @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes
 */

/** The handlers that an element in a live view may have. */
const HANDLERS = ["onclick", "onpointermove", "onpointerleave"];

/** @param {Content[]} content @returns {Node[]} */
export function nodes(...content) {
  return content.flat(2).flatMap((leaf) => (!leaf ? [] : typeof leaf === "string" ? new Text(leaf) : leaf));
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== undefined && value !== false) set(element, name, value === true ? "" : String(value));
  }
  element.append(...nodes(...content));
  return element;
}

/** @param {HTMLElement | SVGElement} element @param {string} name @param {string} value */
function set(element, name, value) {
  if (name === "style") element.style.cssText = value; // the content security policy forbids the attribute
  else element.setAttribute(name, value);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Content[]} content */
export function svg(tag, attributes, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** @param {string} id of an element in index.html */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * Makes parent's children equal to fresh ones, and keeps the nodes that stay, with their focus,
 * selection and scroll position. A child with a data-key is matched by that, and others by place.
 * @param {Node} parent @param {Node[]} fresh
 */
export function morph(parent, fresh) {
  const wanted = new Set(fresh.map(keyOf));
  const unkeyed = [...parent.childNodes].filter((child) => keyOf(child) === null);
  const keyed = new Map([...parent.childNodes].map((child) => [keyOf(child), child]));
  const next = fresh.map((node) => {
    const key = keyOf(node);
    const old = key === null ? unkeyed.shift() : wanted.delete(key) && keyed.get(key);
    return old && old.nodeName === node.nodeName ? update(old, node) : node;
  });
  const staying = new Set(next);
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  let place = parent.firstChild;
  for (const node of next) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** @param {Node} old @param {Node} fresh of the same name */
function update(old, fresh) {
  if ((old instanceof HTMLElement || old instanceof SVGElement) && fresh instanceof Element) {
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) set(old, name, value);
    for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(fresh, name));
    morph(old, [...fresh.childNodes]);
  } else if (old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
  return old;
}
