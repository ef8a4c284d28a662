// Sites against deployments: a row for each site, and a column for each name of a deployment.

import { groupBy, naturalOrder } from "../collections.js";
import { el, icon } from "../dom.js";
import { deploymentsOf } from "../filter.js";
import { address } from "../route.js";
import { LOOKS } from "../states.js";
import { figure } from "../words.js";
import { deploymentAddress, stateMark } from "./basics.js";

/** @import { Match } from "../filter.js" */
/** @import { Deployment } from "../model.js" */

/**
 * @typedef {object} Design
 * @property {string[]} names Of the deployments that have a column, the commonest first.
 * @property {boolean} hasOthers Whether a last column holds all the others.
 * @property {boolean} byVersion
 * @property {boolean} isDetailed
 */

const MOST_COLUMNS = 16;
const MOST_OTHERS = 8;

/**
 * @param {Match[]} matches
 * @param {boolean} byVersion
 * @param {boolean} isDetailed
 * @returns {Design}
 */
export function designFor(matches, byVersion, isDetailed) {
  const deployments = deploymentsOf(matches);
  const byName = [...groupBy(deployments, (deployment) => deployment.name)];
  byName.sort(([a, first], [b, second]) => second.length - first.length || naturalOrder(a, b));
  const names = byName.slice(0, MOST_COLUMNS).map(([name]) => name);
  return { names, hasOthers: byName.length > MOST_COLUMNS, byVersion, isDetailed };
}

/**
 * The cell and header that a page's compact matrices share, so that their rows line up, and the width
 * of each. They are estimates, in rem: a name that does not fit is cut short.
 * @param {Match[][]} blocks
 * @param {Design} design
 */
export function measuresOf(blocks, design) {
  const lengthOf = (/** @type {string[]} */ texts) =>
    texts.reduce((most, { length }) => Math.max(most, length), 0);
  const matches = blocks.flat();
  const versions = deploymentsOf(matches).map(({ running }) => running?.label ?? "");
  const cell = design.byVersion ? 1.2 + 0.45 * Math.max(lengthOf(versions), 2) : 1.5;
  const site = Math.min(2 + 0.43 * Math.max(lengthOf(matches.map(({ site }) => site.id)), 12), 16);
  const widths = blocks.map((block) => {
    const { names, hasOthers } = narrowedTo(design, block);
    return site + cell * Math.max(names.length + (hasOthers ? MOST_OTHERS + 1 : 0), 3);
  });
  return { cell, header: Math.min(0.5 + 0.4 * lengthOf(design.names), 8), widths };
}

/**
 * Without the columns that these sites leave empty.
 * @param {Design} design
 * @param {Match[]} matches
 * @returns {Design}
 */
export function narrowedTo(design, matches) {
  const present = new Set(deploymentsOf(matches).map(({ name }) => name));
  const names = design.names.filter((name) => present.has(name));
  return { ...design, names, hasOthers: present.size > names.length };
}

/**
 * @param {Match[]} matches
 * @param {Design} design
 */
export function matrix(matches, design) {
  const headers = [...design.names, ...(design.hasOthers ? ["Others"] : [])].map((name) =>
    el("th", { scope: "col", title: name }, el("span", {}, name)),
  );
  const rows = matches.map((match) => matrixRow(match, design));
  const element = el(
    "table",
    { class: `matrix ${design.isDetailed ? "detailed" : "compact"}` },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Site"), headers)),
    el("tbody", {}, rows),
  );
  return el("div", { class: "scrolls" }, element);
}

/**
 * @param {Match} match
 * @param {Design} design
 */
function matrixRow({ site, deployments }, design) {
  const href = address("site", { id: site.id });
  const cells = design.names.map((name) => {
    const named = deployments.filter((deployment) => deployment.name === name);
    const isLeftOut = named.length === 0 && site.deployments.some((other) => other.name === name);
    const marks = named.map((deployment) => cell(deployment, design));
    return el("td", { class: isLeftOut ? "left-out" : undefined }, marks);
  });
  if (design.hasOthers) {
    const others = deployments.filter((deployment) => !design.names.includes(deployment.name));
    const marks = others.slice(0, MOST_OTHERS).map((deployment) => cell(deployment, design));
    const more = others.length - marks.length;
    cells.push(el("td", { class: "others" }, marks, more > 0 && el("a", { href }, `+${figure(more)}`)));
  }
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, el("a", { href, title: site.id }, el("bdi", {}, site.id))),
    cells,
  );
}

/**
 * Tab goes from site to site, and the arrow keys reach the cells.
 * @param {Deployment} deployment
 * @param {Design} design
 */
function cell(deployment, { byVersion, isDetailed }) {
  const { id, state } = deployment;
  const label = `${id}: ${LOOKS[state].label}, ${versionSummary(deployment)}`;
  const attributes = {
    href: deploymentAddress(deployment),
    tabindex: "-1",
    "aria-label": label,
    "data-id": id,
  };
  if (byVersion) return el("a", attributes, versionMark(deployment), isDetailed && pending(deployment));
  const { running, template } = deployment;
  const detail = isDetailed && [
    el("span", {}, LOOKS[state].label),
    (running ?? template) && el("span", { class: "muted" }, running?.label, pending(deployment)),
  ];
  return el("a", attributes, stateMark(state), detail);
}

/** @param {Deployment} deployment */
function versionMark({ running, template }) {
  const isBehind = template !== undefined && template !== running;
  const attributes = {
    class: isBehind ? "version behind" : "version",
    "data-tone": running?.tone.toString(),
  };
  return el("span", attributes, running?.label ?? icon("nowhere"));
}

/** @param {Deployment} deployment */
function pending({ running, template }) {
  return template && template !== running && ` → ${template.label}`;
}

/** @param {Deployment} deployment */
export function versionSummary({ running, template }) {
  if (!template) return running ? `runs ${running.name}` : "no template";
  if (!running) return `no output of ${template.name}`;
  return template === running ? `runs ${running.name}` : `runs ${running.name}, is to run ${template.name}`;
}
