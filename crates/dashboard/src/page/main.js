// Reads the data, draws the frame, and shows the view that the address names.

import { append, el, fill, icon, separated } from "./dom.js";
import { onKey } from "./keyboard.js";
import { readFleet } from "./model.js";
import { missingView } from "./parts/basics.js";
import { tooltip } from "./parts/tooltip.js";
import { address, currentRoute } from "./route.js";
import { catalogView, templateView, topologyView } from "./views/catalog.js";
import { changesView } from "./views/changes.js";
import { fleetView } from "./views/fleet.js";
import { overviewView } from "./views/overview.js";
import { siteView } from "./views/site.js";
import { entryKey, remember, restore, visitOf } from "./visits.js";
import { figure } from "./words.js";

/** @import { Data } from "./data.js" */
/** @import { Fleet } from "./model.js" */
/** @import { View } from "./view.js" */
/** @import { Drawn, Visit } from "./visits.js" */

/** @type {Map<string, {tab: string, open: (fleet: Fleet, parameters: URLSearchParams) => View}>} */
const VIEWS = new Map([
  ["", { tab: "", open: overviewView }],
  ["fleet", { tab: "fleet", open: fleetView }],
  ["site", { tab: "fleet", open: siteView }],
  ["changes", { tab: "changes", open: changesView }],
  ["catalog", { tab: "catalog", open: catalogView }],
  ["template", { tab: "catalog", open: templateView }],
  ["topology", { tab: "catalog", open: topologyView }],
]);

/** @param {Fleet} fleet */
function start(fleet) {
  const changes = fleet.data.groups.length;
  const tabs = [
    el("a", { href: address("") }, "Overview"),
    el("a", { href: address("fleet") }, "Fleet"),
    el(
      "a",
      { href: address("changes") },
      "Changes",
      changes > 0 && [" ", el("span", { class: "pill" }, figure(changes))],
    ),
    el("a", { href: address("catalog") }, "Catalog"),
  ];
  const brand = el("span", { class: "brand" }, icon("logo"), el("span", {}, fleet.data.name));
  const main = el("main", { class: "stack" });
  append(document.body, [
    el("header", { class: "top" }, el("div", {}, brand, el("nav", { "aria-label": "Views" }, tabs))),
    main,
    colophon(fleet.data),
    tooltip(fleet),
  ]);

  /** @type {Visit | undefined} */
  let present;
  const show = () => {
    const { view: name, parameters } = currentRoute();
    const [left, key, known] = [present, entryKey(), VIEWS.get(name)];
    if (left) left.scroll = scrollY;
    const earlier = visitOf(key);
    const stays = left?.drawn.name === name && left.drawn.view.update ? left.drawn : undefined;
    const drawn =
      stays ?? earlier?.drawn ?? draw(name, known?.open(fleet, parameters) ?? missingView("view", name));
    if (drawn.address !== location.hash) drawn.view.update?.(parameters);
    drawn.address = location.hash;
    if (drawn !== left?.drawn) fill(main, drawn.nodes);

    document.title = `${drawn.view.title} · ${fleet.data.name} · kweave`;
    for (const tab of tabs) tab.ariaCurrent = known && tab.hash === address(known.tab) ? "page" : null;
    const page = parameters.get("page");
    present = earlier ? { ...earlier, drawn } : { drawn, page, scroll: 0, focus: stays && left?.focus };
    remember(key, present);
    const hasLostFocus = document.activeElement === document.body;
    if (earlier) {
      restore(earlier);
    } else if (left && (!stays || hasLostFocus || left.page !== page)) {
      main.querySelector("h1")?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  };
  // Following a link may take the focus away before the page hears of it.
  addEventListener("focusin", ({ target }) => {
    if (present && target instanceof HTMLElement) present.focus = target;
  });
  history.scrollRestoration = "manual";
  addEventListener("popstate", show);
  addEventListener("keydown", onKey);
  show();
}

/**
 * @param {string} name
 * @param {View} view
 * @returns {Drawn}
 */
function draw(name, view) {
  return { name, view, nodes: [...el("div", {}, view.content).childNodes], address: "none yet" };
}

/** @param {Data} data */
function colophon({ kweave, commit }) {
  const source = commit && [
    "The working tree at ",
    el("code", {}, commit.id),
    ` of ${commit.date}, “${commit.subject}”`,
  ];
  const parts = [source, `Written by kweave ${kweave}`, "This page changes nothing"];
  return el("footer", { class: "colophon" }, separated(parts, " · "));
}

start(readFleet(JSON.parse(document.getElementById("data")?.textContent ?? "")));
