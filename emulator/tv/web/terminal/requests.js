// Reads from the carousel, as far as HbbTV promises them: asynchronous, by XMLHttpRequest, as text or XML.
import { tell, terminal } from "./link.js";

/**
 * Returns where the set serves a carousel's file as data, or "" for an address elsewhere.
 * @param {string | URL} address
 */
export function carouselAddress(address) {
  const text = String(address);
  if (/^dvb:\/\//i.test(text)) return `${location.origin}/.tv/dvb/${text.slice("dvb://".length)}`;
  const url = new URL(text, document.baseURI);
  return terminal.carousel && url.origin === location.origin ? `${location.origin}/.tv/dvb/mounted${url.pathname}` : "";
}

/** Keeps a broadband application's requests to its own server in its origin. @param {string | URL} address */
export function ownAddress(address) {
  const url = new URL(address, document.baseURI);
  return terminal.origins[url.origin] === location.origin ? location.origin + url.href.slice(url.origin.length) : url.href;
}

/** @type {WeakMap<XMLHttpRequest, {address: string, async: boolean}>} */
const carouselReads = new WeakMap();
export const native = { ...Object.getOwnPropertyDescriptors(XMLHttpRequest.prototype), fetch: window.fetch.bind(window) };

/** @param {string} address @param {string} how */
function refuseRead(address, how) {
  const text = `${address} is read ${how}. Sets promise only text and XML from a carousel, by an asynchronous XMLHttpRequest.`;
  tell({ type: "error", text });
  return new DOMException(text, "NotSupportedError");
}

Object.assign(XMLHttpRequest.prototype, /** @type {Partial<XMLHttpRequest> & ThisType<XMLHttpRequest>} */ ({
  /** @param {string} method @param {string | URL} address @param {boolean} async @param {(string | null | undefined)[]} login */
  open(method, address, async = true, ...login) {
    const inCarousel = carouselAddress(address);
    carouselReads.delete(this);
    if (inCarousel) carouselReads.set(this, { address: String(address), async });
    Reflect.apply(/** @type {Function} */ (native.open.value), this, [method, inCarousel || ownAddress(address), async, ...login]);
  },
  send(body) {
    const read = carouselReads.get(this);
    if (read && !read.async) throw refuseRead(read.address, "synchronously");
    if (read && !["", "text", "document"].includes(this.responseType)) throw refuseRead(read.address, `as ${this.responseType}`);
    native.send.value?.call(this, body);
  },
  overrideMimeType(type) {
    if (!carouselReads.has(this)) native.overrideMimeType.value?.call(this, type);
  },
  getResponseHeader(name) {
    return carouselReads.has(this) ? null : (native.getResponseHeader.value?.call(this, name) ?? null);
  },
  getAllResponseHeaders() {
    return carouselReads.has(this) ? "" : (native.getAllResponseHeaders.value?.call(this) ?? "");
  },
}));

window.fetch = async (input, options) => {
  const address = input instanceof Request ? input.url : String(input);
  if (carouselAddress(address) && !address.startsWith("blob:")) throw refuseRead(address, "with fetch");
  return native.fetch(input instanceof Request ? input : ownAddress(address), options);
};

// Markup is rewritten by the set. These are the addresses that scripts give to elements.
for (const [type, name] of /** @type {const} */ ([[HTMLImageElement, "src"], [HTMLScriptElement, "src"], [HTMLLinkElement, "href"]])) {
  const property = Object.getOwnPropertyDescriptor(type.prototype, name);
  const served = (/** @type {string} */ address) => (/^dvb:\/\//i.test(address) ? carouselAddress(address) : address);
  Object.defineProperty(type.prototype, name, { ...property, set(address) { property?.set?.call(this, served(address)); } });
  type.prototype.setAttribute = function (/** @type {string} */ key, /** @type {string} */ value) {
    Element.prototype.setAttribute.call(this, key, key === name ? served(value) : value);
  };
}

// A document from another server needs this script too, so the set must serve it.
Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {Event & {destination: {url: string}}} */ event) => {
  const url = new URL(event.destination.url);
  if (!url.protocol.startsWith("http") || url.hostname.endsWith(new URL(terminal.page).hostname)) return;
  event.preventDefault();
  const served = terminal.origins[url.origin];
  if (served) location.href = served + url.href.slice(url.origin.length);
  else tell({ type: "error", text: `${url.href} is not allowed: start the set with --allow ${url.origin}` });
});
