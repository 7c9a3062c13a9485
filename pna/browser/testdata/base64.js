// Bytes as Go's JSON has them.

import { bytesOf } from "../web/sandbox/abi.js";

/** @param {string | null} text */
export const decode = (text) => bytesOf(atob(text ?? ""));
