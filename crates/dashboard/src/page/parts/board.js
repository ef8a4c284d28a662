// Matrices side by side, so that a few hundred sites can be seen at once: in groups, or in pages.

import { chunks, groupBy, naturalOrder, rowOf, sum } from "../collections.js";
import { el } from "../dom.js";
import { deploymentsOf, sitesAmong } from "../filter.js";
import { factOf } from "../model.js";
import { address } from "../route.js";
import { STATES } from "../states.js";
import { count, figure } from "../words.js";
import { link, muted, stateBar } from "./basics.js";
import { paged } from "./lists.js";
import { designFor, matrix, measuresOf, narrowedTo } from "./matrix.js";
import { versionBar } from "./versions.js";

/** @import { Match } from "../filter.js" */
/** @import { Content } from "../view.js" */
/** @import { Design } from "./matrix.js" */

/**
 * The sites of one matrix, and what stands above and below it.
 * @typedef {{matches: Match[], header?: Content, footer?: Content}} Block
 */

const MOST_SITES_AT_ONCE = 240;
/** Where they do not all fit anyway, a shorter page answers sooner. */
const SITES_ON_A_PAGE = 60;
const GROUPS_ON_A_PAGE = 12;
const SITES_IN_A_BLOCK = 60;
const FEWEST_IN_A_BLOCK = 10;
/** In rem, as styles/base.css has it. */
const WIDEST_BOARD = 86;
const MOST_DETAILED_SITES = 24;

/**
 * How a fleet of this size is drawn if the address does not say.
 * @param {number} sites
 */
export function usualRows(sites) {
  return sites <= MOST_DETAILED_SITES ? "detailed" : "compact";
}

/**
 * @param {Match[]} matches
 * @param {URLSearchParams} parameters
 * @param {string} usual From `usualRows`.
 */
export function board(matches, parameters, usual) {
  const byVersion = parameters.get("colour") === "version";
  const isDetailed = (parameters.get("rows") ?? usual) === "detailed";
  const key = parameters.get("group") ?? "";
  const groups = groupBy(matches, ({ site }) => factOf(site, key)?.value);
  const isGrouped = key !== "" && (groups.size > 1 || matches.length <= MOST_SITES_AT_ONCE);
  const style = { byVersion, isDetailed };
  const { blocks, pager } = isGrouped
    ? pageOfGroups(groups, key, parameters, style)
    : pageOfSites(matches, parameters, style);

  const parts = blocks.map((block) => block.matches);
  const design = designFor(parts.flat(), byVersion, isDetailed);
  const { cell, header, widths } = measuresOf(parts, design);
  // A block that is much wider than most gets a row of its own, and does not widen the others.
  const median = rowOf(
    widths.toSorted((a, b) => a - b),
    Math.floor(widths.length / 2),
  );
  const width = Math.max(...widths.filter((own) => own <= 1.4 * median));
  const cards = blocks.map((block, place) =>
    el(
      "section",
      { class: rowOf(widths, place) > width ? "card wide" : "card" },
      block.header,
      matrix(block.matches, narrowedTo(design, block.matches)),
      block.footer,
    ),
  );
  const grid = el("div", { class: `board ${isDetailed ? "detailed" : "compact"}` }, cards);
  for (const [name, rem] of Object.entries({ cell, header, width }))
    grid.style.setProperty(`--${name}`, `${rem}rem`);
  return [grid, pager];
}

/** @typedef {Pick<Design, "byVersion" | "isDetailed">} Style */

/**
 * @param {Match[]} matches
 * @param {URLSearchParams} parameters
 * @param {Style} style
 */
function pageOfSites(matches, parameters, { byVersion, isDetailed }) {
  const room = matches.length <= MOST_SITES_AT_ONCE ? MOST_SITES_AT_ONCE : SITES_ON_A_PAGE;
  const { shown, pager } = paged(matches, room, "sites", parameters);
  const width = rowOf(measuresOf([shown], designFor(shown, byVersion, isDetailed)).widths, 0);
  const abreast = Math.floor(Math.min(innerWidth / 16 - 4, WIDEST_BOARD) / (width + 0.75));
  const size =
    isDetailed || abreast <= 1
      ? shown.length
      : Math.max(FEWEST_IN_A_BLOCK, Math.ceil(shown.length / abreast));
  /** @type {Block[]} */
  const blocks = chunks(shown, size).map((part) => ({ matches: part }));
  return { blocks, pager };
}

/**
 * @param {Map<string | undefined, Match[]>} groups By their value for the key.
 * @param {string} key
 * @param {URLSearchParams} parameters
 * @param {Style} style
 */
function pageOfGroups(groups, key, parameters, style) {
  const ordered = [...groups].sort(
    ([a], [b]) => Number(a === undefined) - Number(b === undefined) || naturalOrder(a ?? "", b ?? ""),
  );
  const { shown, pager } = paged(ordered, GROUPS_ON_A_PAGE, "groups", parameters);
  const isCrowded = sum(shown.map(([, members]) => members.length)) > MOST_SITES_AT_ONCE;
  const room = isCrowded ? Math.floor(SITES_ON_A_PAGE / shown.length) : MOST_SITES_AT_ONCE;
  const blocks = shown.flatMap(([value, members]) => {
    const where = [...new Set([...parameters.getAll("where"), `${key}=${value}`])];
    const href = address(
      "fleet",
      { ...(value === undefined ? { without: key } : { where }), page: undefined },
      parameters,
    );
    const name = key.replace(/^Site\./, "");
    const title = () => {
      if (value === undefined) return `No ${name}`;
      return value.startsWith(name) ? value : [muted(name), " ", value || "(empty)"];
    };
    return blocksOfGroup({ title, href, members }, room, style);
  });
  return { blocks, pager };
}

/**
 * @param {{title: () => Content, href: string, members: Match[]}} group
 * @param {number} room For how many of its sites. The most urgent are shown.
 * @param {Style} style
 * @returns {Block[]}
 */
function blocksOfGroup({ title, href, members }, room, { byVersion, isDetailed }) {
  const isCut = members.length > room;
  const shown = isCut ? mostUrgentFirst(members).slice(0, room) : members;
  const number = isDetailed ? 1 : Math.ceil(shown.length / SITES_IN_A_BLOCK);
  const deployments = deploymentsOf(members);
  const size = count(sitesAmong(members), "site");
  return chunks(shown, Math.ceil(shown.length / number)).map((matches, place) => ({
    matches,
    header: [
      el("header", {}, el("h2", {}, link(href, title())), muted(place === 0 ? size : "continued")),
      byVersion ? versionBar(deployments) : stateBar(deployments),
    ],
    footer:
      isCut &&
      place === number - 1 &&
      el("footer", {}, muted("Most urgent first. "), link(href, `Show all ${figure(members.length)}`)),
  }));
}

/** @param {Match[]} matches */
function mostUrgentFirst(matches) {
  const byUrgency = groupBy(matches, ({ deployments }) =>
    deployments.reduce((most, { state }) => Math.min(most, STATES.indexOf(state)), STATES.length),
  );
  return [...byUrgency].sort(([a], [b]) => a - b).flatMap(([, alike]) => alike);
}
