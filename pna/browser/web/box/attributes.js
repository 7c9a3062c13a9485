// What a tab or a television offers.

/** @import { Attributes } from "../wire/order.js" */

const assumedGiB = 4; // where the browser does not tell
const assumedBandwidth = 1000; // kbit/s, as for any box whose owner gives none
const maxTaskMiB = 2048;

/**
 * @param {number} cores
 * @param {number} [taskMiB] by default, a core's part of half the device's memory
 * @returns {Attributes}
 */
export function measure(cores, taskMiB) {
  const { deviceMemory = assumedGiB } = /** @type {{deviceMemory?: number}} */ (navigator);
  const numbers = {
    cores,
    cpu: 0, // no browser tells
    mem: Math.min(Math.floor(taskMiB ?? (deviceMemory * 1024) / 2 / cores), maxTaskMiB),
    bandwidth: assumedBandwidth,
    mflops: mflops(),
    "utc-offset": (0 - new Date().getTimezoneOffset()) / 60,
  };
  return { arch: "wasm", numbers: new Map(Object.entries(numbers)) };
}

/** Times y += a·x as the Go agent does, and rounds the median to a quarter of an octave. */
function mflops() {
  const [rounds, roundTime, length] = [5, 10, 512];
  const [x, y] = [new Float64Array(length).fill(1), new Float64Array(length)];
  const rates = Float64Array.from({ length: rounds }, () => {
    const start = performance.now();
    let operations = 0;
    for (; operations === 0 || performance.now() - start < roundTime; operations += 64 * 2 * length) {
      for (let a = 0; a < 64; a++) for (let i = 0; i < length; i++) y[i] += a * x[i];
    }
    return operations / (performance.now() - start) / 1000;
  });
  return Math.ceil(2 ** (Math.round(4 * Math.log2(rates.sort()[rounds >> 1])) / 4));
}
