// The box of a set whose viewer has agreed. It runs in the window, because only that can read the carousel.

import { Agent } from "../box/agent.js";
import { measure } from "../box/attributes.js";
import { enrol } from "../box/enrol.js";
import { backoff } from "../box/nats.js";
import { getPass } from "../box/tuner.js";
import { Refusal, reasonOf } from "../http.js";
import { CarouselTuner, controlPath } from "./tuner.js";

/**
 * @import { Pass } from "../box/tuner.js"
 * @import { Settings, Terminal } from "./terminal.js"
 * @import { Read } from "./tuner.js"
 */

export const seat = "television";

// What a task gets: half of what is free, if the set tells.
const [assumedMiB, maxMiB] = [128, 256];
// Sets lose the station all at once, so they must come back slowly.
const longestRetry = 60_000;
const longestPassRetry = 300_000;

/** @param {string} text */
const note = (text) => console.info(`OddCI: ${text}`);

/**
 * Rejects when the signal aborts.
 * @param {number} delay
 * @param {AbortSignal} signal
 */
const wait = (delay, signal) =>
  new Promise((resolve, reject) => {
    signal.onabort = reject;
    if (signal.aborted) reject();
    setTimeout(resolve, delay);
  });

/**
 * Tries until it succeeds, the station refuses, or the signal aborts.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {AbortSignal} signal
 */
async function persist(attempt, signal) {
  for (let failures = 0; ; failures++) {
    await wait(failures && backoff(failures, longestPassRetry), signal);
    try {
      return await attempt();
    } catch (fault) {
      if (fault instanceof Refusal) throw fault;
      if (!signal.aborted) note(reasonOf(fault));
    }
  }
}

/**
 * Keeps a pass fresh, and returns when the station has another key.
 * @param {Pass} pass
 * @param {(key: string) => Promise<Pass>} ask
 * @param {AbortSignal} signal
 */
async function renew(pass, ask, signal) {
  for (;;) {
    await wait(pass.lifetime * 1000 * (0.6 + 0.3 * Math.random()), signal);
    const renewed = await ask(pass.key);
    if (renewed.trust !== pass.trust) return;
    Object.assign(pass, renewed);
  }
}

/**
 * Resolves when the box has ended: the signal has aborted, or the station does not want it.
 * @param {Settings} settings
 * @param {Terminal} terminal
 * @param {AbortSignal} signal
 * @param {(done: number) => void} count is told how many tasks are done
 */
export async function runBox({ station, tag }, terminal, signal, count) {
  /** @type {Read} */
  const read = (path, signal) => terminal.read(tag, path, signal);
  /** @param {string} key */
  const ask = (key) => persist(() => getPass(key, `${station}/tv/pass`), signal);
  try {
    for (;;) {
      await persist(() => read(controlPath, signal), signal); // on another channel the station hears nothing of the set
      const enrolled = await enrol(seat, ask, note);
      if (signal.aborted) return;
      const agent = new Agent({
        ...enrolled, station, longestRetry, note,
        attributes: measure(1, Math.min((terminal.freeMiB() ?? 2 * assumedMiB) / 2, maxMiB)),
        tune: (config) => new CarouselTuner(read, config),
        changed: () => count(agent.status().done),
        refused: note,
      });
      await renew(enrolled.pass, ask, signal).finally(() => void agent.stop());
    }
  } catch (fault) {
    if (!signal.aborted) note(`Stopped: ${reasonOf(fault)}`);
  }
}
