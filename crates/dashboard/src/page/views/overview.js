// Whether the fleet is well, what waits for a person, and how far each rollout has come.

import { groupBy, rowOf, sum } from "../collections.js";
import { el, icon, separated } from "../dom.js";
import { countSites } from "../model.js";
import { card, emptyNote, link, stateBadge, stateBar, stateMark } from "../parts/basics.js";
import { changeBadges, changeSummary, changeTitle, deploymentNames, firstNewLine } from "../parts/change.js";
import { commandBox } from "../parts/command.js";
import { rowList } from "../parts/lists.js";
import { clustersCard, isUnwell } from "../parts/live.js";
import { unreached, unreachedCard } from "../parts/unreached.js";
import { rolloutProgress } from "../parts/versions.js";
import { standingOf } from "../parts/why.js";
import { address } from "../route.js";
import { LOOKS, STATES, tally } from "../states.js";
import { count, figure } from "../words.js";

/** @import { State } from "../data.js" */
/** @import { Deployment, Fleet } from "../model.js" */

/**
 * @param {Fleet} fleet
 * @returns {import("../view.js").View}
 */
export function overviewView(fleet) {
  const isNew = fleet.deployments.length === 0;
  const faulty = fleet.deployments.filter(({ state }) => LOOKS[state].mood === "fault");
  const misses = unreached(fleet);
  const missed = unreachedCard(fleet, misses);
  let columns = [[changesCard(fleet)], [rolloutsCard(fleet), missed]];
  if (isNew) {
    // No step leads anywhere until some Placement reaches a site.
    const isStuck = misses.length > 0 && fleet.data.groups.length === 0;
    columns = isStuck
      ? [[missed], [changesCard(fleet)]]
      : [[firstSteps(fleet)], [changesCard(fleet), missed]];
  }
  if (faulty.length > 0)
    columns = [
      [attentionCard(fleet, faulty), missed],
      [rolloutsCard(fleet), changesCard(fleet)],
    ];
  columns[0]?.splice(faulty.length > 0 ? 1 : 0, 0, clustersCard(fleet));
  const stacks = columns.map((cards) => el("div", { class: "stack" }, cards));
  const content = [verdict(fleet), !isNew && stateTiles(fleet), el("div", { class: "columns" }, stacks)];
  return { title: "Overview", content };
}

/**
 * The gravest thing that there is to say, with the state whose colour it has and an icon.
 * @param {Fleet} fleet
 * @returns {[title: string, look: State, icon: string]}
 */
function headline({ data, deployments }) {
  if (deployments.length === 0) return ["Nothing is deployed yet", "AwaitingApproval", "plus"];
  const faults = deployments.filter(({ state }) => LOOKS[state].mood === "fault").length;
  const waits = deployments.filter(({ state }) => LOOKS[state].mood === "wait").length;
  if (faults > 0) {
    const also = waits > 0 ? `, and ${count(waits, "awaits", "await")} approval` : "";
    return [`${count(faults, "deployment needs", "deployments need")} attention${also}`, "Failed", "alert"];
  }
  const unwell = deployments.filter(isUnwell).length;
  if (unwell > 0)
    return [`${count(unwell, "deployment was", "deployments were")} not healthy`, "Failed", "alert"];
  const verb = data.writeCommand.split(" ")[1];
  const stopped = data.blocked.filter(({ state }) => LOOKS[state].mood === "fault");
  if (stopped.length > 0) {
    const number = sum(stopped.map((blocked) => blocked.deployments.length));
    return [`The next ${verb} would stop ${count(number, "deployment")}`, "AwaitingPreparation", "alert"];
  }
  if (waits > 0)
    return [`${count(waits, "deployment awaits", "deployments await")} approval`, "AwaitingApproval", "eye"];
  const starting = deployments.filter(({ health }) => health === "Progressing").length;
  if (data.groups.length === 0 && starting > 0)
    return [`${count(starting, "deployment was", "deployments were")} not ready yet`, "Ready", "hourglass"];
  if (data.groups.length === 0) return ["All is well", "Scheduled", "check"];
  const changing = count(new Set(data.groups.flatMap((group) => group.deployments)).size, "deployment");
  const title =
    data.since === null
      ? `The next ${verb} would change ${changing}`
      : `Changes to ${changing} since ${data.since}`;
  return [title, "AwaitingApproval", "change"];
}

