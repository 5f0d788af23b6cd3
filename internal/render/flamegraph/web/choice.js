// Reads and spells a choice of time and threads, for the URL and for the command line.

/** @import { Steps } from "flamegraph/samples.js" */
/** @import { State, Thread } from "flamegraph/types.js" */
/** @import { Event } from "flamegraph/profile.js" */

import { page, threads } from "flamegraph/profile.js";

const SECOND = 1e9;

export const clock = page.clock ?? { start: 0, end: 1, step: 1, hasTimes: false };

/** @type {Steps} */
export const wholeTime = { from: Math.floor(clock.start / clock.step), to: Math.ceil(clock.end / clock.step) };

/** Some logs name only the process of a sample. */
const idKind = threads.some(({ tid }) => tid >= 0) ? "tid" : "pid";

/**
 * Returns what a thread is chosen by, or -1. An ID that was used again chooses all who had it.
 * @param {Thread} thread
 */
export function idOf(thread) {
  return thread[idKind];
}

/** @param {string} text */
export function parseIDs(text) {
  return new Set(text.match(/\d+/g)?.map(Number));
}

/** @param {Iterable<number>} ids */
export function spellIDs(ids) {
  return [...ids].sort((a, b) => a - b).join(".");
}

/** @param {string} text IDs, or none for all */
export function chosenThreads(text) {
  const ids = parseIDs(text);
  return threads.map((thread) => ids.size === 0 || ids.has(idOf(thread)));
}

/**
 * Reads FROM..TO in seconds, to the nearest steps.
 * @param {string} text
 * @returns {Steps | undefined} nothing if that has no step of the log
 */
export function readSteps(text) {
  const [start, end] = text.split("..").map((bound) => Math.round((Number.parseFloat(bound) * SECOND) / clock.step));
  const from = Math.max(wholeTime.from, start || 0);
  const to = Number.isFinite(end) ? Math.min(wholeTime.to, end) : wholeTime.to;
  return from < to && clock.hasTimes ? { from, to } : undefined;
}

/**
 * Is readSteps for the URL, in which what makes no sense is the whole time.
 * @param {string} text
 */
export function parseSteps(text) {
  return readSteps(text) ?? wholeTime;
}

/** @param {Steps} steps */
export function isWhole({ from, to }) {
  return from === wholeTime.from && to === wholeTime.to;
}

/** @param {Steps} steps */
export function spellSteps(steps) {
  return isWhole(steps) ? "" : `${seconds(steps.from * clock.step)}..${seconds(steps.to * clock.step)}`;
}

/** @param {number} nanoseconds */
export function seconds(nanoseconds) {
  return (nanoseconds / SECOND).toFixed(9).replace(/\.?0+$/, "");
}

/**
 * Returns the command that prints the numbers in view.
 * @param {State} state
 * @param {Event} event
 */
export function commandFor(state, event) {
  const choices = { ...page.command?.choices };
  const time = parseSteps(state.time);
  const ids = parseIDs(state.threads);
  if (event.word) {
    choices.event = event.word;
  }
  if (!isWhole(time)) {
    // The page may itself be of a stretch that starts or ends within a step.
    const [start, end] = choices.time ? [clock.start, clock.end] : [0, Number.POSITIVE_INFINITY];
    const from = seconds(Math.max(start, time.from * clock.step));
    choices.time = `${from}s..${seconds(Math.min(end, time.to * clock.step))}s`;
  }
  if (ids.size > 0) {
    choices[idKind] = spellIDs(ids).replaceAll(".", ",");
  }
  const flags = Object.entries(choices).map(([flag, value]) => `--${flag} ${value}`);
  return [page.command?.start, ...flags, page.command?.profile].join(" ");
}
