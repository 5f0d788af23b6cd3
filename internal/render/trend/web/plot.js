// Draws one function's runs, levels, noise band and steps.

import { shape } from "page/dom.js";
import { plural, spellWeight } from "page/spell.js";

/** @import { Plot, Section } from "trend/model.js" */

const LEFT = 62;
const RIGHT = 6;
const TOP = 8;
const BOTTOM = 18;
const NARROWEST_LABEL = 40;

export class Drawing {
  #section;
  #values;
  #width;
  #height;
  #highest;
  #cursor = shape("circle", { class: "cursor", r: 5, visibility: "hidden" });

  /**
   * @param {Section} section
   * @param {Plot} plot
   * @param {{width: number, height: number, asRecorded: boolean}} options
   */
  constructor(section, plot, { width, height, asRecorded }) {
    this.#section = section;
    this.#values = section.runs.map((run, i) => (plot.values[i] ?? 0) / (asRecorded ? 1 : run.factor));
    this.#width = width;
    this.#height = height;
    this.#highest = [...this.#values, ...plot.levels.map((level) => level.high)].reduce((a, b) => Math.max(a, b), 1);
    this.svg = shape("svg", { width, height, "aria-hidden": "true" });
    this.svg.append(
      ...this.#axes(),
      ...this.#levels(plot),
      ...this.#gaps(),
      ...this.#steps(plot),
      ...this.#runs(),
      this.#cursor,
    );
  }

  /** @param {number} day */
  #x(day) {
    return LEFT + ((this.#width - LEFT - RIGHT) * (day + 0.5)) / this.#section.days;
  }

  /** Starts at zero, so that noise looks as small as it is. @param {number} weight */
  #y(weight) {
    return this.#height - BOTTOM - ((this.#height - BOTTOM - TOP) * weight) / this.#highest;
  }

  /** @param {number} run */
  #pointOf(run) {
    return { cx: this.#x(this.#section.runs[run]?.day ?? 0), cy: this.#y(this.#values[run] ?? 0) };
  }

  #axes() {
    const { runs, unit } = this.#section;
    const right = this.#width - RIGHT;
    const rules = [0, this.#highest / 2, this.#highest].flatMap((weight) => [
      shape("line", { class: "axis", x1: LEFT, x2: right, y1: this.#y(weight), y2: this.#y(weight) }),
      shape(
        "text",
        { x: LEFT - 6, y: this.#y(weight) + 3, "text-anchor": "end" },
        spellWeight(Number(weight.toPrecision(3)), unit),
      ),
    ]);
    const y = this.#height - 4;
    return [
      ...rules,
      shape("text", { x: LEFT, y }, runs[0]?.date.slice(0, 10) ?? ""),
      shape("text", { x: right, y, "text-anchor": "end" }, runs.at(-1)?.date.slice(0, 10) ?? ""),
    ];
  }

  /** @param {Plot} plot */
  #levels(plot) {
    return plot.levels.flatMap(({ from, to, weight, low, high }) => {
      const x1 = this.#x(from - 0.5);
      const x2 = this.#x(to + 0.5);
      return [
        shape("rect", { class: "band", x: x1, width: x2 - x1, y: this.#y(high), height: this.#y(low) - this.#y(high) }),
        shape("line", { class: "level", x1, x2, y1: this.#y(weight), y2: this.#y(weight) }),
      ];
    });
  }

  #gaps() {
    return this.#section.gaps.flatMap(({ from, to, days }) => {
      const [left, right] = [this.#x(from - 0.5), this.#x(to + 0.5)];
      const middle = {
        class: "gap-length",
        x: (left + right) / 2,
        y: this.#y(this.#highest / 2),
        "text-anchor": "middle",
      };
      return [
        shape("rect", { class: "gap", x: left, width: right - left, y: TOP - 1, height: this.#y(0) - TOP }),
        shape("text", middle, right - left < NARROWEST_LABEL ? "" : plural(days, "day")),
      ];
    });
  }

  /** @param {Plot} plot */
  #steps(plot) {
    return plot.steps.map((step) => {
      const x = this.#x(step.day - 0.5);
      return shape("line", {
        class: step.new > step.old ? "step up" : "step down",
        x1: x,
        x2: x,
        y1: TOP,
        y2: this.#y(0),
      });
    });
  }

  // One path for all dots, since a page may have tens of thousands.
  #runs() {
    const radius = Math.max(1, Math.min(2.5, (this.#width - LEFT) / this.#section.days / 2));
    return [true, false].map((judged) => {
      const dots = this.#section.runs.map((run, i) => {
        const { cx, cy } = this.#pointOf(i);
        const circle = `M${(cx - radius).toFixed(1)} ${cy.toFixed(1)}a${radius} ${radius} 0 1 0 0 -.01z`;
        return run.judged === judged ? circle : "";
      });
      return shape("path", { class: judged ? "runs" : "runs unjudged", d: dots.join("") });
    });
  }

  /**
   * Returns the run nearest to a pointer: by day, and among its repeats by height.
   * @param {{clientX: number, clientY: number}} pointer
   */
  runAt({ clientX, clientY }) {
    const box = this.svg.getBoundingClientRect();
    const distances = this.#values.map((_, run) => {
      const { cx, cy } = this.#pointOf(run);
      return Math.abs(box.left + cx - clientX) + Math.abs(box.top + cy - clientY) / 1e4;
    });
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b)));
  }

  /** @param {number | undefined} run */
  mark(run) {
    this.#cursor.setAttribute("visibility", run === undefined ? "hidden" : "visible");
    for (const [name, value] of Object.entries(this.#pointOf(run ?? 0))) {
      this.#cursor.setAttribute(name, String(value));
    }
  }
}
