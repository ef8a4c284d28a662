// The review: what would change on the clusters, with the rarest change first.

import { sum } from "../collections.js";
import { el, fill } from "../dom.js";
import { card, emptyNote, heading, link, stateBadge } from "../parts/basics.js";
import { changeCard, deploymentNames } from "../parts/change.js";
import { sentence } from "../parts/command.js";
import { searchControl, switchControl } from "../parts/controls.js";
import { paged, rowList } from "../parts/lists.js";
import { address } from "../route.js";
import { STATES } from "../states.js";
import { count, figure, wordsOf } from "../words.js";

/** @import { Group } from "../data.js" */
/** @import { Fleet } from "../model.js" */

const CHANGES_ON_A_PAGE = 20;

/**
 * @param {Fleet} fleet
 * @returns {import("../view.js").View}
 */
export function changesView(fleet) {
  const { groups, since } = fleet.data;
  const title = since === null ? "Changes" : `Changes since ${since}`;
  if (groups.length === 0) {
    const advice =
      "Edit a template, a site or a topology, and write this page again to see what would follow.";
    const note = el("div", { class: "card" }, emptyNote("No cluster would change", advice));
    return { title, content: [heading(title), note, blockedCard(fleet), overriddenCard(fleet)] };
  }

  const controls = [
    searchControl("Search deployments and diffs"),
    switchControl(
      "Kind",
      "kind",
      [
        ["", "All"],
        ["change", "Changes"],
        ["first", "New"],
        ["removal", "Removals"],
      ],
      "",
    ),
  ];
  const [status, tags, results] = [
    el("span", { role: "status" }),
    el("span", { class: "tags" }),
    el("div", { class: "stack" }),
  ];
  const elements = controls.map((control) => control.element);

  /** @param {URLSearchParams} parameters */
  const update = (parameters) => {
    for (const control of controls) control.show(parameters);
    const chosen = chooseGroups(groups, parameters);
    const isFiltered = chosen.length < groups.length;
    const deployments = count(sum(chosen.map(([, group]) => group.deployments.length)), "deployment");
    const share = isFiltered ? `${figure(chosen.length)} of ` : "";
    status.textContent = `${share}${count(groups.length, "change")} to ${deployments}${chosen.length > 1 ? ", the rarest first" : ""}`;
    fill(tags, isFiltered && link(address("changes"), "Show all"));

    const { shown, pager } = paged(chosen, CHANGES_ON_A_PAGE, "changes", parameters);
    const cards = shown.map(([place, group]) => changeCard(fleet, group, place + 1));
    const nothing = chosen.length === 0 && el("div", { class: "card" }, emptyNote("Nothing matches"));
    fill(results, cards, nothing, pager, !isFiltered && [blockedCard(fleet), overriddenCard(fleet)]);
  };
  return {
    title,
    content: [heading(title, [status, tags]), el("div", { class: "toolbar" }, elements), results],
    update,
  };
}

/**
 * Each with its place in the review.
 * @param {Group[]} groups
 * @param {URLSearchParams} parameters
 */
function chooseGroups(groups, parameters) {
  const [number, kind, words] = [
    parameters.get("change"),
    parameters.get("kind"),
    wordsOf(parameters.get("q")),
  ];
  return [...groups.entries()].filter(
    ([place, group]) =>
      (!number || number === `${place + 1}`) &&
      (!kind || kind === group.kind) &&
      (words.length === 0 || hasWords(group, words)),
  );
}

/**
 * @param {Group} group
 * @param {string[]} words
 */
function hasWords({ deployments, objects, values }, words) {
  const lines = objects.flatMap((object) => [object.name, ...object.lines.map(([, text]) => text)]);
  const text = [deployments, lines, values.flatMap((row) => row.values)].flat().join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

/** @param {Fleet} fleet */
function blockedCard(fleet) {
  if (fleet.data.blocked.length === 0) return null;
  const blocked = fleet.data.blocked.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  const rows = rowList(blocked, 8, ({ state, reason, deployments }) => [
    el("div", { class: "beside" }, stateBadge(state), deploymentNames(fleet, deployments, 4)),
    el("p", { class: "reason" }, sentence(reason)),
  ]);
  return card("Deployments that would keep their output", null, rows);
}

/** @param {Fleet} fleet */
function overriddenCard(fleet) {
  if (fleet.data.overridden.length === 0) return null;
  const rows = rowList(fleet.data.overridden, 8, ({ field, deployments }) => [
    el("code", {}, field),
    deploymentNames(fleet, deployments, 4),
  ]);
  return card("Changes of a template that an override hides", null, rows);
}
