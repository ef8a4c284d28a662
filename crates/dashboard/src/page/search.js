// What a person types into a search: words, and the selectors of `kweave status --select`.

import { wordsOf } from "./words.js";

/** @import { Deployment, Fleet, Site } from "./model.js" */

/**
 * @typedef {object} Requirement
 * @property {string} key As the fleet spells it.
 * @property {RegExp[] | undefined} values Without any, it asks only whether the key exists.
 * @property {boolean} isNegated
 * @property {{sign: number, number: number} | undefined} bound For `key>1` the sign is 1, and for `key<1` it is -1.
 */

/** @typedef {{words: string[], requirements: Requirement[]}} Search */

/** `key in (a, b)`, `key=value`, `key!=value`, `key>1`, `key<1` or `!key`. */
const TERM =
  /([^\s,=!()<>]+)(?:\s+(in|notin)\s*\(([^)]*)\)|\s*(==|=|!=)\s*([^\s,]*)|\s*([<>])\s*([+-]?\d+)(?![^\s,]))|(?<![^\s,])!([^\s,=!()]+)/gi;

/**
 * What looks like a selector, and has a key that nothing in the fleet has, is searched for as text.
 * @param {Fleet} fleet
 * @param {string | null} typed
 * @returns {Search}
 */
export function parseSearch(fleet, typed) {
  const text = typed ?? "";
  /** @type {Requirement[]} */
  const requirements = [];
  let [rest, position] = ["", 0];
  for (const match of text.matchAll(TERM)) {
    const [term, name, listed, list, operator, value, comparison, number, absent] = match;
    const key = fullKey(fleet, name ?? absent ?? "");
    const isNegated = absent !== undefined || operator === "!=" || listed?.toLowerCase() === "notin";
    if (match.index < position || (key === undefined && !isNegated)) continue;
    const end = match.index + term.length;
    const more = value === undefined ? "" : restOfValue(fleet, key, value, text.slice(end));
    const values = list?.split(",") ?? (value === undefined ? undefined : [value + more]);
    const bound = comparison ? { sign: comparison === ">" ? 1 : -1, number: Number(number) } : undefined;
    requirements.push({ key: key ?? "", values: values?.map(patternOf), isNegated, bound });
    rest += `${text.slice(position, match.index)} `;
    position = end + more.length;
  }
  const words = wordsOf(rest + text.slice(position)).map((word) => word.replace(/^,+|,+$/g, ""));
  return { words: words.filter(Boolean), requirements };
}

/**
 * As for the command, `wave` stands for `Site.wave`.
 * @param {Fleet} fleet
 * @param {string} key
 */
function fullKey({ keys }, key) {
  return keys.get(key.toLowerCase()) ?? keys.get(`site.${key.toLowerCase()}`);
}

/**
 * A value may have spaces, as in `family=5G Core`. The words that follow belong to it if a site has such a value.
 * @param {Fleet} fleet
 * @param {string | undefined} key
 * @param {string} start
 * @param {string} after
 */
function restOfValue({ data }, key, start, after) {
  const typed = `${start}${after.replace(",", " ")} `.toLowerCase();
  const fitting = data.facts.filter(
    (fact) => fact.key === key && typed.startsWith(`${fact.value.toLowerCase()} `),
  );
  const longest = fitting.reduce((most, { value }) => Math.max(most, value.length), start.length);
  return after.slice(0, longest - start.length);
}

/** @param {string} value A `*` in it stands for any text. */
function patternOf(value) {
  const parts = value.trim().split("*");
  return new RegExp(`^${parts.map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&")).join(".*")}$`, "is");
}

/**
 * Whether a deployment's metadata, or else its site's, meet the requirements.
 * @param {Requirement[]} requirements
 * @param {Site | undefined} site
 * @param {Deployment} [deployment]
 */
export function meets(requirements, site, deployment) {
  return requirements.every(({ key, values, isNegated, bound }) => {
    const own = deployment?.traits.metadata.find(([name]) => name === key)?.[1];
    const value = own ?? site?.facts.find((fact) => fact.key === key)?.value;
    if (bound)
      return /^[+-]?\d+$/.test(value ?? "") && Math.sign(Number(value) - bound.number) === bound.sign;
    const isListed = value !== undefined && (values?.some((pattern) => pattern.test(value)) ?? true);
    return isListed !== isNegated;
  });
}

/** @param {Site} site */
export function siteText(site) {
  site.text ??= `${site.id} ${site.facts.map(({ key, value }) => `${key}=${value}`).join(" ")}`.toLowerCase();
  return site.text;
}

/** @param {Deployment} deployment */
export function deploymentText(deployment) {
  if (deployment.text === undefined) {
    const { id, site, state, standing, template, running, traits, obstacle, health, live } = deployment;
    const templates = [template, running].flatMap((one) => (one ? [one.name, `templates/${one.id}`] : []));
    const reasons = [standing.reason?.join(site.id), obstacle?.reason, site.data.frozen];
    if (!live?.isOutdated) reasons.push(live?.reason.join(site.id));
    deployment.text = [id, state, health, templates, traits.images, reasons].flat().join(" ").toLowerCase();
  }
  return deployment.text;
}
