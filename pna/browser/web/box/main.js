// The box's own thread. Browsers slow the timers of a hidden page to one a minute,
// which would cost its heartbeats, but not those of a worker.

import { reasonOf } from "../http.js";
import { Agent } from "./agent.js";
import { measure } from "./attributes.js";
import { enrol } from "./enrol.js";
import { Tuner, getPass } from "./tuner.js";

/** @import { Status } from "./agent.js" */

/** @typedef {{kind: "start", seat: number, cores: number} | {kind: "stop"}} Command */
/** @typedef {{kind: "status", status: Status} | {kind: "note", text: string} | {kind: "ended", problem: string}} Report */

const statusEvery = 100;

/** @type {Agent | undefined} */
let agent;
let statusTimer = 0;

/** @param {Report} report */
const tell = (report) => postMessage(report);

function tellStatus() {
  statusTimer = 0;
  if (agent) tell({ kind: "status", status: agent.status() });
}

/** @param {{seat: number, cores: number}} command */
async function start({ seat, cores }) {
  /** @param {string} text */
  const note = (text) => tell({ kind: "note", text });
  const enrolled = await enrol(seat, getPass, note);
  agent = new Agent({
    ...enrolled, note,
    station: location.origin,
    attributes: measure(cores),
    tune: (config) => new Tuner(enrolled.pass, config),
    changed: () => (statusTimer ||= setTimeout(tellStatus, statusEvery)),
    refused: end,
  });
}

/** @param {string} problem */
async function end(problem) {
  await agent?.stop();
  tellStatus();
  tell({ kind: "ended", problem });
}

onmessage = (/** @type {MessageEvent<Command>} */ { data }) => {
  if (data.kind === "start") start(data).catch((fault) => end(reasonOf(fault)));
  else void end("");
};
