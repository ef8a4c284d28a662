// What `kweave why` says: why a deployment waits, and why a Placement does or does not reach a site.

import { rowOf } from "../collections.js";
import { el, icon } from "../dom.js";
import { factOf } from "../model.js";
import { address } from "../route.js";
import { link, muted } from "./basics.js";
import { commandBox, sentence } from "./command.js";

/** @import { Choice, Reach } from "../data.js" */
/** @import { Deployment, Fleet, Site } from "../model.js" */

/**
 * Its reason and its next step.
 * @param {Deployment} deployment
 */
export function standingOf({ site, standing: { reason, next, command } }) {
  return [
    reason && el("p", { class: "reason" }, sentence(reason.join(site.id))),
    next &&
      el("div", { class: "next" }, muted(`Next: ${next}`), command && commandBox(command.join(site.id))),
  ];
}

/**
 * @param {Fleet} fleet
 * @param {Reach} reach
 */
export function placementName(fleet, reach) {
  const { parent, topology, name, template } = rowOf(fleet.data.placements, reach.placement);
  const title =
    topology === null
      ? `${parent}/${name}`
      : link(address("topology", { id: topology }), `${topology}/${name}`);
  return [title, muted(`, Template ${template}`), reach.waits && muted(", which waits for a merge source")];
}

/**
 * @param {Site} site
 * @param {Choice[]} choices
 */
export function choiceList(site, choices) {
  const items = choices.map(({ by, matches, terms, note }) => {
    const verdict = {
      class: matches ? "holds" : "fails",
      role: "img",
      "aria-label": matches ? "Matches" : "Does not match",
    };
    const lines = terms.map(({ text, key }) =>
      el("p", {}, el("code", {}, text), " ", valueOfSite(site, key)),
    );
    return el(
      "li",
      {},
      el("span", verdict, icon(matches ? "check" : "cross")),
      el("div", { class: "beside" }, el("p", {}, `${by}:`), lines, note && muted(note)),
    );
  });
  return items.length > 0 && el("ul", { class: "choices" }, items);
}

/**
 * @param {Site} site
 * @param {string} key
 */
function valueOfSite(site, key) {
  const fact = factOf(site, key);
  return fact ? muted("(it has ", el("code", {}, fact.value || '""'), ")") : muted("(it lacks the key)");
}
