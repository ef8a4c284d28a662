// Looking up, grouping and ordering.

/** Orders `site-9` before `site-10`. */
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/**
 * The row that the data refer to by its place.
 * @template T
 * @param {readonly T[]} table
 * @param {number} place
 * @returns {T}
 */
export function rowOf(table, place) {
  const row = table[place];
  if (row === undefined) throw new RangeError(`the page's data lack row ${place}`);
  return row;
}

/**
 * @template T, Key
 * @param {Iterable<T>} items
 * @param {(item: T) => Key} keyOf
 * @returns {Map<Key, T[]>} In the order in which the keys first appear.
 */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * @template T
 * @param {T[]} items
 * @param {number} size
 */
export function chunks(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, place) =>
    items.slice(place * size, (place + 1) * size),
  );
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
