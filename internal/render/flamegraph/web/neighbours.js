// The callers and callees of the picked function.

/** @import { ChangeState } from "flamegraph/types.js" */
/** @import { Costs, Event } from "flamegraph/profile.js" */
/** @import { List } from "flamegraph/list.js" */

import { describeFrame } from "flamegraph/describe.js";
import { costliestFirst, namedLike, sumNeighbours } from "flamegraph/functions.js";
import { makeList, numberCell } from "flamegraph/list.js";
import { frames } from "flamegraph/profile.js";
import { button, byId, element } from "page/dom.js";
import { remember } from "page/remember.js";
import { spellCost, spellCount, spellPercent, spellWeight } from "page/spell.js";

/** @typedef {ReturnType<typeof sumNeighbours>[0]} Sums */

const panel = byId("neighbours");

export const drawNeighbours = remember(
  /** @type {(event: Event, costs: Costs, picked: number | undefined, change: ChangeState) => void} */
  (event, costs, picked, change) => {
    panel.hidden = picked === undefined;
    if (picked === undefined) {
      return;
    }
    const included = namedLike(picked);
    const [weights, others] = sumNeighbours(event.tree, included, costs.weight, costs.old ?? costs.samples);
    const list = costs.old ? listChanges : listShares;
    const whole = costs.old
      ? `${spellWeight(others.whole, event.unit)} → ${spellWeight(weights.whole, event.unit)}`
      : spellCost(others.whole, weights.whole, event.unit);
    const close = button("close", () => change({ pick: "" }), "×");
    close.ariaLabel = "Close";

    const [title, ...fullName] = describeFrame(picked);
    const cost = event.hasStacks ? `In all stacks: ${whole}` : whole;
    const lists = SIDES.flatMap((side) => {
      const rows = list(side, weights, others, event);
      return event.hasStacks || rows.ids.length > 0 ? element("div", side, makeList(rows, change)) : [];
    });

    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(
      element("header", "", close, title, element("div", "costs", cost), describeSum(included), ...fullName),
      ...lists,
      event.hasStacks ? "" : element("p", "no-stacks", "The profile has no call stacks, so calls are unknown."),
    );
    if (hadFocus) {
      panel.focus();
    }
  },
);

const SIDES = /** @type {const} */ (["callers", "callees"]);
const HEADINGS = { callers: "Callers", callees: "Callees" };

/** @param {number[]} included */
function describeSum(included) {
  if (included.length === 1) {
    return "";
  }
  const labels = included.map((id) => frames[id].label ?? frames[id].name).join(", ");
  return element("div", "included", `Adds up ${included.length} functions of this name, as report does: ${labels}`);
}

/**
 * @param {"callers" | "callees"} side
 * @param {Sums} weights
 * @param {Sums} samples
 * @returns {List}
 */
function listShares(side, weights, samples) {
  return {
    headings: ["Share", "Samples", HEADINGS[side]],
    ids: costliestFirst(weights[side], samples[side]),
    cellsOf: (id) => [
      numberCell(spellPercent(weights[side][id], weights.whole), weights[side][id] / weights.whole),
      numberCell(spellCount(samples[side][id])),
    ],
  };
}

/**
 * @param {"callers" | "callees"} side
 * @param {Sums} after
 * @param {Sums} before
 * @param {Event} event
 * @returns {List}
 */
function listChanges(side, after, before, { unit }) {
  return {
    headings: ["Old", "New", HEADINGS[side]],
    ids: costliestFirst(after[side].map((weight, id) => Math.max(weight, before[side][id]))),
    cellsOf: (id) => [before, after].map((sums) => numberCell(spellWeight(sums[side][id], unit))),
  };
}
