// What `kweave live` last found on the clusters: health, drift, and when they were read.

import { groupBy, rowOf } from "../collections.js";
import { el, icon } from "../dom.js";
import { address } from "../route.js";
import { count, figure, timeInWords } from "../words.js";
import { card, link, muted } from "./basics.js";
import { deploymentNames } from "./change.js";
import { commandBox } from "./command.js";
import { rowList } from "./lists.js";

/** @import { Health, LiveObject, State } from "../data.js" */
/** @import { Deployment, Fleet } from "../model.js" */

/**
 * A reading of an earlier output says nothing about the present one, and so it is `Outdated`.
 * @typedef {Health | "Outdated"} ShownHealth
 */

/**
 * The most urgent first. Each has the colour of a state, and an icon that tells it apart without that.
 * @type {Record<ShownHealth, {colour: State, icon: string, isFault: boolean, meaning: string}>}
 */
const HEALTH_LOOKS = {
  Degraded: { colour: "Failed", icon: "cross", isFault: true, meaning: "An object has failed." },
  Drifted: { colour: "Diverged", icon: "fork", isFault: true, meaning: "A shipped field has another value." },
  Missing: { colour: "Held", icon: "nowhere", isFault: true, meaning: "An object is not there." },
  Unreachable: {
    colour: "AwaitingPreparation",
    icon: "alert",
    isFault: true,
    meaning: "No context, no answer in time, or no permission.",
  },
  Progressing: { colour: "Ready", icon: "hourglass", isFault: false, meaning: "An object is not ready yet." },
  Outdated: { colour: "Unsited", icon: "change", isFault: false, meaning: "Its output has changed since." },
  Healthy: { colour: "Scheduled", icon: "check", isFault: false, meaning: "It runs as it was shipped." },
};

export const HEALTHS = /** @type {ShownHealth[]} */ (Object.keys(HEALTH_LOOKS));

/** @param {Deployment} deployment */
export function isUnwell({ health }) {
  return health !== undefined && HEALTH_LOOKS[health].isFault;
}

/** @param {ShownHealth} health */
export function healthBadge(health) {
  const { colour, icon: name, meaning } = HEALTH_LOOKS[health];
  return el("span", { class: "badge", "data-state": colour, title: meaning }, icon(name), health);
}

/** @param {string} time */
function readAt(time) {
  return el("time", { datetime: time }, timeInWords(time));
}

/**
 * How many deployments have each health, and why some are not healthy.
 * @param {Fleet} fleet
 */
export function clustersCard(fleet) {
  const times = [...new Set(fleet.data.readings.map(({ time }) => time))].sort();
  if (times.length === 0) return null;
  const [first, last] = [rowOf(times, 0), rowOf(times, times.length - 1)];
  const isOneTime = timeInWords(first) === timeInWords(last);
  const when = muted("Read ", isOneTime ? readAt(first) : ["from ", readAt(first), " to ", readAt(last)]);

  const byHealth = groupBy(fleet.deployments, ({ health }) => health);
  const counts = HEALTHS.filter((health) => byHealth.has(health)).map((health) =>
    link(address("fleet", { health }), healthBadge(health), " ", figure(byHealth.get(health)?.length ?? 0)),
  );
  const unread = byHealth.get(undefined)?.length ?? 0;
  const isIncomplete = unread > 0 || byHealth.has("Outdated");

  const causes = HEALTHS.filter((health) => health !== "Healthy" && health !== "Outdated").flatMap((health) =>
    [...groupBy(byHealth.get(health) ?? [], ({ live }) => `${live?.reason}`).values()]
      .sort((a, b) => b.length - a.length)
      .map((alike) => ({ health, alike })),
  );
  const rows = rowList(causes, 4, ({ health, alike }) => {
    const { live, site } = rowOf(alike, 0);
    const ids = alike.map(({ id }) => id);
    return [
      el("div", { class: "beside" }, healthBadge(health), deploymentNames(fleet, ids, 2)),
      el("p", { class: "reason" }, live?.reason.join(site.id)),
    ];
  });
  return card(
    "On the clusters",
    when,
    el("p", { class: "padded counts" }, counts, unread > 0 && muted(`${figure(unread)} not read`)),
    causes.length > 0 && rows,
    isIncomplete && el("div", { class: "padded" }, commandBox("kweave live && kweave dashboard")),
  );
}

/**
 * One deployment's reading in full.
 * @param {Deployment} deployment
 */
export function readingOf({ live, health, site }) {
  if (!live || !health) return null;
  const head = el("p", {}, healthBadge(health), " ", muted("read ", readAt(live.time)));
  if (live.isOutdated) return [head, el("p", {}, `It was ${live.health} before its output changed.`)];
  const hidden = live.objectCount - live.objects.length;
  return el(
    "div",
    { class: "reading" },
    head,
    live.objects.length > 0 ? live.objects.map(liveObject) : el("p", {}, live.reason.join(site.id)),
    hidden > 0 && muted(`and ${count(hidden, "more object")}`),
  );
}

/** @param {LiveObject} object */
function liveObject({ name, reason, fields, fieldCount }) {
  if (fields.length === 0) return el("p", { class: "reason" }, el("strong", {}, name), `: ${reason}`);
  const drift = fields.map(([field, shipped, live]) =>
    el("li", {}, el("code", {}, field), " is ", el("code", {}, live), ", not ", el("code", {}, shipped)),
  );
  const hidden = fieldCount - fields.length;
  const rest = hidden > 0 && el("li", {}, muted(`and ${count(hidden, "more field")}`));
  return [el("p", {}, el("strong", {}, name)), el("ul", {}, drift, rest)];
}
