// The station's last ten minutes. It is fetched once, and after that only what is new.
/** @import {InstanceSample, Sample} from "./types.js" */
import { get } from "./api.js";

const KEPT = 600;
const AVERAGED = 5; // seconds of heartbeats, which come in bursts

/** @typedef {Omit<Sample, "instances"> & {at: number, beats: number, instances: Map<string, InstanceSample>}} Moment */

/** @returns {() => Promise<Moment[]>} */
export function followHistory() {
  /** @type {Moment[]} */
  let moments = [];
  return async () => {
    /** @type {{samples: Sample[]}} */
    const { samples } = await get("/history", { after: moments.at(-1)?.time });
    moments = moments.slice(Math.max(moments.length + samples.length - KEPT, 0));
    for (const sample of samples) {
      const recent = [...moments.slice(1 - AVERAGED), sample];
      moments.push({
        ...sample,
        at: Date.parse(sample.time),
        beats: recent.reduce((sum, { heartbeat_rate }) => sum + heartbeat_rate, 0) / recent.length,
        instances: new Map(sample.instances.map((instance) => [instance.instance, instance])),
      });
    }
    return moments;
  };
}
