// Requests to the station.

const answerTimeout = 45_000;

/** An answer of the station that trying again will not change. */
export class Refusal extends Error {}

/** The station wants a sign-in, or a pass that has not expired. */
export class Unauthorized extends Error {}

/** @param {unknown} fault */
export const reasonOf = (fault) => (fault instanceof Error ? fault.message : String(fault));

/**
 * Returns a signal that aborts with any of the others, and after a time in ms.
 * @param {AbortSignal[]} signals
 * @param {number} [timeout]
 */
export function firstOf(signals, timeout) {
  const first = new AbortController();
  for (const signal of signals) {
    if (signal.aborted) first.abort();
    signal.addEventListener("abort", () => first.abort(), { once: true });
  }
  if (timeout) setTimeout(() => first.abort(), timeout);
  return first.signal;
}

/** @param {number} delay */
export const sleep = (delay) => new Promise((resolve) => setTimeout(resolve, delay));

/**
 * Is fetch, but throws the station's own words for an error.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(path, { signal: firstOf([], answerTimeout), ...options }).catch(() => Promise.reject(new Error("the station does not answer")));
  if (response.ok || response.status === 304) return response;
  /** @type {{error: string, plain?: string, code?: string}} */
  const { error, plain = error, code } = await response.json().catch(() => ({ error: `the station answered ${response.status}` }));
  const Kind = code === "forbidden" ? Refusal : code === "unauthorized" ? Unauthorized : Error;
  throw new Kind(plain.replace(/^(not allowed|not signed in): /, ""));
}
