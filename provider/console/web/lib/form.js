// Forms and dialogs. They are built once and never refreshed, so nothing typed is lost.
/** @import {Attributes, Content} from "./dom.js" */
import { Problem } from "./api.js";
import { h } from "./dom.js";
import { leaving, markSubmitted, watchEdits } from "./drafts.js";
import { parseWhole, sentence } from "./format.js";
import { actions, button, notice } from "./ui.js";

let ids = 0;

/**
 * @template {HTMLElement} Control
 * @param {string} label @param {Control} control @param {Content} [hint]
 */
export function field(label, control, hint) {
  control.id = `field-${++ids}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const element = h("div", { class: "field" },
    h("label", { for: control.id }, label), control, hint && h("p", { class: "hint", id: `${control.id}-hint` }, hint));
  return { element, control };
}

/** @param {string} label @param {Attributes} attributes @param {Content} [hint] */
export function textField(label, attributes, hint) {
  const made = field(label, h("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes }), hint);
  return { ...made, read: () => made.control.value.trim() };
}

/** A list with an item on each line. Until it is edited, it keeps items that a line cannot hold. @param {string} label @param {string} name @param {string[] | undefined} items @param {Content} [hint] */
export function linesField(label, name, items, hint) {
  const made = field(label, h("textarea", { name, rows: Math.min(Math.max(items?.length ?? 0, 2), 8), spellcheck: "false", autocapitalize: "off" }, items?.join("\n")), hint);
  const untouched = made.control.value;
  return { ...made, read: () => (made.control.value === untouched ? items : made.control.value.split("\n").filter((line) => line.trim())) };
}

/** A whole number, which may be written as 1e5 or 100k. @param {string} label @param {Attributes} attributes @param {Content} [hint] */
export function wholeField(label, attributes, hint) {
  const made = textField(label, attributes, hint);
  const least = Number(attributes.min ?? -Infinity);
  made.control.addEventListener("input", () => {
    const value = parseWhole(made.read());
    const fault = value === undefined ? "Give a whole number, such as 500, 1e5 or 100k." : value < least ? `Give at least ${least}.` : "";
    made.control.setCustomValidity(made.control.value && fault);
  });
  return { ...made, read: () => parseWhole(made.read()) };
}

/** The shortest decimal that stands for a whole amount, such as 0.01 for 10,737,418 bytes in GiB. @param {number} amount @param {number} unit */
function inUnits(amount, unit) {
  const roundings = Array.from({ length: 17 }, (_, i) => Number((amount / unit).toPrecision(i + 1)));
  return roundings.find((rounded) => Math.round(rounded * unit) === amount) ?? amount / unit;
}

/** An amount that is typed in a larger unit than the API's. @param {string} label @param {number} unit @param {number | undefined} amount @param {Attributes} attributes @param {Content} [hint] */
export function amountField(label, unit, amount, attributes, hint) {
  const made = textField(label, { type: "number", min: 0, step: "any", value: amount === undefined ? "" : inUnits(amount, unit), ...attributes }, hint);
  return { ...made, read: () => (made.read() ? Math.round(made.control.valueAsNumber * unit) : undefined) };
}

/** @param {string} label @param {string} name @param {[value: string, label: string][]} options @param {string} chosen @param {Content} [hint] */
export function choiceField(label, name, options, chosen, hint) {
  return field(label, h("select", { name }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text))), hint);
}

/** @param {Content} label @param {Attributes} attributes @param {string} [hint] */
export function checkbox(label, attributes, hint) {
  const control = h("input", { type: "checkbox", ...attributes });
  return { control, element: h("label", { class: "check" }, control, h("span", {}, label, hint && h("span", { class: "hint" }, hint))) };
}

/** @param {{element: HTMLElement}[]} fields side by side, where there is room */
export const row = (...fields) => h("div", { class: "row" }, fields.map((made) => made.element));

/** Hides fields, and keeps them from being validated. @param {HTMLElement} element @param {boolean} shown */
export function reveal(element, shown) {
  element.hidden = !shown;
  for (const input of element.querySelectorAll("input")) input.disabled = Boolean(input.closest("[hidden]:not(input)"));
}

/** A fault in what was entered, with the place to correct it. */
export class Mistake extends Error {
  /** @param {string} message @param {HTMLElement} place */
  constructor(message, place) {
    super(message);
    this.place = place;
  }
}

/**
 * A form that runs once at a time, and shows its error where it can be corrected, or else above its buttons.
 * What is entered outlasts a visit to another page. The signal aborts when the user leaves.
 * @param {{confirm: string, danger?: boolean, beside?: Content, submit: (left: AbortSignal) => Promise<unknown>}} options @param {Content[]} content
 */
export function form({ confirm, danger, beside, submit }, ...content) {
  const confirming = h("button", { class: `button ${danger ? "danger" : "primary"}` }, confirm);
  const fault = h("div", { class: "fault" });
  const element = h("form", { class: "stack" }, ...content, fault, actions(beside, confirming));
  watchEdits(element);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (confirming.ariaDisabled) return;
    confirming.ariaDisabled = "true"; // a disabled button would lose the focus
    fault.replaceChildren();
    const left = leaving();
    try {
      await submit(left);
      markSubmitted(element);
    } catch (error) {
      if (left.aborted && !(error instanceof Problem)) fault.append(notice("warning", "This was not sent, because you left the page."));
      else if (error instanceof Mistake) point(error);
      else fault.appendChild(notice("failed", sentence(error))).scrollIntoView({ block: "nearest" });
    }
    confirming.ariaDisabled = null;
  });
  element.addEventListener("invalid", (event) => event.target instanceof Element && event.target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

/** @param {Mistake} mistake */
function point({ message, place }) {
  const note = h("p", { class: "mistake", role: "alert" }, sentence(message));
  place.closest("form")?.addEventListener("submit", () => note.remove(), { once: true, capture: true });
  place.append(note);
  const control = place.querySelector(".picker button, input, textarea");
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  note.scrollIntoView({ block: "center" });
}

/** @param {string} title @param {(close: () => void, closed: AbortSignal) => Content} content */
export function dialog(title, content) {
  const closing = new AbortController();
  const element = h("dialog", { "aria-label": title });
  element.append(h("div", { class: "stack" }, h("h2", {}, title), content(() => element.close(), closing.signal)));
  element.addEventListener("close", () => {
    closing.abort();
    element.remove();
  });
  document.body.appendChild(element).showModal();
}

/**
 * A form in a dialog, which closes when the form has succeeded.
 * @param {{title: string, confirm: string, danger?: boolean, submit: (closed: AbortSignal) => Promise<unknown>}} options @param {Content[]} content
 */
export function ask({ title, submit, ...looks }, ...content) {
  dialog(title, (close, closed) => form({ ...looks, beside: button("Go back", close), submit: (left) => submit(AbortSignal.any([closed, left])).then(close) }, ...content));
}
