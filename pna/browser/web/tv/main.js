// The agent as an HbbTV application: it asks the viewer, and runs the box while the answer is yes.
// Before a yes it makes no key and asks the station for nothing but its code.

import { forget } from "../box/identity.js";
import { runBox, seat } from "./box.js";
import { draw } from "./panel.js";
import { Terminal } from "./terminal.js";

/** @import { Key, Settings } from "./terminal.js" */

/** @type {Key[]} the first is the default */
const colours = ["blue", "red", "green", "yellow"];
const closeAfter = 30_000;
// An OK that was meant for something else must not count as a yes.
const readingTime = 1000;
const yieldFor = 600_000;

/** The viewer's answer. A set whose storage is switched off asks each time. */
class Consent {
  #name;
  /** @type {string | null} */
  answer = null;

  /** @param {string} station */
  constructor(station) {
    this.#name = `oddci-consent ${station}`;
    try {
      this.answer = localStorage.getItem(this.#name);
    } catch {}
  }

  /** @param {"yes" | "no"} answer */
  record(answer) {
    this.answer = answer;
    try {
      localStorage.setItem(this.#name, answer);
    } catch {}
  }
}

class Application {
  #running = new AbortController();
  /** Settles when the last box has ended, and so can no longer store its key. */
  #ended = Promise.resolve();
  #done = 0;
  #open = false;
  #closeTimer = 0;
  #keysTimer = 0;
  #resumeTimer = 0;
  #settings;
  #terminal;
  #colour;
  #consent;

  /**
   * @param {Settings} settings
   * @param {Terminal} terminal
   * @param {Key} colour the key that opens the panel
   */
  constructor(settings, terminal, colour) {
    this.#settings = settings;
    this.#terminal = terminal;
    this.#colour = colour;
    this.#consent = new Consent(settings.station);
    terminal.onLowMemory(() => this.#yield());
    addEventListener("pagehide", () => this.#stop());
    if (this.#agreed()) this.#start();
    if (this.#consent.answer) this.#close();
    else this.#show();
  }

  #agreed() {
    return this.#consent.answer === "yes";
  }

  #start() {
    const { signal } = (this.#running = new AbortController());
    this.#ended = this.#ended.then(() => runBox(this.#settings, this.#terminal, signal, (done) => this.#count(done)));
  }

  #stop() {
    clearTimeout(this.#resumeTimer);
    this.#running.abort();
  }

  #yield() {
    if (!this.#agreed()) return;
    this.#stop();
    this.#resumeTimer = setTimeout(() => this.#start(), yieldFor);
  }

  /** @param {"yes" | "no"} answer */
  #answer(answer) {
    const withdrawn = this.#agreed();
    this.#consent.record(answer);
    this.#stop();
    if (answer === "yes") this.#start();
    else if (withdrawn) this.#ended = this.#ended.then(() => forget(seat)).catch(console.error);
    this.#close();
  }

  /** @param {number} done */
  #count(done) {
    if (done === this.#done) return;
    this.#done = done;
    if (this.#open) this.#draw();
  }

  #draw() {
    const { title, question, agree, decline, change, about, withdraw, close, tasks } = this.#settings.words;
    if (this.#agreed()) draw({ title, text: about, figure: `${tasks} ${this.#done}`, choices: [["OK", withdraw], ["BACK", close]] });
    else draw({ title, text: question, figure: "", choices: [["OK", agree], ["BACK", decline], [this.#colour, change]] });
  }

  #show() {
    this.#open = true;
    this.#draw();
    this.#terminal.setVisible(true);
    const close = () => this.#close();
    const refuse = () => this.#answer("no");
    const choices = this.#agreed() ? { enter: refuse, back: close } : { enter: () => this.#answer("yes"), back: refuse };
    this.#terminal.takeKeys({ [this.#colour]: close });
    this.#keysTimer = setTimeout(() => this.#terminal.takeKeys({ [this.#colour]: close, ...choices }), readingTime);
    this.#closeTimer = setTimeout(close, closeAfter);
  }

  #close() {
    this.#open = false;
    clearTimeout(this.#keysTimer);
    clearTimeout(this.#closeTimer);
    draw();
    this.#terminal.setVisible(false);
    this.#terminal.takeKeys({ [this.#colour]: () => this.#show() });
  }
}

/**
 * @param {Settings} settings
 * @param {HTMLScriptElement} tag the loader's
 */
export function run(settings, tag) {
  const colour = colours.find((colour) => colour === tag.getAttribute("data-key")?.toLowerCase()) ?? colours[0];
  new Application(settings, new Terminal(tag.hasAttribute("data-alone")), colour);
}
