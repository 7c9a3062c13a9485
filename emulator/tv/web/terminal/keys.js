// Keys and focus. The frame never has the browser's focus, so that it sees only the keys that the remote control
// sends. The focus within the document is therefore kept here.
import { hear } from "./link.js";

const KEY_CODES = {
  VK_RED: 403, VK_GREEN: 404, VK_YELLOW: 405, VK_BLUE: 406, VK_LEFT: 37, VK_UP: 38, VK_RIGHT: 39, VK_DOWN: 40, VK_ENTER: 13, VK_BACK: 461,
  VK_PLAY: 415, VK_PAUSE: 19, VK_PLAY_PAUSE: 402, VK_STOP: 413, VK_FAST_FWD: 417, VK_REWIND: 412,
  ...Object.fromEntries(Array.from({ length: 10 }, (_, digit) => [`VK_${digit}`, 48 + digit])),
};
Object.assign(window, KEY_CODES, { KeyEvent: { ...KEY_CODES } });

/** @type {HTMLElement | null} */
let focused = null;

/** Makes the application's :focus rules follow the attribute that marks the focus. */
function rewriteFocusRules() {
  for (const sheet of document.styleSheets) {
    if (sheet.href && !sheet.href.startsWith(`${location.origin}/`)) continue; // its rules cannot be read
    for (const rule of sheet.cssRules) {
      if (rule instanceof CSSStyleRule && rule.selectorText.includes(":focus")) rule.selectorText = rule.selectorText.replace(/:focus(?![-\w])/g, "[data-tv-focus]");
    }
  }
}

/** @param {HTMLElement | null} element */
function moveFocus(element) {
  const before = focused;
  if (before === element) return;
  focused = element;
  rewriteFocusRules();
  before?.removeAttribute("data-tv-focus");
  element?.setAttribute("data-tv-focus", "");
  before?.dispatchEvent(new FocusEvent("blur"));
  before?.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
  element?.dispatchEvent(new FocusEvent("focus"));
  element?.dispatchEvent(new FocusEvent("focusin", { bubbles: true }));
}

HTMLElement.prototype.focus = function () { moveFocus(this); };
HTMLElement.prototype.blur = function () { if (focused === this) moveFocus(null); };
const focusTarget = () => (focused?.isConnected ? focused : document.body);
Object.defineProperty(document, "activeElement", { get: focusTarget });

hear((message) => {
  if (message.type !== "key") return;
  const { code } = message;
  /** @param {string} type @returns {boolean} whether the default action is left */
  const send = (type) => (focusTarget() ?? document).dispatchEvent(new KeyboardEvent(type, { keyCode: code, which: code, bubbles: true, cancelable: true }));
  const target = focusTarget();
  const unhandled = send("keydown") && send("keypress");
  if (unhandled && code === KEY_CODES.VK_ENTER && target === focused) target?.click();
  send("keyup");
});
