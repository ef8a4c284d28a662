// The topologies and the templates: all of them, or one with the sites that it reaches.

import { groupBy, rowOf } from "../collections.js";
import { el, separated } from "../dom.js";
import { everything, select } from "../filter.js";
import { countSites, splitId } from "../model.js";
import {
  card,
  emptyNote,
  heading,
  link,
  missingView,
  muted,
  stateCounts,
  templateLink,
} from "../parts/basics.js";
import { board, usualRows } from "../parts/board.js";
import { commandBox } from "../parts/command.js";
import { rowList } from "../parts/lists.js";
import { unreached, unreachedCard } from "../parts/unreached.js";
import { rolloutProgress } from "../parts/versions.js";
import { address } from "../route.js";
import { count, figure } from "../words.js";

/** @import { Deployment, Fleet, Template } from "../model.js" */
/** @import { Changes } from "../route.js" */
/** @import { Content, View } from "../view.js" */

/**
 * @param {Fleet} fleet
 * @returns {View}
 */
export function catalogView(fleet) {
  const { topologies, rollouts } = fleet.data;
  const placed = groupBy(fleet.deployments, (deployment) => deployment.placement?.topology);
  const rolling = new Set(
    rollouts.filter((rollout) => rollout.isUnderWay).map(({ name }) => splitId(name).directory),
  );
  const topologyRows = rowList(topologies, 50, (id) => {
    const title = el("h3", {}, link(address("topology", { id }), id));
    return usageRow(title, rolling.has(id) && "rollout under way", placed.get(id) ?? [], { topology: id });
  });
  const noTopology = emptyNote(
    "None yet",
    "A topology says which templates go to which sites.",
    commandBox("kweave deploy web:v1 --select Site.tier=edge"),
  );
  const noTemplate = emptyNote(
    "None yet",
    "A template is a directory of manifests, such as templates/web/v1.",
  );
  const columns = el(
    "div",
    { class: "columns" },
    card("Templates", null, fleet.templates.length > 0 ? templateRows(fleet, fleet.templates) : noTemplate),
    card("Topologies", null, topologies.length > 0 ? topologyRows : noTopology),
  );
  return {
    title: "Catalog",
    content: [heading("Catalog", "What can be deployed, and what says where it goes"), columns],
  };
}

/**
 * @param {Fleet} fleet
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function templateView(fleet, parameters) {
  const id = parameters.get("id") ?? "";
  const template = fleet.templates.find((template) => template.id === id);
  if (!template) return missingView("template", id);
  const versions = fleet.templates.filter((other) => other.family === template.family);
  const rollouts = fleet.data.rollouts.filter((rollout) =>
    rollout.templates.some((row) => rowOf(fleet.templates, row) === template),
  );
  const detail = template.exists ? `templates/${id}` : "It is no longer in the fleet.";
  const content = [
    heading(template.name, detail, [link(address("catalog"), "Catalog"), " / Template"]),
    el(
      "div",
      { class: "columns" },
      card("Versions", null, templateRows(fleet, versions)),
      rolloutsOf(fleet, "Placed as", rollouts),
    ),
    reachedSites(fleet, { template: id }, parameters),
  ];
  return { title: template.name, content };
}

/**
 * @param {Fleet} fleet
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function topologyView(fleet, parameters) {
  const id = parameters.get("id") ?? "";
  if (!fleet.data.topologies.includes(id)) return missingView("topology", id);
  const placed = groupBy(fleet.deployments, (deployment) => deployment.placement);
  const placements = fleet.data.placements.filter((placement) => placement.topology === id);
  const rows = rowList(placements, 20, (placement) => {
    const deployments = placed.get(placement) ?? [];
    const title = el("h3", {}, placement.name);
    return usageRow(title, `Template ${placement.template}`, deployments, {
      topology: id,
      name: deployments[0]?.name,
    });
  });
  const rollouts = fleet.data.rollouts.filter(({ name }) => splitId(name).directory === id);
  const content = [
    heading(id, null, [link(address("catalog"), "Catalog"), " / Topology"]),
    el(
      "div",
      { class: "columns" },
      card("Placements", null, placements.length > 0 ? rows : emptyNote("None")),
      rolloutsOf(fleet, "Templates", rollouts),
    ),
    unreachedCard(fleet, unreached(fleet, id)),
    reachedSites(fleet, { topology: id }, parameters),
  ];
  return { title: id, content };
}

/**
 * @param {Fleet} fleet
 * @param {Template[]} templates
 */
function templateRows(fleet, templates) {
  const meant = groupBy(fleet.deployments, (deployment) => deployment.template);
  const running = groupBy(fleet.deployments, (deployment) => deployment.running);
  return rowList(templates, 50, (template) => {
    const outputs = running.get(template) ?? [];
    const deployments = [...new Set([...(meant.get(template) ?? []), ...outputs])];
    const note = deployments.length > 0 && `${figure(outputs.length)} shipped`;
    return usageRow(templateLink(template), note, deployments, { template: template.id });
  });
}

/**
 * @param {Content} title
 * @param {Content} note
 * @param {Deployment[]} deployments
 * @param {Changes} filter What gives these deployments in the fleet view.
 */
function usageRow(title, note, deployments, filter) {
  const sites = countSites(deployments.map((deployment) => deployment.site));
  const usage = deployments.length > 0 ? count(sites, "site") : "Not deployed";
  return el(
    "div",
    { class: "spread wraps" },
    el("div", { class: "beside" }, title, muted(separated([usage, note], " · "))),
    stateCounts(deployments, filter),
  );
}

/**
 * @param {Fleet} fleet
 * @param {string} title
 * @param {import("../data.js").Rollout[]} rollouts
 */
function rolloutsOf(fleet, title, rollouts) {
  const rows = rowList(rollouts, 5, (rollout) => rolloutProgress(fleet, rollout));
  return card(
    title,
    null,
    rollouts.length > 0 ? rows : emptyNote("None", "No Template resource of a topology names it."),
  );
}

/**
 * @param {Fleet} fleet
 * @param {Record<string, string>} filter
 * @param {URLSearchParams} parameters
 */
function reachedSites(fleet, filter, parameters) {
  const matches = select(fleet, everything(fleet), new URLSearchParams(filter));
  if (matches.length === 0)
    return card("Sites", null, emptyNote("None", "It reaches no site, or the fleet has not been rendered."));
  return [
    el(
      "div",
      { class: "spread" },
      el("h2", {}, "Sites that it reaches"),
      link(address("fleet", filter), "Search and group them"),
    ),
    board(matches, parameters, usualRows(matches.length)),
  ];
}
