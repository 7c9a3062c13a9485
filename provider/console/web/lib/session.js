// Who is signed in. Only the station knows: the session is a cookie that scripts cannot
// read, and that another tab or the page /join may set, so the console keeps asking.
/** @import {Account, Role} from "./types.js" */
import { apiEvents, get, is, send } from "./api.js";

const CHECK_MS = 5000;

/** @type {{onchange: (account: Account | undefined) => void, ended: boolean}} ended: by the station, and not by the user */
export const sessionEvents = { onchange() {}, ended: false };

/** @type {Account | undefined | null} null until the station has answered */
let known = null;
/** The cookie may change while these requests are under way. */
let changing = 0;
let changes = 0;
/** @type {Promise<void> | undefined} */
let checking;

/** @param {Account} account @param {Role} [role] */
export const may = (account, role) => !role || account.roles.includes(role) || account.roles.includes("admin");

/** @param {Account | undefined} account @param {boolean} byUser */
function adopt(account, byUser) {
  if (known !== null && account?.name === known?.name && String(account?.roles) === String(known?.roles)) return;
  sessionEvents.ended = Boolean(known) && !account && !byUser;
  known = account;
  sessionEvents.onchange(account);
}

/** Asks who is signed in, and reports a change. An answer that may be about an old cookie is dropped. */
export function checkSession() {
  async function check() {
    const before = changes;
    /** @type {Account | undefined} */
    const account = await get("/session").catch((error) => (is(error, "unauthorized") ? undefined : Promise.reject(error)));
    if (!changing && changes === before) adopt(account, false);
  }
  return (checking ??= check().finally(() => (checking = undefined)));
}

/**
 * Sends a request whose answer may replace the cookie.
 * @type {typeof send}
 */
export async function sendForSession(method, path, body, headers) {
  changing++;
  try {
    return await send(method, path, body, headers);
  } finally {
    changing--;
    changes++;
  }
}

/** @param {{name: string, password: string} | {token: string}} credentials */
export async function signIn(credentials) {
  adopt(await sendForSession("POST", "/session", credentials), true);
}

export async function signOut() {
  await sendForSession("DELETE", "/session");
  history.replaceState(null, "", "/");
  adopt(undefined, true);
}

/** A station that is away shows in the page's own requests. */
const recheck = () => void (document.hidden || checkSession().catch(() => {}));

apiEvents.onunauthorized = recheck;
document.addEventListener("visibilitychange", recheck);
addEventListener("focus", recheck);
setInterval(() => known && recheck(), CHECK_MS);
