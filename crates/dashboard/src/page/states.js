// How each state of a deployment is named and drawn.

import { groupBy } from "./collections.js";

/** @import { State } from "./data.js" */

/**
 * @typedef {object} Look
 * @property {string} label
 * @property {string} icon Tells the state apart without its colour.
 * @property {"fault" | "wait" | "rest"} mood
 * @property {string} meaning
 */

/**
 * The most urgent first.
 * @type {Record<State, Look>}
 */
export const LOOKS = {
  Failed: { label: "Failed", icon: "cross", mood: "fault", meaning: "It could not be rendered." },
  Held: { label: "Held", icon: "pause", mood: "fault", meaning: "Its site cannot take it." },
  Diverged: {
    label: "Diverged",
    icon: "fork",
    mood: "fault",
    meaning: "It was edited by hand, and cannot follow its inputs.",
  },
  AwaitingPreparation: {
    label: "Awaiting preparation",
    icon: "hourglass",
    mood: "fault",
    meaning: "It is not prepared, or not valid.",
  },
  AwaitingApproval: {
    label: "Awaiting approval",
    icon: "eye",
    mood: "wait",
    meaning: "It is not approved, or has changed since.",
  },
  AwaitingRemoval: {
    label: "Awaiting removal",
    icon: "bin",
    mood: "wait",
    meaning: "Nothing places it, and a person has yet to approve that.",
  },
  Ready: { label: "Ready", icon: "arrow", mood: "rest", meaning: "The next ship changes its output." },
  Unsited: { label: "Unsited", icon: "nowhere", mood: "rest", meaning: "It has no site, and so no output." },
  Frozen: { label: "Frozen", icon: "snowflake", mood: "rest", meaning: "Its site's output does not change." },
  Scheduled: { label: "Scheduled", icon: "check", mood: "rest", meaning: "Its output is up to date." },
};

export const STATES = /** @type {State[]} */ (Object.keys(LOOKS));

/**
 * The states that occur, the most urgent first, each with its number.
 * @param {Iterable<{state: State}>} deployments
 * @returns {[State, number][]}
 */
export function tally(deployments) {
  const byState = groupBy(deployments, ({ state }) => state);
  return STATES.filter((state) => byState.has(state)).map((state) => [
    state,
    byState.get(state)?.length ?? 0,
  ]);
}
