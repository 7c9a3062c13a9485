// When a box joins, leaves and reports. This is the Go package pna/monitor for
// one box, and a test holds the two to the same transcripts. Tabs come one by one, so
// they need no slow start. Times are in ms.

import { verifyControl } from "../wire/control.js";
import { encodeHeartbeat, parseReset } from "../wire/heartbeat.js";
import { keeps, suits, wakes } from "../wire/order.js";
import { Images } from "./images.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Control } from "../wire/control.js"
 * @import { State, Stay } from "../wire/heartbeat.js"
 * @import { Attributes } from "../wire/order.js"
 * @import { Program } from "./images.js"
 */

/**
 * @typedef {object} MonitorConfig No callback may call the monitor back.
 * @property {string} box
 * @property {Attributes} attributes
 * @property {CryptoKey} trust
 * @property {bigint} serial the highest that was heard before
 * @property {number} boot
 * @property {() => number} random
 * @property {(message: Bytes) => boolean} beat sends a heartbeat, and says whether it could
 * @property {(program: Program) => void} prepare is answered by a call of prepared
 * @property {(from: State, to: State) => void} moved
 */

const longestRest = 1000;
const countedAfter = 5000;
const soonestRoutine = 0.15;

export class Monitor {
  /** @type {State} */
  state = "idle";
  /** @type {Stay | undefined} */
  #stay;
  /** @type {Stay[]} the last direct one that it obeyed, for each listed instance */
  #resets = [];
  /**
   * Answering a wakeup that was worked out without this box would overfill the instance. It is
   * announced by its first heartbeat, and counted at the next control file or after countedAfter.
   * @type {"waiting" | "unheard" | "announced" | "counted"}
   */
  #standing = "waiting";
  #announcedAt = 0;
  /** from which the time of its first heartbeat was drawn */
  #window = 0;
  /** @type {Control} until one is heard, this has no interval */
  #control;
  #controlAt = 0;
  #now = 0;
  #due = Infinity;
  #sequence = 0;
  #unreported = false;
  #config;

  /** @param {MonitorConfig} config */
  constructor(config) {
    this.#config = config;
    this.#control = { serial: config.serial, interval: 0, spread: 0, start: 0, window: 0, orders: [], channel: 0 };
    this.images = new Images(config.prepare);
  }