/** @param {Fleet} fleet */
function verdict(fleet) {
  const { data, sites, deployments } = fleet;
  const [title, state, mark] = headline(fleet);
  const rollouts = data.rollouts.filter((rollout) => rollout.isUnderWay).length;
  const facts = [
    `${count(deployments.length, "deployment")} on ${count(countSites(sites), "site")}`,
    rollouts > 0 && `${count(rollouts, "rollout")} under way`,
    data.groups.length > 0 && `${count(data.groups.length, "change")} to review`,
  ];
  return el(
    "div",
    { class: "verdict" },
    el("span", { class: "mark", "data-state": state }, icon(mark)),
    el("div", {}, el("h1", { tabindex: "-1" }, title), el("p", { class: "muted" }, separated(facts, " · "))),
  );
}

/** @param {Fleet} fleet */
function stateTiles({ deployments }) {
  const tiles = tally(deployments)
    .reverse()
    .map(([state, number]) => {
      const content = [
        el("span", { class: "number" }, stateMark(state), figure(number)),
        " ",
        LOOKS[state].label,
      ];
      return el(
        "li",
        {},
        el("a", { href: address("fleet", { state }), title: LOOKS[state].meaning }, content),
      );
    });
  return el(
    "section",
    { class: "card summary", "aria-label": "Deployments by state" },
    stateBar(deployments),
    el("ul", { class: "tiles" }, tiles),
  );
}

/**
 * @param {Fleet} fleet
 * @param {Deployment[]} faulty
 */
function attentionCard(fleet, faulty) {
  const causes = [...groupBy(faulty, ({ state, standing }) => `${state} ${standing.reason}`).values()];
  const urgency = (/** @type {Deployment[]} */ alike) => STATES.indexOf(rowOf(alike, 0).state);
  causes.sort((a, b) => urgency(a) - urgency(b) || b.length - a.length);
  const rows = rowList(causes, 6, (alike) => cause(fleet, alike));
  const states = tally(faulty).map(([state]) => state);
  return card("Needs attention", link(address("fleet", { state: states }), "Show in the fleet"), rows);
}

/**
 * Deployments that stand still for one reason. It is worded for the first of them.
 * @param {Fleet} fleet
 * @param {Deployment[]} alike
 */
function cause(fleet, alike) {
  const first = rowOf(alike, 0);
  const ids = alike.map((deployment) => deployment.id);
  return [
    el("div", { class: "beside" }, stateBadge(first.state), deploymentNames(fleet, ids, 2)),
    standingOf(first),
  ];
}

/** @param {Fleet} fleet */
function rolloutsCard(fleet) {
  const underWay = fleet.data.rollouts.filter((rollout) => rollout.isUnderWay);
  const all = link(address("catalog"), "All templates");
  if (underWay.length > 0) {
    const rows = rowList(underWay, 4, (rollout) => rolloutProgress(fleet, rollout));
    return card("Rollouts", all, rows);
  }
  const example = el("code", {}, "kweave rollout TOPOLOGY/TEMPLATE --to ID --select EXPR");
  return card("Rollouts", all, emptyNote("None is under way", el("p", {}, example, " starts one.")));
}

/** @param {Fleet} fleet */
function changesCard({ data }) {
  const title = data.since === null ? "Changes to review" : `Changes since ${data.since}`;
  if (data.groups.length === 0) {
    const blocked = data.blocked.length > 0 && link(address("changes"), "See what is held back");
    return card(title, blocked, emptyNote("None", "No cluster would change."));
  }
  const rows = rowList([...data.groups.entries()], 5, ([place, group]) => {
    const heading = el("h3", {}, link(address("changes", { change: `${place + 1}` }), changeTitle(group)));
    const line = firstNewLine(group);
    return el(
      "div",
      {},
      el("div", { class: "spread wraps" }, heading, el("span", { class: "badges" }, changeBadges(group))),
      el("p", { class: "muted" }, changeSummary(group), line && [" · ", el("code", {}, line)]),
    );
  });
  return card(title, link(address("changes"), "Review all"), rows);
}

/** @param {Fleet} fleet */
function firstSteps({ data, sites, templates }) {
  /** @type {[boolean, string, string][]} */
  const steps = [
    [countSites(sites) > 0, "Add a site", "kweave site add lab Site.tier=edge"],
    [
      templates.some((template) => template.exists),
      "Put manifests in a template",
      "mkdir -p templates/web/v1",
    ],
    [data.topologies.length > 0, "Place it on sites", "kweave deploy web:v1 --select Site.tier=edge"],
    [false, "Render the fleet, and write this page again", `${data.writeCommand} && kweave dashboard`],
  ];
  const rows = rowList(steps, steps.length, ([isDone, advice, command]) => [
    el(
      "div",
      { class: "beside" },
      el("h3", {}, advice),
      isDone && el("span", { class: "badge", "data-state": "Scheduled" }, icon("check"), "Done"),
    ),
    !isDone && commandBox(command),
  ]);
  return card("First steps", null, rows);
}
