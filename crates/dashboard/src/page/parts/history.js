// What a site has been shipped, as `kweave log` tells it.

import { rowOf } from "../collections.js";
import { el, separated } from "../dom.js";
import { timeInWords } from "../words.js";
import { card, muted } from "./basics.js";
import { rowList } from "./lists.js";

/** @import { Fleet, Site } from "../model.js" */

const HAPPENINGS = {
  first: "was added",
  change: "changed",
  removal: "was removed",
  rollback: "was rolled back",
};

/**
 * @param {Fleet} fleet
 * @param {Site} site
 */
export function historyCard({ data }, site) {
  const events = site.data.history?.map((row) => rowOf(data.events, row));
  if (!events) return null;
  const rows = rowList(events, 8, ({ name, time, change, source, template, images, approvedBy, reason }) => {
    const facts = [
      template,
      source && ["from ", el("code", {}, source)],
      approvedBy && `approved by ${approvedBy}`,
    ];
    return [
      el(
        "div",
        { class: "spread wraps" },
        el("h3", {}, `${name} ${HAPPENINGS[change]}`),
        el("time", { class: "muted", datetime: time }, timeInWords(time)),
      ),
      images.map((image) => el("code", {}, image)),
      el("p", {}, muted(separated(facts, " · "))),
      reason && el("p", { class: "reason" }, `“${reason}”`),
    ];
  });
  return card("History", muted("The latest ships; kweave log has all"), el("div", { class: "dense" }, rows));
}
