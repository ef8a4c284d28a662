// The page's data, with rows turned into objects that refer to each other.

import { groupBy, naturalOrder, rowOf } from "./collections.js";

/** @import { Blocked, Data, Fact, Placement, Reach, SiteData, Standing, State, Traits } from "./data.js" */

/**
 * @typedef {object} Template
 * @property {string} id Such as `shop/v2`.
 * @property {string} name Such as `shop:v2`.
 * @property {string} family What its versions have in common: `shop`.
 * @property {string} label Its version, or its whole name where it stands beside another family's.
 * @property {boolean} exists
 * @property {number} tone Which colour it has.
 */

/**
 * @typedef {object} Site
 * @property {string} id
 * @property {SiteData} data
 * @property {Fact[]} facts
 * @property {Reach[]} reaches Without the usual misses.
 * @property {Deployment[]} deployments
 * @property {string} [text] What a search looks at, once one has.
 */

/**
 * @typedef {object} Deployment
 * @property {string} id
 * @property {string} name
 * @property {Site} site
 * @property {State} state
 * @property {Standing} standing
 * @property {Template | undefined} template The one that it is meant for.
 * @property {Template | undefined} running Of its output.
 * @property {Placement} [placement]
 * @property {Traits} traits
 * @property {number[]} changes The numbers of its groups in the review, from 1.
 * @property {import("./data.js").Reading} [live] What its cluster last said.
 * @property {import("./parts/live.js").ShownHealth} [health]
 * @property {Blocked} [obstacle] What would stop it, even if it were approved.
 * @property {string} [text] What a search looks at, once one has.
 */

/** @typedef {ReturnType<typeof readFleet>} Fleet */

/** As many as styles/theme.css has. */
const TONES = 5;

/** @param {Data} data */
export function readFleet(data) {
  const templates = data.templates.map(readTemplate);
  /** @type {Site[]} */
  const sites = data.sites.map((site) => ({
    id: site.id,
    data: site,
    facts: site.facts.map((row) => rowOf(data.facts, row)),
    reaches: site.reaches.map((row) => rowOf(data.reaches, row)),
    deployments: [],
  }));

  /** @type {Map<string, Deployment>} */
  const byId = new Map();
  for (const [id, siteRow, template, running, standingRow, traits] of data.deployments) {
    const standing = rowOf(data.standings, standingRow);
    /** @type {Deployment} */
    const deployment = {
      id,
      name: splitId(id).name,
      site: rowOf(sites, siteRow),
      state: standing.state,
      standing,
      traits: rowOf(data.traits, traits),
      changes: [],
      template: template === null ? undefined : rowOf(templates, template),
      running: running === null ? undefined : rowOf(templates, running),
    };
    deployment.site.deployments.push(deployment);
    byId.set(id, deployment);
  }
  linkDeployments(data, templates, sites, byId);

  sites.sort((a, b) => Number(b.data.exists) - Number(a.data.exists) || naturalOrder(a.id, b.id));
  const deployments = sites.flatMap((site) => site.deployments);
  assignTones(data, templates, deployments);
  assignLabels(data, templates, deployments);
  const used = [
    ...data.facts.map(({ key }) => key),
    ...data.traits.flatMap(({ metadata }) => metadata.map(([key]) => key)),
  ];
  /** The metadata keys, by their spelling in lower case. */
  const keys = new Map(used.map((key) => [key.toLowerCase(), key]));
  const sitesById = new Map(sites.map((site) => [site.id, site]));
  return { data, templates, sites, sitesById, deployments, byId, keys };
}

/**
 * @param {import("./data.js").TemplateData} data
 * @returns {Template}
 */
function readTemplate({ id, exists }) {
  const { directory, name: version } = splitId(id);
  const name = directory ? `${directory}:${version}` : id;
  return { id, name, family: directory || id, label: version, exists, tone: 0 };
}

/**
 * At its last slash.
 * @param {string} id
 */
export function splitId(id) {
  const cut = id.lastIndexOf("/");
  return { directory: id.slice(0, Math.max(cut, 0)), name: id.slice(cut + 1) };
}

