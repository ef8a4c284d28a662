// Every site against its deployments, with search, filters and groups.

import { naturalOrder } from "../collections.js";
import { el, fill, icon } from "../dom.js";
import { FILTERS, select } from "../filter.js";
import { countSites } from "../model.js";
import { emptyNote, heading, link, stateMark } from "../parts/basics.js";
import { board, usualRows } from "../parts/board.js";
import { commandBox } from "../parts/command.js";
import { menuControl, searchControl, switchControl } from "../parts/controls.js";
import { addressWith, currentRoute, refine } from "../route.js";
import { LOOKS, tally } from "../states.js";
import { count, figure } from "../words.js";

/** @import { Fleet } from "../model.js" */
/** @import { Control } from "../parts/controls.js" */

/** The filters that links set, and that have no control of their own. */
const TAG_LABELS = { where: "", without: "No ", topology: "Topology ", name: "Named ", change: "Change " };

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
    for (const control of [...controls, states]) control.show(parameters);
    const matches = select(fleet, parameters);
    const isFiltered = FILTERS.some((name) => parameters.has(name));
    const sites = countSites(matches.map((match) => match.site));
    const deployments = matches.flatMap((match) => match.deployments).length;
    const whole = isFiltered ? ` of ${count(fleet.deployments.length, "deployment")}` : "";
    status.textContent = `${isFiltered ? figure(deployments) + whole : count(deployments, "deployment")} on ${count(sites, "site")}`;

    const cleared = addressWith(Object.fromEntries(FILTERS.map((name) => [name, undefined])));
    fill(tags, filterTags(parameters), isFiltered && link(cleared, "Clear filters"));
    if (matches.length === 0) {
      const advice = "A search looks at IDs, metadata such as region=eu, templates, states and reasons.";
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
  return [
    searchControl("Search sites and deployments"),
    menuControl("Template", "template", [["", "Any"], ...versions], ""),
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
 * @returns {Control}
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
    show(parameters) {
      const others = new URLSearchParams(parameters);
      others.delete("state");
      const counts = new Map(tally(select(fleet, others).flatMap((match) => match.deployments)));
      for (const { state, button, number } of buttons) {
        button.setAttribute("aria-pressed", `${parameters.getAll("state").includes(state)}`);
        number.textContent = figure(counts.get(state) ?? 0);
      }
    },
  };
}

/** @param {URLSearchParams} parameters */
function filterTags(parameters) {
  return Object.entries(TAG_LABELS).map(([name, label]) =>
    parameters.getAll(name).map((value, _, all) => {
      const href = addressWith({ [name]: all.filter((other) => other !== value) });
      return el(
        "a",
        { class: "tag", href, "aria-label": `Remove the filter ${label}${value}` },
        label,
        value,
        icon("cross"),
      );
    }),
  );
}

function versionKey() {
  return el(
    "p",
    { class: "key muted" },
    el("span", {}, el("span", { class: "version", "data-tone": "0" }, "v1"), " the version that runs"),
    el("span", {}, el("span", { class: "version behind", "data-tone": "0" }, "v1"), " another is to follow"),
    el("span", {}, el("span", { class: "version" }, icon("nowhere")), " no output from a template"),
  );
}
