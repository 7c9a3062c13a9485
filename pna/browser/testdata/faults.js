// Runs a task of faults_test.go in a browser that refuses a call once, and then again.

import { stringOf } from "../web/sandbox/abi.js";
import { Pool } from "../web/sandbox/pool.js";
import { decode } from "./base64.js";

/** @param {string} code */
export async function play(code) {
  const faults = [];
  /** @type {[object, string][]} */
  const calls = [[WebAssembly, "compile"], [globalThis, "Worker"], [Worker.prototype, "postMessage"]];
  for (const [owner, name] of calls) {
    const [pool, program] = [new Pool(2 ** 30), { name: "", code: decode(code), data: decode("") }];
    const run = async () => {
      const task = { args: [], env: [], input: decode(""), checkpoint: decode(""), seed: 0n, limits: { time: 0, memory: 0, output: 0 } };
      const { outcome } = await pool.run(program, task, new AbortController().signal, () => {});
      return `${outcome.fault}|${stringOf(outcome.stderr)}`;
    };
    const real = Reflect.get(owner, name);
    Reflect.set(owner, name, function () {
      throw new RangeError("no memory");
    });
    faults.push(await run());
    Reflect.set(owner, name, real);
    faults.push(await run());
  }
  return faults;
}
