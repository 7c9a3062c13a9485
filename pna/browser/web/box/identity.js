// What a box keeps between visits, so that a browser stays the same box.

import { ed25519, p256 } from "../wire/signature.js";

/** @typedef {number | "television"} Seat one of a browser's boxes */

/**
 * @typedef {object} Identity
 * @property {1} format
 * @property {CryptoKeyPair} keys no script can read the private one
 * @property {number} boot
 * @property {string} trust the station that the serial is of
 * @property {bigint} serial the highest that was heard
 */

const store = "boxes";

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function openDatabase() {
  const opening = indexedDB.open("oddci-join", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore(store);
  return answer(opening);
}

/**
 * Only a P-256 key is told of the signature that the carousel has for televisions.
 * @param {Seat} seat
 */
function newKeys(seat) {
  /** @param {Algorithm} algorithm */
  const generate = (algorithm) => /** @type {Promise<CryptoKeyPair>} */ (crypto.subtle.generateKey(algorithm, false, ["sign", "verify"]));
  return seat === "television" ? generate(p256) : generate(ed25519).catch(() => generate(p256));
}

/** @param {Seat} seat */
export async function forget(seat) {
  const database = await openDatabase().catch(() => undefined);
  if (database) await answer(database.transaction(store, "readwrite").objectStore(store).delete(seat));
}

/**
 * Starts a new boot of the box in a seat. A browser that stores nothing is a new box each time.
 * @param {Seat} seat
 */
export async function boot(seat) {
  const database = await openDatabase().catch(() => undefined);
  /** @type {Identity | undefined} */
  const stored = database && (await answer(database.transaction(store).objectStore(store).get(seat)));
  if (stored && stored.format !== 1) throw new Error("this browser's box was stored by a newer version: clear this site's data");
  /** @type {Identity} */
  const identity = stored ?? { format: 1, keys: await newKeys(seat), boot: 0, trust: "", serial: 0n };
  const save = async () => database && answer(database.transaction(store, "readwrite").objectStore(store).put(identity, seat));
  // The count is at least the Unix time, so that it also rises after one that a full disk did not store.
  identity.boot = Math.max(identity.boot + 1, Math.min(Math.floor(Date.now() / 1000), 2 ** 31 - 1));
  await save().catch(() => undefined);
  return { identity, save };
}
