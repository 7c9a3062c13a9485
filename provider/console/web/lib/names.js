// What programs and common data are called. The station keeps names by digest.
/** @import {Image, Names} from "./types.js" */

const NAME_BYTES = 200;

/** Names blobs, with as much of a name as the station takes. @param {Names} names @param {(string | undefined)[]} digests @param {string} name */
export function addName(names, digests, name) {
  const printable = name.replace(/\p{Cc}+/gu, " ");
  const { read } = new TextEncoder().encodeInto(printable, new Uint8Array(NAME_BYTES));
  for (const digest of digests) if (digest && name) names[digest] = printable.slice(0, read);
}

/** @param {Image | undefined} image @param {Names} names */
export const programName = (image, names = {}) => [...new Set(Object.values(image?.programs ?? {}).flatMap((digest) => names[digest] ?? []))].join(", ");

/** Such as "blastp with db". @param {string} program @param {string | false | undefined} data false if there is none */
export const together = (program, data) => (program || "an unnamed program") + (data === false ? "" : ` with ${data || "common data"}`);

/** @param {{image: Image, names?: Names}} holder such as an instance */
export const imageName = ({ image, names = {} }) => together(programName(image, names), Boolean(image.data) && names[image.data ?? ""]);
