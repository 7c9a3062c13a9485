// Requests to the station.

/** An answer of the station that trying again will not change. */
export class Refusal extends Error {}

/** @param {unknown} fault */
export const reasonOf = (fault) => (fault instanceof Error ? fault.message : String(fault));

/**
 * Is fetch, but throws the station's own words for an error.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(path, options).catch((cause) => Promise.reject(new Error("the station does not answer", { cause })));
  if (response.ok || response.status === 304) return response;
  /** @type {{error: string, code?: string}} */
  const { error, code } = await response.json().catch(() => ({ error: `the station answered ${response.status}` }));
  throw code === "forbidden" ? new Refusal(error) : new Error(error);
}
