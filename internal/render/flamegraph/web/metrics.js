// The table's columns for each event's self cost and the metrics, as Go's package metric gives them.

/** @import { Expression } from "flamegraph/types.js" */

import { sumByFunction } from "flamegraph/functions.js";
import { events, page } from "flamegraph/profile.js";
import { costsWithin } from "flamegraph/scene.js";
import { remember } from "page/remember.js";
import { spellWeight } from "page/spell.js";

/** @typedef {{value: number, samples: number}} Estimate */

export const metrics = page.metrics ?? { headings: [], events: [], expressions: [], minSamples: 0 };

/** Returns what gives a frame's cells, for a choice of time and threads. */
export const metricCells = remember((/** @type {string} */ time, /** @type {string} */ threads) => {
  const columns = metrics.events.map((index) => {
    const { weight, samples } = costsWithin(events[index], time, threads);
    return sumByFunction(events[index].tree, weight, samples);
  });
  return (/** @type {number} */ id) => {
    const costs = columns.map(([weights, samples]) => ({ value: weights.self[id], samples: samples.self[id] }));
    if (!costs.some(({ value }) => value > 0)) {
      return metrics.headings.map(() => "");
    }
    return [
      ...costs.map(({ value }, i) => spellWeight(value, events[metrics.events[i]].unit)),
      ...metrics.expressions.map((expression) => spellMetric(evaluate(expression, costs).value)),
    ];
  };
});

/**
 * @param {Expression} expression
 * @param {Estimate[]} costs by column
 * @returns {Estimate}
 */
function evaluate(expression, costs) {
  if (!("left" in expression)) {
    const { op, value, event, uncounted } = expression;
    return op === "number"
      ? { value, samples: Number.POSITIVE_INFINITY }
      : { value: value * costs[event].value, samples: costs[event][uncounted ? "value" : "samples"] };
  }
  const [left, right] = [evaluate(expression.left, costs), evaluate(expression.right, costs)];
  const [least, both] = [Math.min(left.samples, right.samples), left.samples + right.samples];
  const value = {
    "+": left.value + right.value,
    "-": left.value - right.value,
    "*": left.value * right.value,
    "/": right.samples < metrics.minSamples || right.value === 0 ? Number.NaN : left.value / right.value,
  }[expression.op];
  return { value, samples: expression.op === "+" && Number.isFinite(both) ? both : least };
}

/** @param {number} value */
function spellMetric(value) {
  if (!Number.isFinite(value)) {
    return "-";
  }
  return Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}
