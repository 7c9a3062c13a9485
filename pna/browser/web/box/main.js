// The box's own thread. Browsers slow the timers of a hidden page to one a minute,
// which would cost its heartbeats, but not those of a worker.

import { reasonOf } from "../http.js";
import { fromHex, hex } from "../wire/codec.js";
import { Agent } from "./agent.js";
import { measure } from "./attributes.js";
import { boot } from "./identity.js";
import { getPass } from "./tuner.js";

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
  const { identity, save } = await boot(seat);
  const pass = await getPass(hex(new Uint8Array(await crypto.subtle.exportKey("raw", identity.keys.publicKey))));
  if (identity.trust !== pass.trust) [identity.trust, identity.serial] = [pass.trust, 0n]; // another station has this address now
  agent = new Agent({
    pass, identity,
    trust: await crypto.subtle.importKey("raw", fromHex(pass.trust), "Ed25519", false, ["verify"]),
    attributes: measure(cores),
    heard: (serial) => {
      identity.serial = serial;
      save().catch((fault) => tell({ kind: "note", text: `Cannot store the serial: ${reasonOf(fault)}` }));
    },
    changed: () => (statusTimer ||= setTimeout(tellStatus, statusEvery)),
    note: (text) => tell({ kind: "note", text }),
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
