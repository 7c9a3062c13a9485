// Fetches over HTTP what other boxes get from the broadcast: the control file and the images.

import { Unauthorized, firstOf, request, sleep } from "../http.js";
import { backoff } from "./nats.js";

/** @import { Bytes } from "../wire/codec.js" */

/**
 * @typedef {object} Pass admits one box
 * @property {string} key the box's public key, in hex
 * @property {string} box
 * @property {string} user the box's name at NATS
 * @property {string} owner empty for a visitor
 * @property {string} token the tuner keeps it fresh
 * @property {string} trust the station's public key of the same kind, in hex
 * @property {number} lifetime in seconds
 */

const controlEvery = 450; // at most, as on air
const pollTimeout = 45_000; // the station answers within 25 s
const stallTimeout = 60_000;
const ed25519Digits = 64;

/**
 * @param {string} key a box's public key, in hex
 * @returns {Promise<Pass>}
 */
export async function getPass(key, url = "/join/pass") {
  const response = await request(url, { method: "POST", body: JSON.stringify({ key }) });
  return { key, ...(await response.json()) };
}

/**
 * @typedef {object} TunerConfig The first two throw for a file that is to be asked for again.
 * @property {(file: Bytes) => Promise<void>} hearControl
 * @property {(digest: string, content: Bytes) => Promise<void>} hearImage
 * @property {() => void} progressed
 * @property {(fault: unknown) => void} failed
 */

/** @typedef {Pick<Tuner, "follow" | "stop" | "recheck" | "updateWantedFiles" | "progress">} Source this tuner, or a television's */

export class Tuner {
  /** @type {Map<string, {have: number, size: number, stop: AbortController}>} by digest */
  #downloads = new Map();
  #poll = new AbortController();
  #stopped = false;
  #pass;
  #config;

  /**
   * @param {Pass} pass
   * @param {TunerConfig} config
   */
  constructor(pass, config) {
    this.#pass = pass;
    this.#config = config;
  }

  #headers() {
    return { "Oddci-Box": this.#pass.box, "Oddci-Pass": this.#pass.token };
  }

  /** Follows the control file until it is stopped. The station holds each request until that changes. */
  async follow() {
    for (let known = "", failures = 0; !this.#stopped; ) {
      const paced = sleep(controlEvery);
      this.#poll = new AbortController();
      try {
        [known, failures] = [await this.#fetchControl(known), 0];
      } catch (fault) {
        if (!this.#poll.signal.aborted) this.#config.failed(fault);
        await sleep(backoff(failures++));
      }
      await paced;
    }
  }

  stop() {
    this.#stopped = true;
    this.#poll.abort();
    this.updateWantedFiles(new Set());
  }

  /** Gives up the request that the station holds, so that the next one shows whether the pass is still taken. */
  recheck() {
    this.#poll.abort();
  }

  /**
   * Returns the tag of the newest control file. Each answer renews the pass. One that has
   * expired all the same, as on a device that slept, is replaced as at Start.
   * @param {string} known
   */
  async #fetchControl(known) {
    const headers = { ...this.#headers(), "If-None-Match": known };
    const signal = firstOf([this.#poll.signal], pollTimeout);
    const path = this.#pass.trust.length === ed25519Digits ? "/join/control" : "/join/control?p256";
    let response;
    try {
      response = await request(path, { headers, cache: "no-store", signal });
    } catch (fault) {
      if (!(fault instanceof Unauthorized)) throw fault;
      const { token, owner } = await getPass(this.#pass.key);
      Object.assign(this.#pass, { token, owner });
      return known;
    }
    this.#pass.token = response.headers.get("Oddci-Pass") ?? this.#pass.token;
    if (response.ok) await this.#config.hearControl(new Uint8Array(await response.arrayBuffer()));
    return response.headers.get("ETag") ?? "";
  }

  /** @param {Set<string>} digests the files to fetch; any other download is given up */
  updateWantedFiles(digests) {
    for (const [digest, { stop }] of this.#downloads) {
      if (digests.has(digest)) continue;
      stop.abort();
      this.#downloads.delete(digest);
    }
    for (const digest of digests) if (!this.#downloads.has(digest)) void this.#download(digest);
  }

  /** The bytes of the downloads under way. */
  progress() {
    return [...this.#downloads.values()].reduce((all, one) => ({ have: all.have + one.have, size: all.size + one.size }), { have: 0, size: 0 });
  }

  /** @param {string} digest */
  async #download(digest) {
    const download = { have: 0, size: 0, stop: new AbortController() };
    this.#downloads.set(digest, download);
    for (let failures = 0; !download.stop.signal.aborted; failures++) {
      try {
        const content = await this.#fetch(digest, download, failures ? "reload" : "default");
        return await this.#config.hearImage(digest, content);
      } catch (fault) {
        if (!download.stop.signal.aborted) this.#config.failed(fault);
        await sleep(backoff(failures));
      }
    }
  }

  /**
   * @param {string} digest
   * @param {{have: number, size: number, stop: AbortController}} download
   * @param {RequestCache} cache
   */
  async #fetch(digest, download, cache) {
    const stalled = new AbortController();
    const watch = () => setTimeout(() => stalled.abort(), stallTimeout);
    let watchdog = watch();
    const response = await request(`/join/images/${digest}`, { headers: this.#headers(), cache, signal: firstOf([download.stop.signal, stalled.signal]) });
    [download.have, download.size] = [0, Number(response.headers.get("Content-Length"))];
    const counter = new TransformStream({
      transform: (/** @type {Bytes} */ chunk, out) => {
        clearTimeout(watchdog);
        watchdog = watch();
        download.have += chunk.length;
        this.#config.progressed();
        out.enqueue(chunk);
      },
    });
    return new Uint8Array(await new Response(response.body?.pipeThrough(counter)).arrayBuffer());
  }
}
