// One site: its deployments and why it has them, its history, its metadata and its infra.

import { rowOf } from "../collections.js";
import { el, icon, separated } from "../dom.js";
import { missesOf, splitId } from "../model.js";
import {
  card,
  emptyNote,
  heading,
  link,
  missingView,
  muted,
  stateBadge,
  templateLink,
} from "../parts/basics.js";
import { changeSummary } from "../parts/change.js";
import { historyCard } from "../parts/history.js";
import { rowList } from "../parts/lists.js";
import { readingOf } from "../parts/live.js";
import { choiceList, placementName, standingOf } from "../parts/why.js";
import { address } from "../route.js";
import { STATES } from "../states.js";
import { count } from "../words.js";

/** @import { Reach } from "../data.js" */
/** @import { Deployment, Fleet, Site } from "../model.js" */
/** @import { Content } from "../view.js" */

/**
 * @param {Fleet} fleet
 * @param {URLSearchParams} parameters
 * @returns {import("../view.js").View}
 */
export function siteView(fleet, parameters) {
  const id = parameters.get("id") ?? "";
  const site = fleet.sitesById.get(id);
  if (!site) return missingView("site", id);
  const { exists, frozen } = site.data;
  const detail = exists
    ? count(site.deployments.length, "deployment")
    : "These deployments are on no site of the fleet.";
  const content = [
    heading(site.id, detail, [link(address("fleet"), "Fleet"), " / Site"]),
    frozen !== undefined && frozenNotice(frozen),
    el(
      "div",
      { class: "columns wide-first" },
      el(
        "div",
        { class: "stack" },
        deploymentsCard(fleet, site, parameters.get("deployment")),
        historyCard(fleet, site),
        missesCard(fleet, site),
      ),
      exists && el("div", { class: "stack" }, metadataCard(site), infraCard(fleet, site)),
    ),
  ];
  return { title: site.id, content };
}

/** @param {string} reason */
function frozenNotice(reason) {
  const text = [el("strong", {}, "Frozen. "), "Its output does not change", reason ? `: ${reason}` : "."];
  return el("p", { class: "notice", "data-state": "Frozen" }, icon("snowflake"), el("span", {}, text));
}

/**
 * @param {Fleet} fleet
 * @param {Site} site
 * @param {string | null} chosen The name of the deployment that comes first. The most urgent follow.
 */
function deploymentsCard(fleet, site, chosen) {
  const reaches = new Map(
    site.reaches.flatMap((reach) => (reach.placed ? [[reach.placed.id.join(site.id), reach]] : [])),
  );
  const rank = (/** @type {Deployment} */ { name, state }) => (name === chosen ? -1 : STATES.indexOf(state));
  const rendered = site.deployments.toSorted((a, b) => rank(a) - rank(b)).map((deployment) => deployment.id);
  const ids = [...new Set([...rendered, ...reaches.keys()])];
  if (ids.length === 0)
    return card("Deployments", null, emptyNote("None", "No Placement reaches this site."));

  const rows = rowList(ids, 30, (id) => {
    const [deployment, reach, { name }] = [fleet.byId.get(id), reaches.get(id), splitId(id)];
    const title = el("h3", {}, deployment ? link(address("fleet", { name }), name) : name);
    return el(
      "article",
      { class: name === chosen ? "deployment chosen" : "deployment" },
      el(
        "div",
        { class: "spread" },
        title,
        deployment ? stateBadge(deployment.state) : muted("Not rendered yet"),
      ),
      deployment && standingOf(deployment),
      definitions([
        ["Template", templatesOf(fleet, deployment, reach)],
        ["Cluster", deployment && readingOf(deployment)],
        ["Changes", lines(deployment?.changes.map((number) => changeLink(fleet, number)))],
        ["Images", lines(deployment?.traits.images.map((image) => el("code", {}, image)))],
        [
          "Placed by",
          reach
            ? [placementName(fleet, reach), choiceList(site, reach.sites)]
            : site.data.exists && muted("No Placement"),
        ],
        ["Rollout", reach?.placed && choiceList(site, reach.placed.waves)],
        ["Merges", reach?.placed?.merges.join(", ")],
        ["Overrides", lines(fleet.data.overrides[id]?.map((file) => el("code", {}, file)))],
      ]),
    );
  });
  return card("Deployments", null, rows);
}

/**
 * @param {Fleet} fleet
 * @param {Deployment | undefined} deployment
 * @param {Reach | undefined} reach
 */
function templatesOf(fleet, deployment, reach) {
  const template = reach?.placed ? rowOf(fleet.templates, reach.placed.template) : deployment?.template;
  const running = deployment?.running;
  const isBehind = running && running !== template;
  return template && [templateLink(template), isBehind && [muted(" but it has "), templateLink(running)]];
}

/**
 * @param {Fleet} fleet
 * @param {number} number
 */
function changeLink(fleet, number) {
  const group = rowOf(fleet.data.groups, number - 1);
  return [
    link(address("changes", { change: `${number}` }), changeSummary(group)),
    muted(` (${group.effect})`),
  ];
}

/** @param {Content[]} [parts] */
function lines(parts = []) {
  return parts.length > 0 && parts.map((part) => el("div", {}, part));
}

/** @param {[string, Content][]} pairs Those without content are left out. */
function definitions(pairs) {
  const items = pairs.flatMap(([term, content]) =>
    content ? [el("dt", {}, term), el("dd", {}, content)] : [],
  );
  return items.length > 0 && el("dl", {}, items);
}

/**
 * @param {Fleet} fleet
 * @param {Site} site
 */
function missesCard(fleet, site) {
  const misses = missesOf(fleet, site);
  if (misses.length === 0) return null;
  const rows = rowList(misses, 10, (reach) =>
    el("div", {}, placementName(fleet, reach), choiceList(site, reach.sites)),
  );
  return card("Placements that do not reach it", null, rows);
}

/** @param {Site} site */
function metadataCard(site) {
  if (site.facts.length === 0) return card("Metadata", null, emptyNote("None"));
  const rows = rowList(site.facts, 30, ({ key, value, origin, isOutOfBand }) => [
    el(
      "div",
      { class: "spread" },
      el("h3", {}, key),
      link(address("fleet", { where: `${key}=${value}` }), value || "(empty)"),
    ),
    el(
      "p",
      { class: "origin" },
      origin.join(site.id),
      isOutOfBand && ", which wins over the site's own files",
    ),
  ]);
  return card("Metadata", null, el("div", { class: "dense" }, rows));
}

/**
 * @param {Fleet} fleet
 * @param {Site} site
 */
function infraCard(fleet, site) {
  const infra = site.data.infra.map((row) => rowOf(fleet.data.infra, row));
  if (infra.length === 0)
    return card("Infra", null, el("p", { class: "padded muted" }, "Nothing is offered or needed."));
  const rows = rowList(infra, 20, ({ deployment, kind, name, fields }) => {
    const values = fields.map(([field, value]) => el("code", {}, `${field}: ${value}`));
    return [
      el(
        "div",
        { class: "spread" },
        el("h3", {}, `${kind} ${name}`),
        muted(deployment === null ? "offered" : `needed by ${deployment}`),
      ),
      el("p", {}, separated(values, ", ")),
    ];
  });
  return card("Infra", null, el("div", { class: "dense" }, rows));
}
