// One group of the review: deployments that all have the same change.

import { rowOf } from "../collections.js";
import { el, icon } from "../dom.js";
import { splitId } from "../model.js";
import { address } from "../route.js";
import { LOOKS, tally } from "../states.js";
import { count, figure } from "../words.js";
import { deploymentAddress, link, muted, stateBadge, table, tableRow } from "./basics.js";
import { commandBox } from "./command.js";
import { diff, withPlaceholders } from "./diff.js";
import { nameList, showFirst } from "./lists.js";

/** @import { Group, State } from "../data.js" */
/** @import { Fleet } from "../model.js" */

const KINDS = {
  first: { label: "New", icon: "plus" },
  change: { label: "Change", icon: "change" },
  removal: { label: "Removal", icon: "bin" },
};
/** @type {Record<Group["effect"], {label: string, state: State}>} Each is drawn like that state. */
const EFFECTS = {
  ships: { label: "Ships", state: "Ready" },
  waits: { label: "Waits", state: "AwaitingApproval" },
};
const VERBS = { added: "Adds", changed: "Changes", removed: "Removes" };

/** @param {Group} group */
export function changeBadges({ kind, effect }) {
  const { label, state } = EFFECTS[effect];
  return [
    el("span", { class: "badge", "data-state": state }, icon(LOOKS[state].icon), label),
    el("span", { class: "badge", "data-kind": kind }, icon(KINDS[kind].icon), KINDS[kind].label),
  ];
}

/**
 * Such as `shop-web on 40 sites`.
 * @param {Group} group
 */
export function changeTitle({ deployments }) {
  const names = [...new Set(deployments.map((id) => splitId(id).name))];
  if (names.length === 1) return `${names[0]} on ${count(deployments.length, "site")}`;
  return `${count(deployments.length, "deployment")}: ${names.slice(0, 2).join(", ")}${names.length > 2 ? ", …" : ""}`;
}

/**
 * Such as `Changes ConfigMap shop/settings and 2 more`.
 * @param {Group} group
 */
export function changeSummary({ objects }) {
  if (objects.length === 0) return "No object changes";
  const more = objects.length > 1 ? ` and ${figure(objects.length - 1)} more` : "";
  const { fate, name } = rowOf(objects, 0);
  return `${VERBS[fate]} ${name}${more}`;
}

/**
 * The first line that it changes in an object that stays.
 * @param {Group} group
 */
export function firstNewLine({ objects }) {
  const lines = objects.find(({ fate }) => fate === "changed")?.lines;
  return lines?.find(([tag]) => tag === "added")?.[1].trim();
}

/**
 * @param {Fleet} fleet
 * @param {Group} group
 * @param {number} number
 */
export function changeCard(fleet, group, number) {
  const rendered = group.deployments.flatMap((id) => fleet.byId.get(id) ?? []);
  const faults = tally(rendered).filter(([state]) => LOOKS[state].mood === "fault");
  const nameOf = shortNamer(group);
  return el(
    "section",
    { class: "card change" },
    el(
      "header",
      {},
      changeBadges(group),
      el("h2", {}, link(address("changes", { change: `${number}` }), changeTitle(group))),
      faults.map(([state]) => stateBadge(state)),
      rendered.length > 0 &&
        el("div", { class: "aside" }, link(address("fleet", { change: `${number}` }), "Show in the fleet")),
    ),
    el("div", { class: "padded" }, deploymentNames(fleet, group.deployments, 6, nameOf)),
    objectsOf(group),
    group.values.length > 0 && valuesTable(fleet, group, nameOf),
    el("footer", {}, nextStep(fleet, group)),
  );
}

/**
 * Where a group's deployments have one name, their sites tell them apart.
 * @param {Group} group
 * @returns {(id: string) => string}
 */
function shortNamer({ deployments }) {
  const names = new Set(deployments.map((id) => splitId(id).name));
  return (id) => (names.size === 1 && splitId(id).directory) || id;
}

/**
 * @param {Fleet} fleet
 * @param {string[]} ids One that has not been rendered yet has nothing to link to.
 * @param {number} first
 * @param {(id: string) => string} nameOf
 */
export function deploymentNames(fleet, ids, first, nameOf = (id) => id) {
  return nameList(ids, first, (id) => {
    const deployment = fleet.byId.get(id);
    return deployment ? link(deploymentAddress(deployment), nameOf(id)) : el("span", {}, nameOf(id));
  });
}

/** @param {Group} group */
function objectsOf({ objects }) {
  if (objects.length === 0) return el("p", { class: "padded muted" }, "No object on a cluster changes.");
  const list = el("div", { class: "objects" });
  const more = showFirst(list, objects, 12, ({ name, fate, lines }) => {
    if (lines.length === 0) return diff([[fate === "changed" ? "same" : fate, name]]);
    return [el("h3", {}, withPlaceholders(name), fate !== "changed" && muted(` is ${fate}`)), diff(lines)];
  });
  return [list, more];
}

/**
 * @param {Fleet} fleet
 * @param {Group} group
 * @param {(id: string) => string} nameOf
 */
function valuesTable(fleet, group, nameOf) {
  const labels = rowOf(group.values, 0).values.map((_, place) => `‹${place + 1}›`);
  const body = el("tbody");
  const more = showFirst(body, group.values, 6, ({ values, deployments }) => {
    const ids = deployments.map((row) => rowOf(group.deployments, row));
    return tableRow(
      [...values.map((value) => el("code", {}, value)), deploymentNames(fleet, ids, 4, nameOf)],
      labels,
    );
  });
  return el("div", { class: "values" }, table([...labels.map(withPlaceholders), "Where"], body), more);
}

/**
 * @param {Fleet} fleet
 * @param {Group} group
 */
function nextStep({ data }, { effect, written, awaiting, command, deployments }) {
  if (written) return muted("This is in clusters/ already, so a merge ships it.");
  if (effect === "ships")
    return [muted("Nothing here awaits approval. It reaches clusters/ with:"), commandBox(data.writeCommand)];
  if (!command) return muted("This comes up once another change is approved.");
  const which =
    awaiting === deployments.length
      ? "this change"
      : `the ${count(awaiting, "that awaits", "that await")} it`;
  return [muted(`To approve ${which}:`), commandBox(command)];
}
