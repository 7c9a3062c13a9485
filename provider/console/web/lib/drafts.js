// Keeps a page whose form has been filled in when the user leaves it, and shows it again
// at its address. The elements themselves are kept, in memory, so chosen files and added
// blocks stay and nothing is stored. Password fields are emptied.
import { byId, h } from "./dom.js";
import { button } from "./ui.js";

const MOST_DRAFTS = 10;

/** The event on the document when a page has come back. */
export const RESTORED = "restored";

/** @typedef {{address: string, content: Node, dialogs: HTMLDialogElement[], life: AbortController}} Page */

/** @type {Map<string, Page>} by address, the oldest first */
const drafts = new Map();
/** @type {WeakMap<Element, "edited" | "submitted">} */
const states = new WeakMap();
/** @type {Page | undefined} */
let current;
let visit = new AbortController();

/** Aborts when the user leaves the page, even if it is kept. */
export const leaving = () => visit.signal;

/** @param {HTMLFormElement} form */
export function watchEdits(form) {
  const edited = () => states.set(form, "edited");
  form.addEventListener("input", ({ target }) => (target instanceof HTMLInputElement && target.type === "password") || edited());
}

/** @param {HTMLFormElement} form */
export const markSubmitted = (form) => states.has(form) && states.set(form, "submitted");

/** @param {Node[]} nodes */
const formsIn = (...nodes) => nodes.flatMap((node) => (node instanceof Element ? [...node.querySelectorAll("form")] : []));

/** @param {Node[]} nodes */
const hasUnsent = (...nodes) => formsIn(...nodes).some((form) => states.get(form) === "edited");

/** Takes the page off the screen. @param {string} [address] its last, if it may have changed that */
export function leavePage(address) {
  visit.abort();
  visit = new AbortController();
  const page = current;
  const dialogs = [...document.querySelectorAll("dialog")].filter((dialog) => dialog.open);
  current = undefined;
  for (const dialog of dialogs) {
    if (!page || !hasUnsent(dialog)) {
      dialog.close();
      continue;
    }
    dialog.remove();
    dialog.removeAttribute("open");
    page.dialogs.push(dialog);
  }
  if (!page) return;
  const forms = formsIn(page.content, ...page.dialogs);
  for (const input of forms.flatMap((form) => [...form.querySelectorAll("input")])) if (input.type === "password") input.value = "";
  page.address = address ?? page.address;
  discard(page.address);
  drafts.set(page.address, page);
  if (!forms.some((form) => states.has(form))) discard(page.address);
  [...drafts.keys()].slice(0, -MOST_DRAFTS).forEach(discard);
}

/**
 * Shows the page that was kept at an address, or else a new one. A form that has been
 * submitted comes back only by Back or Forward.
 * @param {string} address @param {(signal: AbortSignal) => Node} build
 */
export function enterPage(address, build) {
  const byHistory = history.state === "visited";
  history.replaceState("visited", "");
  const candidate = drafts.get(address);
  if (candidate && !byHistory && !hasUnsent(candidate.content, ...candidate.dialogs)) discard(address);
  const kept = drafts.get(address);
  drafts.delete(address);
  const life = new AbortController();
  const page = (current = kept ?? { address, content: build(life.signal), dialogs: [], life });
  byId("page").replaceChildren(page.content);
  byId("page").focus({ preventScroll: true });
  if (!kept) return;
  function startOver() {
    leavePage();
    discard(address);
    enterPage(address, build);
  }
  if (formsIn(page.content).length) byId("page").prepend(h("p", { class: "draft muted" }, "This is what you had entered.", button("Start over", startOver, "small")));
  for (const dialog of page.dialogs.splice(0)) if (hasUnsent(dialog)) document.body.appendChild(dialog).showModal();
  document.dispatchEvent(new Event(RESTORED));
}

/** @param {string} address */
function discard(address) {
  drafts.get(address)?.life.abort();
  drafts.delete(address);
}

export const discardDrafts = () => [...drafts.keys()].forEach(discard);

// Drafts do not outlive the document, so the browser asks before the form on screen is lost.
addEventListener("beforeunload", (event) => hasUnsent(document.body) && event.preventDefault());
