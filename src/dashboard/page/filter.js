// Which sites and deployments the parameters of an address mean.

import { factOf } from "./model.js";
import { wordsOf } from "./words.js";

/** @import { Deployment, Fleet, Site } from "./model.js" */

/**
 * A site, and those of its deployments that are meant.
 * @typedef {{site: Site, deployments: Deployment[]}} Match
 */

/**
 * The parameters that choose deployments, and what each compares its values with.
 * @type {Record<string, (deployment: Deployment) => (string | undefined)[]>}
 */
const DEPLOYMENT_FILTERS = {
  state: ({ state }) => [state],
  template: ({ template, running }) => [template?.id, running?.id],
  topology: ({ placement }) => [placement?.topology ?? undefined],
  name: ({ name }) => [name],
  change: ({ change }) => [change?.toString()],
};

export const FILTERS = ["q", "where", "without", ...Object.keys(DEPLOYMENT_FILTERS)];

/**
 * Every parameter must hold. A site without deployments is meant unless something is asked of them.
 * @param {Fleet} fleet
 * @param {URLSearchParams} parameters
 * @returns {Match[]}
 */
export function select(fleet, parameters) {
  const words = wordsOf(parameters.get("q"));
  const [where, without] = [parameters.getAll("where"), parameters.getAll("without")];
  const tests = deploymentTests(parameters);
  const matches = [];
  for (const site of fleet.sites) {
    if (!where.every((pair) => site.facts.some(({ key, value }) => `${key}=${value}` === pair))) continue;
    if (without.some((key) => factOf(site, key))) continue;

    const left = words.length > 0 ? lacking(words, siteText(site)) : words;
    const deployments = site.deployments.filter(
      (deployment) =>
        tests.every((test) => test(deployment)) &&
        (left.length === 0 || lacking(left, deploymentText(deployment)).length === 0),
    );
    if (deployments.length > 0 || (tests.length === 0 && left.length === 0))
      matches.push({ site, deployments });
  }
  return matches;
}

/**
 * @param {URLSearchParams} parameters
 * @returns {((deployment: Deployment) => boolean)[]}
 */
function deploymentTests(parameters) {
  return Object.entries(DEPLOYMENT_FILTERS)
    .filter(([name]) => parameters.has(name))
    .map(([name, valuesOf]) => {
      const wanted = parameters.getAll(name);
      return (deployment) => valuesOf(deployment).some((value) => value && wanted.includes(value));
    });
}

/**
 * The words that a text lacks.
 * @param {string[]} words In lower case.
 * @param {string} text
 */
export function lacking(words, text) {
  const lower = text.toLowerCase();
  return words.filter((word) => !lower.includes(word));
}

/** @param {Site} site */
function siteText(site) {
  return `${site.id} ${site.facts.map(({ key, value }) => `${key}=${value}`).join(" ")}`;
}

/** @param {Deployment} deployment */
function deploymentText({ id, site, state, standing, template, running }) {
  return `${id} ${state} ${template?.name ?? ""} ${running?.name ?? ""} ${standing.reason?.join(site.id) ?? ""}`;
}
