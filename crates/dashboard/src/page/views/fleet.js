// Every site against its deployments, with search, filters and groups.

import { naturalOrder } from "../collections.js";
import { el, fill, icon } from "../dom.js";
import { deploymentsOf, everything, FILTER_LABELS, select, sitesAmong } from "../filter.js";
import { emptyNote, heading, stateMark } from "../parts/basics.js";
import { board, usualRows } from "../parts/board.js";
import { commandBox } from "../parts/command.js";
import { menuControl, searchControl, switchControl } from "../parts/controls.js";
import { HEALTHS } from "../parts/live.js";
import { filterTags } from "../parts/tags.js";
import { currentRoute, refine } from "../route.js";
import { LOOKS, tally } from "../states.js";
import { count, figure } from "../words.js";

/** @import { Fleet } from "../model.js" */
/** @import { Match } from "../filter.js" */

/**
 * @param {Fleet} fleet
 * @returns {import("../view.js").View}
 */
export function fleetView(fleet) {
  if (fleet.sites.length === 0) {
    const advice = [
      "A site is a cluster, with metadata that topologies select on.",
      commandBox("kweave site add lab Site.tier=edge"),
    ];
    return {
      title: "Fleet",
      content: [heading("Fleet"), el("div", { class: "card" }, emptyNote("No sites yet", ...advice))],
    };
  }
  const all = everything(fleet);
  const controls = toolbarControls(fleet);
  const states = stateControl(fleet);
  const [status, tags, results] = [
    el("span", { role: "status" }),
    el("span", { class: "tags" }),
    el("div", { class: "stack" }),
  ];
  const elements = controls.map((control) => control.element);

  /** @param {URLSearchParams} parameters */
  const update = (parameters) => {
    // Each state's button counts what it would show, so the states are applied last.
    const others = new URLSearchParams(parameters);
    others.delete("state");
    const inAnyState = select(fleet, all, others);
    const chosenStates = parameters.getAll("state").map((state) => ["state", state]);
    const matches = select(fleet, inAnyState, new URLSearchParams(chosenStates));
    for (const control of controls) control.show(parameters);
    states.show(parameters, inAnyState);

    const isFiltered = Object.keys(FILTER_LABELS).some((name) => parameters.has(name));
    const share = isFiltered ? `${figure(deploymentsOf(matches).length)} of ` : "";
    status.textContent = `${share}${count(fleet.deployments.length, "deployment")} on ${count(sitesAmong(matches), "site")}`;

    fill(tags, filterTags(FILTER_LABELS, parameters));
    if (matches.length === 0) {
      const advice =
        "A search takes words of IDs, images, templates and reasons, and selectors such as region=eu.";
      fill(results, el("div", { class: "card" }, emptyNote("Nothing matches", advice)));
    } else {
      fill(
        results,
        parameters.get("colour") === "version" && versionKey(),
        board(matches, parameters, usualRows(fleet.sites.length)),
      );
    }
  };
  const content = [
    heading("Fleet", [status, tags]),
    el("div", { class: "toolbar" }, elements),
    states.element,
    results,
  ];
  return { title: "Fleet", content, update };
}

/** @param {Fleet} fleet */
function toolbarControls({ data, sites, templates }) {
  const keys = [...new Set(data.facts.map((fact) => fact.key))].sort(naturalOrder);
  /** @type {[string, string][]} */
  const groupings = keys.map((key) => [key, key]);
  /** @type {[string, string][]} */
  const versions = templates.map(({ id, name }) => [id, name]);
  /** @type {[string, string][]} */
  const healths = [["", "Any"]];
  for (const health of HEALTHS) healths.push([health, health]);
  return [
    searchControl("Search sites and deployments"),
    menuControl("Template", "template", [["", "Any"], ...versions], ""),
    ...(data.live.length > 0 ? [menuControl("Health", "health", healths, "")] : []),
    menuControl("Group by", "group", [["", "Nothing"], ...groupings], ""),
    switchControl(
      "Colour by",
      "colour",
      [
        ["state", "State"],
        ["version", "Version"],
      ],
      "state",
    ),
    switchControl(
      "Rows",
      "rows",
      [
        ["compact", "Compact"],
        ["detailed", "Detailed"],
      ],
      usualRows(sites.length),
    ),
  ];
}

/**
 * The key to the marks, which also filters by them.
 * @param {Fleet} fleet
 */
function stateControl(fleet) {
  const buttons = tally(fleet.deployments).map(([state]) => {
    const number = el("span", { class: "muted" });
    const button = el(
      "button",
      { type: "button", title: LOOKS[state].meaning },
      stateMark(state),
      LOOKS[state].label,
      " ",
      number,
    );
    button.addEventListener("click", () => {
      const chosen = currentRoute().parameters.getAll("state");
      refine({
        state: chosen.includes(state) ? chosen.filter((other) => other !== state) : [...chosen, state],
      });
    });
    return { state, button, number };
  });
  const elements = buttons.map(({ button }) => button);
  return {
    element: el("div", { class: "chips", role: "group", "aria-label": "Filter by state" }, elements),
    /**
     * @param {URLSearchParams} parameters
     * @param {Match[]} matches Whatever their states.
     */
    show(parameters, matches) {
      const counts = new Map(tally(deploymentsOf(matches)));
      for (const { state, button, number } of buttons) {
        button.setAttribute("aria-pressed", `${parameters.getAll("state").includes(state)}`);
        number.textContent = figure(counts.get(state) ?? 0);
      }
    },
  };
}

function versionKey() {
  return el(
    "p",
    { class: "key muted" },
    el("span", {}, el("span", { class: "version", "data-tone": "0" }, "v1"), " the version that has shipped"),
    el("span", {}, el("span", { class: "version behind", "data-tone": "0" }, "v1"), " another is to follow"),
    el("span", {}, el("span", { class: "version" }, icon("nowhere")), " no output from a template"),
  );
}
