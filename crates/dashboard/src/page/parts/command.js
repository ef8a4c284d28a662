// A command to copy. kweave has quoted it for the shell; the page never puts one together.

import { el, icon } from "../dom.js";

/** A browser is slow to lay out a line that names thousands of deployments. */
const LONGEST_SHOWN = 400;

/** @param {string} command */
export function commandBox(command) {
  const shown = command.length > LONGEST_SHOWN ? `${command.slice(0, LONGEST_SHOWN)}…` : command;
  const code = el("code", {}, shown);
  const label = el("span", { "aria-live": "polite" }, "Copy");
  const button = el("button", { type: "button" }, icon("copy"), label);
  const box = el("div", { class: "command" }, code, button);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command);
      label.textContent = "Copied";
      setTimeout(() => label.replaceChildren("Copy"), 2000);
    } catch {
      // A page that is served without TLS, or in a frame, has no clipboard.
      code.textContent = command;
      box.classList.add("whole");
      getSelection()?.selectAllChildren(code);
      label.textContent = "Selected";
    }
  });
  return box;
}

/**
 * One of kweave's messages. What it has in backticks is shown as code, and never offered for copying.
 * @param {string} text
 */
export function sentence(text) {
  // A message may begin with a file's name, whose case matters.
  const capitalised = text.replace(
    /^(it|its|nothing|the) /,
    (word) => word.charAt(0).toUpperCase() + word.slice(1),
  );
  return capitalised.split(/`([^`]+)`/).map((part, place) => (place % 2 === 1 ? el("code", {}, part) : part));
}
