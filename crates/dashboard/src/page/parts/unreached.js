// The Placements that reach no site: what their selectors want, and what the sites have instead.

import { groupBy, naturalOrder, rowOf } from "../collections.js";
import { el, separated } from "../dom.js";
import { factOf } from "../model.js";
import { address } from "../route.js";
import { count } from "../words.js";
import { card, link, muted } from "./basics.js";
import { sentence } from "./command.js";
import { nameList, rowList } from "./lists.js";
import { placementName } from "./why.js";

/** @import { Reach } from "../data.js" */
/** @import { Fleet } from "../model.js" */

/**
 * One miss of each such Placement.
 * @param {Fleet} fleet
 * @param {string} [topology] Only those of this one.
 */
export function unreached({ data }, topology) {
  const reached = new Set(data.reaches.filter(({ placed }) => placed).map(({ placement }) => placement));
  return data.usualMisses
    .map((row) => rowOf(data.reaches, row))
    .filter(({ placement }) => !reached.has(placement))
    .filter(
      ({ placement }) => topology === undefined || rowOf(data.placements, placement).topology === topology,
    );
}

/**
 * @param {Fleet} fleet
 * @param {Reach[]} misses From `unreached`.
 */
export function unreachedCard(fleet, misses) {
  if (misses.length === 0) return null;
  const rows = rowList(misses, 5, (miss) => [
    el("p", {}, placementName(fleet, miss)),
    miss.sites.map(({ by, terms, note }) => [
      el(
        "p",
        {},
        `The selector of ${by} wants `,
        separated(
          terms.map(({ text }) => el("code", {}, text)),
          " and ",
        ),
        note && muted(` ${note}`),
      ),
      [...new Set(terms.map(({ key }) => key))].map((key) => valuesOfSites(fleet, key)),
    ]),
  ]);
  const advice = sentence("Change the selector, or give a site those values with `kweave site add`.");
  return card("Placements that reach no site", null, rows, el("footer", { class: "muted" }, advice));
}

/**
 * @param {Fleet} fleet
 * @param {string} key
 */
function valuesOfSites({ data, sites }, key) {
  const having = sites.filter((site) => factOf(site, key));
  if (having.length === 0) {
    const keys = [...new Set(data.facts.map((fact) => fact.key))].sort(naturalOrder);
    const others = nameList(keys, 8, (other) => link(address("fleet", { group: other }), other));
    return el(
      "div",
      { class: "beside" },
      muted(`No site has ${key}.`, keys.length > 0 && " They have:"),
      others,
    );
  }
  const values = [...groupBy(having, (site) => `${key}=${factOf(site, key)?.value}`)];
  values.sort(([, first], [, second]) => second.length - first.length);
  const list = nameList(values, 6, ([where, alike]) =>
    link(address("fleet", { where }), where, muted(` (${count(alike.length, "site")})`)),
  );
  return el("div", { class: "beside" }, muted("Sites have:"), list);
}
