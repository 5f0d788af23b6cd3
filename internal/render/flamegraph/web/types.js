// The data that Go writes, whose types of the same names say more, and the state of the view.

/** @import { Unit } from "page/spell.js" */

/** @typedef {string} Packed gzipped data in base64 */

/**
 * @typedef {object} PageData
 * @property {string[] | null} facts
 * @property {string[] | null} warnings
 * @property {Packed} frames
 * @property {EventData[] | null} events
 * @property {Clock} [clock]
 * @property {Command} [command]
 * @property {{lines: string[], tripped: boolean}} [verdict]
 * @property {{headings: string[], events: number[], expressions: Expression[], minSamples: number}} [metrics]
 */

/**
 * @typedef {{op: "number" | "event", value: number, event: number, uncounted?: boolean}
 *   | {op: "+" | "-" | "*" | "/", left: Expression, right: Expression}} Expression
 */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} [label] the shortest that differs from the others
 * @property {string} [short] the label with all its scopes
 * @property {string[]} [scopes] what the short name starts with, the outermost first
 * @property {string[]} [aliases]
 * @property {string} [image]
 * @property {string} [source]
 * @property {"process" | "user" | "kernel" | "jit"} kind
 */

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {Unit} unit
 * @property {string} [word]
 * @property {boolean} hasStacks
 * @property {PackedTree} tree
 * @property {PackedCosts} costs
 * @property {PackedTimeline} [timeline]
 * @property {DifferenceData} [difference]
 */

/** @typedef {{calls: Packed, callees: Packed, forks: Packed}} PackedTree */
/** @typedef {{samples: Packed, surplus: Packed}} PackedCosts */
/** @typedef {{steps: Packed, threads: Packed, sizes: Packed, stacks: Packed, costs: PackedCosts}} PackedTimeline */

/** @typedef {{start: number, end: number, step: number, hasTimes: boolean, threads: Packed}} Clock */
/** @typedef {{pid: number, tid: number, name: string, process: string}} Thread */
/** @typedef {{start: string, choices: Record<string, string>, profile: string}} Command */

/** @typedef {"grew" | "appeared" | "shrank" | "vanished" | "noise"} Verdict */
/** @typedef {{frame: number, old: number, new: number, verdict: Verdict, ignored?: boolean}} Change */

/**
 * @typedef {object} DifferenceData
 * @property {string} heading
 * @property {PackedCosts} old
 * @property {number} oldScale
 * @property {number} newScale
 * @property {Packed} changes
 */

/** The view at first. Each key is one of the URL's fragment. */
export const DEFAULT_STATE = {
  event: "0",
  callers: "", // "1" to start at the sampled functions
  widths: "both", // or "old" or "new", in a difference
  zoom: "", // the keys of the boxes on the way, joined by dots
  search: "",
  only: "", // "1" to draw only the stacks that match
  verdict: "", // matches the functions that have it
  pick: "", // the frame whose callers and callees are shown
  sort: "self", // or "total"
  table: "1",
  timeline: "1",
  time: "", // FROM..TO in seconds: the samples that count
  span: "", // likewise: what the lanes show
  threads: "", // IDs joined by dots
  lanes: "", // shows the lanes whose label has this text
};

/** @typedef {typeof DEFAULT_STATE} State */
/** @typedef {(changes: Partial<State>, gesture?: string) => void} ChangeState */
