// Sends the application's errors and console output to the set's panel.
import { tell } from "./link.js";

/** @param {string} address */
const shortAddress = (address) => address.replace(`${location.origin}/.tv/dvb/`, "dvb://").replace(`${location.origin}/`, "");

/** @param {string} text */
const tellError = (text) => tell({ type: "error", text });

addEventListener("error", (/** @type {Event} */ event) => {
  if (event instanceof ErrorEvent) return tellError(`${event.message} (${shortAddress(event.filename)}:${event.lineno})`);
  const element = /** @type {Element} */ (event.target);
  const address = element.getAttribute("src") ?? element.getAttribute("href");
  if (address) tellError(`${shortAddress(address)} did not load`);
}, true);

addEventListener("unhandledrejection", (event) => tellError(`Unhandled rejection: ${event.reason}`));

addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
  if (effectiveDirective === "frame-src") return tell({ type: "lacks", text: "iframe" });
  if (effectiveDirective === "object-src" || !/^(http|ws)/.test(blockedURI)) return;
  tellError(`${blockedURI} is not allowed: start the set with --allow ${new URL(blockedURI.replace(/^ws/, "http")).origin}`);
});

addEventListener("DOMContentLoaded", () => {
  const fault = document.querySelector("parsererror div");
  if (fault) tellError(`${shortAddress(location.href)} is not well-formed XHTML: ${fault.textContent}`);
});

for (const level of /** @type {const} */ (["log", "info", "warn", "error"])) {
  const print = console[level];
  console[level] = (...values) => {
    print(...values);
    const text = values.map((value) => (value instanceof Object || typeof value !== "object" ? String(value) : JSON.stringify(value))).join(" ");
    tell({ type: level === "error" ? "error" : "note", text });
  };
}

tell({ type: "document" });
