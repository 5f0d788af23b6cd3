// How busy each thread is over time, as numbers and as a plot.

/** @import { Samples, Steps } from "flamegraph/samples.js" */

import { parseSteps } from "flamegraph/choice.js";
import { threads } from "flamegraph/profile.js";
import { sumByCell } from "flamegraph/samples.js";
import { shape } from "page/dom.js";
import { remember } from "page/remember.js";

const MOST_BARS = 400;
const FEWEST_BARS = 40;

/** With fewer samples in a bar, a busy thread would look like a comb. */
const SAMPLES_A_BAR = 16;

export const cellWeights = remember((/** @type {Samples} */ samples) => sumByCell(samples));

/**
 * Lists the event's threads, the busiest in a stretch of time first, each with its share of that.
 * @param {Samples} samples
 * @param {string} time
 */
export function rankThreads(samples, time) {
  const { from, to } = parseSteps(time);
  /** @type {Map<number, number>} */
  const weights = new Map();
  let all = 0;
  cellWeights(samples).forEach((cellWeight, cell) => {
    const weight = samples.step[cell] >= from && samples.step[cell] < to ? cellWeight : 0;
    weights.set(samples.thread[cell], (weights.get(samples.thread[cell]) ?? 0) + weight);
    all += weight;
  });
  const busiestFirst = [...weights].sort(([, a], [, b]) => b - a);
  return new Map(busiestFirst.map(([thread, weight]) => [thread, weight / (all || 1)]));
}

/**
 * Returns the bars of all threads together, then those of each that is shown.
 * @param {Samples} samples
 * @param {Float64Array} weights by cell
 * @param {Steps} span
 * @param {number[]} shown
 */
export function sumBars({ step, thread, stack }, weights, { from, to }, shown) {
  const count = Math.min(to - from, MOST_BARS, Math.max(FEWEST_BARS, Math.floor(stack.length / SAMPLES_A_BAR)));
  const all = new Float64Array(count);
  const each = shown.map(() => new Float64Array(count));
  const places = new Int32Array(threads.length).fill(-1);
  shown.forEach((index, place) => {
    places[index] = place;
  });
  // A bar's height is a rate, since some bars have one step more than others.
  const steps = all.map(
    (_, bar) => Math.ceil(((bar + 1) * (to - from)) / count) - Math.ceil((bar * (to - from)) / count),
  );
  for (let cell = 0; cell < step.length; cell++) {
    if (step[cell] >= from && step[cell] < to) {
      const bar = Math.floor(((step[cell] - from) * count) / (to - from));
      all[bar] += weights[cell] / steps[bar];
      if (places[thread[cell]] >= 0) {
        each[places[thread[cell]]][bar] += weights[cell] / steps[bar];
      }
    }
  }
  return [all, ...each];
}

/** Bars that fill whatever room they are given. */
export class Plot {
  #highest;
  #lit = shape("path", { class: "lit" });

  /**
   * @param {Float64Array} bars
   * @param {number} highest
   */
  constructor(bars, highest) {
    this.#highest = highest;
    const attributes = { viewBox: `0 -100 ${bars.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" };
    this.svg = shape("svg", attributes, shape("path", { d: this.#outline(bars) }), this.#lit);
  }

  /** @param {Float64Array | undefined} bars the part that matches a search */
  light(bars) {
    this.#lit.setAttribute("d", bars ? this.#outline(bars) : "");
  }

  /** @param {Float64Array} bars */
  #outline(bars) {
    const lowest = 5; // so that a single sample shows
    let path = "M0 0";
    let last = 0;
    for (let i = 0; i < bars.length; i++) {
      const height = bars[i] && Math.max(lowest, Math.round((100 * bars[i]) / this.#highest));
      if (height !== last) {
        path += `H${i}V${-height}`;
        last = height;
      }
    }
    return `${path}H${bars.length}V0z`;
  }
}
