// Speaks the station's HTTP API.

export const API = "/api/v1";

/** A refusal by the station, or its silence. */
export class Problem extends Error {
  /** @param {{code: string, error: string, block?: string}} answer */
  constructor({ code, error, block }) {
    super(error);
    this.code = code;
    this.block = block;
  }
}

/** @param {unknown} error @param {string} code */
export const is = (error, code) => error instanceof Problem && error.code === code;

const silence = () => new Problem({ code: "unavailable", error: "the station does not answer" });
const PATIENCE_MS = 30_000;

/** @param {number} status @param {string} body */
function refusal(status, body) {
  try {
    const answer = JSON.parse(body);
    if (answer.error) return new Problem(answer);
  } catch {
    // A proxy's own page is not JSON.
  }
  return new Problem({ code: "unavailable", error: `the station's address answers with status ${status}` });
}

/**
 * @template T
 * @param {string} path @param {RequestInit} init
 * @returns {Promise<T>}
 */
async function request(path, init) {
  let response, body;
  try {
    response = await fetch(API + path, init);
    body = await response.text();
  } catch {
    throw silence();
  }
  if (!response.ok) throw refusal(response.status, body);
  return JSON.parse(body || "null");
}

/**
 * @template T
 * @param {string} path @param {Record<string, string | number | null | undefined>} query
 * @returns {Promise<T>}
 */
export function get(path, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return request(given.length ? `${path}?${new URLSearchParams(given)}` : path, { signal: AbortSignal.timeout(PATIENCE_MS) });
}

/**
 * @template T
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method @param {string} path @param {object} [body] @param {Record<string, string>} headers
 * @returns {Promise<T>}
 */
export function send(method, path, body, headers = {}) {
  return request(path, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } });
}

/**
 * Stores a blob and returns its digest. Only XMLHttpRequest tells how far an upload has come.
 * @param {Blob} content @param {(sent: number) => void} onProgress @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
export function upload(content, onProgress, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const call = new XMLHttpRequest();
    call.open("POST", API + "/blobs");
    call.setRequestHeader("Content-Type", "application/octet-stream");
    call.upload.onprogress = (event) => onProgress(event.loaded);
    call.onload = () => (call.status === 201 ? resolve(JSON.parse(call.responseText).digest) : reject(refusal(call.status, call.responseText)));
    call.onerror = () => reject(new Error("the upload broke off: check your storage quota and the connection, and choose a file again if it has changed"));
    call.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => call.abort());
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    call.onloadend = () => sending.abort();
    call.send(content);
  });
}

/**
 * Returns how a download starts, and fetches little more.
 * @param {string} path @param {number} most bytes
 */
export async function peek(path, most) {
  const response = await fetch(API + path);
  if (!response.ok || !response.body) throw refusal(response.status, await response.text());
  const reader = response.body.getReader();
  const start = new Uint8Array(most);
  for (let length = 0; ; ) {
    const { value } = await reader.read();
    if (!value) return { start: start.subarray(0, length), whole: true };
    start.set(value.subarray(0, most - length), length);
    length += value.length;
    if (length > most) return reader.cancel().then(() => ({ start, whole: false }));
  }
}
