// A group's objects, with their lines as a coloured diff.

import { el } from "../dom.js";
import { showFirst } from "./lists.js";

/** @import { Line } from "../data.js" */

const FIRST_LINES = 60;
const SIGNS = { same: " ", added: "+", removed: "-" };

/** @param {Line[]} lines */
export function diff(lines) {
  const partners = partnersOf(lines);
  const body = el("div", { class: "diff" });
  // A hunk's numbers count an object's lines, not a file's, so only the gaps between hunks are shown.
  const shown = lines.filter(([tag], place) => tag !== "hunk" || place > 0);
  const more = showFirst(body, shown, FIRST_LINES, (line) => {
    const [tag, text] = line;
    if (tag === "hunk") return el("div", { class: tag }, "⋯");
    const partner = partners.get(line);
    const content = partner ? withDifferenceMarked(text, partner[1]) : withPlaceholders(text);
    return el("div", { class: tag }, el("span", { class: "sign" }, SIGNS[tag]), el("span", {}, content));
  });
  return [body, more];
}

/**
 * Where some lines give way to as many others, each stands for the one in its place.
 * @param {Line[]} lines
 */
function partnersOf(lines) {
  /** @type {Line[][]} */
  const runs = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run?.[0]?.[0] === line[0]) run.push(line);
    else runs.push([line]);
  }
  /** @type {Map<Line, Line | undefined>} */
  const partners = new Map();
  for (const [place, before] of runs.entries()) {
    const after = runs[place + 1];
    if (before[0]?.[0] !== "removed" || after?.[0]?.[0] !== "added" || after.length !== before.length)
      continue;
    for (const [offset, line] of before.entries()) partners.set(line, after[offset]);
    for (const [offset, line] of after.entries()) partners.set(line, before[offset]);
  }
  return partners;
}

/**
 * Marks what lies between the words with which both lines begin and end.
 * @param {string} text
 * @param {string} other
 */
function withDifferenceMarked(text, other) {
  const [ours, theirs] = [tokensOf(text), tokensOf(other)];
  const shorter = Math.min(ours.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shorter && ours[start] === theirs[start]) start++;
  while (start + end < shorter && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const middle = ours.slice(start, ours.length - end).join("");
  return [
    withPlaceholders(ours.slice(0, start).join("")),
    middle && el("mark", {}, withPlaceholders(middle)),
    withPlaceholders(ours.slice(ours.length - end).join("")),
  ];
}

/** @param {string} text */
function tokensOf(text) {
  return text.match(/‹\d+›|[\p{L}\p{N}.]+|./gsu) ?? [];
}

/** @param {string} text */
export function withPlaceholders(text) {
  return text.split(/(‹\d+›)/).map((part, place) => (place % 2 === 1 ? el("var", {}, part) : part));
}
