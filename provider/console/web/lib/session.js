// Who is signed in. The session itself is a cookie that scripts cannot read.
/** @import {Account, Role} from "./types.js" */
import { get, is, send } from "./api.js";

/** Marks a browser that may have a session, so that a first visit provokes no refusal. */
const MARK = "oddci.signed-in";

/** @type {{onchange: (account: Account | undefined) => void, ended: boolean}} */
export const sessionEvents = { onchange() {}, ended: false };

/** @param {Account} account @param {Role} [role] */
export const may = (account, role) => !role || account.roles.includes(role) || account.roles.includes("admin");

/** @returns {Promise<Account | undefined>} */
export async function resumeSession() {
  try {
    return localStorage.getItem(MARK) ? await get("/session") : undefined;
  } catch (error) {
    if (!is(error, "unauthorized")) throw error;
    localStorage.removeItem(MARK);
    return undefined;
  }
}

/** @param {{name: string, password: string} | {token: string}} credentials */
export async function signIn(credentials) {
  /** @type {Account} */
  const account = await send("POST", "/session", credentials);
  localStorage.setItem(MARK, "yes");
  sessionEvents.onchange(account);
}

export async function signOut() {
  await send("DELETE", "/session");
  history.replaceState(null, "", "/");
  forgetSession(false);
}

/** @param {boolean} ended by the station, and not by the user */
export function forgetSession(ended) {
  localStorage.removeItem(MARK);
  sessionEvents.ended = ended;
  sessionEvents.onchange(undefined);
}
