// Fits names into the boxes of the graph.

/** @import { Frame } from "flamegraph/types.js" */

/** @type {WeakMap<Frame, string[]>} */
const knownSpellings = new WeakMap();

/**
 * Returns the longest spelling of at most so many letters, or else the shortest.
 * One that is shorter than the label may be another function's too, and starts with an ellipsis if that fits.
 * @param {Frame} frame
 * @param {number} letters
 */
export function fitName(frame, letters) {
  const spellings = spellingsOf(frame);
  const fitting = spellings.find((name) => name.length <= letters) ?? spellings[spellings.length - 1];
  return fitting.length < Math.min(letters - 1, (frame.label ?? frame.name).length) ? `…${fitting}` : fitting;
}

/** @param {Frame} frame */
function spellingsOf(frame) {
  const spellings = knownSpellings.get(frame) ?? spell(frame);
  knownSpellings.set(frame, spellings);
  return spellings;
}

/**
 * A name loses its folders, namespaces and types from the left, since the end tells most.
 * @param {Frame} frame
 */
function spell(frame) {
  const spellings = [frame.short ?? frame.name];
  for (const scope of frame.scopes ?? []) {
    spellings.push(spellings[spellings.length - 1].slice(scope.length));
  }
  return spellings;
}

/**
 * Returns a number from 0 to 1 that the functions of a type, a package or a prefix share.
 * @param {Frame} frame
 */
export function shadeOf(frame) {
  const spellings = spellingsOf(frame);
  const qualifiers = spellings[0].slice(0, -spellings[spellings.length - 1].length);
  const family = qualifiers || spellings[0].replace(/(?<=[^_])_.*/, "");
  let hash = 0;
  for (let i = 0; i < family.length; i++) {
    hash = Math.imul(hash ^ family.charCodeAt(i), 0x9e3779b1);
  }
  return (hash >>> 24) / 255;
}
