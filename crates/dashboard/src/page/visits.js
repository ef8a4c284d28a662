// What Back and Forward return to. Each entry of the browser's history keeps the view that it showed,
// so its scroll position, its focus and its opened lists are as they were left.

/** @import { View } from "./view.js" */

/**
 * @typedef {object} Drawn A view with its elements. Entries that only differ in a filter share one.
 * @property {string} name
 * @property {View} view
 * @property {Node[]} nodes
 * @property {string} address The one that it shows now.
 */

/**
 * @typedef {object} Visit
 * @property {Drawn} drawn
 * @property {string | null} page
 * @property {number} scroll
 * @property {HTMLElement | undefined} focus
 */

/** Older entries are drawn anew, from their top. */
const MOST_VISITS = 30;

/** @type {Map<string, Visit>} */
const visits = new Map();

/** Names the present entry of the history. A reload forgets the visits, so the name holds the time of the load. */
export function entryKey() {
  if (typeof history.state !== "string")
    history.replaceState(`${performance.timeOrigin} ${performance.now()} ${visits.size}`, "");
  return /** @type {string} */ (history.state);
}

/** @param {string} key */
export function visitOf(key) {
  return visits.get(key);
}

/**
 * @param {string} key
 * @param {Visit} visit
 */
export function remember(key, visit) {
  visits.delete(key);
  visits.set(key, visit);
  if (visits.size > MOST_VISITS) visits.delete(visits.keys().next().value ?? "");
}

/**
 * Gives the focus back to its element, or to the same link if the view has drawn that again.
 * @param {Visit} visit
 */
export function restore({ scroll, focus }) {
  const href = focus?.getAttribute("href");
  const again = () => [...document.querySelectorAll("a")].find((link) => link.getAttribute("href") === href);
  const target = (focus?.isConnected ? focus : again()) ?? document.querySelector("h1");
  target?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}
