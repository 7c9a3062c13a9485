// The fields of an image: its programs and its common data.
/** @import {Choice} from "../lib/files.js" */
/** @import {Post} from "../lib/picker.js" */
/** @import {Image, Names, Paths} from "../lib/types.js" */
import { peek } from "../lib/api.js";
import { addName, programName, together } from "../lib/names.js";
import { contentOf, picker, store } from "../lib/picker.js";
import { pack } from "../lib/tar.js";

/** @type {Record<number, string>} */
const ELF_MACHINES = { 8: "mipsle", 40: "arm", 62: "amd64", 183: "arm64" };
const IMAGE_FILE = "OddCI image\n";
const MANIFEST = "OddCI layers\n";
const MANIFEST_BYTES = MANIFEST.length + (1 << 20);

const PROGRAM_HINT = "A WASI module (.wasm), a packed image, or static Linux executables, one for each architecture.";
const DATA_HINT = "Optional. It is broadcast with the program, and every task can read it.";

/** The station checks every program, and says what is wrong with one of another kind. @param {Blob} file @param {Post} post @returns {Promise<Image>} */
async function storeProgram(file, post) {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 20).arrayBuffer()));
  if (start.startsWith(IMAGE_FILE)) return post("/images", file);
  const arch = start.startsWith("\x7fELF") && ELF_MACHINES[start.charCodeAt(18)];
  return { programs: { [arch ? `linux-${arch}` : "wasi"]: await store(post, file) } };
}

/** @param {Choice[]} choices @param {Post} post @returns {Promise<Image>} */
async function storePrograms(choices, post) {
  /** @type {Image} */
  let all = {};
  for (const choice of choices) {
    const { programs, pieces = [], needs_root } = await storeProgram(contentOf(choice), post);
    const taken = Object.keys(programs ?? {}).find((platform) => all.programs?.[platform]);
    if (taken) throw new Error(`two of these files would be the program for ${taken}: choose one for each platform`);
    all = { programs: { ...all.programs, ...programs }, pieces: [...new Set([...(all.pieces ?? []), ...pieces])], needs_root: all.needs_root || needs_root };
  }
  return all;
}

/** The pieces that a blob lists, if it is the manifest of a packed program or of packed data. @param {string} digest */
async function piecesOf(digest) {
  const text = new TextDecoder().decode((await peek(`/blobs/${digest}`, MANIFEST_BYTES)).start);
  /** @type {{layers: {pieces: {digest: string}[]}[]}} */
  const { layers } = text.startsWith(MANIFEST) ? JSON.parse(text.slice(MANIFEST.length)) : { layers: [] };
  return layers.flatMap((layer) => layer.pieces.map((piece) => piece.digest));
}

/** What a job file's program needs before the browser can take it. @param {Paths} paths */
function packingHint({ with: extra = [], roots = [] }) {
  const needs = [extra.length > 0 && `with ${extra.join(", ")}`, roots.length > 0 && `from ${roots.join(", ")}`].filter(Boolean);
  return needs.length ? `The job file packs it ${needs.join(" and ")}. Pack it so, and choose the packed image.` : "";
}

/** @param {Image} given @param {Names} names @param {Paths} paths */
export function imageFields(given = {}, names = {}, paths = {}) {
  const { data: givenData, ...givenPrograms } = given;
  const packing = packingHint(paths);
  const program = picker({
    label: "Program", name: "program", hint: packing || PROGRAM_HINT, takes: ["files"],
    kept: given.programs ? givenPrograms : undefined, keptName: programName(given, names), wanted: paths.image,
  }, storePrograms);
  const data = picker({
    label: "Common data", name: "data", hint: DATA_HINT, takes: ["files", "folder"],
    kept: givenData, keptName: names[givenData ?? ""], wanted: paths.data ? [paths.data] : [], hiddenToo: paths.hidden,
  }, ([choice], post) => store(post, pack(choice?.entries ?? [])));
  const isAsGiven = () => program.isAsGiven() && (givenData ? data.isAsGiven() : data.isEmpty());

  return {
    program,
    data,
    offered: packing ? [data] : [program, data],
    name: () => together(program.name(), !data.isEmpty() && data.name()),
    /** Whether another image in its place would drop something. @param {Image} other */
    differsFrom(other) {
      if (program.isEmpty() && data.isEmpty()) return false;
      return !isAsGiven() || givenData !== other.data || JSON.stringify(given.programs) !== JSON.stringify(other.programs);
    },
    /** @param {AbortSignal} signal @param {Names} named gets the names of its parts @returns {Promise<Image>} */
    async read(signal, named) {
      const image = { ...(await program.read(signal)), data: await data.read(signal) };
      const programs = Object.values(image.programs ?? {});
      addName(named, programs, program.name());
      addName(named, [image.data], data.name());
      if (isAsGiven() || !given.pieces) return image;
      // The given list does not say which pieces belong to the part that was replaced.
      const pieces = await Promise.all(programs.concat(image.data ?? []).map(piecesOf));
      return { ...image, pieces: [...new Set(pieces.flat())] };
    },
  };
}
