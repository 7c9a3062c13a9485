// The frame around every page: who is signed in, the navigation and the routes.
/** @import {Account, Role, Visit} from "./lib/types.js" */
import { byId, h } from "./lib/dom.js";
import { discardDrafts, enterPage, leavePage } from "./lib/drafts.js";
import { RETRY_MS } from "./lib/live.js";
import { checkSession, may, sessionEvents, signOut } from "./lib/session.js";
import { attempt, button, empty, link, trouble } from "./lib/ui.js";
import { accountPage } from "./pages/account.js";
import { accountsPage } from "./pages/accounts.js";
import { boxesPage } from "./pages/boxes.js";
import { instancesPage } from "./pages/instances.js";
import { jobPage } from "./pages/job.js";
import { editJobPage, newJobPage } from "./pages/job-form.js";
import { jobsPage } from "./pages/jobs.js";
import { overviewPage } from "./pages/overview.js";
import { signInPage } from "./pages/sign-in.js";
import { tasksPage } from "./pages/tasks.js";

/** @type {{path: RegExp, title: string, page: (visit: Visit) => Node, role?: Role, tab?: string}[]} */
const routes = [
  { path: /^\/$/, title: "Overview", page: overviewPage, tab: "/" },
  { path: /^\/jobs$/, title: "Jobs", page: jobsPage, role: "client", tab: "/jobs" },
  { path: /^\/jobs\/new$/, title: "New job", page: newJobPage, role: "client" },
  { path: /^\/jobs\/([0-9a-f-]{36})$/, title: "Job", page: jobPage, role: "client" },
  { path: /^\/jobs\/([0-9a-f-]{36})\/edit$/, title: "Edit job", page: editJobPage, role: "client" },
  { path: /^\/jobs\/([0-9a-f-]{36})\/tasks$/, title: "Tasks", page: tasksPage, role: "client" },
  { path: /^\/instances$/, title: "Instances", page: instancesPage, role: "client", tab: "/instances" },
  { path: /^\/boxes$/, title: "Boxes", page: boxesPage, role: "host", tab: "/boxes" },
  { path: /^\/accounts$/, title: "Accounts", page: accountsPage, role: "admin", tab: "/accounts" },
  { path: /^\/account$/, title: "Your account", page: accountPage },
];

const bar = byId("bar");
const page = byId("page");
let retry = 0;
let draftsOwner = "";
/** @type {Account | undefined} */
let account;

/** @param {Account} account @param {string} path */
function navigation(account, path) {
  const section = "/" + path.split("/")[1];
  /** @param {string} to */
  const target = (to) => ({ href: "#" + to, "aria-current": to === section && "page" });
  return h("div", { class: "bar" },
    h("button", { class: "skip button", onclick: () => page.focus() }, "Skip to content"),
    h("a", { class: "brand", href: "#/" }, h("img", { src: "/console/icon.svg", alt: "" }), "OddCI"),
    h("nav", { "aria-label": "Sections" },
      routes.map(({ tab, role, title }) => tab && may(account, role) && h("a", target(tab), title))),
    h("div", { class: "who" },
      h("a", { ...target("/account"), "aria-label": `Your account, ${account.name}` },
        h("span", { class: "avatar", "aria-hidden": "true" }, account.name[0]), h("span", { class: "clip" }, account.name)),
      button("Sign out", () => attempt(signOut), "quiet")));
}

/** @param {Account} account @param {string} address */
function route(account, address) {
  const [path = "/", query] = address.split("?");
  const found = routes.find((route) => route.path.test(path));
  bar.replaceChildren(navigation(account, path));
  document.title = `${found?.title ?? "Not found"} · OddCI`;
  enterPage(address, (signal) => {
    const home = link("Go to the overview", "#/");
    if (!found) return empty("There is no such page", "The address may be mistyped.", home);
    if (!may(account, found.role)) return empty(`This page needs the role ${found.role}`, "An admin can give it to your account.", home);
    return found.page({ account, signal, id: found.path.exec(path)?.[1] ?? "", query: new URLSearchParams(query) });
  });
}

/** @param {string} url */
const addressOf = (url) => new URL(url).hash.slice(1) || "/";

/** @param {string} from the URL of the page on screen */
function show(from) {
  leavePage(addressOf(from));
  // Drafts wait for an account whose session has ended, and are shown to no other.
  if (account ? account.name !== draftsOwner : !sessionEvents.ended) discardDrafts();
  bar.hidden = !account;
  if (account) {
    draftsOwner = account.name;
    route(account, addressOf(location.href));
  } else {
    page.replaceChildren(signInPage());
    page.querySelector("input")?.focus({ preventScroll: true });
  }
  scrollTo(0, 0);
}

async function start() {
  clearTimeout(retry);
  try {
    await checkSession();
  } catch (error) {
    page.replaceChildren(trouble(error, start));
    retry = setTimeout(start, RETRY_MS);
  }
}

addEventListener("hashchange", (event) => show(event.oldURL));
sessionEvents.onchange = (now) => {
  clearTimeout(retry);
  account = now;
  show(location.href);
};
await start();
