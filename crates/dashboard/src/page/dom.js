// Builds elements. A string always becomes a text node, so nothing in a fleet can become markup.

/** @import { Content } from "./view.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined>} attributes `false` and `undefined` are left out.
 * @param {Content[]} content
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  append(element, content);
  return element;
}

/**
 * @param {Element} parent
 * @param {Content} content
 */
export function append(parent, content) {
  if (Array.isArray(content)) {
    for (const part of content) append(parent, part);
  } else if (content) {
    parent.append(content);
  }
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  parent.replaceChildren();
  append(parent, content);
}

/** @param {string} name One of those in styles/icons.css. */
export function icon(name) {
  return el("span", { class: `icon icon-${name}` });
}

/**
 * @param {Content[]} parts
 * @param {string} separator
 * @returns {Content[]}
 */
export function separated(parts, separator) {
  return parts.filter(Boolean).map((part, place) => (place === 0 ? part : [separator, part]));
}
