// Which versions run where, and how far a rollout has come.

import { groupBy, rowOf, sum } from "../collections.js";
import { el, separated } from "../dom.js";
import { splitId } from "../model.js";
import { address } from "../route.js";
import { count, figure } from "../words.js";
import { bar, link, muted, table, tableRow, templateLink } from "./basics.js";

/** @import { Rollout, Version } from "../data.js" */
/** @import { Deployment, Fleet, Template } from "../model.js" */

const COUNTS = ["Sites", "Scheduled", "Waiting", "Frozen", "Shipped"];

/** @param {Deployment[]} deployments */
export function versionBar(deployments) {
  const byTone = groupBy(deployments, (deployment) => deployment.running?.tone ?? -1);
  const shares = [...byTone].sort(([first], [second]) => second - first);
  return bar(shares.map(([tone, members]) => [tone < 0 ? {} : { "data-tone": `${tone}` }, members.length]));
}

/**
 * A bar with the version that it leads to on the left, and a line for each version.
 * @param {Fleet} fleet
 * @param {Rollout} rollout
 */
export function rolloutProgress(fleet, rollout) {
  const all = rollout.versions.map((version, place) => ({
    ...version,
    template: rowOf(fleet.templates, rowOf(rollout.templates, place)),
  }));
  const goal = all.findLast((version) => version.waves.length > 0) ?? rowOf(all, 0);
  const versions = [goal, ...all.filter((version) => version !== goal).reverse()];
  const total = sum(versions.map((version) => version.sites));
  const title = link(address("topology", { id: splitId(rollout.name).directory }), rollout.name);
  const progress = [
    el("strong", {}, figure(goal.running)),
    ` of ${count(total, "site")} on ${goal.template.label}`,
  ];
  return el(
    "div",
    { class: "rollout" },
    el("div", { class: "spread" }, el("h3", {}, title), el("span", {}, progress)),
    rolloutBar(versions),
    table(["Version", ...COUNTS], el("tbody", {}, versions.map(versionRow))),
  );
}

/** @param {Version & {template: Template}} version */
function versionRow(version) {
  const numbers = [version.sites, version.scheduled, version.waiting, version.frozen, version.running];
  const cells = numbers.map((number) => (number === 0 ? muted("0") : figure(number)));
  return tableRow([[templateLink(version.template), waves(version)], ...cells], [undefined, ...COUNTS]);
}

/**
 * Sites that are meant for a version and do not run it yet are hatched.
 * @param {(Version & {template: Template})[]} versions
 */
function rolloutBar(versions) {
  /** @type {[Record<string, string>, number][]} */
  const shares = [];
  for (const { template, sites, running } of versions) {
    const { name, tone } = template;
    const arrived = Math.min(sites, running);
    shares.push([{ "data-tone": `${tone}`, title: `Running ${name}` }, arrived]);
    shares.push([{ "data-tone": `${tone}`, class: "hatched", title: `Yet to run ${name}` }, sites - arrived]);
  }
  return bar(shares);
}

/** @param {Version} version */
function waves(version) {
  const selectors = version.waves.map((selector) => el("code", {}, selector));
  return selectors.length > 0 && el("div", { class: "waves" }, separated(selectors, ", then "));
}
