// What a cell of a matrix stands for, shown while it has the pointer or the focus.

import { el, fill } from "../dom.js";
import { stateBadge } from "./basics.js";
import { sentence } from "./command.js";
import { healthBadge } from "./live.js";
import { versionSummary } from "./matrix.js";

const TOOLTIP_MARGIN = 8;

/** @param {import("../model.js").Fleet} fleet */
export function tooltip(fleet) {
  // A screen reader has the cell's label, and the page that it links to.
  const tip = el("div", { class: "tooltip", "aria-hidden": "true", hidden: true });
  const hide = () => {
    tip.hidden = true;
  };
  /** @param {EventTarget | null} target */
  const follow = (target) => {
    const anchor = target instanceof Element ? target.closest(".matrix [data-id]") : null;
    const deployment = fleet.byId.get(anchor?.getAttribute("data-id") ?? "");
    tip.hidden = !deployment;
    if (!anchor || !deployment) return;
    const reason = deployment.standing.reason?.join(deployment.site.id);
    fill(
      tip,
      el("p", { class: "strong" }, deployment.id),
      el("p", {}, stateBadge(deployment.state), " ", versionSummary(deployment)),
      reason && el("p", { class: "muted" }, sentence(reason)),
      deployment.health && el("p", {}, "On its cluster: ", healthBadge(deployment.health)),
    );
    placeBeside(tip, anchor.getBoundingClientRect());
  };
  addEventListener("pointerover", (event) => follow(event.target));
  addEventListener("focusin", (event) => follow(event.target));
  addEventListener("keydown", (event) => event.key === "Escape" && hide());
  addEventListener("popstate", hide);
  return tip;
}

/**
 * @param {HTMLElement} tip
 * @param {DOMRect} box
 */
function placeBeside(tip, box) {
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - TOOLTIP_MARGIN;
  const fitsBelow = box.bottom + tip.offsetHeight + TOOLTIP_MARGIN < innerHeight;
  const top = fitsBelow ? box.bottom + TOOLTIP_MARGIN / 2 : box.top - tip.offsetHeight - TOOLTIP_MARGIN / 2;
  tip.style.left = `${Math.max(TOOLTIP_MARGIN, Math.min(box.left, rightmost))}px`;
  tip.style.top = `${top + scrollY}px`;
}
