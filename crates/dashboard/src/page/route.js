// Addresses. Everything that a view shows is in the fragment, as `#/fleet?state=Failed`.

/** @typedef {Record<string, string | string[] | undefined>} Changes An empty value takes a parameter out. */

export function currentRoute() {
  const [path = "", ...query] = location.hash.split("?");
  return { view: path.replace(/^#\/?/, ""), parameters: new URLSearchParams(query.join("?")) };
}

/**
 * @param {string} view
 * @param {Changes} changes
 * @param {URLSearchParams} [base]
 */
export function address(view, changes = {}, base = undefined) {
  const parameters = new URLSearchParams(base);
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [values].flat()) {
      if (value) parameters.append(name, value);
    }
  }
  const query = parameters.toString().replace(/%2F|%3A|%3D/g, decodeURIComponent);
  return query ? `#/${view}?${query}` : `#/${view}`;
}

/**
 * This view with other parameters, from its first page unless they name one.
 * @param {Changes} changes
 */
export function addressWith(changes) {
  const { view, parameters } = currentRoute();
  return address(view, { page: undefined, ...changes }, parameters);
}

/**
 * Goes to `addressWith(changes)`.
 * @param {Changes} changes
 * @param {"push" | "replace"} how Whether Back returns to the present address.
 */
export function refine(changes, how = "push") {
  if (how === "push") history.pushState(null, "", addressWith(changes));
  else history.replaceState(null, "", addressWith(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}
