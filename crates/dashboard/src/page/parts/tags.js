// The filters of an address, each as a tag that takes it out.

import { el, icon } from "../dom.js";
import { addressWith } from "../route.js";
import { link } from "./basics.js";

/**
 * A link may hold any value, also one that no control can show. So every filter has a tag.
 * @param {Record<string, string>} labels By parameter: what stands before its value.
 * @param {URLSearchParams} parameters
 */
export function filterTags(labels, parameters) {
  const tags = Object.entries(labels).flatMap(([name, label]) =>
    parameters.getAll(name).map((value, _, all) => {
      const href = addressWith({ [name]: all.filter((other) => other !== value) });
      const attributes = { class: "tag", href, "aria-label": `Remove the filter ${label}${value}` };
      return el("a", attributes, label, value, icon("cross"));
    }),
  );
  const cleared = addressWith(Object.fromEntries(Object.keys(labels).map((name) => [name, undefined])));
  return tags.length > 0 && [tags, link(cleared, "Clear filters")];
}
