// A box's end of the direct channel: as much of the NATS client protocol as it needs,
// over a WebSocket. It never gives up, and queues nothing while it is offline.

import { concat, nothing, textOf, utf8 } from "../wire/codec.js";
import { algorithmOf, p256 } from "../wire/signature.js";

/** @import { Bytes } from "../wire/codec.js" */

const firstRetry = 500;
// A link that is silent for this long is asked, and after as long again given up.
const silence = 20_000;
const lineEnd = utf8("\r\n");

/**
 * Draws from the upper three quarters of a window that doubles, so that an audience
 * which lost the station together does not return together.
 * @param {number} failures
 */
export const backoff = (failures, longest = 4000) => Math.min(firstRetry * 2 ** failures, longest) * (1 - 0.75 * Math.random());

/**
 * @typedef {object} LinkConfig
 * @property {string} url
 * @property {string} user the box's public key, as NATS writes it
 * @property {CryptoKey} key
 * @property {number} [longestRetry]
 * @property {() => string} token for the next connection
 * @property {Record<string, (message: Bytes) => void>} subscriptions by subject
 * @property {() => void} changed is told when the link goes up or down
 * @property {() => void} lost is told when it was up, and no longer is
 */

export class Link {
  online = false;
  #config;
  /** @type {WebSocket | undefined} */
  #socket;
  #unread = nothing;
  #failures = 0;
  #timer = 0;

  /** @param {LinkConfig} config */
  constructor(config) {
    this.#config = config;
    this.#dial();
  }

  /**
   * Returns whether the message could be sent.
   * @param {string} subject
   * @param {Bytes} message
   */
  publish(subject, message) {
    if (this.online) this.#socket?.send(concat([utf8(`PUB ${subject} ${message.length}\r\n`), message, lineEnd]));
    return this.online;
  }

  /** Resolves when what was published has left. */
  close() {
    const socket = this.#hangUp();
    return new Promise((resolve) => (socket ? (socket.onclose = resolve) : resolve(undefined)));
  }

  #dial() {
    const socket = (this.#socket = new WebSocket(this.#config.url));
    socket.binaryType = "arraybuffer";
    socket.onmessage = (/** @type {MessageEvent<ArrayBuffer>} */ { data }) => this.#read(new Uint8Array(data));
    socket.onclose = () => this.#redial();
    this.#after(silence, () => this.#redial());
  }

  #redial() {
    if (this.online) this.#config.lost();
    this.#hangUp();
    this.#after(backoff(this.#failures++, this.#config.longestRetry), () => this.#dial());
    this.#config.changed();
  }

  #hangUp() {
    const socket = this.#socket;
    clearTimeout(this.#timer);
    [this.#socket, this.online, this.#unread] = [undefined, false, nothing];
    if (socket) socket.onmessage = socket.onclose = null;
    socket?.close();
    return socket;
  }

  /**
   * @param {number} delay
   * @param {() => void} act
   */
  #after(delay, act) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, delay);
  }

  /** @param {Bytes} frame which may hold several operations, or part of one */
  #read(frame) {
    this.#after(silence, () => {
      this.#socket?.send(utf8("PING\r\n"));
      this.#after(silence, () => this.#redial());
    });
    this.#unread = this.#unread.length ? concat([this.#unread, frame]) : frame;
    for (let start; (start = this.#unread.indexOf(lineEnd[1]) + 1); ) {
      const line = textOf(this.#unread.subarray(0, start)).trim();
      const words = line.split(" ");
      const size = words[0] === "MSG" ? Number(words[words.length - 1]) : 0;
      const end = start + (words[0] === "MSG" ? size + lineEnd.length : 0);
      if (end > this.#unread.length) return;
      const payload = this.#unread.subarray(start, start + size);
      this.#unread = this.#unread.subarray(end);
      if (words[0] === "MSG") this.#config.subscriptions[words[1]]?.(payload);
      else this.#obey(words[0], line.slice(words[0].length));
    }
  }

  /**
   * An error needs no answer: the server hangs up after any that matters.
   * @param {string} operation
   * @param {string} argument
   */
  #obey(operation, argument) {
    if (operation === "PING") {
      this.#socket?.send(utf8("PONG\r\n"));
    } else if (operation === "INFO" && !this.online) {
      void this.#prove(JSON.parse(argument).nonce);
    } else if (operation === "PONG" && !this.online) {
      [this.online, this.#failures] = [true, 0];
      this.#config.changed();
    }
  }

  /**
   * Signs in by signing the server's nonce. The answer to the ping shows that the box was admitted.
   * @param {string} nonce
   */
  async #prove(nonce) {
    const { user, key, token, subscriptions } = this.#config;
    const socket = this.#socket;
    const algorithm = algorithmOf(key);
    const signature = new Uint8Array(await crypto.subtle.sign(algorithm, key, utf8(nonce)));
    const sig = btoa(String.fromCharCode(...signature)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
    const lines = [
      `CONNECT ${JSON.stringify({ [algorithm === p256 ? "name" : "nkey"]: user, sig, auth_token: token(), verbose: false })}`,
      ...Object.keys(subscriptions).map((subject, i) => `SUB ${subject} ${i + 1}`),
      "PING\r\n",
    ];
    if (socket === this.#socket) socket?.send(utf8(lines.join("\r\n")));
  }
}
