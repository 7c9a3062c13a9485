// Signing in with a password or a token, and registering.
import { get, send } from "../lib/api.js";
import { h, nodes } from "../lib/dom.js";
import { checkbox, form, textField } from "../lib/form.js";
import { sessionEvents, signIn } from "../lib/session.js";
import { button, notice } from "../lib/ui.js";

const nameField = (/** @type {string} */ hint = "") => textField("Name", { name: "name", required: true, autocomplete: "username" }, hint);

/** @param {string} label @param {boolean} required */
export function newPasswordField(label, required) {
  return textField(label, { type: "password", name: "password", required, minlength: 8, maxlength: 256, autocomplete: "new-password" }, "At least 8 characters.");
}

function withPassword() {
  const name = nameField();
  const password = textField("Password", { type: "password", name: "password", required: true, autocomplete: "current-password" });
  const submit = () => signIn({ name: name.read(), password: password.control.value });
  return form({ confirm: "Sign in", submit }, name.element, password.element);
}

function withToken() {
  const token = textField("Token", { type: "password", name: "token", required: true },
    ["The operator's is the file ", h("code", {}, "admin.token"), " in the station's directory."]);
  return form({ confirm: "Sign in", submit: () => signIn({ token: token.read() }) }, token.element);
}

function registration() {
  const name = nameField("Up to 32 letters, digits, - and _.");
  const password = newPasswordField("Password", true);
  const roles = [checkbox("Run jobs", { value: "client", checked: true }), checkbox("Lend boxes, and earn credit", { value: "host", checked: true })];
  async function submit() {
    const credentials = { name: name.read(), password: password.control.value };
    const chosen = roles.filter(({ control }) => control.checked).map(({ control }) => control.value);
    if (!chosen.length) throw new Error("choose at least one thing that you want to do");
    await send("POST", "/registration", { ...credentials, roles: chosen });
    await signIn(credentials);
  }
  return form({ confirm: "Create account", submit }, name.element, password.element,
    h("fieldset", {}, h("legend", {}, "I want to"), roles.map((role) => role.element)));
}

export function signInPage() {
  const panel = h("div", { class: "card stack" });
  const register = button("Create an account", () => show("Create an account", registration, usePassword), "quiet");
  const useToken = button("Use a token", () => show("Sign in with a token", withToken, usePassword, register), "quiet");
  const usePassword = button("Use a password", () => show("Sign in", withPassword, useToken, register), "quiet");

  /** @param {string} title @param {() => HTMLElement} makeForm @param {HTMLElement[]} others */
  function show(title, makeForm, ...others) {
    document.title = `${title} · OddCI`;
    panel.replaceChildren(...nodes(h("h1", {}, title), sessionEvents.ended && notice("warning", "Your session has ended."),
      makeForm(), h("div", { class: "others" }, others)));
    panel.querySelector("input")?.focus();
  }

  register.hidden = true;
  /** @type {Promise<{open: boolean}>} */
  const asked = get("/registration");
  asked.then(({ open }) => (register.hidden = !open), () => {}); // signing in will say what is wrong
  usePassword.click();
  return h("div", { class: "entrance" },
    h("p", { class: "brand" }, h("img", { src: "/console/icon.svg", alt: "" }), "OddCI"),
    h("p", { class: "muted" }, "Computing on demand, from the boxes that are tuned in."),
    panel,
    h("p", { class: "muted" }, "Have cycles to spare? ", h("a", { href: "/join" }, "Make this browser a box")));
}
