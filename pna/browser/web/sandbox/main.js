// A sandbox's own thread. It runs one task at a time, each in a new instance of the module.

import { nothing, textOf, utf8 } from "../wire/codec.js";
import { maxCheckpoint } from "../wire/task.js";
import { bytesOf, stringOf } from "./abi.js";
import { splitAtInput } from "./args.js";
import { Descriptors } from "./descriptors.js";
import { Directory, Files, checkpointPath, inputPath, outPath, tempPath } from "./files.js";
import { pageSize } from "./module.js";
import { BadOutputFile, packFiles } from "./outputs.js";
import { Stderr, Stdin, Stdout, TooMuchOutput } from "./stdio.js";
import { unpack } from "./tar.js";
import { Exit, wasi } from "./wasi.js";
import { World, shortSeed } from "./world.js";

/**
 * @import { Bytes } from "../wire/codec.js"
 * @import { Outcome } from "../wire/task.js"
 * @import { Compiled } from "./module.js"
 * @import { Ending, Task } from "./pool.js"
 */

/** @typedef {{task: Task, load?: {compiled: Compiled, data: Bytes}}} Request without load, for the last program */
/** @typedef {{kind: "started"} | {kind: "stderr", stderr: Bytes} | {kind: "checkpoint", content: Bytes} | {kind: "done", ending: Ending}} Progress */

const maxArgsSize = 64 << 10;
const inputMarkSize = 256;
const checkpointEvery = 100; // in ms; one that comes sooner waits for the next, or for the run's end

/** @type {{compiled: Compiled, data: Bytes, root?: Directory}} */
let program;

/**
 * @param {Progress} progress
 * @param {Transferable[]} transfer
 */
const tell = (progress, transfer = []) => postMessage(progress, { transfer });

/** @param {string[]} args */
function checkArgs(args) {
  const size = args.reduce((total, arg) => total + arg.length + 1 + inputMarkSize * (splitAtInput(arg).length - 1), 0);
  if (size > maxArgsSize) throw new Error("the arguments are over 64 KiB; put them in the input or the common data");
  if (args.some((arg) => arg.includes("\0"))) throw new Error("an argument holds a NUL byte");
}

/**
 * Joins the task's variables and the sandbox's own. The last value of a name counts, in the place of the first.
 * @param {string[]} env
 * @param {string[]} own
 */
function environment(env, own) {
  if (env.some((variable) => variable.indexOf("=") < 1)) throw new Error("an environment variable is not NAME=VALUE");
  return [...new Map([...env, ...own].map((variable) => [variable.split("=", 1)[0], variable])).values()];
}

/**
 * @param {Task} task
 * @returns {Promise<Ending>}
 */
async function run({ args: argBytes, env: envBytes, input, limits, seed, checkpoint }) {
  const { module, initialPages, maxPages } = program.compiled;
  const [args, stdin, stdout] = [argBytes.map(stringOf), new Stdin(input), new Stdout(limits.output)];
  const stderr = new Stderr((soFar) => tell({ kind: "stderr", stderr: soFar }));
  const world = await World.of(seed, bytesOf(args.join("\0")), stdin.firstPiece());
  const limitPages = Math.floor(limits.memory / pageSize);
  /** @type {Outcome} */
  const outcome = { exitCode: 0, fault: "", stderr: nothing, wallTime: 0, cpuTime: 0, peakMemory: 0 };
  let started = performance.now();
  let memory, files;
  let [unsent, sentAt] = [nothing, -Infinity];
  const sendCheckpoint = () => {
    if (unsent.length > 0) tell({ kind: "checkpoint", content: unsent }, [unsent.buffer]);
    [unsent, sentAt] = [nothing, performance.now()];
  };
  /** @param {Bytes} content */
  const saved = (content) => {
    if (content.length === 0 || content.length > maxCheckpoint) return;
    unsent = content.slice();
    if (performance.now() >= sentAt + checkpointEvery) sendCheckpoint();
  };
  try {
    const env = envBytes.map(stringOf);
    checkArgs([...args, ...env]);
    program.root ??= unpack(program.data);
    if (initialPages > limitPages) throw new Error("out of memory: the program needs more to start than the task's limit");
    memory = new WebAssembly.Memory({ initial: initialPages, maximum: Math.min(maxPages, limitPages) });
    files = new Files(program.root, args.some((arg) => splitAtInput(arg).length > 1) ? input : undefined, checkpoint, saved);
    const calls = wasi({
      memory, world, files,
      descriptors: new Descriptors(files, [stdin, stdout, stderr]),
      args: ["task", ...args.map((arg) => splitAtInput(arg).join(`/${inputPath}`))],
      environment: environment(env, ["PWD=/", `TMPDIR=/${tempPath}`, `ODDCI_SEED=${shortSeed(seed)}`, `ODDCI_OUT=/${outPath}`, `ODDCI_CHECKPOINT=/${checkpointPath}`]),
    });
    tell({ kind: "started" });
    started = performance.now();
    const { exports } = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: calls, oddci: { memory } });
    /** @type {() => void} */ (exports._start)();
  } catch (thrown) {
    if (thrown instanceof RangeError && !memory) throw thrown; // the tab is short of memory, and the task has not started
    if (thrown instanceof Exit) outcome.exitCode = thrown.code;
    else [outcome.exitCode, outcome.fault] = [-1, thrown instanceof TooMuchOutput ? "too much output" : "crashed"];
    if (outcome.fault === "crashed") stderr.write(utf8(`${thrown instanceof Error ? thrown.message : thrown}\n`));
  }
  sendCheckpoint();
  if (files && outcome.exitCode === 0) keepFiles(outcome, files, limits.output - stdout.written().length, stderr);
  outcome.wallTime = performance.now() - started;
  outcome.cpuTime = Math.max(outcome.wallTime - world.slept, 0);
  outcome.peakMemory = memory?.buffer.byteLength ?? 0;
  outcome.stderr = stderr.kept();
  if (outcome.exitCode !== 0 && outcome.fault !== "too much output" && starved(outcome, limits.memory)) outcome.fault = "out of memory";
  return { output: stdout.written(), outcome };
}

/**
 * @param {Outcome} outcome of a run that has succeeded so far
 * @param {Files} files
 * @param {number} room
 * @param {Stderr} stderr
 */
function keepFiles(outcome, files, room, stderr) {
  try {
    outcome.files = packFiles(files.out, room);
  } catch (thrown) {
    if (!(thrown instanceof BadOutputFile || thrown instanceof TooMuchOutput)) throw thrown;
    [outcome.exitCode, outcome.fault] = [-1, thrown instanceof BadOutputFile ? "bad output file" : "too much output"];
    if (thrown.message) stderr.write(utf8(`${thrown.message}\n`));
  }
}

/**
 * A browser does not tell that it has refused a module memory, so this goes by the signs.
 * @param {Outcome} outcome of a run that failed
 * @param {number} limit
 */
function starved({ stderr, peakMemory }, limit) {
  return peakMemory > 0.9 * limit || /out of memory|cannot allocate memory|std::bad_alloc|memory allocation of/i.test(textOf(stderr));
}

onmessage = (/** @type {MessageEvent<Request>} */ { data }) => {
  program = data.load ?? program;
  run(data.task).then((ending) => tell({ kind: "done", ending }, [ending.output.buffer])).catch((fault) => setTimeout(() => { throw fault; })); // the pool hears only of uncaught errors
};
