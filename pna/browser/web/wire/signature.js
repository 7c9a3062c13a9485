// The two kinds of key: Ed25519, and ECDSA P-256 for engines whose Web Crypto lacks that.

/** @import { Bytes } from "./codec.js" */

export const ed25519 = { name: "Ed25519" };
export const p256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** Both kinds of signature have this many bytes. */
const signatureSize = 64;

/** @param {CryptoKey} key */
export const algorithmOf = (key) => (key.algorithm.name === p256.name ? p256 : ed25519);

/**
 * Returns what a file holds before its signature, or undefined if that is not the key's.
 * @param {Bytes} file
 * @param {CryptoKey} key
 */
export async function signedPart(file, key) {
  const signed = file.subarray(0, -signatureSize);
  const genuine = file.length >= signatureSize && (await crypto.subtle.verify(algorithmOf(key), key, file.subarray(-signatureSize), signed));
  return genuine ? signed : undefined;
}
