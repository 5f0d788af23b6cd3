// What html.go gives the page, and what follows from it.

import { data } from "page/data.js";

/**
 * @typedef {object} Trend
 * @property {{summary: string, verdict: string, reasons: string[], notes: string[], commands: string[]}} verdict
 * @property {string[]} warnings
 * @property {Section[]} sections
 */

/**
 * One event of one series of entries.
 * @typedef {object} Section
 * @property {string} title
 * @property {string} heading
 * @property {import("page/spell.js").Unit} unit
 * @property {boolean} ignores whether the total leaves out ignored functions
 * @property {string[]} labels those of the series, as key=value
 * @property {number} days the length of the axis, on which each day is a place
 * @property {{from: number, to: number, days: number}[]} gaps the places that stand for more days without a run
 * @property {Run[]} runs the oldest first
 * @property {Plot[]} plots the total first
 * @property {string} note on the functions left out
 */

/**
 * @typedef {object} Run
 * @property {number} day
 * @property {string} date
 * @property {string} commit
 * @property {number} factor how much slower than usual its machine was
 * @property {boolean} judged
 */

/**
 * @typedef {object} Plot
 * @property {string} key names it in the URL
 * @property {string} function
 * @property {string} label the shortest that differs from the others
 * @property {string} image empty for the total
 * @property {number[]} values one for each run, as recorded
 * @property {Level[]} levels none if it could not be judged
 * @property {Step[]} steps
 * @property {string} standing the rise that still stands, if any
 * @property {string} excuse why that is no regression, if it is none
 */

/**
 * The days from and to, both included, and their noise band.
 * @typedef {{from: number, to: number, weight: number, low: number, high: number}} Level
 */

/**
 * @typedef {object} Step
 * @property {number} day
 * @property {string} date
 * @property {string} commit
 * @property {string} previous_commit
 * @property {number} old
 * @property {number} new
 * @property {boolean} stands whether it is part of the rise that still stands
 * @property {string | null} accepted the reason
 * @property {string} [difference] the page of its differential flame graph, in a site
 * @property {string} [lines] likewise, of its lines side by side
 */

export const trend = /** @type {Trend} */ (data);

/** @param {Plot} plot */
export function isRegression(plot) {
  return plot.standing !== "" && plot.excuse === "";
}
