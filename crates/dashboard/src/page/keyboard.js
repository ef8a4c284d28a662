// The keys that the page adds to the browser's: `/` searches, and the arrows move about a matrix.

import { address } from "./route.js";

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
  if (key === "/" && !target.matches("input, select")) {
    event.preventDefault();
    focusSearch();
  } else if (key.startsWith("Arrow") && target.matches(".matrix tbody a")) {
    event.preventDefault();
    neighbour(target, key)?.focus();
  }
}

function focusSearch() {
  if (!document.querySelector(".search")) {
    history.pushState(null, "", address("fleet"));
    dispatchEvent(new PopStateEvent("popstate"));
  }
  document.querySelector("input")?.focus();
}

/**
 * The next link in an arrow's direction. Up and down go on into the next block of sites.
 * @param {HTMLElement} from
 * @param {string} arrow
 */
function neighbour(from, arrow) {
  const step = arrow === "ArrowDown" || arrow === "ArrowRight" ? 1 : -1;
  const isSideways = arrow === "ArrowLeft" || arrow === "ArrowRight";
  const column = /** @type {HTMLTableCellElement} */ (from.closest("td, th")).cellIndex + 1;
  const found = isSideways
    ? from.closest("tr")?.querySelectorAll("a")
    : document.querySelectorAll(`.matrix tbody tr > :nth-child(${column}) a`);
  const links = /** @type {HTMLElement[]} */ ([...(found ?? [])]);
  return links[links.indexOf(from) + step];
}
