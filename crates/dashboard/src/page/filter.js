// Which sites and deployments the parameters of an address mean.

import { factOf } from "./model.js";
import { wordsOf } from "./words.js";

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
  template: ({ template, running }, value) => template?.id === value || running?.id === value,
  topology: ({ placement }, value) => placement?.topology === value,
  name: ({ name }, value) => name === value,
  change: ({ change }, value) => change === Number(value),
};

export const FILTERS = ["q", "where", "without", ...Object.keys(DEPLOYMENT_FILTERS)];

/**
 * Every parameter must hold. A site without deployments is meant unless something is asked of them.
 * @param {Match[]} candidates
 * @param {URLSearchParams} parameters
 * @returns {Match[]}
 */
export function select(candidates, parameters) {
  const words = wordsOf(parameters.get("q"));
  const [where, without] = [parameters.getAll("where"), parameters.getAll("without")];
  const tests = deploymentTests(parameters);
  if (words.length + where.length + without.length + tests.length === 0) return candidates;
  const matches = [];
  for (const candidate of candidates) {
    const { site } = candidate;
    if (!where.every((pair) => site.facts.some(({ key, value }) => `${key}=${value}` === pair))) continue;
    if (without.some((key) => factOf(site, key))) continue;

    const left = words.filter((word) => !siteText(site).includes(word));
    if (tests.length === 0 && left.length === 0) {
      matches.push(candidate);
      continue;
    }
    const deployments = candidate.deployments.filter(
      (deployment) =>
        tests.every((test) => test(deployment)) &&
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

/** @param {Site} site */
function siteText(site) {
  site.text ??= `${site.id} ${site.facts.map(({ key, value }) => `${key}=${value}`).join(" ")}`.toLowerCase();
  return site.text;
}

/** @param {Deployment} deployment */
function deploymentText(deployment) {
  const { id, site, state, standing, template, running } = deployment;
  deployment.text ??= [id, state, template?.name, running?.name, standing.reason?.join(site.id)]
    .join(" ")
    .toLowerCase();
  return deployment.text;
}
