// Drives the monitor and the leases in real time, between the tuner, the direct
// channel and the sandboxes.

import { Refusal, reasonOf } from "../http.js";
import { Pool } from "../sandbox/pool.js";
import { Malformed } from "../wire/codec.js";
import { subject } from "../wire/heartbeat.js";
import { failed } from "../wire/task.js";
import { Leases } from "./leases.js";
import { Monitor } from "./monitor.js";
import { Link } from "./nats.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Attributes } from "../wire/order.js"
 * @import { Identity } from "./identity.js"
 * @import { Program } from "./images.js"
 * @import { Run } from "./run.js"
 * @import { Pass, Source, TunerConfig } from "./tuner.js"
 */

/** @typedef {ReturnType<Agent["status"]>} Status */

/**
 * @typedef {object} AgentConfig
 * @property {string} station its URL
 * @property {number} [longestRetry] the most ms between two tries to connect
 * @property {(config: TunerConfig) => Source} tune
 * @property {Pass} pass
 * @property {Identity} identity
 * @property {CryptoKey} trust
 * @property {Attributes} attributes
 * @property {(serial: bigint) => void} heard
 * @property {() => void} changed is told that the status may be new
 * @property {(text: string) => void} note is told what the owner may want to know
 * @property {(reason: string) => void} refused is told that the station no longer wants this box
 */

const now = () => Math.floor(performance.now());

export class Agent {
  #work = { done: 0, failed: 0, computeTime: 0 };
  #serial = "";
  #timer = 0;
  #stopped = false;
  /** @type {Map<Run, AbortController>} */
  #running = new Map();
  #config;
  #pool;
  #monitor;
  #leases;
  #link;
  #tuner;

  /** @param {AgentConfig} config */
  constructor(config) {
    const { pass, identity, trust, attributes, note, changed } = (this.#config = config);
    const { box } = pass;
    this.#pool = new Pool((attributes.numbers.get("mem") ?? 0) * 2 ** 20);
    this.#monitor = new Monitor({
      box, attributes, trust, serial: identity.serial, boot: identity.boot, random: Math.random,
      beat: (message) => this.#link.publish(subject("beat", box), message),
      prepare: (program) => void this.#prepare(program),
      moved: (from, to) => {
        if (from === "busy") {
          this.#leases.drop();
          this.#pool.rest();
        }
        if (to === "loading") note("Woken for an instance");
        if (to === "idle") note("Released from the instance");
      },
    });
    this.#leases = new Leases({
      cores: attributes.numbers.get("cores") ?? 1,
      send: (message) => this.#link.publish(subject("result", box), message),
      abort: (run) => this.#running.get(run)?.abort(),
      closed: ({ outcome }) => this.#work[failed(outcome) ? "failed" : "done"]++,
    });
    this.#link = new Link({
      url: `${config.station.replace("http", "ws")}/nats`, user: pass.user, key: identity.keys.privateKey, token: () => pass.token,
      longestRetry: config.longestRetry,
      lost: () => this.#tuner.recheck(),
      subscriptions: {
        [subject("reset", box)]: (message) => this.#step(() => this.#monitor.reset(now(), message)),
        [subject("lease", box)]: (message) => this.#step(() => this.#leases.receive(now(), message, this.#monitor.assignment())),
      },
      changed: () => {
        note(this.#link.online ? "Connected to the station" : "No connection to the station");
        this.#step(() => this.#link.online && this.#monitor.connected(now()));
      },
    });
    this.#tuner = config.tune({
      hearControl: (file) => this.#hearControl(file),
      hearImage: async (digest, content) => {
        await this.#monitor.images.hear(digest, content);
        this.#step();
      },
      progressed: changed,
      failed: (fault) => {
        if (fault instanceof Refusal) config.refused(fault.message);
        else if (this.#link.online) note(`Asking the station again: ${reasonOf(fault)}`);
      },
    });
    void this.#tuner.follow();
  }

  status() {
    return {
      ...this.#work,
      box: this.#config.pass.box,
      owner: this.#config.pass.owner,
      serial: this.#serial,
      online: this.#link.online,
      state: this.#monitor.state,
      instance: this.#monitor.assignment()?.instance ?? "",
      download: this.#tuner.progress(),
      running: this.#leases.at("running").length,
      queued: this.#leases.at("waiting", "fetching", "queued").length,
    };
  }

  /** Ends the tasks, and tells the station, which deals them again at once. */
  stop() {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#tuner.stop();
    this.#monitor.signOff(now());
    return this.#link.close();
  }

  /** @param {Bytes} file */
  async #hearControl(file) {
    const control = await this.#monitor.hearControl(now(), file);
    if (!control || this.#stopped) return;
    if (!this.#serial) this.#config.note("The control file has the station's signature");
    this.#serial = String(control.serial);
    this.#config.heard(control.serial);
    this.#step();
  }

  /**
   * The box turns busy even with a program that cannot run: its tasks then fail with
   * the reason, which the client would otherwise never see.
   * @param {Program} program
   */
  async #prepare(program) {
    const verdict = await this.#pool.prepare(program).then(
      () => "The program has the digest that the station signed",
      (fault) => `The program cannot run: ${reasonOf(fault)}`,
    );
    this.#config.note(verdict);
    this.#step(() => this.#monitor.prepared(now(), program));
  }

  /**
   * Changes the cores, and then does what they ask for. A malformed message changes nothing.
   * @param {() => void} [change]
   */
  #step(change) {
    if (this.#stopped) return;
    try {
      change?.();
    } catch (fault) {
      if (!(fault instanceof Malformed)) throw fault;
    }
    const rest = this.#monitor.tick(now());
    this.#leases.advance(now());
    for (let run; (run = this.#leases.start()); ) void this.#execute(run);
    this.#tuner.updateWantedFiles(this.#monitor.images.missing());
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#step(), Math.min(rest, this.#leases.deadline() - now()));
    this.#config.changed();
  }

  /** @param {Run} run */
  async #execute(run) {
    const stop = new AbortController();
    this.#running.set(run, stop);
    const { output, outcome } = await this.#pool.run(run.program, run.task(), stop.signal, (content) => this.#step(() => this.#leases.save(now(), run, content)));
    this.#running.delete(run);
    this.#work.computeTime += outcome.cpuTime;
    this.#step(() => this.#leases.finish(now(), run, output, outcome));
  }
}
