// The admin's view of accounts and registration.
/** @import {Account, Role, Visit} from "../lib/types.js" */
import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amountField, ask, checkbox, row, textField, wholeField } from "../lib/form.js";
import { bytes, count } from "../lib/format.js";
import { SECOND, live } from "../lib/live.js";
import { may } from "../lib/session.js";
import { actions, attempt, badge, button, heading, pager, table, toast } from "../lib/ui.js";
import { OPERATOR, renewToken, setting, showToken } from "./account.js";
import { newPasswordField } from "./sign-in.js";

const GIB = 2 ** 30;

/** @type {[Role, string][]} */
const ROLES = [["client", "runs jobs and provisions instances"], ["host", "lends boxes"], ["admin", "sees and controls everything, without quotas"]];

/** @param {Visit} visit */
export function accountsPage({ account: self, signal, query }) {
  /** @type {() => Promise<[{accounts: Account[], next?: string}, {open: boolean}]>} */
  const load = () => Promise.all([get("/accounts", { limit: 50, after: query.get("after") }), get("/registration")]);
  return live(signal, load, ([{ accounts, next }, { open }], refresh) => [
    heading("Accounts", "Who may use the station, and how much of it.", button("Add account", () => edit(undefined, refresh), "primary")),
    h("div", { class: "card", "data-key": "registration" },
      setting(`Registration is ${open ? "open" : "closed"}`, open ? "Anyone who reaches this station can make a client or host account." : "Only an admin makes accounts.",
        h("button", {
          type: "button", class: "switch", role: "switch", "aria-label": "Open registration", "aria-checked": String(open),
          onclick: () => attempt(() => send("PUT", "/registration", { open: !open }).then(refresh)),
        }))),
    h("div", { class: "card", "data-key": "accounts" }, table(accounts, (account) => account.name, [
      ["Name", (account) => [h("span", { class: "strong name" }, account.name), " ", account.disabled && badge("failed", "disabled")]],
      ["Roles", (account) => account.roles.join(", "), "extra"],
      ["Box quota", (account) => (may(account, "admin") ? "–" : count(account.quota.boxes)), "number extra"],
      ["Storage quota", (account) => (may(account, "admin") ? "–" : bytes(account.quota.storage_bytes)), "number extra"],
      ["Earned", (account) => count(account.credit.earned), "number extra"],
      ["Spent", (account) => count(account.credit.spent), "number extra"],
      ["Credit", (account) => count(account.credit.balance), "number"],
      ["Actions", (account) => account.name !== OPERATOR && actions(
        button("New token", () => renewToken(account.name, account.name === self.name), "small"),
        button("Edit", () => edit(account, refresh), "small"),
        account.name !== self.name && button("Delete", () => remove(account.name, refresh), "small")), "number"],
    ])),
    pager("/accounts", query, next),
  ], () => 5 * SECOND);
}

/** @param {string} name @param {() => void} refresh */
function remove(name, refresh) {
  async function submit() {
    await send("DELETE", `/accounts/${name}`);
    toast(`The account ${name} is deleted.`);
    refresh();
  }
  ask({ title: `Delete ${name}?`, confirm: "Delete account", danger: true, submit },
    h("p", {}, `Its boxes are disconnected, and its credit passes to ${OPERATOR}. It must have no jobs or instances.`));
}

/** @param {Account | undefined} account to change, or none to make one @param {() => void} refresh */
function edit(account, refresh) {
  const name = textField("Name", { name: "name", required: true, maxlength: 32 }, "Up to 32 letters, digits, - and _.");
  const password = newPasswordField(account ? "New password (optional)" : "Password (optional)", false);
  const roles = ROLES.map(([role, about]) => checkbox(role, { value: role, checked: (account?.roles ?? ["client"]).includes(role) }, about));
  const boxes = wholeField("Box quota", { name: "boxes", min: 0, value: account?.quota.boxes, placeholder: "Default" });
  const storage = amountField("Storage quota in GiB", GIB, account?.quota.storage_bytes, { name: "storage", max: 1e6, placeholder: "Default" });
  const disabled = checkbox("Disabled", { name: "disabled", checked: account?.disabled }, "cannot sign in or use its token");
  async function submit() {
    const settings = {
      roles: roles.filter(({ control }) => control.checked).map(({ control }) => control.value),
      password: password.control.value || undefined, quota: { boxes: boxes.read(), storage_bytes: storage.read() }, disabled: disabled.control.checked,
    };
    if (!settings.roles.length) throw new Error("choose at least one role");
    if (account) await send("PATCH", `/accounts/${account.name}`, settings).then(() => toast(`The account ${account.name} is changed.`));
    else showToken(await send("POST", "/accounts", { name: name.read(), ...settings }));
    refresh();
  }
  ask({ title: account ? `Edit ${account.name}` : "Add an account", confirm: account ? "Save" : "Add account", submit },
    !account && name.element, h("fieldset", {}, h("legend", {}, "Roles"), roles.map((role) => role.element)), row(boxes, storage), password.element, account && disabled.element);
}
