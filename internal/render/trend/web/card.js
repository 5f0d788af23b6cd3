// A plot with its name, and a line that reads out one of its runs.

import { button, element } from "page/dom.js";
import { spellChange, spellWeight } from "page/spell.js";
import { isRegression } from "trend/model.js";
import { Drawing } from "trend/plot.js";

/** @import { Plot, Section } from "trend/model.js" */

const HEIGHT = 130;
const PICKED_HEIGHT = 280;

export class Card {
  #section;
  #name;
  #area = element("div", "area");
  #readout = element("div", "readout faint");
  /** @type {Drawing | undefined} */
  #drawing;
  #drawnAs = "";
  #run = 0;

  /**
   * @param {Section} section
   * @param {Plot} plot
   * @param {(key: string) => void} toggle
   */
  constructor(section, plot, toggle) {
    this.#section = section;
    this.plot = plot;
    this.key = plot.key;
    this.#name = button("name link", () => toggle(this.key));
    this.#name.title = plot.function;
    const standing = plot.excuse ? `${plot.standing}, but ${plot.excuse}` : plot.standing;
    this.element = element(
      "div",
      isRegression(plot) ? "plot regressed" : "plot",
      this.#name,
      element(
        "div",
        "image faint",
        plot.image || (section.ignores ? "all functions but the ignored" : "all functions"),
      ),
      this.#area,
      this.#readout,
      element("div", isRegression(plot) ? "standing bad" : "standing faint", standing),
    );
    this.#listen();
    this.#read();
  }

  #listen() {
    this.#area.tabIndex = 0;
    this.#area.role = "group";
    this.#area.ariaLabel = `Plot of ${this.plot.label}; the arrow keys read its runs`;
    this.#readout.ariaLive = "polite";
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
      this.#area.addEventListener(type, (pointer) => this.#read(this.#drawing?.runAt(pointer)));
    }
    this.#area.addEventListener("mouseleave", () => this.#read());
    this.#area.addEventListener("keydown", (event) => {
      const last = this.#section.runs.length - 1;
      const run = { ArrowLeft: this.#run - 1, ArrowRight: this.#run + 1, Home: 0, End: last }[event.key];
      if (run !== undefined) {
        event.preventDefault();
        this.#read(Math.max(0, Math.min(last, run)));
      }
    });
  }

  /** @param {number} [marked] the latest run is read, unmarked, without one */
  #read(marked) {
    const { runs, unit } = this.#section;
    this.#run = marked ?? runs.length - 1;
    this.#drawing?.mark(marked);
    const run = runs[this.#run];
    if (run) {
      const parts = [
        `${run.date}: ${spellWeight(this.plot.values[this.#run] ?? 0, unit)}`,
        run.factor === 1 ? "" : `machine ${spellChange(1, run.factor)}`,
        run.judged ? "" : "not judged",
        run.commit,
      ];
      this.#readout.textContent = parts.filter(Boolean).join(" · ");
    }
  }

  /** @param {boolean} isPicked */
  set picked(isPicked) {
    this.element.classList.toggle("picked", isPicked);
    this.#name.textContent = isPicked ? this.plot.function : this.plot.label;
    this.#name.ariaExpanded = String(isPicked);
    this.#area.style.height = `${isPicked ? PICKED_HEIGHT : HEIGHT}px`;
  }

  get size() {
    return { width: this.#area.clientWidth, height: this.#area.clientHeight };
  }

  /** @param {{width: number, height: number, asRecorded: boolean}} options */
  draw(options) {
    const drawnAs = JSON.stringify(options);
    if (options.width > 0 && drawnAs !== this.#drawnAs) {
      this.#drawnAs = drawnAs;
      this.#drawing = new Drawing(this.#section, this.plot, options);
      this.#area.replaceChildren(this.#drawing.svg);
    }
  }
}
