// A host's boxes or, for an admin, the audience.
/** @import {Account, Box, Token, Visit} from "../lib/types.js" */
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/form.js";
import { boxes, count, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { may } from "../lib/session.js";
import { actions, attempt, badge, button, card, copyable, empty, filters, heading, link, pager, stat, stats, table } from "../lib/ui.js";

/** @param {Visit} visit */
export function boxesPage({ account, signal, query }) {
  const admin = may(account, "admin");
  const state = query.get("state") ?? "";
  /** @type {() => Promise<[{boxes: Box[], total: number, next?: string}, Account]>} */
  const load = () => Promise.all([get("/boxes", { limit: 25, state, after: query.get("after") }), get("/session")]);
  /** @param {string} name @returns {(box: Box) => string} */
  const reported = (name) => (box) => {
    const value = box.attributes?.numbers?.[name];
    return value === undefined ? "–" : count(value);
  };

  // A list reads the whole census, so it is loaded only when asked for.
  return live(signal, load, ([page, { credit }], refresh) => [
    heading("Boxes", admin ? "Every box that is tuned in." : "Your boxes that are tuned in. Their accepted work earns you credit.",
      link("Lend this browser", "/join"), button("Add a box", () => enrol(account.name), "primary")),
    stats(stat("Earned", count(credit.earned), "records that your boxes computed"), stat("Credit", count(credit.balance), "earned less spent")),
    card("Tuned in", [boxes(page.total), filters("States", "/boxes", query, "state", ["", "busy", "loading", "paused", "idle"]), button("Refresh", refresh, "small")], page.boxes.length
      ? table(page.boxes, (box) => box.id, [
        ["Box", (box) => h("code", { class: "name" }, box.id)],
        ["State", (box) => badge(box.state)],
        admin && ["Owner", (box) => box.owner ?? "–", "extra"],
        ["Instance", (box) => (box.instance ? short(box.instance) : "–"), "extra"],
        ["Processor", (box) => box.attributes?.arch, "extra"],
        ["MHz", reported("cpu"), "number extra"],
        ["MiB", reported("mem"), "number extra"],
        ["kbit/s", reported("bandwidth"), "number extra"],
      ])
      : state ? empty(`No box is ${state}`, "Choose another state, or refresh.") : empty("No box is tuned in", "Add a box with your enrolment token, or lend this browser.")),
    pager("/boxes", query, page.next),
  ], () => Infinity);
}

/** Shows a host's enrolment token. @param {string} name */
export function enrol(name) {
  return attempt(async () => {
    /** @type {Token} */
    const { token } = await get(`/accounts/${name}/enrolment`);
    dialog("Your enrolment token", (close) => [
      h("p", {}, "Boxes that enrol with this token are yours, and their work earns you credit. Keep it secret."),
      copyable(token),
      h("p", {}, "Save it on the box as ", h("code", {}, "enrol.token"), ", get the station's key from its operator, and run:"),
      copyable("pna --tuner ADDRESS --trust station.pub --token-file enrol.token --dir state"),
      actions(button("Done", close, "primary")),
    ]);
  });
}
