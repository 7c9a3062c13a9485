// Plays the scripts of monitor_test.go.

import { Monitor } from "../web/box/monitor.js";
import { hex, nothing, textOf } from "../web/wire/codec.js";
import { decode } from "./base64.js";

/** @typedef {{at: number, online: boolean, kind: string, name: string, bytes: string}} Step */
/** @typedef {{box: string, numbers: Record<string, number>, trust: string, serial: string, boot: number, random: number[], steps: Step[]}} Script */

/** @param {Script[]} scripts */
export const play = (scripts) => Promise.all(scripts.map(live));

/** @param {Script} script */
async function live({ box, numbers, trust, serial, boot, random, steps }) {
  /** @type {Record<"transcript" | "unprepared", string[]>} */
  const { transcript, unprepared } = { transcript: [], unprepared: [] };
  let [now, online] = [0, true];
  /** @param {string} text */
  const log = (text) => transcript.push(`${now} ${text}`);
  const monitor = new Monitor({
    box, boot, serial: BigInt(serial), attributes: { arch: "wasm", numbers: new Map(Object.entries(numbers)) },
    trust: await crypto.subtle.importKey("raw", decode(trust), "Ed25519", false, ["verify"]),
    random: () => random.shift() ?? NaN,
    beat: (message) => (log(`beat ${hex(message)}`), online),
    prepare: ({ name }) => unprepared.push(name),
    moved: (from, to) => log(`${from} to ${to}`),
  });
  /** @type {Record<string, (step: Step) => unknown>} */
  const acts = {
    control: ({ bytes }) => monitor.hearControl(now, decode(bytes)),
    blob: ({ name, bytes }) => monitor.images.hear(name, decode(bytes)),
    prepared: ({ name }) => (unprepared.shift(), monitor.prepared(now, { name, code: nothing, data: nothing })),
    reset: ({ bytes }) => monitor.reset(now, decode(bytes)),
    connected: () => monitor.connected(now),
    signOff: () => monitor.signOff(now),
  };
  for (const step of steps) {
    for (online = step.online; now < step.at; ) now = Math.min(step.at, now + Math.max(monitor.tick(now), 1));
    monitor.tick(now);
    const refused = await Promise.resolve(acts[step.kind](step)).then(() => false, () => true);
    const assigned = monitor.assignment();
    const running = assigned ? `${assigned.instance} ${textOf(assigned.program.code)}` : "";
    log(`${step.kind} refused=${refused} missing=[${[...monitor.images.missing()].sort().join(" ")}] unprepared=[${unprepared.sort().join(" ")}] running=${running}`);
  }
  return transcript;
}
