// The page: it starts and stops the box, which runs in a worker, and signs its owner in.

import { findUnfitness, takeSeat } from "./browser.js";
import { reasonOf, request } from "./http.js";
import { draw, element, note, totalWork } from "./view.js";

/**
 * @import { Command, Report } from "./box/main.js"
 * @import { Model } from "./view.js"
 */

const refreshEvery = 3000;
const signOffTimeout = 2000;
const maxCores = 16;

const cores = element("cores", HTMLSelectElement);

/** @type {Model} */
const model = { started: false, earlier: { done: 0, failed: 0, computeTime: 0 }, problem: "", accountProblem: "" };
let stop = () => {};

/** @param {Partial<Model>} change */
const update = (change) => draw(Object.assign(model, change));

async function refresh() {
  /** @type {NonNullable<Model["visitor"]>} */
  const visitor = await (await request("/join/visitor")).json();
  const same = visitor.account === model.visitor?.account;
  update({ visitor, earnedBefore: same ? model.earnedBefore : undefined, problem: model.visitor ? model.problem : "" });
}

/** Only the station knows who is signed in, since a session can end, or change in another tab. */
function refreshIfVisible() {
  if (document.hidden) return;
  refresh().catch((fault) => model.visitor || update({ problem: reasonOf(fault) }));
}

/** Takes the code of the link that oddci serve prints for the operator's own tab. */
async function redeemLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("link");
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  await request("/join/link", { method: "POST", body: JSON.stringify({ code }) }).catch((fault) => update({ accountProblem: reasonOf(fault) }));
}

async function start() {
  update({ started: true, problem: "", earnedBefore: model.earnedBefore ?? model.visitor?.earned });
  try {
    const { seat, leave } = await takeSeat();
    await runBox(seat).finally(leave);
  } catch (fault) {
    model.problem = reasonOf(fault);
  }
  note("Stopped");
  update({ started: false, earlier: totalWork(model), status: undefined });
}

/**
 * Resolves when the box has been stopped, and rejects when it cannot go on.
 * @param {number} seat
 */
function runBox(seat) {
  const box = new Worker("/join/box/main.js", { type: "module" });
  /** @param {Command} command */
  const send = (command) => box.postMessage(command);
  send({ kind: "start", seat, cores: Number(cores.value) });
  return new Promise((resolve, reject) => {
    stop = () => {
      send({ kind: "stop" });
      setTimeout(resolve, signOffTimeout);
    };
    box.onerror = (event) => reject(new Error(event.message ?? "the station did not send the box's code"));
    box.onmessage = (/** @type {MessageEvent<Report>} */ { data }) => {
      if (data.kind === "note") return note(data.text);
      if (data.kind === "ended") return data.problem ? reject(new Error(data.problem)) : resolve(undefined);
      update({ status: data.status });
    };
  }).finally(() => {
    box.onmessage = null;
    box.terminate();
  });
}

/** @param {RequestInit} change */
async function changeSession(change) {
  try {
    await request("/api/v1/session", { ...change, headers: { "Content-Type": "application/json" } });
    element("sign-in", HTMLFormElement).reset();
    model.accountProblem = "";
    await refresh();
    element(model.started ? "stop" : "start", HTMLButtonElement).focus();
  } catch (fault) {
    update({ accountProblem: reasonOf(fault) });
  }
}

const available = Math.min(navigator.hardwareConcurrency || 1, maxCores);
cores.append(...Array.from({ length: available }, (_, i) => new Option(String(i + 1))));
cores.value = String(Math.ceil(available / 2));

element("start", HTMLButtonElement).onclick = start;
element("stop", HTMLButtonElement).onclick = () => stop();
element("sign-out", HTMLButtonElement).onclick = () => {
  stop();
  void changeSession({ method: "DELETE" });
};
element("sign-in", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  const [name, password] = ["name", "password"].map((id) => element(id, HTMLInputElement).value);
  void changeSession({ method: "POST", body: JSON.stringify({ name, password }) });
};
addEventListener("hashchange", () => redeemLink().then(refreshIfVisible));
addEventListener("beforeunload", (event) => model.started && event.preventDefault());
// A closing tab may not get this out. The station then goes by its silence.
addEventListener("pagehide", () => stop());
document.addEventListener("visibilitychange", refreshIfVisible);

async function open() {
  await redeemLink();
  await refresh().catch((fault) => update({ problem: reasonOf(fault) }));
  setInterval(refreshIfVisible, refreshEvery);
}

update({ unfit: findUnfitness() });
if (!model.unfit) void open();
