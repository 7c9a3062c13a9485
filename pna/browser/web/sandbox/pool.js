// Runs tasks in workers of their own, which are ended when they overrun.

import { concat, nothing, utf8 } from "../wire/codec.js";
import { failed, maxPayload } from "../wire/task.js";
import { Checkpoints } from "./checkpoint.js";
import { compile } from "./module.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Limits, Outcome } from "../wire/task.js"
 * @import { Program } from "../box/images.js"
 * @import { Compiled } from "./module.js"
 * @import { Progress, Request } from "./main.js"
 */

/** @typedef {{args: Bytes[], env: Bytes[], input: Bytes, limits: Limits, seed: bigint, checkpoint: Bytes}} Task */
/** @typedef {{output: Bytes, outcome: Outcome}} Ending */
/** @typedef {{worker: Worker, program?: Program}} Sandbox */

const defaultTime = 3_600_000;
const longestTimer = 2 ** 31 - 1;
const defaultMemory = 512 << 20;

/**
 * The end of a program that did not exit by itself.
 * @param {Outcome["fault"]} fault
 * @param {Bytes} stderr
 * @returns {Ending}
 */
const stopped = (fault, stderr, time = 0) => ({ output: nothing, outcome: { exitCode: -1, fault, stderr, wallTime: time, cpuTime: time, peakMemory: 0 } });

/**
 * A browser refuses an allocation with a RangeError, and a bad module with other errors.
 * @param {unknown} fault
 */
const lacksMemory = (fault) => fault instanceof RangeError;

// A worker's script must be of the page's origin. In a broadcaster's application ours is not, and has to be imported.
const mainURL = new URL("main.js", import.meta.url);
const workerURL = mainURL.origin === location.origin ? mainURL : URL.createObjectURL(new Blob([`import ${JSON.stringify(mainURL)};`], { type: "text/javascript" }));

export class Pool {
  /** @type {WeakMap<Program, Promise<Compiled>>} */
  #compiled = new WeakMap();
  /** @type {Sandbox[]} */
  #idle = [];
  #maxMemory;

  /** @param {number} maxMemory the most bytes that one task gets, whatever it asks for */
  constructor(maxMemory) {
    this.#maxMemory = maxMemory;
  }

  /**
   * Compiles a program ahead of its first task.
   * @param {Program} program
   */
  prepare(program) {
    const compiled = this.#compiled.get(program) ?? compile(program.code);
    this.#compiled.set(program, compiled);
    compiled.catch((fault) => lacksMemory(fault) && this.#compiled.delete(program)); // that may pass
    return compiled;
  }

  /**
   * Runs a task at once, and takes its input away. Whatever goes wrong is in the outcome.
   * @param {Program} program
   * @param {Task} task
   * @param {AbortSignal} signal
   * @param {(checkpoint: Bytes) => void} save is called a last time before a run that fails returns
   * @returns {Promise<Ending>}
   */
  async run(program, { args, env, input, limits, seed, checkpoint }, signal, save) {
    let compiled;
    try {
      compiled = await this.prepare(program);
    } catch (fault) {
      if (lacksMemory(fault)) return stopped("the sandbox failed", utf8(`compile the program: ${fault}\n`));
      return stopped("crashed", utf8(`the program is not a WASI command that can run here: ${fault}\n`));
    }
    if (signal.aborted) return stopped("the sandbox failed", nothing);
    limits = {
      time: Math.min(limits.time || defaultTime, longestTimer),
      memory: Math.min(limits.memory || defaultMemory, this.#maxMemory),
      output: limits.output || maxPayload,
    };
    let sandbox = this.#idle.pop();
    try {
      sandbox ??= { worker: new Worker(workerURL, { type: "module" }) };
      /** @type {Request} */
      const request = { task: { args, env, input, limits, seed, checkpoint }, load: sandbox.program === program ? undefined : { compiled, data: program.data } };
      sandbox.program = program;
      sandbox.worker.postMessage(request, [input.buffer]);
    } catch (fault) {
      sandbox?.worker.terminate();
      return stopped("the sandbox failed", utf8(`start a sandbox: ${fault}\n`));
    }
    return this.#watch(sandbox, limits.time, signal, new Checkpoints(save));
  }

  /** Gives back the memory of the sandboxes that have no task. */
  rest() {
    for (const { worker } of this.#idle.splice(0)) worker.terminate();
  }

  /**
   * @param {Sandbox} sandbox
   * @param {number} timeLimit
   * @param {AbortSignal} signal
   * @param {Checkpoints} checkpoints
   * @returns {Promise<Ending>}
   */
  #watch(sandbox, timeLimit, signal, checkpoints) {
    const { worker } = sandbox;
    let [stderr, started, timer] = [nothing, performance.now(), 0];
    return new Promise((resolve) => {
      /** @param {Ending} ending */
      const end = (ending) => {
        clearTimeout(timer);
        worker.onmessage = worker.onerror = signal.onabort = null;
        if (failed(ending.outcome) && !signal.aborted) checkpoints.flush();
        else checkpoints.discard();
        resolve(ending);
      };
      /** @param {Outcome["fault"]} fault */
      const kill = (fault, lastWords = "") => {
        worker.terminate();
        end(stopped(fault, concat([stderr, utf8(lastWords)]), performance.now() - started));
      };
      signal.onabort = () => kill("the sandbox failed");
      worker.onerror = (event) => {
        event.preventDefault();
        kill("the sandbox failed", `${event.message ?? "the browser could not start a worker"}\n`);
      };
      worker.onmessage = (/** @type {MessageEvent<Progress>} */ { data }) => {
        if (data.kind === "started") {
          [started, timer] = [performance.now(), setTimeout(() => kill("timed out"), timeLimit)];
        } else if (data.kind === "stderr") {
          stderr = data.stderr;
        } else if (data.kind === "checkpoint") {
          checkpoints.add(data.content);
        } else {
          this.#idle.push(sandbox);
          end(data.ending);
        }
      };
    });
  }
}
