// Speaks the station's HTTP API.

export const API = "/api/v1";

/** How long the station may take to answer a question, and to make a change or take more of an upload. */
const READ_MS = 30_000;
const CHANGE_MS = 60_000;
/** The station stores at least this many bytes of a finished upload in a millisecond. */
const STORED_PER_MS = 1000;

/** Tells when the station refuses a request as not signed in. */
export const apiEvents = { onunauthorized() {} };

/** A refusal by the station, or its silence. */
export class Problem extends Error {
  /** @param {{code: string, error: string, plain?: string, block?: string}} answer */
  constructor({ code, error, plain, block }) {
    super(plain ?? error);
    this.code = code;
    this.block = block;
  }
}

/** @param {unknown} error @param {string} code */
export const is = (error, code) => error instanceof Problem && error.code === code;

/** @param {string} error */
const unavailable = (error) => new Problem({ code: "unavailable", error });

/** @param {number} status @param {string} body */
function refusal(status, body) {
  try {
    const answer = JSON.parse(body);
    if (answer.code === "unauthorized") apiEvents.onunauthorized();
    if (answer.error) return new Problem(answer);
  } catch {
    // A proxy's own page is not JSON.
  }
  return unavailable(`the station's address answers with status ${status}`);
}

/** @param {Response} response */
const bodyOf = (response) => response.body ?? new Blob().stream();

/** @param {Response} response */
const readJSON = async (response) => JSON.parse((await response.text()) || "null");

/**
 * @template T
 * @param {string} path @param {RequestInit} init @param {(response: Response) => Promise<T>} read
 * @returns {Promise<T>}
 */
async function request(path, init, read) {
  const [limit, doubt] = init.method === "GET" ? [READ_MS, ""] : [CHANGE_MS, ": it may have made the change all the same, so look before you try again"];
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), limit);
  try {
    const response = await fetch(API + path, { ...init, signal: late.signal });
    if (!response.ok) throw refusal(response.status, await response.text());
    return await read(response);
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw unavailable(late.signal.aborted ? `the station has not answered within ${limit / 1000} s${doubt}` : "the station does not answer");
  } finally {
    clearTimeout(timer);
  }
}

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** Leaves out the parameters that are empty. @param {string} path @param {Query} query */
export function address(path, query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/**
 * @template T
 * @param {string} path @param {Query} query
 * @returns {Promise<T>}
 */
export const get = (path, query = {}) => request(address(path, query), { method: "GET" }, readJSON);

/**
 * Returns the first wanted values of an answer that has one on each line, and fetches little more.
 * @template T
 * @param {string} path @param {Query} query @param {(value: T) => boolean} wanted @param {number} most
 */
export function scan(path, query, wanted, most) {
  return request(address(path, query), { method: "GET" }, async (response) => {
    const reader = bodyOf(response).pipeThrough(new TextDecoderStream()).getReader();
    /** @type {T[]} */
    const found = [];
    for (let rest = ""; found.length < most; ) {
      const { value } = await reader.read();
      if (value === undefined) break;
      const lines = (rest + value).split("\n");
      rest = lines.pop() ?? "";
      found.push(...lines.map((line) => JSON.parse(line)).filter(wanted));
    }
    await reader.cancel();
    return found.slice(0, most);
  });
}

/**
 * @template T
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method @param {string} path @param {object} [body] @param {Record<string, string>} headers
 * @returns {Promise<T>}
 */
export function send(method, path, body, headers = {}) {
  return request(path, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } }, readJSON);
}

/**
 * Returns a function that posts a body so that it takes effect once, however often it is
 * tried. Another body, or the same one after an answer, is a new request.
 * @param {string} path
 */
export function idempotent(path) {
  /** @type {Map<string, string>} keys by body */
  const unanswered = new Map();
  /** @type {<T>(body: object) => Promise<T>} */
  return async (body) => {
    const text = JSON.stringify(body);
    const key = unanswered.get(text) ?? crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs HTTPS
    unanswered.set(text, key);
    const answer = await send("POST", path, body, { "Idempotency-Key": key });
    unanswered.delete(text);
    return answer;
  };
}

/**
 * Posts bytes and returns the answer. It may take any time while it moves.
 * Only XMLHttpRequest tells how far an upload has come.
 * @template T
 * @param {string} path @param {Blob} content @param {(sent: number) => void} onProgress @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export function upload(path, content, onProgress, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const call = new XMLHttpRequest();
    call.open("POST", API + path);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    let timer = 0;
    /** @param {number} limit */
    function expectWithin(limit) {
      clearTimeout(timer);
      timer = setTimeout(() => {
        reject(unavailable(`the upload has not moved for ${Math.round(limit / 1000)} s: check the connection, and try again`));
        call.abort();
      }, limit);
    }
    call.upload.onprogress = ({ loaded }) => {
      expectWithin(CHANGE_MS + (loaded < content.size ? 0 : loaded / STORED_PER_MS));
      onProgress(loaded);
    };
    call.onload = () => (call.status < 300 ? resolve(JSON.parse(call.responseText)) : reject(refusal(call.status, call.responseText)));
    call.onerror = () => reject(new Error("the upload broke off: check your storage quota and the connection, and choose a file again if it has changed"));
    call.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => call.abort());
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    call.onloadend = () => {
      clearTimeout(timer);
      sending.abort();
    };
    expectWithin(CHANGE_MS);
    call.send(content);
  });
}

/**
 * Returns how a download starts, and fetches little more.
 * @param {string} path @param {number} most bytes
 */
export const peek = (path, most) => request(path, { method: "GET" }, (response) => readStart(bodyOf(response), most));

/** @param {ReadableStream<Uint8Array>} body @param {number} most */
async function readStart(body, most) {
  const reader = body.getReader();
  const start = new Uint8Array(most);
  for (let length = 0; ; ) {
    const { value } = await reader.read();
    if (!value) return { start: start.subarray(0, length), whole: true };
    start.set(value.subarray(0, most - length), length);
    length += value.length;
    if (length > most) return reader.cancel().then(() => ({ start, whole: false }));
  }
}
