// The timeline above the graph: its axis, the choice of a time, and the command for it.

/** @import { ChangeState, State } from "flamegraph/types.js" */
/** @import { Scene } from "flamegraph/scene.js" */
/** @import { Steps } from "flamegraph/samples.js" */

import {
  clock,
  commandFor,
  isWhole,
  parseSteps,
  readSteps,
  seconds,
  spellSteps,
  wholeTime,
} from "flamegraph/choice.js";
import { Lanes } from "flamegraph/lanes.js";
import { byId, element } from "page/dom.js";
import { spellWeight } from "page/spell.js";

/** A shorter move is a click, which chooses the whole time again. */
const SHORTEST_DRAG = 3;
const PIXELS_A_TICK = 64;

const panel = byId("timeline");
const fields = [byId("from", HTMLInputElement), byId("to", HTMLInputElement)];

export class Timeline {
  #change;
  #lanes;
  #pixels = 0;
  #span = wholeTime;
  #time = wholeTime;

  /** @param {ChangeState} change */
  constructor(change) {
    this.#change = change;
    this.#lanes = new Lanes(change);
    byId("times").hidden = !clock.hasTimes;
    byId("step").textContent = clock.hasTimes
      ? `Drag to choose a time, in steps of ${spellWeight(clock.step, "nanoseconds")}`
      : "The log has no times, or the same one for every sample";
    for (const field of fields) {
      field.step = seconds(clock.step);
      field.addEventListener("change", () => {
        // On the way to a later stretch, the start passes the end. Both fields then stay as typed.
        const time = readSteps(`${fields[0].value}..${fields[1].value}`);
        byId("no-time").hidden = time !== undefined;
        if (time) {
          change({ time: spellSteps(time) }, "time");
        }
      });
    }
    const filter = byId("lane-filter", HTMLInputElement);
    filter.addEventListener("input", () => change({ lanes: filter.value }, "lanes"));
    byId("magnify").addEventListener("click", () => change({ span: spellSteps(this.#time) }));
    byId("clear").addEventListener("click", () => change({ time: "", span: "", threads: "" }));
    panel.addEventListener("pointerdown", (press) => this.#drag(press));
    new ResizeObserver(([{ contentRect }]) => {
      this.#pixels = contentRect.width;
      drawAxis(this.#span, this.#pixels);
    }).observe(byId("axis"));
  }

  /**
   * @param {State} state
   * @param {Scene} scene
   */
  draw(state, { event, matches }) {
    this.#span = parseSteps(state.span);
    this.#time = parseSteps(state.time);
    byId("command").textContent = commandFor(state, event);
    byId("lane-filter", HTMLInputElement).value = state.lanes;
    byId("magnify", HTMLButtonElement).disabled = isWhole(this.#time) || state.span === state.time;
    byId("clear", HTMLButtonElement).disabled = !state.time && !state.span && !state.threads;
    drawAxis(this.#span, this.#pixels);
    this.#shade(this.#time);
    if (event.samples) {
      this.#lanes.draw(state, event.samples, matches?.stacks);
    }
  }

  /** @param {Steps} time */
  #shade(time) {
    const { from, to } = this.#span;
    /** @param {number} step */
    const place = (step) => `${100 * clamp((step - from) / (to - from))}%`;
    panel.style.setProperty("--from", place(time.from));
    panel.style.setProperty("--to", place(time.to));
    panel.classList.toggle("chosen", !isWhole(time));
    byId("no-time").hidden = true;
    fields[0].value = seconds(time.from * clock.step);
    fields[1].value = seconds(time.to * clock.step);
  }

  /** @param {PointerEvent} press */
  #drag(press) {
    const track = /** @type {Element} */ (press.target).closest(".track");
    if (!track || press.button !== 0 || !clock.hasTimes) {
      return;
    }
    const { left, width } = track.getBoundingClientRect();
    const { from, to } = this.#span;
    /** @param {number} x */
    const stepAt = (x) => from + (to - from) * clamp((x - left) / width);
    /** @param {PointerEvent} pointer */
    const timeTo = ({ clientX }) => {
      const [start, end] = [press.clientX, clientX].map(stepAt).sort((a, b) => a - b);
      const isClick = Math.abs(clientX - press.clientX) < SHORTEST_DRAG || start === end;
      return isClick ? wholeTime : { from: Math.floor(start), to: Math.ceil(end) };
    };
    const dragging = new AbortController();
    const options = { signal: dragging.signal };
    panel.setPointerCapture(press.pointerId);
    panel.addEventListener("pointermove", (move) => this.#shade(timeTo(move)), options);
    panel.addEventListener("pointerup", (release) => this.#change({ time: spellSteps(timeTo(release)) }), options);
    panel.addEventListener("pointercancel", () => this.#shade(this.#time), options);
    panel.addEventListener("lostpointercapture", () => dragging.abort(), options);
  }
}

/** @param {number} share */
function clamp(share) {
  return Math.max(0, Math.min(1, share));
}

/**
 * @param {Steps} span
 * @param {number} pixels
 */
function drawAxis({ from, to }, pixels) {
  const [start, length] = [from * clock.step, (to - from) * clock.step];
  const least = Math.max(clock.step, (length * PIXELS_A_TICK) / (pixels || 1));
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = [];
  for (let time = Math.ceil(start / gap) * gap; clock.hasTimes && time < start + length - least / 2; time += gap) {
    const tick = element("span", "", `${seconds(time)} s`);
    tick.style.left = `${(100 * (time - start)) / length}%`;
    ticks.push(tick);
  }
  byId("axis").replaceChildren(...ticks);
}