  /**
   * Returns the file's content when that is new, and throws when it is refused.
   * @param {number} now
   * @param {Bytes} file
   */
  async hearControl(now, file) {
    const control = await verifyControl(file, this.#config.trust);
    const last = this.#control;
    if (control.serial < last.serial) throw new Error("the control file is older than one already heard");
    if (control.serial === last.serial && last.interval) return undefined;
    [this.#now, this.#controlAt, this.#control] = [now, now, { ...control }];
    const left = this.#due - now;
    if (!last.interval) this.#due = this.#draw(control.window, 0, 1);
    else if (left > 0 && !this.#unreported) {
      this.#due = now + Math.round(this.#standing === "waiting" ? (left / last.window) * control.window : left * (control.interval / last.interval));
    }
    if (this.#standing === "announced") this.#standing = "counted";
    this.#decide();
    this.images.keepOnly(control.orders);
    return control;
  }

  /**
   * Sends the heartbeat if it is due, and returns how long the next call can wait.
   * Any other call may shorten that wait.
   * @param {number} now
   */
  tick(now) {
    this.#now = now;
    const lasting = this.#control.orders.filter(({ lifetime }) => !lifetime || now - this.#controlAt < lifetime);
    if (lasting.length < this.#control.orders.length) {
      this.#control.orders = lasting;
      this.#decide();
      this.images.keepOnly(lasting);
    }
    if (now >= this.#due) this.#beat(false);
    return Math.min(this.#due - now, longestRest);
  }

  /**
   * @param {number} now
   * @param {Program} program
   */
  prepared(now, program) {
    this.#now = now;
    this.images.prepared(program.name);
    this.#decide();
  }

  /**
   * Takes a direct reset, unless it is a late copy of one for an earlier stay.
   * @param {number} now
   * @param {Bytes} message
   */
  reset(now, message) {
    const reset = parseReset(message);
    this.#now = now;
    if (!covers(reset, this.#stay)) return;
    this.#resets = [...this.#resets.filter(({ instance }) => instance !== reset.instance), reset];
    this.#move("idle");
    this.#decide();
    this.#due = now; // the station has paced its resets already
  }

  /**
   * Reports at once over a new connection.
   * @param {number} now
   */
  connected(now) {
    this.#now = now;
    if (!this.#control.interval) return;
    if (this.#standing !== "waiting") this.#standing = "unheard";
    this.#beat(true);
  }

  /**
   * Says at once that the box is leaving, so that it is replaced without delay.
   * @param {number} now
   */
  signOff(now) {
    this.#now = now;
    this.#move("paused");
    if (this.#sequence) this.#beat(false);
  }

  /** A busy box's instance, and what it runs. */
  assignment() {
    const order = this.#order();
    const program = this.state === "busy" && order && this.images.want(order).program;
    return program ? { instance: order.instance, program } : undefined;
  }

  #order() {
    return this.#control.orders.find(({ instance }) => instance === this.#stay?.instance);
  }

  /** Applies the control file: first its reset, then the wakeups. */
  #decide() {
    const { box, attributes } = this.#config;
    const { orders } = this.#control;
    let order = this.#order();
    this.#resets = this.#resets.filter((reset) => orders.some(({ instance }) => instance === reset.instance));
    if (this.#stay && !(order && keeps(order, box))) this.#move("idle");
    if (this.state === "idle") {
      order = orders.find((order) => !this.#resets.some((reset) => covers(reset, order)) && wakes(order, box, attributes));
      if (order && this.#standing === "counted") this.#move("loading", order);
    }
    // Also a box that is not yet counted fetches the image.
    if (order && this.images.want(order).ready && this.state === "loading") this.#move("busy", this.#stay);
    if (this.#stay) orders.filter((next) => next.upcoming && suits(next, attributes)).forEach((next) => this.images.want(next));
  }

  /**
   * @param {State} to
   * @param {Stay} [stay]
   */
  #move(to, stay) {
    const from = this.state;
    if (from === to) return;
    [this.state, this.#stay] = [to, stay];
    // The heartbeat is brought forward only once: drawing again for a second change
    // would crowd the audience's reports toward the start of the spread.
    if (!this.#unreported && this.#heard()) {
      const { spread, interval } = this.#control;
      this.#unreported = true;
      if (spread < interval) this.#due = Math.min(this.#due, this.#draw(spread, 0, 1));
    }
    this.#config.moved(from, to);
  }

  #heard() {
    return this.#standing === "announced" || this.#standing === "counted";
  }

  /** @param {boolean} dialed */
  #beat(dialed) {
    const { boot, attributes, beat } = this.#config;
    const { interval, serial, start, window, channel } = this.#control;
    if (this.#standing === "announced" && (!start || this.#now >= this.#announcedAt + countedAfter)) {
      this.#standing = "counted";
      this.#decide();
    }
    if (this.#standing === "waiting" && !dialed) this.#window = window;
    // After a report the next heartbeat falls anywhere in an interval, so that a burst does not recur.
    this.#due = this.#heard() && !this.#unreported ? this.#draw(interval, 0.95, 1.05) : this.#draw(interval, soonestRoutine, 1 + soonestRoutine);
    this.#unreported = false;
    const sent = beat(encodeHeartbeat({
      boot, sequence: this.#sequence + 1, serial, state: this.state, stay: this.#stay, attributes,
      uncounted: this.#standing !== "counted", dialed, window: this.#window, channel,
    }));
    if (!sent) {
      this.#standing = "unheard";
      return;
    }
    [this.#sequence, this.#window] = [this.#sequence + 1, 0];
    if (!this.#heard()) [this.#standing, this.#announcedAt] = ["announced", this.#now];
  }

  /**
   * Draws a time between two shares of a period from now.
   * @param {number} period
   * @param {number} from
   * @param {number} to
   */
  #draw(period, from, to) {
    return this.#now + Math.floor(period * (from + (to - from) * this.#config.random()));
  }
}

/**
 * @param {Stay | undefined} reset
 * @param {Stay | undefined} stay
 */
const covers = (reset, stay) => reset && stay && reset.instance === stay.instance && stay.generation <= reset.generation;
