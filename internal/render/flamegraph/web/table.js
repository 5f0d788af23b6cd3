// The functions beside the graph: by cost, or in a difference by change.

/** @import { Change, ChangeState, State } from "flamegraph/types.js" */
/** @import { Costs, Event } from "flamegraph/profile.js" */
/** @import { List } from "flamegraph/list.js" */
/** @import { Matches, Scene } from "flamegraph/scene.js" */

import { costliestFirst, sumByFunction } from "flamegraph/functions.js";
import { makeList, numberCell } from "flamegraph/list.js";
import { metricCells, metrics } from "flamegraph/metrics.js";
import { button, byId } from "page/dom.js";
import { remember } from "page/remember.js";
import { spellChange, spellCount, spellPercent, spellWeight } from "page/spell.js";

const panel = byId("functions");
byId("side").style.setProperty("--metrics", String(metrics.headings.length));

/** @typedef {ReturnType<typeof metricCells>} CellsOf */

/**
 * @param {State} state
 * @param {Scene} scene
 * @param {ChangeState} change
 */
export function drawTable(state, { event, costs, matches, picked }, change) {
  fill(event, costs, matches, state.sort === "total", metricCells(state.time, state.threads), change);
  panel.querySelector(".picked")?.classList.remove("picked");
  panel.querySelector(`[data-frame="${picked}"]`)?.classList.add("picked");
}

const fill = remember(
  /** @type {(event: Event, costs: Costs, matches: Matches | undefined, byTotal: boolean, metricsOf: CellsOf, change: ChangeState) => void} */
  (event, costs, matches, byTotal, metricsOf, change) => {
    const list = event.changes
      ? listChanges(event, event.changes)
      : listCosts(event, costs, byTotal, metricsOf, change);
    const ids = list.ids.filter((id) => !matches || matches.frames[id]);
    const hadFocus = panel.contains(document.activeElement);
    panel.scrollTop = 0;
    panel.replaceChildren(makeList({ ...list, ids }, change));
    if (hadFocus) {
      /** @type {HTMLElement | null} */ (panel.querySelector("[aria-pressed=true]"))?.focus();
    }
  },
);

const sum = remember(
  /** @param {Event} event @param {Costs} costs */
  ({ tree }, costs) => {
    const [weights, samples] = sumByFunction(tree, costs.weight, costs.samples);
    return { weights, samples, bySelf: costliestFirst(weights.self, weights.total, samples.total) };
  },
);

/**
 * @param {Event} event
 * @param {Costs} costs
 * @param {boolean} byTotal
 * @param {CellsOf} metricsOf
 * @param {ChangeState} change
 * @returns {List}
 */
function listCosts(event, costs, byTotal, metricsOf, change) {
  const { weights, samples, bySelf } = sum(event, costs);
  const all = costs.weight.all;
  /** @type {(text: string, sort: string, isChosen: boolean) => HTMLElement} */
  const sorter = (text, sort, isChosen) =>
    Object.assign(
      button("sort", () => change({ sort }), text),
      { ariaPressed: String(isChosen) },
    );
  // Without stacks, only an inlined function gives its caller a total.
  const hasTotals = event.hasStacks || bySelf.some((id) => samples.total[id] > samples.self[id]);
  return {
    headings: [
      ...(hasTotals ? [sorter("Self", "self", !byTotal), sorter("Total", "total", byTotal)] : ["Self"]),
      "Samples",
      ...metrics.headings,
      "Function",
    ],
    ids: byTotal ? bySelf.toSorted((a, b) => weights.total[b] - weights.total[a]) : bySelf,
    cellsOf: (id) => [
      numberCell(spellPercent(weights.self[id], all), weights.self[id] / weights.self[bySelf[0]]),
      ...(hasTotals ? [numberCell(spellPercent(weights.total[id], all), weights.total[id] / all)] : []),
      numberCell(spellCount((byTotal ? samples.total : samples.self)[id])),
      ...metricsOf(id).map((text) => numberCell(text)),
    ],
  };
}

/**
 * @param {Event} event
 * @param {Map<number, Change>} changes
 * @returns {List}
 */
function listChanges({ unit }, changes) {
  return {
    headings: ["Old", "New", "Change", "Function, self cost"],
    ids: [...changes.keys()],
    cellsOf: (id) => {
      const change = /** @type {Change} */ (changes.get(id));
      const verdict = numberCell(spellChange(change.old, change.new));
      verdict.classList.add("verdict", change.verdict);
      return [numberCell(spellWeight(change.old, unit)), numberCell(spellWeight(change.new, unit)), verdict];
    },
  };
}
