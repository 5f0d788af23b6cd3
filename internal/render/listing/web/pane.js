// One of the two lists, in which a row is picked by the pointer or the arrow keys.

/** @import { Place, Row } from "listing/types.js" */

import { placeOf } from "listing/rows.js";
import { button, byId, element } from "page/dom.js";
import { spellPercent } from "page/spell.js";

const COSTLIEST_SHOWN = 3;

export class Pane {
  #name;
  #list;
  #pick;
  /** @type {Row[]} */
  #rows = [];
  /** @type {HTMLElement[]} */
  #elements = [];
  /** The row from which the arrow keys go on. */
  #at = -1;
  #costliest = 0;
  #wholeNames = element("span", "whole-names faint");

  /**
   * @param {string} name the ID of its section
   * @param {(row: Row, gesture?: string) => void} pick
   */
  constructor(name, pick) {
    this.#name = name;
    this.#list = byId(`${name}-rows`);
    this.#pick = pick;
    this.#list.addEventListener("click", ({ target }) => this.#click(/** @type {HTMLElement} */ (target)));
    this.#list.addEventListener("keydown", (key) => this.#press(key));
  }

  /**
   * @param {Row[]} rows
   * @param {HTMLElement[]} elements one for each
   * @param {number} whole the function's weight
   */
  fill(rows, elements, whole) {
    this.#rows = rows;
    this.#elements = elements;
    const all = document.createDocumentFragment();
    for (const made of elements) {
      all.append(made);
    }
    this.#list.replaceChildren(all);
    const section = byId(this.#name);
    section.hidden = rows.length === 0;
    const widest = rows.reduce((most, { address, line }) => Math.max(most, (address ?? String(line)).length), 4);
    section.style.setProperty("--digits", String(widest));

    const costliest = byOwnCost(rows).slice(0, COSTLIEST_SHOWN);
    const buttons = costliest.map(({ index, weight }) => {
      const share = element("strong", "", spellPercent(weight, whole));
      return button("", () => this.#pick(rows[index]), share, ` ${rows[index].address ?? placeOf(rows[index])}`);
    });
    byId(`${this.#name}-costliest`).replaceChildren(...buttons);
    this.#costliest = costliest[0]?.index ?? 0;
  }

  /**
   * Marks the rows of a source line, with the code that is inlined at it, and scrolls to the picked one, or else the costliest.
   * @param {Row | undefined} picked of either pane
   */
  mark(picked) {
    this.#at = -1;
    this.#rows.forEach((row, i) => {
      const isSameLine = picked !== undefined && (isOn(row, picked) || (!row.address && isOn(picked, row)));
      this.#elements[i].classList.toggle("same-line", isSameLine);
      this.#elements[i].ariaSelected = row === picked ? "true" : null;
      if (isSameLine && (this.#at < 0 || (row.total ?? 0) > (this.#rows[this.#at].total ?? 0))) {
        this.#at = i;
      }
    });
    this.#wholeNames.remove();
    if (picked && this.#rows.includes(picked)) {
      this.#at = this.#rows.indexOf(picked);
      this.#wholeNames.textContent = this.#elements[this.#at].title;
      this.#elements[this.#at].append(this.#wholeNames);
    }
    this.#reveal(picked ? this.#at : this.#costliest);
  }

  /** @param {number} index */
  #reveal(index) {
    const row = this.#elements[index];
    const { scrollTop, clientHeight } = this.#list;
    if (row && (row.offsetTop < scrollTop || row.offsetTop + row.offsetHeight > scrollTop + clientHeight)) {
      this.#list.scrollTop = row.offsetTop - clientHeight / 2;
    }
  }

  /** @param {HTMLElement} target */
  #click(target) {
    const row = /** @type {HTMLElement | null} */ (target.closest(".row"));
    if (row && target !== this.#wholeNames) {
      this.#pick(this.#rows[this.#elements.indexOf(row)]);
    }
    // A jump is a second step, so that Back returns to where it started.
    if (target.dataset.target) {
      this.#pick(this.#rows[Number(target.dataset.target)]);
    }
  }

  /** @param {KeyboardEvent} key */
  #press(key) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[key.key];
    if (step) {
      key.preventDefault();
      this.#pick(this.#rows[Math.max(0, Math.min(this.#rows.length - 1, this.#at + step))], "arrows");
    } else if (key.key === "Enter") {
      this.#elements[this.#at]?.querySelector("a")?.click();
    }
  }
}

/**
 * Tells whether a row is on a line, or is an instruction that is inlined at it.
 * @param {Row} row
 * @param {Place} place
 */
function isOn(row, { file, line }) {
  return line > 0 && [row, ...(row.calls ?? [])].some((at) => at.file === file && at.line === line);
}

/**
 * Ranks the instructions or lines that cost anything. A line does not count the code inlined at it, which
 * has rows of its own. One that is inlined at several calls counts as their sum, under the costliest.
 * @param {Row[]} rows
 */
function byOwnCost(rows) {
  const ranked = rows.map(({ total }, index) => ({ index, weight: total ?? 0 }));
  /** @type {number[]} the latest row at each depth */
  const calls = [];
  rows.forEach(({ depth = 0, total = 0 }, index) => {
    calls[depth] = index;
    if (depth > 0) {
      ranked[calls[depth - 1]].weight -= total;
    }
  });
  /** @type {Map<string | number, {index: number, weight: number}>} */
  const sums = new Map();
  for (const { index, weight } of ranked.filter(({ weight }) => weight > 0).sort(costliestFirst)) {
    const { address, file, line, lineTotal = weight } = rows[index];
    const key = address ? index : `${file}:${line}`;
    const sum = sums.get(key) ?? { index, weight: 0 };
    // In a recursion one stack can pass through several of the calls.
    sums.set(key, { index: sum.index, weight: Math.min(lineTotal, sum.weight + weight) });
  }
  return [...sums.values()].sort(costliestFirst);
}

/** @type {(a: {weight: number}, b: {weight: number}) => number} */
const costliestFirst = (a, b) => b.weight - a.weight;
