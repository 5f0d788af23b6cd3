// Sums costs by function, as the report command does: a stack counts once for
// a function, however often that recurs in it.

/** @import { Measure } from "flamegraph/measure.js" */
/** @import { Tree } from "flamegraph/tree.js" */

import { frames } from "flamegraph/profile.js";

/**
 * @param {Tree} tree
 * @param {Measure[]} measures
 * @returns for each measure, the self and total cost of each frame
 */
export function sumByFunction({ frame, end, node: stackNodes }, ...measures) {
  return measures.map((measure) => {
    const self = new Float64Array(frames.length);
    for (let stack = 0; stack < stackNodes.length; stack++) {
      self[frame[stackNodes[stack]]] += measure.byStack[stack];
    }
    const totals = new Totals(end, measure);
    for (let node = 1; node < frame.length; node = measure.total(node) > 0 ? node + 1 : end[node]) {
      totals.add(frame[node], node);
    }
    return { self, total: totals.byFrame };
  });
}

/**
 * Lists what report --callers adds up for a frame's name: its namesakes in all images, and the parts split off them.
 * @param {number} picked
 */
export function namedLike(picked) {
  const { name } = frames[picked];
  return [...frames.keys()].filter(
    (id) => frames[id].kind !== "process" && (frames[id].name === name || frames[id].aliases?.includes(name)),
  );
}

/**
 * @param {Tree} tree
 * @param {number[]} included the frames that count as one function
 * @param {Measure[]} measures
 * @returns for each measure, the function's total cost, and the part of it that goes through each caller and each callee
 */
export function sumNeighbours({ frame, parent, end }, included, ...measures) {
  /** @type {number[][]} */
  const [calls, children] = [[], []];
  const isIncluded = new Uint8Array(frames.length);
  for (const id of included) {
    isIncluded[id] = 1;
  }
  for (let node = 1; node < frame.length; node++) {
    if (isIncluded[frame[node]]) {
      calls.push(node);
    }
    if (isIncluded[frame[parent[node]]]) {
      children.push(node);
    }
  }
  return measures.map((measure) => {
    const [own, callers, callees] = [1, 2, 3].map(() => new Totals(end, measure));
    for (const node of calls) {
      own.add(0, node);
      callers.add(frame[parent[node]], node);
    }
    for (const node of children) {
      callees.add(frame[node], node);
    }
    return { whole: own.byFrame[0], callers: callers.byFrame, callees: callees.byFrame };
  });
}

/** Sums subtrees, which must come in order, and skips one that lies within the last. */
class Totals {
  byFrame = new Float64Array(frames.length);
  #countedTo = new Int32Array(frames.length);
  #end;
  #measure;

  /**
   * @param {Int32Array} end
   * @param {Measure} measure
   */
  constructor(end, measure) {
    this.#end = end;
    this.#measure = measure;
  }

  /**
   * @param {number} frame
   * @param {number} node
   */
  add(frame, node) {
    if (node >= this.#countedTo[frame]) {
      this.#countedTo[frame] = this.#end[node];
      this.byFrame[frame] += this.#measure.total(node);
    }
  }
}

/**
 * Lists the functions that cost something in one of the columns, by the first column and then the next.
 * @param {Float64Array[]} columns
 */
export function costliestFirst(...columns) {
  const ids = [...frames.keys()].filter(
    (id) => frames[id].kind !== "process" && columns.some((costs) => costs[id] > 0),
  );
  return ids.sort((a, b) => columns.reduce((order, costs) => order || costs[b] - costs[a], 0));
}
