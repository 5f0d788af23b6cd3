// The data that Go writes, whose types of the same names say more.

/** @import { Unit } from "page/spell.js" */

import { data } from "page/data.js";

/**
 * @typedef {object} PageData
 * @property {string[]} facts
 * @property {string[] | null} warnings
 * @property {{name: string, label: string}[]} functions the listed one first
 * @property {string[]} files
 * @property {EventData[]} events
 * @property {string[]} [columns]
 */

/**
 * @typedef {object} EventData
 * @property {string} name
 * @property {Unit} unit
 * @property {number} all
 * @property {number} samples
 * @property {number} weight
 * @property {Row[]} lines
 * @property {Row[] | null} instructions
 */

/** @typedef {{file: number, line: number}} Place */

/**
 * @typedef {object} Row
 * @property {number} function
 * @property {number} file
 * @property {number} line 0 if unknown
 * @property {string} text
 * @property {number} [target]
 * @property {string} [offset]
 * @property {Place[]} [calls]
 * @property {number} [depth]
 * @property {string} [address]
 * @property {string} [build]
 * @property {number} [samples]
 * @property {number} [self]
 * @property {number} [total]
 * @property {number} [lineTotal]
 * @property {boolean} [hot]
 * @property {string[]} [cells]
 */

export const page = /** @type {PageData} */ (data);
