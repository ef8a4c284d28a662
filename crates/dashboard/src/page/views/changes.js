// The review: what would change on the clusters, with what ships first, and then the rarest.

import { el, fill } from "../dom.js";
import { splitId } from "../model.js";
import { card, emptyNote, heading, stateBadge } from "../parts/basics.js";
import { changeCard, deploymentNames } from "../parts/change.js";
import { sentence } from "../parts/command.js";
import { searchControl, switchControl } from "../parts/controls.js";
import { paged, rowList } from "../parts/lists.js";
import { filterTags } from "../parts/tags.js";
import { deploymentText, meets, parseSearch, siteText } from "../search.js";
import { STATES } from "../states.js";
import { count, figure } from "../words.js";

/** @import { Blocked, Group } from "../data.js" */
/** @import { Fleet } from "../model.js" */
/** @import { Search } from "../search.js" */

const CHANGES_ON_A_PAGE = 20;
const CHANGE_FILTERS = { q: "Search ", change: "Change ", kind: "Kind ", effect: "Effect " };

/** @type {[Blocked["output"], string][]} */
const BLOCKED_TITLES = [
  ["kept", "Deployments that would keep their output"],
  ["none", "Deployments that would have no output"],
  ["changed", "Deployments that would not follow their inputs"],
];

/**
 * @param {Fleet} fleet
 * @returns {import("../view.js").View}
 */
export function changesView(fleet) {
  const { groups, since } = fleet.data;
  const title = since === null ? "Changes" : `Changes since ${since}`;
  const advice = "Edit a template, a site or a topology, and write this page again to see what would follow.";
  const none = () => emptyNote("No cluster would change", advice);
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
    switchControl(
      "Effect",
      "effect",
      [
        ["", "Any"],
        ["ships", "Ships"],
        ["waits", "Waits"],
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
    const search = parseSearch(fleet, parameters.getAll("q").join(", "));
    const chosen = chooseGroups(fleet, search, parameters);
    const isFiltered = chosen.length < groups.length;
    const deployments = count(new Set(chosen.flatMap(([, group]) => group.deployments)).size, "deployment");
    const share = isFiltered ? `${figure(chosen.length)} of ` : "";
    status.textContent = `${share}${count(groups.length, "change")} to ${deployments}`;
    fill(tags, filterTags(CHANGE_FILTERS, parameters));

    const { shown, pager } = paged(chosen, CHANGES_ON_A_PAGE, "changes", parameters);
    const cards = shown.map(([place, group]) => changeCard(fleet, group, place + 1));
    const isOfGroupsOnly = ["change", "kind", "effect"].some((name) => parameters.has(name));
    const others = isOfGroupsOnly
      ? []
      : [...blockedCards(fleet, search), overriddenCard(fleet, search)].filter(Boolean);
    const nothing =
      groups.length === 0 ? none() : chosen.length + others.length === 0 && emptyNote("Nothing matches");
    fill(results, cards, nothing && el("div", { class: "card" }, nothing), pager, others, alreadyNote(fleet));
  };
  return {
    title,
    content: [heading(title, [status, tags]), el("div", { class: "toolbar" }, elements), results],
    update,
  };
}

/**
 * Each with its place in the review.
 * @param {Fleet} fleet
 * @param {Search} search
 * @param {URLSearchParams} parameters
 */
function chooseGroups(fleet, search, parameters) {
  const allows = (/** @type {string} */ name, /** @type {string} */ value) =>
    !parameters.has(name) || parameters.getAll(name).includes(value);
  return [...fleet.data.groups.entries()].filter(
    ([place, group]) =>
      allows("change", `${place + 1}`) &&
      allows("kind", group.kind) &&
      allows("effect", group.effect) &&
      found(fleet, search, group.deployments, () => textOfGroup(group)).length > 0,
  );
}

/** @param {Group} group */
function textOfGroup({ objects, values }) {
  const lines = objects.flatMap((object) => [object.name, ...object.lines.map(([, text]) => text)]);
  return [lines, values.flatMap((row) => row.values)].flat().join(" ");
}

/**
 * Those of the deployments that a search finds, by what they are or by what is said of them all.
 * @param {Fleet} fleet
 * @param {Search} search
 * @param {string[]} ids
 * @param {() => string} said
 */
function found(fleet, { words, requirements }, ids, said) {
  if (words.length + requirements.length === 0) return ids;
  const common = said().toLowerCase();
  const left = words.filter((word) => !common.includes(word));
  return ids.filter((id) => {
    const deployment = fleet.byId.get(id);
    const site = deployment?.site ?? fleet.sitesById.get(splitId(id).directory);
    const texts = [deployment ? deploymentText(deployment) : id.toLowerCase(), site ? siteText(site) : ""];
    return (
      meets(requirements, site, deployment) && left.every((word) => texts.some((text) => text.includes(word)))
    );
  });
}

/**
 * @param {Fleet} fleet
 * @param {Search} search
 */
function blockedCards(fleet, search) {
  const all = fleet.data.blocked
    .map((blocked) => ({
      ...blocked,
      deployments: found(fleet, search, blocked.deployments, () => blocked.reason),
    }))
    .filter(({ deployments }) => deployments.length > 0)
    .sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  return BLOCKED_TITLES.map(([output, title]) => {
    const alike = all.filter((blocked) => blocked.output === output);
    const rows = rowList(alike, 8, ({ state, reason, deployments }) => [
      el("div", { class: "beside" }, stateBadge(state), deploymentNames(fleet, deployments, 4)),
      el("p", { class: "reason" }, sentence(reason)),
    ]);
    return alike.length > 0 && card(title, null, rows);
  });
}

/**
 * @param {Fleet} fleet
 * @param {Search} search
 */
function overriddenCard(fleet, search) {
  const overridden = fleet.data.overridden.filter(
    ({ field, deployments }) => found(fleet, search, deployments, () => field).length > 0,
  );
  const rows = rowList(overridden, 8, ({ field, deployments }) => [
    el("code", {}, field),
    deploymentNames(fleet, deployments, 4),
  ]);
  return overridden.length > 0 && card("Changes of a template that an override hides", null, rows);
}

/** @param {Fleet} fleet */
function alreadyNote({ data: { since, alreadyWaiting, alreadyPending } }) {
  const parts = [
    alreadyPending > 0 && `${count(alreadyPending, "deployment")} that had the same change ready at ${since}`,
    alreadyWaiting > 0 &&
      `${count(alreadyWaiting, "deployment")} that already waited at ${since}, for the same change`,
  ].filter(Boolean);
  return parts.length > 0 && el("p", { class: "muted" }, `Not shown: ${parts.join(", and ")}.`);
}
