// Plays the scripts of leases_test.go.

import { Leases } from "../web/box/leases.js";
import { Malformed, concat, hex, nothing, sha256, textOf } from "../web/wire/codec.js";
import { decode } from "./base64.js";

/**
 * @import { Run } from "../web/box/run.js"
 * @import { Bytes } from "../web/wire/codec.js"
 * @import { Outcome } from "../web/wire/task.js"
 */

/** @typedef {{ExitCode: number, Fault: Outcome["fault"], Stderr: string, WallTime: number, CPUTime: number, PeakMemory: number}} GoOutcome */
/** @typedef {{at: number, kind: string, idle: boolean, message: string, fill: number, files: number, run: number, outcome: GoOutcome}} Step */
/** @typedef {{cores: number, instance: string, steps: Step[]}} Script */

const filler = new Uint8Array(1 << 20).map((_, i) => i % 251);
const program = { name: "", code: nothing, data: nothing };

/** @param {Script[]} scripts */
export async function play(scripts) {
  const transcripts = [];
  for (const script of scripts) transcripts.push(await Promise.all(live(script)));
  return transcripts;
}

/** @param {Script} script */
function live({ cores, instance, steps }) {
  /** @type {Promise<string>[]} */
  const transcript = [];
  /** @type {Run[]} */
  const running = [];
  let now = 0;
  /** @type {(text: string, digested?: Bytes) => void} */
  const log = (text, digested) => void transcript.push((async () => `${now} ${text}${digested ? ` ${hex(await sha256(digested))}` : ""}`)());
  const leases = new Leases({
    cores,
    send: (message) => log(`send ${hex(message.subarray(0, 40))}`, message),
    abort: (run) => running.splice(running.indexOf(run), 1),
    closed() {},
  });
  /** @type {Record<string, (step: Step) => void>} */
  const acts = {
    drop: () => leases.drop(),
    receive: ({ message, fill, idle }) => leases.receive(now, concat([decode(message), filler.subarray(0, fill)]), idle ? undefined : { instance, program }),
    save: ({ run, fill }) => leases.save(now, running[run], filler.subarray(0, fill)),
    finish: ({ run, fill, files, outcome: o }) =>
      leases.finish(now, running.splice(run, 1)[0], filler.subarray(0, fill), {
        exitCode: o.ExitCode, fault: o.Fault, stderr: decode(o.Stderr), wallTime: o.WallTime / 1e6, cpuTime: o.CPUTime / 1e6, peakMemory: o.PeakMemory,
        files: filler.subarray(0, files),
      }),
  };
  for (const step of steps) {
    leases.advance((now = step.at));
    try {
      acts[step.kind](step);
    } catch (fault) {
      log(fault instanceof Malformed ? "malformed" : String(fault));
    }
    for (let run; (run = leases.start()); running.push(run)) {
      const { id, args, env, limits, input, seed } = run.lease;
      log(`start ${id} [${args.map(textOf).join(" ")}] [${env.map(textOf).join(" ")}] ${limits.time} ${limits.memory} ${limits.output} ${seed}`, input);
    }
    log(`running ${running.length}, due ${Number.isFinite(leases.deadline()) ? Math.floor(leases.deadline()) : 0}`);
  }
  return transcript;
}
