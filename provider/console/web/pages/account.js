// The user's own credit, quotas and secrets.
/** @import {Content} from "../lib/dom.js" */
/** @import {Account, Token, Visit} from "../lib/types.js" */
import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, checkbox, dialog, textField } from "../lib/form.js";
import { bytes, count, date } from "../lib/format.js";
import { SECOND, live } from "../lib/live.js";
import { may, sendForSession } from "../lib/session.js";
import { actions, button, card, copyable, heading, meter, stat, stats, toast } from "../lib/ui.js";
import { enrol } from "./boxes.js";
import { newPasswordField } from "./sign-in.js";

/** The account whose token is a file of the station's. */
export const OPERATOR = "admin";

/** @param {Visit} visit */
export function accountPage({ signal }) {
  /** @type {() => Promise<Account>} */
  const load = () => get("/session");
  return live(signal, load, (account) => [
    heading([account.name, account.roles.map((role) => h("span", { class: "tag" }, role))], `An account since ${date(account.created)}.`),
    stats(
      stat("Credit", count(account.credit.balance), "earned less spent"),
      stat("Earned", count(account.credit.earned), "records that your boxes computed"),
      stat("Spent", count(account.credit.spent), "records computed for your jobs")),
    may(account, "client") && card("Quotas", may(account, "admin") && "An admin has no limits",
      h("div", { class: "row apart" }, quota(account, "Boxes held", "boxes", count), quota(account, "Storage", "storage_bytes", bytes))),
    card("Access", false,
      setting("Password", "Changing it signs your other browsers out.", button("Change password", () => changePassword(account))),
      setting("API token", ["For the command line, as ", h("code", {}, "ODDCI_TOKEN"), ". ",
        account.name === OPERATOR ? "It is the file admin.token in the station's directory." : "It is shown only when it is made."],
      account.name !== OPERATOR && button("New token", () => renewToken(account.name, account))),
      may(account, "host") && setting("Enrolment token", "It admits boxes as yours.",
        actions(button("Show token", () => enrol(account.name)), button("Replace token", () => renewEnrolment(account.name))))),
  ], () => 2 * SECOND);
}

/** @param {string} title @param {Content} about @param {Content} control */
export const setting = (title, about, control) => h("div", { class: "setting" }, h("div", {}, h("h3", {}, title), h("p", { class: "muted" }, about)), control);

/** @param {Account} account @param {string} label @param {"boxes" | "storage_bytes"} resource @param {(n: number) => string} format */
function quota(account, label, resource, format) {
  const [used, limit] = [account.usage?.[resource] ?? 0, may(account, "admin") ? Infinity : account.quota[resource]];
  return h("div", { class: "field" },
    h("div", { class: "spread" }, h("span", { class: "label" }, label), h("span", {}, format(used), limit < Infinity && h("span", { class: "muted" }, ` of ${format(limit)}`))),
    limit < Infinity && meter(label, limit, [used >= limit ? "failed" : "busy", used]));
}

/**
 * Asks anyone but an admin for the password or the token, since a session may have been left open.
 * @param {Account} self
 */
function proofFields(self) {
  const secret = textField("Current password", { type: "password", name: "old", required: true, autocomplete: "current-password" });
  const byToken = checkbox("I have none, and this is my API token", { name: "by-token" });
  const username = h("input", { hidden: true, autocomplete: "username", value: self.name }); // for password managers
  return {
    elements: may(self, "admin") ? [username] : [username, secret.element, byToken.element],
    password: () => (byToken.control.checked ? undefined : secret.control.value),
    /** @returns {Record<string, string>} */
    headers: () => (byToken.control.checked ? { Authorization: `Bearer ${encodeURIComponent(secret.read())}` } : {}),
  };
}

/** @param {Account} self */
function changePassword(self) {
  const proof = proofFields(self);
  const fresh = newPasswordField("New password", true);
  async function submit() {
    await sendForSession("PATCH", `/accounts/${self.name}`, { password: fresh.control.value, old_password: proof.password() }, proof.headers());
    toast("Your password is changed.");
  }
  ask({ title: "Change your password", confirm: "Change password", submit }, proof.elements, fresh.element);
}

/** @param {string} name @param {Account} self */
export function renewToken(name, self) {
  const proof = proofFields(self);
  const submit = async () => showToken(await sendForSession("POST", `/accounts/${name}/token`, { password: proof.password() }, proof.headers()));
  ask({ title: `Make a new token for ${name}?`, confirm: "Make token", danger: true, submit }, h("p", {}, "The old token stops working at once."), proof.elements);
}

/** @param {string} name */
function renewEnrolment(name) {
  const submit = () => send("POST", `/accounts/${name}/enrolment`).then(() => enrol(name));
  ask({ title: "Replace your enrolment token?", confirm: "Replace it", danger: true, submit },
    h("p", {}, "Your boxes are disconnected until you give them the new one."));
}

/** @param {Token} issued */
export function showToken({ name, token }) {
  dialog(`The token of ${name}`, (close) => [
    h("p", {}, "Copy it now. The station keeps only its hash, and cannot show it again."), copyable(token), actions(button("Done", close, "primary")),
  ]);
}
