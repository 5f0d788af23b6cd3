// Works out, from the state, the numbers that the parts of the page draw.

/** @import { State } from "flamegraph/types.js" */
/** @import { Costs, Event } from "flamegraph/profile.js" */
/** @import { Box } from "flamegraph/boxes.js" */

import { calleesRoot, follow } from "flamegraph/boxes.js";
import { callersRoot } from "flamegraph/callers.js";
import { chosenThreads, parseSteps } from "flamegraph/choice.js";
import { Measure } from "flamegraph/measure.js";
import { costsOf, events, frames } from "flamegraph/profile.js";
import { sumByStack } from "flamegraph/samples.js";
import { stacksWith } from "flamegraph/tree.js";
import { remember } from "page/remember.js";

/**
 * @typedef {object} Matches
 * @property {Uint8Array} frames 1 for each that matches
 * @property {Uint8Array} stacks 1 for each that has such a frame
 */

/**
 * @typedef {object} Scene
 * @property {Event} event
 * @property {Costs} costs of the chosen time and threads
 * @property {Measure} widths
 * @property {Matches | undefined} matches
 * @property {Measure | undefined} matchingWidths
 * @property {Box} zoomed
 * @property {number | undefined} picked a frame
 */

/**
 * @param {State} state
 * @param {Uint8Array | undefined} found the frames that the search matches
 * @returns {Scene}
 */
export function sceneOf(state, found) {
  const event = events[Number(state.event)] ?? events[0];
  const costs = chooseCosts(event, state.time, state.threads);
  const matches = match(event, found, state.verdict);
  const widths = chooseWidths(event, costs, state.widths);
  const matchingWidths = narrowWidths(widths, matches);
  const root = rootOf(event, (state.only && matchingWidths) || widths, state.callers !== "");
  const isPicked = frames[Number(state.pick)]?.image !== undefined;
  const picked = isPicked ? Number(state.pick) : undefined;
  return keepIfSame({ event, costs, widths, matches, matchingWidths, zoomed: zoomIn(root, state.zoom), picked });
}

const zoomIn = remember(follow);

/** @type {Scene | undefined} */
let last;

/**
 * Returns the last scene if this has the same parts, so that it need not be drawn again.
 * @param {Scene} scene
 */
function keepIfSame(scene) {
  const before = Object.values(last ?? {});
  if (!last || Object.values(scene).some((part, i) => part !== before[i])) {
    last = scene;
  }
  return last;
}

/**
 * @param {Event} event
 * @param {string} time
 * @param {string} threads
 * @returns {Costs}
 */
export function costsWithin(event, time, threads) {
  if (!event.samples || (!time && !threads)) {
    return event.costs;
  }
  const byStack = sumByStack(event.samples, event.tree.node.length, parseSteps(time), chosenThreads(threads));
  return costsOf(event.tree, byStack);
}

const chooseCosts = remember(costsWithin);

const match = remember(
  /** @type {(event: Event, found: Uint8Array | undefined, verdict: string) => Matches | undefined} */
  ({ tree, changes }, found, verdict) => {
    let matching = found;
    if (changes && verdict) {
      matching = Uint8Array.from(frames, (_, id) => (changes.get(id)?.verdict === verdict ? (found?.[id] ?? 1) : 0));
    }
    return matching && { frames: matching, stacks: stacksWith(tree, matching) };
  },
);

// With both sides, a stack is as wide as on the side where it costs more, so none is hidden.
const chooseWidths = remember(
  /** @type {(event: Event, costs: Costs, side: string) => Measure} */
  ({ tree }, { weight, old }, side) => {
    if (!old || side === "new") {
      return weight;
    }
    if (side === "old") {
      return old;
    }
    const larger = old.byStack.map((cost, stack) => Math.max(cost, weight.byStack[stack]));
    return new Measure(tree, larger);
  },
);

const narrowWidths = remember(
  /** @type {(widths: Measure, matches: Matches | undefined) => Measure | undefined} */
  (widths, matches) => matches && widths.only(matches.stacks),
);

const rootOf = remember(
  /** @type {(event: Event, widths: Measure, startsAtCallees: boolean) => Box} */
  ({ tree }, widths, startsAtCallees) => (startsAtCallees ? callersRoot : calleesRoot)({ tree, widths }),
);
