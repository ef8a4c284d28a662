// The small pieces that every view is made of.

import { el, icon } from "../dom.js";
import { address } from "../route.js";
import { LOOKS, tally } from "../states.js";
import { figure } from "../words.js";

/** @import { State } from "../data.js" */
/** @import { Deployment, Template } from "../model.js" */
/** @import { Content, View } from "../view.js" */

/**
 * @param {string} href
 * @param {Content[]} content
 */
export function link(href, ...content) {
  return el("a", { href }, content);
}

/** @param {Content[]} content */
export function muted(...content) {
  return el("span", { class: "muted" }, content);
}

/**
 * @param {Content} title
 * @param {Content} [detail]
 * @param {Content} [above]
 */
export function heading(title, detail, above) {
  return el(
    "div",
    { class: "heading" },
    above && el("p", { class: "above" }, above),
    el("h1", { tabindex: "-1" }, title),
    detail && el("p", { class: "muted" }, detail),
  );
}

/**
 * @param {Content} title
 * @param {Content} aside
 * @param {Content[]} content
 */
export function card(title, aside, ...content) {
  const header = el("header", {}, el("h2", {}, title), aside && el("div", { class: "aside" }, aside));
  return el("section", { class: "card" }, header, content);
}

/**
 * @param {string} title
 * @param {Content[]} advice
 */
export function emptyNote(title, ...advice) {
  const paragraphs = advice.map((part) => (typeof part === "string" ? el("p", {}, part) : part));
  return el("div", { class: "empty" }, el("p", { class: "strong" }, title), paragraphs);
}

/**
 * @param {string} noun
 * @param {string} name
 * @returns {View}
 */
export function missingView(noun, name) {
  const detail = [`This page has no ${noun} “${name}”. `, link(address(""), "Go to the overview")];
  return { title: "Not found", content: heading("Not found", detail) };
}

/** @param {State} state */
export function stateMark(state) {
  return el("span", { class: "mark", "data-state": state }, icon(LOOKS[state].icon));
}

/** @param {State} state */
export function stateBadge(state) {
  const { label, meaning, icon: name } = LOOKS[state];
  return el("span", { class: "badge", "data-state": state, title: meaning }, icon(name), label);
}

/** @param {Template} template */
export function templateLink(template) {
  const href = address("template", { id: template.id });
  return el("a", { class: "version", "data-tone": `${template.tone}`, href }, template.name);
}

/**
 * To its place on its site's page.
 * @param {Deployment} deployment
 */
export function deploymentAddress(deployment) {
  return address("site", { id: deployment.site.id, deployment: deployment.name });
}

/**
 * A bar of shares. It is a picture only, so its numbers must also stand beside it.
 * @param {[Record<string, string | undefined>, number][]} shares Each one's attributes and size.
 */
export function bar(shares) {
  const element = el("div", { class: "bar", "aria-hidden": "true" });
  for (const [attributes, size] of shares) {
    if (size > 0) element.appendChild(el("span", attributes)).style.flexGrow = `${size}`;
  }
  return element;
}

/** @param {Deployment[]} deployments */
export function stateBar(deployments) {
  const counts = tally(deployments).reverse();
  return bar(counts.map(([state, number]) => [{ "data-state": state, title: LOOKS[state].label }, number]));
}

/**
 * A mark and a number for each state, which link to the fleet view.
 * @param {Deployment[]} deployments
 * @param {import("../route.js").Changes} filter What gives these deployments there.
 */
export function stateCounts(deployments, filter) {
  const counts = tally(deployments).map(([state, number]) => {
    const label = `${LOOKS[state].label}: ${figure(number)}`;
    const href = address("fleet", { ...filter, state });
    return el("a", { href, title: label, "aria-label": label }, stateMark(state), figure(number));
  });
  return el("span", { class: "counts" }, counts);
}

/**
 * A table that scrolls sideways where it is too wide.
 * @param {Content[]} headers
 * @param {HTMLTableSectionElement} body
 */
export function table(headers, body) {
  const cells = headers.map((header) => el("th", { scope: "col" }, header));
  const element = el("table", { class: "plain" }, el("thead", {}, el("tr", {}, cells)), body);
  return el("div", { class: "scrolls", tabindex: "0" }, element);
}

/**
 * @param {Content[]} cells
 * @param {(string | undefined)[]} labels What stands before each cell on a phone. One without has a line of its own.
 */
export function tableRow(cells, labels) {
  const elements = cells.map((cell, place) => el("td", { "data-label": labels[place] }, cell));
  return el("tr", {}, elements);
}