/**
 * Gives each deployment its Placement, the template that this asks for, its changes, its obstacle and its health.
 * @param {Data} data
 * @param {Template[]} templates
 * @param {Site[]} sites
 * @param {Map<string, Deployment>} byId
 */
function linkDeployments(data, templates, sites, byId) {
  for (const site of sites) {
    for (const reach of site.reaches) {
      const deployment = reach.placed && byId.get(reach.placed.id.join(site.id));
      if (!reach.placed || !deployment) continue;
      deployment.placement = rowOf(data.placements, reach.placement);
      deployment.template = rowOf(templates, reach.placed.template);
    }
  }
  for (const [place, group] of data.groups.entries()) {
    for (const id of group.deployments) byId.get(id)?.changes.push(place + 1);
  }
  for (const blocked of data.blocked) {
    for (const deployment of blocked.deployments.flatMap((id) => byId.get(id) ?? []))
      deployment.obstacle = blocked;
  }
  for (const [place, reading] of data.live) {
    const deployment = byId.get(rowOf(data.deployments, place)[0]);
    if (!deployment) continue;
    deployment.live = rowOf(data.readings, reading);
    deployment.health = deployment.live.isOutdated ? "Outdated" : deployment.live.health;
  }
}

/**
 * `v1` says too little where `shop:v1` and `store:v1` are in one rollout, or in one column of a matrix.
 * @param {Data} data
 * @param {Template[]} templates
 * @param {Deployment[]} deployments
 */
function assignLabels(data, templates, deployments) {
  const rollouts = data.rollouts.map((rollout) => rollout.templates.map((row) => rowOf(templates, row)));
  const columns = [...groupBy(deployments, ({ name }) => name).values()].map((column) => {
    const used = new Set(column.map(({ template }) => template));
    for (const { running } of column) used.add(running);
    return [...used].filter((template) => template !== undefined);
  });
  for (const neighbours of [...rollouts, ...columns]) {
    if (new Set(neighbours.map(({ family }) => family)).size < 2) continue;
    for (const template of neighbours) template.label = template.name;
  }
}

/**
 * The oldest version in use is grey, so that the newer ones stand out.
 * @param {Data} data
 * @param {Template[]} templates
 * @param {Deployment[]} deployments
 */
function assignTones(data, templates, deployments) {
  const rollouts = data.rollouts.map((rollout) => rollout.templates.map((row) => rowOf(templates, row)));
  const inUse = new Set(
    deployments.flatMap(({ template, running }) => [template, running]).concat(rollouts.flat()),
  );
  const used = templates.filter((template) => inUse.has(template));
  // A template that is gone is older than those that are there.
  used.sort((first, second) => Number(first.exists) - Number(second.exists));
  const families = groupBy(used, (template) => template.family).values();
  const acrossFamilies = rollouts.filter(
    (versions) => new Set(versions.map(({ family }) => family)).size > 1,
  );
  for (const versions of [...families, ...acrossFamilies]) {
    for (const [place, template] of versions.entries()) template.tone = place % TONES;
  }
}

/**
 * @param {Site} site
 * @param {string} key
 */
export function factOf(site, key) {
  return site.facts.find((fact) => fact.key === key);
}

/**
 * The Placements that do not reach a site.
 * @param {Fleet} fleet
 * @param {Site} site
 */
export function missesOf({ data }, site) {
  if (!site.data.exists) return [];
  const listed = new Set(site.reaches.map((reach) => reach.placement));
  const usual = data.usualMisses
    .map((row) => rowOf(data.reaches, row))
    .filter((reach) => !listed.has(reach.placement));
  return [...site.reaches.filter((reach) => !reach.placed), ...usual].sort(
    (a, b) => a.placement - b.placement,
  );
}

/**
 * How many of these are sites of the fleet.
 * @param {Iterable<Site>} sites
 */
export function countSites(sites) {
  return [...new Set(sites)].filter((site) => site.data.exists).length;
}
