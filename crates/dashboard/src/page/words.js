// Numbers and nouns, and the words of a search.

/** `30,000` */
export const figure = new Intl.NumberFormat("en").format;

/**
 * `1 site`, `2 sites`
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export function count(number, one, many = `${one}s`) {
  return `${figure(number)} ${number === 1 ? one : many}`;
}

/** @param {string | null} search */
export function wordsOf(search) {
  return (search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * `Jan 5, 2026, 9:30 AM`, in the reader's time zone.
 * @param {string} time In RFC 3339.
 */
export function timeInWords(time) {
  return new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}
