// Numbers, times and names as people read them.
/** @import {Job} from "./types.js" */

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
export const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" }).format;
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const dateTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" }).format;

/** @param {number} n */
export const rate = (n) => (n < 100 ? threeDigits(n) : count(n));

/** @param {number} n @param {string} one @param {string} many */
export const plural = (n, one, many = one + "s") => `${count(n)} ${n === 1 ? one : many}`;

/** @param {number} n */
export const boxes = (n) => plural(n, "box", "boxes");

/** @param {number} n @param {number} step @param {string[]} units */
function scaled(n, step, units) {
  let unit = 0;
  for (; n >= step && unit < units.length - 1; unit++) n /= step;
  return `${rate(n)} ${units[unit]}`;
}

/** @param {number} n */
export const bytes = (n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {number} n */
export const bitrate = (n) => scaled(n, 1000, ["bit/s", "kbit/s", "Mbit/s", "Gbit/s"]);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${count(Math.max(seconds, 0) * 1000)} ms`;
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const whole = Math.round(seconds);
  const [size, large, step, small] = whole < 3600 ? [60, "min", 1, "s"] : whole < 86400 ? [3600, "h", 60, "min"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((whole % size) / step);
  return `${Math.floor(whole / size)} ${large}` + (rest ? ` ${rest} ${small}` : "");
}

/** @param {string} time */
export const date = (time) => dateTime(new Date(time));

/** An id's end, since its start is the time. @param {string} id */
export const short = (id) => id.slice(-8);

/** @param {Pick<Job, "job" | "name">} job */
export const jobName = (job) => job.name || `Job ${short(job.job)}`;

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error)).replace(/^(invalid request|not signed in|not allowed): /, "");

/** @param {unknown} error */
export function sentence(error) {
  const text = reason(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

/**
 * Reads a whole number as the command line does (1e5, 100k), or with its thousands set apart.
 * @param {string} text
 */
export function parseWhole(text) {
  const plain = /^-?\d{1,3}([, _]\d{3})+$/.test(text) ? text.replace(/[, _]/g, "") : text;
  const [, digits, suffix = ""] = /^(-?\d+|-?\d+\.\d+(?=\s*[ekmg]))\s*(e\d+|[kmg])?$/.exec(plain.toLowerCase()) ?? [];
  const value = Number(digits + ({ k: "e3", m: "e6", g: "e9" }[suffix] ?? suffix));
  return Number.isSafeInteger(value) ? value : undefined;
}
