// Controls that each stand for one parameter of the address.

import { el, icon } from "../dom.js";
import { currentRoute, refine } from "../route.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {(parameters: URLSearchParams) => void} show Makes it agree with the address.
 */

/**
 * @param {string} label
 * @returns {Control}
 */
export function searchControl(label) {
  const input = el("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  input.addEventListener("input", () => {
    // Back undoes a whole search, not one letter.
    const goesOn = currentRoute().parameters.has("q") && input.value !== "";
    refine({ q: input.value }, goesOn ? "replace" : "push");
  });
  return {
    element: el("div", { class: "search" }, icon("search"), input, el("kbd", { "aria-hidden": "true" }, "/")),
    show(parameters) {
      const search = parameters.getAll("q").join(", ");
      if (input.value !== search) input.value = search;
    },
  };
}

/**
 * @param {string} label
 * @param {string} name
 * @param {[string, string][]} options Each one's value and label.
 * @param {string} usual The value if the address has none.
 * @returns {Control}
 */
export function menuControl(label, name, options, usual) {
  const items = options.map(([value, text]) => el("option", { value }, text));
  const menu = el("select", { id: `choose-${name}` }, items);
  menu.addEventListener("change", () => refine({ [name]: menu.value === usual ? undefined : menu.value }));
  return {
    element: el("div", { class: "control" }, el("label", { for: menu.id }, label), menu),
    show(parameters) {
      menu.value = parameters.get(name) ?? usual;
    },
  };
}

/**
 * @param {string} label
 * @param {string} name
 * @param {[string, string][]} options Each one's value and label.
 * @param {string} usual The value if the address has none.
 * @returns {Control}
 */
export function switchControl(label, name, options, usual) {
  const buttons = options.map(([value, text]) => {
    const button = el("button", { type: "button", value }, text);
    button.addEventListener("click", () => refine({ [name]: value === usual ? undefined : value }));
    return button;
  });
  return {
    element: el(
      "div",
      { class: "control", role: "group", "aria-label": label },
      el("span", { "aria-hidden": "true" }, label),
      el("div", { class: "switch" }, buttons),
    ),
    show(parameters) {
      const chosen = parameters.get(name) ?? usual;
      for (const button of buttons) button.setAttribute("aria-pressed", `${button.value === chosen}`);
    },
  };
}
