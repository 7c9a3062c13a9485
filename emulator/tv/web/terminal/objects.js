// Gives <object> elements the members of their HbbTV type, and reports those that an application asks for in vain.
import { guarded, tell } from "./link.js";

/** @type {Map<string, {name: string, make: (element: HTMLElement) => object}>} by MIME type, in lower case */
const objectTypes = new Map();

/** @param {string} type @param {string} name @param {(element: HTMLElement) => object} make */
export const defineObject = (type, name, make) => objectTypes.set(type.toLowerCase(), { name, make });

/** @type {Set<string>} */
const lacking = new Set();

/** @param {string} text */
function lacks(text) {
  if (!lacking.has(text)) tell({ type: "lacks", text });
  lacking.add(text);
}

/** Libraries probe objects for names such as these, and for their own. @param {string | symbol} key */
const isMemberName = (key) => typeof key === "string" && /^[a-z][a-zA-Z]+$/.test(key) && !/^(then|toJSON|jquery|window|length|nodeType)$/.test(key);

/**
 * @template {object} T
 * @param {string} name @param {T} members
 * @returns {T} the same, reporting each member that it lacks
 */
export function watched(name, members) {
  return new Proxy(members, {
    get(target, key) {
      if (!(key in target) && isMemberName(key)) lacks(`${name}.${String(key)}`);
      return Reflect.get(target, key);
    },
  });
}

/** @template T @param {T[]} items */
export const collection = (items) => Object.assign(items, { item: (/** @type {number} */ index) => items[index] });

/**
 * Calls the element's onName property with the details in order, and then its listeners.
 * @param {HTMLElement} element @param {string} name @param {Record<string, unknown>} details
 */
export function raise(element, name, details = {}) {
  guarded(() => Reflect.get(element, `on${name}`)?.apply(element, Object.values(details)));
  element.dispatchEvent(Object.assign(new Event(name), details));
}

const equipped = new WeakSet();

/** @param {HTMLObjectElement} element @returns {string} its type's name, or "" if it is no object of a television */
function equip(element) {
  const type = element.type.toLowerCase();
  const known = objectTypes.get(type);
  if (known && !equipped.has(element)) {
    equipped.add(element);
    const members = Object.entries(Object.getOwnPropertyDescriptors(known.make(element)));
    Object.defineProperties(element, Object.fromEntries(members.filter(([key]) => !Object.hasOwn(element, key))));
  }
  return known?.name ?? (/oipf|hbbtv|^(video|audio)\/|dash/.test(type) ? type : "");
}

// A script may use an element before any observer has seen it. So members are added at the first look-up
// that misses, which passes this link of the prototype chain.
Object.setPrototypeOf(HTMLObjectElement.prototype, new Proxy(Object.create(HTMLElement.prototype), {
  get(target, key, element) {
    if (key in target || !(element instanceof HTMLObjectElement)) return Reflect.get(target, key, element);
    const name = equip(element);
    if (Object.hasOwn(element, key)) return Reflect.get(element, key);
    if (name && isMemberName(key)) lacks(`${name}.${String(key)}`);
  },
  set(target, key, value, element) {
    if (key in target || !(element instanceof HTMLObjectElement)) return Reflect.set(target, key, value, element);
    const name = equip(element);
    if (Object.hasOwn(element, key)) return Reflect.set(element, key, value);
    if (name && /^on[A-Z]/.test(String(key))) lacks(`${name}.${String(key)}`);
    return Reflect.set(target, key, value, element);
  },
}));

addEventListener("DOMContentLoaded", () => document.querySelectorAll("object").forEach(equip));

/** @param {string} type */
function createObject(type) {
  const element = Object.assign(document.createElement("object"), { type });
  equip(element);
  return element;
}

Reflect.set(window, "oipfObjectFactory", watched("oipfObjectFactory", {
  isObjectSupported: (/** @type {string} */ type) => objectTypes.has(String(type).toLowerCase()),
  createApplicationManagerObject: () => createObject("application/oipfApplicationManager"),
  createConfigurationObject: () => createObject("application/oipfConfiguration"),
  createCapabilitiesObject: () => createObject("application/oipfCapabilities"),
  createVideoBroadcastObject: () => createObject("video/broadcast"),
}));

/** The set's own styles, which add no element to the application's document. */
export const setStyles = new CSSStyleSheet();
document.adoptedStyleSheets = [setStyles];
setStyles.insertRule(":where(html) { overflow: hidden; }");
// Browsers draw a missing plug-in there.
setStyles.insertRule(`:where(object[type^="application/oipf" i]) { display: none; }`);
setStyles.insertRule(`:where(object[type="video/broadcast"]) { display: inline-block; content-visibility: hidden; }`);
