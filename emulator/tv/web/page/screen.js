// The screen: the picture, and above it the frame in which the application runs.
// The frame is a stranger. It is inert, so it gets no click or key of the user's, and its messages change only how it is shown.
import { byId } from "./dom.js";
import { addEntry, addLack } from "./panel.js";
import { picture } from "./picture.js";
import { setKeyset } from "./remote.js";

/** @import { State, ToApplication, FromApplication } from "../types.js" */

const START_TIMEOUT = 3000;

const screen = byId("screen");

/** @type {HTMLIFrameElement | undefined} */
let frame;
/** @type {ToApplication | undefined} */
let broadcast;
let started = false;

/** @param {ToApplication} message */
export const send = (message) => frame?.contentWindow?.postMessage(message, "*");

/** @param {State["running"]} running */
export function runApplication(running) {
  // Runs count from 1 each time the set is switched on, and the key set is stored under this name.
  const name = running ? `${running.run} ${performance.timeOrigin}` : undefined;
  if (frame?.name === name) return;
  frame?.remove();
  frame = undefined;
  screen.className = "";
  setKeyset(0);
  if (!running) return;
  frame = Object.assign(document.createElement("iframe"), { name, title: "Application", inert: true, src: running.url });
  frame.sandbox.add("allow-scripts", "allow-same-origin", "allow-forms");
  frame.onload = () => setTimeout(checkStarted, START_TIMEOUT, frame);
  started = false;
  screen.append(frame);
}

/** A page that breaks before the terminal's script cannot report that itself. @param {HTMLIFrameElement} loaded */
function checkStarted(loaded) {
  if (loaded === frame && !started) addEntry({ kind: "error", text: "The first page did not start. Check that it is HTML or XHTML, with nothing before an XML declaration." });
}

/** @param {State} state */
export function showScreen({ program, services, running }) {
  const image = picture(services?.find((service) => service.number === program));
  if (byId("picture").getAttribute("src") !== image) byId("picture").setAttribute("src", image);
  byId("picture").hidden = running?.independent ?? false;
  runApplication(running);
  const before = JSON.stringify(broadcast);
  broadcast = { type: "broadcast", broadcast: { program, services, running }, picture: image };
  if (JSON.stringify(broadcast) !== before) send(broadcast);
}

addEventListener("message", (/** @type {MessageEvent<FromApplication | null>} */ { source, data }) => {
  if (!frame || source !== frame.contentWindow) return;
  switch (data?.type) {
    case "document":
      started = true;
      screen.classList.remove("scaled");
      return broadcast && send(broadcast);
    case "visible":
    case "scaled":
      return screen.classList.toggle(data.type, data.value === true);
    case "keyset":
      return typeof data.value === "number" && Array.isArray(data.otherKeys) && setKeyset(data.value, data.otherKeys);
    case "error":
    case "note":
      return typeof data.text === "string" && addEntry({ kind: data.type, text: data.text });
    case "lacks":
      return typeof data.text === "string" && addLack(data.text);
  }
});

// A frame can take the focus by script, and would then hear the keyboard.
addEventListener("blur", () => setTimeout(() => document.activeElement === frame && (frame.blur(), focus())));

new ResizeObserver(() => (screen.style.scale = String(byId("glass").clientWidth / screen.offsetWidth))).observe(byId("glass"));
