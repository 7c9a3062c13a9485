// Gets a box its key and its pass, for a tab or a television.

import { reasonOf } from "../http.js";
import { fromHex, hex } from "../wire/codec.js";
import { algorithmOf } from "../wire/signature.js";
import { boot } from "./identity.js";

/**
 * @import { AgentConfig } from "./agent.js"
 * @import { Seat } from "./identity.js"
 * @import { Pass } from "./tuner.js"
 */

/**
 * Returns the part of an agent's configuration that says who the box is, and whom it trusts.
 * @param {Seat} seat
 * @param {(key: string) => Promise<Pass>} getPass
 * @param {(text: string) => void} note
 * @returns {Promise<Pick<AgentConfig, "pass" | "identity" | "trust" | "heard">>}
 */
export async function enrol(seat, getPass, note) {
  const { identity, save } = await boot(seat);
  const { publicKey } = identity.keys;
  const pass = await getPass(hex(new Uint8Array(await crypto.subtle.exportKey("raw", publicKey))));
  if (identity.trust !== pass.trust) [identity.trust, identity.serial] = [pass.trust, 0n]; // another station has this address now
  return {
    pass, identity,
    trust: await crypto.subtle.importKey("raw", fromHex(pass.trust), algorithmOf(publicKey), false, ["verify"]),
    heard: (serial) => {
      identity.serial = serial;
      save().catch((fault) => note(`Cannot store the serial: ${reasonOf(fault)}`));
    },
  };
}
