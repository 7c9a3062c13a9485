// The remote control, and the keyboard that stands in for it.
import { byId, h } from "./dom.js";

/**
 * A key with a code goes to the application, if its group is in the key set. The others are the set's own.
 * @typedef {{name: string, keyboard: string, label?: string, icon?: string, code?: number, group?: number}} Key
 */

const [NAVIGATION, VCR, NUMERIC] = [0x10, 0x20, 0x100];

/** @param {number} n @returns {Key} */
const digit = (n) => ({ name: String(n), keyboard: String(n), label: String(n), code: 48 + n, group: NUMERIC });

/** @type {Record<string, Key[]>} by the class of their part of the remote control */
const PARTS = {
  digits: [
    ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map(digit),
    { name: "text", keyboard: "t", label: "TEXT" }, digit(0), { name: "exit", keyboard: "Escape", label: "EXIT" },
  ],
  colours: ["red", "green", "yellow", "blue"].map((name, i) => ({ name, keyboard: name[0], label: name[0].toUpperCase(), code: 403 + i, group: 1 << i })),
  arrows: [
    { name: "up", keyboard: "ArrowUp", icon: "M7 3l6 8H1z", code: 38, group: NAVIGATION },
    { name: "left", keyboard: "ArrowLeft", icon: "M3 7l8-6v12z", code: 37, group: NAVIGATION },
    { name: "ok", keyboard: "Enter", label: "OK", code: 13, group: NAVIGATION },
    { name: "right", keyboard: "ArrowRight", icon: "M11 7L3 1v12z", code: 39, group: NAVIGATION },
    { name: "down", keyboard: "ArrowDown", icon: "M7 11l6-8H1z", code: 40, group: NAVIGATION },
  ],
  channels: [
    { name: "back", keyboard: "Backspace", label: "BACK", code: 461, group: NAVIGATION },
    { name: "previous", keyboard: "PageDown", label: "CH−" },
    { name: "next", keyboard: "PageUp", label: "CH+" },
  ],
  transport: [
    { name: "rewind", keyboard: ",", icon: "M1 7l6-4v8zm6 0l6-4v8z", code: 412, group: VCR },
    { name: "play", keyboard: "p", icon: "M12 7L3 2v10z", code: 415, group: VCR },
    { name: "pause", keyboard: "u", icon: "M3 3h3v8H3zm5 0h3v8H8z", code: 19, group: VCR },
    { name: "stop", keyboard: "s", icon: "M3 3h8v8H3z", code: 413, group: VCR },
    { name: "forward", keyboard: ".", icon: "M13 7L7 3v8zM7 7L1 3v8z", code: 417, group: VCR },
  ],
};

/** @type {Map<Key, HTMLButtonElement>} */
const buttons = new Map();

/** @param {Key} key @param {(key: Key) => void} press */
function button(key, press) {
  const element = h("button", "", key.label ?? "");
  if (key.icon) element.innerHTML = `<svg viewBox="0 0 14 14" aria-hidden="true"><path d="${key.icon}"/></svg>`;
  Object.assign(element, { type: "button", ariaLabel: key.name, title: `${key.name} (keyboard: ${key.keyboard})`, onclick: () => press(key) });
  element.dataset.key = key.name;
  buttons.set(key, element);
  return element;
}

/** @param {(key: Key) => void} press */
export function buildRemote(press) {
  byId("remote").append(...Object.entries(PARTS).map(([part, keys]) => h("div", part, ...keys.map((key) => button(key, press)))));
  // A click leaves no focus on a button, so Enter stays OK. A button reached with Tab keeps Enter.
  addEventListener("mousedown", (event) => event.target instanceof Element && event.target.closest("button") && event.preventDefault());
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && event.target instanceof HTMLButtonElement)) return;
    for (const [key, element] of buttons) {
      if (key.keyboard.toLowerCase() !== event.key.toLowerCase()) continue;
      event.preventDefault();
      element.classList.add("pressed");
      setTimeout(() => element.classList.remove("pressed"), 120);
      press(key);
    }
  });
}

/** @type {{value: number, otherKeys: unknown[]}} */
let keyset = { value: 0, otherKeys: [] };

/** @param {Key} key */
export const inKeyset = ({ code, group = 0 }) => (group & keyset.value) !== 0 || keyset.otherKeys.includes(code);

/** @param {number} value @param {unknown[]} otherKeys */
export function setKeyset(value, otherKeys = []) {
  keyset = { value, otherKeys };
  for (const [key, element] of buttons) element.classList.toggle("unused", key.code !== undefined && !inKeyset(key));
}
