// The admin's view of accounts and registration.
/** @import {Account, Resources, Role, Visit} from "../lib/types.js" */
import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amountField, ask, checkbox, row, textField, wholeField } from "../lib/form.js";
import { bytes, count } from "../lib/format.js";
import { SECOND, live } from "../lib/live.js";
import { may, sendForSession } from "../lib/session.js";
import { actions, attempt, badge, button, card, empty, filters, heading, pager, search, table, toast } from "../lib/ui.js";
import { OPERATOR, renewToken, setting, showToken } from "./account.js";
import { newPasswordField } from "./sign-in.js";

const GIB = 2 ** 30;

/** @type {[Role, string][]} */
const ROLES = [["client", "runs jobs and provisions instances"], ["host", "lends boxes"], ["admin", "sees and controls everything, without quotas"]];

/** @param {Visit} visit */
export function accountsPage({ account: self, signal, query }) {
  /** @type {() => Promise<[{accounts: Account[], default_quota: Resources, next?: string}, {open: boolean}]>} */
  const load = () => Promise.all([get("/accounts", { limit: 50, after: query.get("after"), name: query.get("name"), only: query.get("only") }), get("/registration")]);
  return live(signal, load, ([{ accounts, default_quota: defaults, next }, { open }], refresh) => [
    heading("Accounts", "Who may use the station, and how much of it.", button("Add account", () => edit(undefined, defaults, refresh), "primary")),
    h("div", { class: "card", "data-key": "registration" },
      setting(`Registration is ${open ? "open" : "closed"}`, open ? "Anyone who reaches this station can make a client or host account." : "Only an admin makes accounts.",
        h("button", {
          type: "button", class: "switch", role: "switch", "aria-label": "Open registration", "aria-checked": String(open),
          onclick: () => attempt(() => send("PUT", "/registration", { open: !open }).then(refresh)),
        }))),
    card("Accounts", [search("Find by name", "/accounts", query, "name", refresh), filters("Kinds", "/accounts", query, "only", ["", "client", "host", "admin", "disabled"])],
      !accounts.length ? empty("No account matches", "Change the name or the kind.") : table(accounts, (account) => account.name, [
        ["Name", (account) => [h("span", { class: "strong name" }, account.name), " ", account.disabled && badge("failed", "disabled")]],
        ["Roles", (account) => account.roles.join(", "), "extra"],
        ["Box quota", (account) => (may(account, "admin") ? "–" : count(account.quota.boxes)), "number extra"],
        ["Storage quota", (account) => (may(account, "admin") ? "–" : bytes(account.quota.storage_bytes)), "number extra"],
        ["Earned", (account) => count(account.credit.earned), "number extra"],
        ["Spent", (account) => count(account.credit.spent), "number extra"],
        ["Credit", (account) => count(account.credit.balance), "number"],
        ["Actions", (account) => account.name !== OPERATOR && actions(
          button("New token", () => renewToken(account.name, self), "small"),
          button("Void enrolment", () => voidEnrolment(account.name), "small"),
          button("Edit", () => edit(account, defaults, refresh), "small"),
          account.name !== self.name && button("Delete", () => remove(account.name, refresh), "small")), "number"],
      ])),
    pager("/accounts", query, next),
  ], () => 5 * SECOND);
}

/** @param {string} name */
function voidEnrolment(name) {
  const submit = () => send("POST", `/accounts/${name}/enrolment`).then(() => toast(`The enrolment token of ${name} is void.`));
  ask({ title: `Void the enrolment token of ${name}?`, confirm: "Void token", danger: true, submit },
    h("p", {}, "Its boxes and tabs are disconnected. While the account is a host, it can fetch a new token."));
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

/** @param {Account | undefined} account to change, or none to make one @param {Resources} defaults @param {() => void} refresh */
function edit(account, defaults, refresh) {
  const name = textField("Name", { name: "name", required: true, maxlength: 32 }, "Up to 32 letters, digits, - and _.");
  const password = newPasswordField(account ? "New password (optional)" : "Password (optional)", false);
  const roles = ROLES.map(([role, about]) => ({ role, ...checkbox(role, { name: role, checked: (account?.roles ?? ["client"]).includes(role) }, about) }));
  const boxes = wholeField("Box quota", { name: "boxes", min: 0, value: account?.quota.boxes, placeholder: `Default: ${count(defaults.boxes)}` });
  const storage = amountField("Storage quota in GiB", GIB, account?.quota.storage_bytes, { name: "storage", max: 1e6, placeholder: `Default: ${bytes(defaults.storage_bytes)}` });
  const disabled = checkbox("Disabled", { name: "disabled", checked: account?.disabled }, "cannot sign in, use its token or lend boxes");

  /** @param {{control: HTMLInputElement}} field */
  const touched = ({ control }) => (control.type === "checkbox" ? control.checked !== control.defaultChecked : control.value !== control.defaultValue);

  /** Another admin may have changed the account since the dialog opened, so only what was touched is sent. @param {Role[]} held */
  function changes(held) {
    const chosen = roles.filter((box) => (touched(box) ? box.control.checked : held.includes(box.role))).map((box) => box.role);
    if (!chosen.length) throw new Error("choose at least one role");
    return {
      roles: roles.some(touched) ? chosen : undefined,
      password: password.control.value || undefined,
      quota: {
        boxes: touched(boxes) ? boxes.read() ?? defaults.boxes : undefined,
        storage_bytes: touched(storage) ? storage.read() ?? defaults.storage_bytes : undefined,
      },
      disabled: touched(disabled) ? disabled.control.checked : undefined,
    };
  }

  async function submit() {
    if (account) {
      /** @type {Account} */
      const now = await get(`/accounts/${account.name}`);
      await sendForSession("PATCH", `/accounts/${account.name}`, changes(now.roles));
      toast(`The account ${account.name} is changed.`);
    } else {
      showToken(await send("POST", "/accounts", { name: name.read(), ...changes(["client"]) }));
    }
    refresh();
  }
  ask({ title: account ? `Edit ${account.name}` : "Add an account", confirm: account ? "Save" : "Add account", submit },
    !account && name.element, h("fieldset", {}, h("legend", {}, "Roles"), roles.map((role) => role.element)), row(boxes, storage), password.element, account && disabled.element);
}
