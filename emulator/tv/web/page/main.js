// The set is on for as long as this page holds its event stream.
import { byId } from "./dom.js";
import { addEntry, clearPanel, showPanel } from "./panel.js";
import { buildRemote, inKeyset, setKeyset } from "./remote.js";
import { runApplication, send, showScreen } from "./screen.js";

/** @import { State, Entry } from "../types.js" */

/** @type {Promise<unknown>} */
let commands = Promise.resolve();

/** Sends commands in their order. @param {string} path */
const command = (path) => (commands = commands.then(() => fetch(path, { method: "POST" })).catch(() => {}));

/** @param {string} text @param {string} tone */
const showSignal = (text, tone) => Object.assign(byId("signal"), { textContent: text, className: `badge ${tone}` });

/** @param {State} state */
function status({ running, applications }) {
  if (running) return `${running.loaded ? "Running" : "Loading"} ${running.name} from ${running.source}`;
  return applications?.length ? "No application is running" : "No application is signalled";
}

/** @param {string} why */
function switchOff(why) {
  runApplication(null);
  showSignal(why, "error");
  byId("status").textContent = "Off";
}

buildRemote((key) => {
  if (key.code === undefined) command(`/keys/${key.name}`);
  else if (inKeyset(key)) send({ type: "key", code: key.code });
});
setKeyset(0);
byId("low-memory").onclick = () => send({ type: "low-memory" });

const stream = new EventSource("/state");
stream.onopen = clearPanel;
stream.onerror = () => switchOff("The set does not answer");
stream.addEventListener("replaced", () => {
  stream.close();
  switchOff("The set is on in another tab. Reload to have it here.");
});
stream.addEventListener("state", ({ data }) => {
  /** @type {State} */
  const state = JSON.parse(data);
  byId("tuner").textContent = state.tuner;
  byId("status").textContent = status(state);
  showSignal(state.signal || "Receiving", state.signal ? "warning" : "good");
  showScreen(state);
  showPanel(state, (program) => command(`/programs/${program}`));
});
stream.addEventListener("entry", ({ data }) => {
  /** @type {Entry} */
  const entry = JSON.parse(data);
  addEntry(entry);
  if (entry.event) send({ type: "event", event: entry.event });
});
