// The set's HbbTV objects, which the agent may share with a broadcaster's application.

/**
 * @typedef {object} Settings what the station writes into the loader
 * @property {string} station its URL
 * @property {string} code the URL of main.js
 * @property {number} tag the carousel's component tag
 * @property {Record<"title" | "question" | "agree" | "decline" | "change" | "about" | "withdraw" | "close" | "tasks", string>} words
 */

/** @typedef {{value: number, setValue(value: number): number}} Keyset */
/** @typedef {{keyset: Keyset, currentChannel?: {onid: number, tsid: number, sid: number}, getFreeMem?(): number}} PrivateData */
/** @typedef {{show(): void, hide(): void, privateData: PrivateData}} Application */
/** @typedef {HTMLObjectElement & {getOwnerApplication(document: Document): Application, onLowMemory: (() => void) | null}} Manager */

/** Each key's group in a key set, and its usual code. */
export const keys = {
  red: { group: 0x1, code: 403 },
  green: { group: 0x2, code: 404 },
  yellow: { group: 0x4, code: 405 },
  blue: { group: 0x8, code: 406 },
  enter: { group: 0x10, code: 13 },
  back: { group: 0x10, code: 461 },
};

/** @typedef {keyof typeof keys} Key */

const managerType = "application/oipfApplicationManager";
// A host application sets the key set without regard to the agent's keys.
const reclaimEvery = 1000;

/** Sets choose their own codes, and name them in KeyEvent. @param {Key} key */
const codeOf = (key) => Reflect.get(window, "KeyEvent")?.[`VK_${key.toUpperCase()}`] ?? keys[key].code;

export class Terminal {
  /** @type {Partial<Record<Key, () => void>>} */
  #actions = {};
  #hostKeys = 0;
  #lastSet = -1;
  #alone;
  #manager;
  #application;

  /** @param {boolean} alone whether the agent is the whole application */
  constructor(alone) {
    this.#alone = alone;
    const found = document.querySelector(`object[type="${managerType}" i]`);
    this.#manager = /** @type {Manager} */ (found ?? Reflect.get(window, "oipfObjectFactory").createApplicationManagerObject());
    this.#application = this.#manager.getOwnerApplication(document);
    addEventListener("keydown", (event) => this.#press(event), true);
    if (!alone) setInterval(() => this.#claimKeys(), reclaimEvery);
  }

  /** A host application stays visible, since the set does not tell whether it was. @param {boolean} visible */
  setVisible(visible) {
    if (visible) this.#application.show();
    else if (this.#alone) this.#application.hide();
  }

  /** @param {Partial<Record<Key, () => void>>} actions the only keys that the agent takes from now on */
  takeKeys(actions) {
    this.#actions = actions;
    this.#claimKeys();
  }

  /** A listener leaves a host application's onLowMemory alone. @param {() => void} listener */
  onLowMemory(listener) {
    if (this.#alone) this.#manager.onLowMemory = listener;
    else this.#manager.addEventListener("LowMemory", listener);
  }

  /** Returns undefined if the set does not tell. */
  freeMiB() {
    const bytes = this.#application.privateData.getFreeMem?.() ?? -1;
    return bytes < 0 ? undefined : bytes / 2 ** 20;
  }

  /**
   * Reads a file in a carousel of the current service, in the only way that sets promise.
   * @param {number} tag
   * @param {string} path
   * @param {AbortSignal} signal
   * @returns {Promise<string>}
   */
  read(tag, path, signal) {
    return new Promise((resolve, reject) => {
      const channel = this.#application.privateData.currentChannel;
      if (!channel || signal.aborted) throw new Error("the set is not tuned in");
      const request = new XMLHttpRequest();
      const abort = () => request.abort();
      signal.addEventListener("abort", abort);
      request.onloadend = () => {
        signal.removeEventListener("abort", abort);
        if (request.status === 200) resolve(request.responseText);
        else reject(new Error(`the carousel has no ${path}`));
      };
      request.open("GET", `dvb://${[channel.onid, channel.tsid, channel.sid, tag].map((id) => id.toString(16)).join(".")}/${path}`);
      request.send();
    });
  }

  #taken() {
    return /** @type {Key[]} */ (Object.keys(this.#actions));
  }

  #claimKeys() {
    const { keyset } = this.#application.privateData;
    if (!this.#alone && keyset.value !== this.#lastSet) this.#hostKeys = keyset.value;
    const wanted = this.#taken().reduce((groups, key) => groups | keys[key].group, this.#hostKeys);
    if (wanted !== keyset.value) keyset.setValue(wanted);
    this.#lastSet = keyset.value;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const key = this.#taken().find((key) => codeOf(key) === event.keyCode);
    if (!key) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!event.repeat) this.#actions[key]?.();
  }
}
