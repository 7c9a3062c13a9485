// The parameters of a sweep, typed as in a job file.
/** @import {Outline, Param} from "../lib/types.js" */
import { is, upload } from "../lib/api.js";
import { Mistake, linesField } from "../lib/form.js";
import { reason } from "../lib/format.js";

const HINT = "One on each line, such as n=10,100 or rate=0.1..1:0.1. Each combination is a task, and {n} in an argument is its value.";

/** @param {Param} param */
const textOf = ({ name, values = [], range }) => `${name}=${range ?? values.map((value) => value.replaceAll(",", "\\,")).join(",")}`;

/** The station's parser reads them, as a job file of one block. @param {string[]} lines @param {AbortSignal} signal */
async function parse(lines, signal) {
  /** @type {Outline} */
  const { spec } = await upload("/job-files?name=params", new Blob([JSON.stringify({ blocks: { params: { param: lines } } })]), () => {}, signal);
  return spec.blocks[0]?.params;
}

/** @param {Param[]} [given] */
export function paramFields(given) {
  const texts = given?.map(textOf);
  const { element, read } = linesField("Parameters", "params", texts, HINT);
  return {
    element,
    check() {
      if (!read()?.length) throw new Mistake("give a parameter and its values", element);
    },
    /** @param {AbortSignal} signal */
    async read(signal) {
      const lines = read() ?? [];
      if (lines === texts) return given;
      return parse(lines.map((line) => line.trim()), signal).catch((error) => {
        throw is(error, "invalid") ? new Mistake(reason(error).replace(/^params(:\d+)?: (invalid request: )?(block "params": )?/, ""), element) : error;
      });
    },
  };
}
