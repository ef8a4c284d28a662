// Long lists, a part at a time. No view builds more elements than a person can look at.

import { append, el } from "../dom.js";
import { addressWith } from "../route.js";
import { figure } from "../words.js";

/** @import { Content } from "../view.js" */

const MORE_AT_ONCE = 200;

/**
 * Puts the first items into `parent`, and gives the button that adds more, if there are more.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => Content} draw
 */
export function showFirst(parent, items, first, draw) {
  // A button in the place of one item would save nothing.
  let shown = items.length === first + 1 ? items.length : first;
  append(parent, items.slice(0, shown).map(draw));
  if (shown >= items.length) return null;

  const label = () => {
    const left = items.length - shown;
    return left > MORE_AT_ONCE ? `Show ${MORE_AT_ONCE} more of ${figure(left)}` : `Show ${left} more`;
  };
  const button = el("button", { type: "button", class: "more" }, label());
  button.addEventListener("click", () => {
    append(parent, items.slice(shown, shown + MORE_AT_ONCE).map(draw));
    shown += MORE_AT_ONCE;
    if (shown < items.length) {
      button.textContent = label();
      return;
    }
    parent.tabIndex = -1;
    parent.focus({ preventScroll: true });
    button.remove();
  });
  return button;
}

/**
 * Rows, one below the other.
 * @template T
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => Content} draw
 */
export function rowList(items, first, draw) {
  const list = el("ul", { class: "rows" });
  return [list, showFirst(list, items, first, (item) => el("li", {}, draw(item)))];
}

/**
 * Names, side by side.
 * @template T
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => Content} draw
 */
export function nameList(items, first, draw) {
  const list = el("ul");
  const more = showFirst(list, items, first, (item) => el("li", {}, draw(item)));
  return el("div", { class: "names" }, list, more);
}

/**
 * The items of the page that the address names, and links to the pages beside it.
 * @template T
 * @param {T[]} items
 * @param {number} size
 * @param {string} noun
 * @param {URLSearchParams} parameters
 */
export function paged(items, size, noun, parameters) {
  const last = Math.ceil(items.length / size);
  if (last <= 1) return { shown: items, pager: null };
  const page = Math.min(Math.max(Number.parseInt(parameters.get("page") ?? "", 10) || 1, 1), last);
  const [start, end] = [(page - 1) * size, Math.min(page * size, items.length)];
  const pager = el(
    "nav",
    { class: "pager", "aria-label": `Pages of ${noun}` },
    page > 1 && el("a", { class: "button", href: addressWith({ page: `${page - 1}` }) }, "Previous"),
    el("span", {}, `${figure(start + 1)} to ${figure(end)} of ${figure(items.length)} ${noun}`),
    page < last && el("a", { class: "button", href: addressWith({ page: `${page + 1}` }) }, "Next"),
  );
  return { shown: items.slice(start, end), pager };
}
