// Which sites and deployments the parameters of an address mean.

import { factOf } from "./model.js";
import { deploymentText, meets, parseSearch, siteText } from "./search.js";

/** @import { Deployment, Fleet, Site } from "./model.js" */

/**
 * A site, and those of its deployments that are meant.
 * @typedef {{site: Site, deployments: Deployment[]}} Match
 */

/**
 * The parameters that choose deployments, and whether a deployment has a value of each.
 * @type {Record<string, (deployment: Deployment, value: string) => boolean>}
 */
const DEPLOYMENT_FILTERS = {
  state: ({ state }, value) => state === value,
  health: ({ health }, value) => health === value,
  template: ({ template, running }, value) => template?.id === value || running?.id === value,
  topology: ({ placement }, value) => placement?.topology === value,
  name: ({ name }, value) => name === value,
  change: ({ changes }, value) => changes.includes(Number(value)),
};

/** Every parameter that filters, with what its tag says before its value. */
export const FILTER_LABELS = {
  q: "Search ",
  where: "",
  without: "No ",
  state: "State ",
  health: "Health ",
  template: "Template ",
  topology: "Topology ",
  name: "Named ",
  change: "Change ",
};

/**
 * Every parameter must hold. A site without deployments is meant unless something is asked of them.
 * @param {Fleet} fleet
 * @param {Match[]} candidates
 * @param {URLSearchParams} parameters
 * @returns {Match[]}
 */
export function select(fleet, candidates, parameters) {
  const { words, requirements } = parseSearch(fleet, parameters.getAll("q").join(", "));
  const [where, without] = [parameters.getAll("where"), parameters.getAll("without")];
  const tests = deploymentTests(parameters);
  if ([words, requirements, where, without, tests].flat().length === 0) return candidates;
  const matches = [];
  for (const candidate of candidates) {
    const { site } = candidate;
    if (!where.every((pair) => site.facts.some(({ key, value }) => `${key}=${value}` === pair))) continue;
    if (without.some((key) => factOf(site, key))) continue;

    const left = words.filter((word) => !siteText(site).includes(word));
    if (candidate.deployments.length === 0) {
      if (tests.length + left.length === 0 && meets(requirements, site)) matches.push(candidate);
      continue;
    }
    const deployments = candidate.deployments.filter(
      (deployment) =>
        tests.every((test) => test(deployment)) &&
        meets(requirements, site, deployment) &&
        left.every((word) => deploymentText(deployment).includes(word)),
    );
    if (deployments.length > 0) matches.push({ site, deployments });
  }
  return matches;
}

/**
 * @param {Fleet} fleet
 * @returns {Match[]}
 */
export function everything(fleet) {
  return fleet.sites.map((site) => ({ site, deployments: site.deployments }));
}

/**
 * As `flatMap` would give them, in a fraction of its time.
 * @param {Match[]} matches
 */
export function deploymentsOf(matches) {
  const all = [];
  for (const { deployments } of matches) {
    for (const deployment of deployments) all.push(deployment);
  }
  return all;
}

/** @param {Match[]} matches */
export function sitesAmong(matches) {
  return matches.filter(({ site }) => site.data.exists).length;
}

/**
 * @param {URLSearchParams} parameters
 * @returns {((deployment: Deployment) => boolean)[]}
 */
function deploymentTests(parameters) {
  return Object.entries(DEPLOYMENT_FILTERS)
    .filter(([name]) => parameters.has(name))
    .map(([name, has]) => {
      const wanted = parameters.getAll(name);
      return (deployment) => wanted.some((value) => has(deployment, value));
    });
}
