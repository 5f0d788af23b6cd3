// The page's frames, threads and events, opened.

/** @import { Change, EventData, Frame, PageData, Thread } from "flamegraph/types.js" */
/** @import { CostColumns } from "flamegraph/columns.js" */
/** @import { Tree } from "flamegraph/tree.js" */

import { openCosts, openJSON } from "flamegraph/columns.js";
import { Measure } from "flamegraph/measure.js";
import { openSamples } from "flamegraph/samples.js";
import { openTree } from "flamegraph/tree.js";
import { data } from "page/data.js";

/**
 * What the samples in view cost. In a difference, weight is the new side's.
 * @typedef {{samples: Measure, weight: Measure, old?: Measure}} Costs
 */

/** @typedef {Awaited<ReturnType<typeof openEvent>>} Event */

export const page = /** @type {PageData} */ (data);

export const [frames, threads, events] = await Promise.all([
  /** @type {Promise<Frame[]>} */ (openJSON(page.frames)),
  /** @type {Promise<Thread[]>} */ (page.clock ? openJSON(page.clock.threads) : Promise.resolve([])),
  Promise.all((page.events ?? []).map(openEvent)),
]);

/** @param {EventData} packed */
async function openEvent({ name, unit, word, hasStacks, difference, ...packed }) {
  const [tree, byStack, samples, old, changes] = await Promise.all([
    openTree(packed.tree),
    openCosts(packed.costs),
    packed.timeline && openSamples(packed.timeline),
    difference && openCosts(difference.old),
    difference && /** @type {Promise<Change[]>} */ (openJSON(difference.changes)),
  ]);
  const costs = costsOf(tree, byStack, difference?.newScale);
  costs.old = old && new Measure(tree, old.weights, difference?.oldScale);
  return {
    name,
    unit,
    word,
    hasStacks,
    tree,
    costs,
    samples,
    heading: difference?.heading,
    /** By frame, the largest first. */
    changes: changes && new Map(changes.map((change) => [change.frame, change])),
  };
}

/**
 * @param {Tree} tree
 * @param {CostColumns} byStack
 * @param {number} [scale]
 * @returns {Costs}
 */
export function costsOf(tree, byStack, scale) {
  return { samples: new Measure(tree, byStack.samples), weight: new Measure(tree, byStack.weights, scale) };
}
