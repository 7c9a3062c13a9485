// Draws the page from what is known. Everything goes in as text, never as markup.

/** @import { Status } from "./box/agent.js" */

/** @typedef {{account: string, owner: string, host: boolean, earned: number, open: boolean, may_join: boolean}} Visitor */
/** @typedef {{done: number, failed: number, computeTime: number}} Work */

/**
 * @typedef {object} Model
 * @property {[title: string, story: string]} [unfit] why no box can run here
 * @property {Visitor} [visitor]
 * @property {number} [earnedBefore] by the account, at the first Start
 * @property {boolean} started
 * @property {Status} [status] of the box, while it is started
 * @property {Work} earlier the work of this page's earlier starts
 * @property {string} problem
 * @property {string} accountProblem
 */

const maxNotes = 8;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * Changes only what differs, so that screen readers repeat nothing.
 * @type {(id: string, text: string) => void}
 */
function write(id, text) {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

/** @type {(id: string, shown: unknown) => void} */
const show = (id, shown) => void (element(id, HTMLElement).hidden = !shown);

/** @param {number} number */
const count = (number) => number.toLocaleString("en");

/** @param {number} millis */
function duration(millis) {
  const seconds = millis / 1000;
  if (seconds < 60) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 3600 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {string} text */
const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;

/**
 * @param {Model} model
 * @returns {[state: string, title: string, story: string]}
 */
function describe({ unfit, visitor, started, status, problem }) {
  if (unfit) return ["unfit", ...unfit];
  if (!started) {
    if (!visitor) return ["opening", "Opening", "Asking the station whether it takes browsers."];
    if (!visitor.open) return ["closed", "Closed to browsers", "This station's operator does not take browsers as boxes."];
    if (!visitor.may_join) return ["closed", "For hosts only", "This station takes the tabs of signed-in hosts."];
    return [problem ? "failed" : "stopped", "Stopped", "This tab does no work until you press Start."];
  }
  if (!status) return ["starting", "Starting", "Getting a pass for this tab."];
  if (!status.online || !status.serial) return ["offline", "Connecting", "Trying to reach the station. There is nothing you need to do."];
  if (status.state === "loading") return ["loading", "Loading", "Fetching and checking the program."];
  if (status.state !== "busy") return ["idle", "Waiting for work", "The station wakes this tab when a job needs it."];
  if (status.running === 0) return ["ready", "Ready for tasks", "The program is loaded, and no task is waiting."];
  return ["computing", "Computing", "You can switch to other tabs meanwhile."];
}

/**
 * @param {Model} model
 * @returns {Work}
 */
export function totalWork({ earlier, status }) {
  /** @param {keyof Work} name */
  const total = (name) => earlier[name] + (status?.[name] ?? 0);
  return { done: total("done"), failed: total("failed"), computeTime: total("computeTime") };
}

/** @param {Model} model */
export function draw(model) {
  const [state, title, story] = describe(model);
  element("box", HTMLElement).dataset.state = state;
  document.title = `${model.started ? title : "Lend this tab"} · OddCI`;
  write("state", title);
  write("story", story);
  write("problem", sentence(model.problem));
  show("problem", model.problem);
  drawControls(model);
  drawWork(model);
  drawAccount(model);
}

/** @param {Model} model */
function drawControls({ unfit, visitor, started }) {
  const [start, stop] = [element("start", HTMLButtonElement), element("stop", HTMLButtonElement)];
  const focused = document.activeElement === (started ? start : stop);
  start.disabled = Boolean(unfit) || !visitor?.may_join;
  element("cores", HTMLSelectElement).disabled = started || start.disabled;
  [start.hidden, stop.hidden] = [started, !started];
  if (focused) (started ? stop : start).focus();
  // Following a link in this tab would end its box.
  for (const link of document.links) link.target = started ? "_blank" : "";
}

/** @param {Model} model */
function drawWork(model) {
  const { status } = model;
  const { done, failed, computeTime } = totalWork(model);
  write("done", count(done));
  write("failed", failed ? `${count(failed)} failed` : "");
  write("running", status ? `${status.running} of ${element("cores", HTMLSelectElement).value}` : "0");
  write("queued", status?.queued ? `${count(status.queued)} up next` : "");
  write("time", duration(computeTime));
  show("download", status?.state === "loading" && status.download.size);
  if (status?.download.size) element("download", HTMLProgressElement).value = status.download.have / status.download.size;

  show("facts", status);
  write("box-id", status?.box ?? "");
  write("instance", status?.instance.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") || "none");
  write("serial", status?.serial ? `serial ${status.serial}` : "none yet");
}

/** @param {Model} model */
function drawAccount({ unfit, visitor, earnedBefore, status, accountProblem }) {
  show("account", visitor?.open && !unfit);
  if (!visitor) return;
  const { account, owner, host, earned } = visitor;
  write("credit", host ? count(earned) : "–");
  write("gain", !host ? "for signed-in hosts" : earned > (earnedBefore ?? earned) ? `+${count(earned - (earnedBefore ?? 0))} since Start` : "");
  write("account-title", account ? `Signed in as ${account}` : owner ? "The operator's own tab" : visitor.may_join ? "Sign in to earn credit" : "Sign in to start");
  write("account-story", accountStory(visitor, status));
  show("sign-in", !account);
  show("sign-out", account);
  write("account-problem", sentence(accountProblem));
  show("account-problem", accountProblem);
}

/**
 * @param {Visitor} visitor
 * @param {Status} [status]
 */
function accountStory({ account, owner, host, may_join }, status) {
  if (status && status.owner !== owner) {
    return `This tab's work goes to ${status.owner || "the station's operator"} until you stop and start it again.`;
  }
  if (host) return "Each record of an accepted task earns one credit. The total counts all your boxes.";
  if (owner) return `Its work is booked to the account ${owner}. Sign in to earn credit for another.`;
  if (account) return `This account lacks the host role${may_join ? ", so it earns no credit" : ""}. Ask the operator for it.`;
  return may_join ? "Without an account, this tab's work is a gift to the station." : "Use an account with the host role, or ask the operator for one.";
}

/** @param {string} text goes at the top of the activity, unless it is there already */
export function note(text) {
  const notes = element("notes", HTMLElement);
  if (notes.firstChild?.lastChild?.textContent === text) return;
  const [line, time] = [document.createElement("li"), document.createElement("time")];
  time.textContent = new Date().toLocaleTimeString("en-GB");
  line.append(time, text);
  notes.prepend(line);
  notes.children[maxNotes]?.remove();
  show("no-notes", false);
}
