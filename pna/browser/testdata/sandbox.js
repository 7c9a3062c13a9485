// Runs the tasks of sandbox_test.go.

import { stringOf } from "../web/sandbox/abi.js";
import { Pool } from "../web/sandbox/pool.js";
import { nothing, utf8 } from "../web/wire/codec.js";
import { decode } from "./base64.js";

/** @typedef {{args: string[] | null, env: string[] | null, input: string, checkpoint: string, seed: string, limits: {time?: number, memory?: number, output?: number}}} Task */

/** @param {{code: string, data: string, tasks: Task[]}[]} guests */
export async function play(guests) {
  const pool = new Pool(2 ** 30);
  const endings = [];
  for (const { code, data, tasks } of guests) {
    const program = { name: "", code: decode(code), data: decode(data) };
    for (const { args, env, input, checkpoint, seed, limits: { time = 0, memory = 0, output = 0 } } of tasks) {
      const task = { args: (args ?? []).map(decode), env: (env ?? []).map(utf8), input: decode(input), checkpoint: decode(checkpoint), seed: BigInt(seed), limits: { time: time / 1e6, memory, output } };
      let saved = nothing;
      const { outcome, output: written } = await pool.run(program, task, new AbortController().signal, (content) => (saved = content));
      endings.push({ ...outcome, output: btoa(stringOf(written)), stderr: btoa(stringOf(outcome.stderr)), files: btoa(stringOf(outcome.files ?? nothing)), saved: btoa(stringOf(saved)) });
    }
  }
  return endings;
}
