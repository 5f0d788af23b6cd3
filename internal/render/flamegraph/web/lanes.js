// The lanes of the timeline: one for all threads, then one for each.

/** @import { ChangeState, State, Thread } from "flamegraph/types.js" */
/** @import { Samples } from "flamegraph/samples.js" */

import { cellWeights, Plot, rankThreads, sumBars } from "flamegraph/activity.js";
import { idOf, parseIDs, parseSteps, spellIDs } from "flamegraph/choice.js";
import { threads } from "flamegraph/profile.js";
import { sumByCell } from "flamegraph/samples.js";
import { byId, element } from "page/dom.js";
import { remember } from "page/remember.js";
import { spellCount, spellPercent } from "page/spell.js";

const LANES_AT_A_TIME = 20;

/** @typedef {{shown: number[], plots: Plot[]}} Plots that of all threads, then one for each that is shown */

export class Lanes {
  #change;
  #limit = LANES_AT_A_TIME;
  #ids = new Set(/** @type {number[]} */ ([]));
  #redraw = () => {};

  /** @param {ChangeState} change */
  constructor(change) {
    this.#change = change;
    byId("more-lanes").addEventListener("click", () => {
      this.#limit += LANES_AT_A_TIME;
      this.#redraw();
    });
  }

  /**
   * @param {State} state
   * @param {Samples} samples
   * @param {Uint8Array | undefined} marked the stacks that match
   */
  draw(state, samples, marked) {
    this.#redraw = () => this.draw(state, samples, marked);
    this.#ids = parseIDs(state.threads);
    const { shown, left } = listThreads(samples, state.span, state.lanes, state.threads, this.#limit);
    light(this.#fill(samples, state.span, shown.join()), samples, marked, state.span);

    byId("more-lanes").hidden = left <= 0;
    byId("more-lanes").textContent = `${spellCount(left)} more threads`;
    byId("thread-lanes").classList.toggle("choosing", this.#ids.size > 0);
    for (const box of byId("thread-lanes").querySelectorAll("input")) {
      box.checked = this.#ids.has(Number(box.value));
    }
    const shares = sharesInTime(samples, state.time);
    for (const [i, share] of byId("thread-lanes").querySelectorAll(".number").entries()) {
      share.textContent = spellPercent(shares.get(shown[i]) ?? 0, 1);
    }
  }

  #fill = remember(
    /** @type {(samples: Samples, span: string, list: string) => Plots} */
    (samples, span, list) => {
      const shown = list ? list.split(",").map(Number) : [];
      const [all, ...each] = sumBars(samples, cellWeights(samples), parseSteps(span), shown);
      const highest = each.reduce((most, bars) => Math.max(most, ...bars), 0);
      const plots = [new Plot(all, Math.max(...all)), ...each.map((bars) => new Plot(bars, highest))];
      const lanes = shown.map((thread, i) => {
        const label = this.#label(threads[thread]);
        return element("div", "lane", label, element("div", "track", plots[i + 1].svg));
      });
      const focused = byId("thread-lanes").querySelector("input:focus")?.getAttribute("value");
      byId("overview").replaceChildren(plots[0].svg);
      byId("thread-lanes").replaceChildren(...lanes);
      /** @type {HTMLElement | null} */ (byId("thread-lanes").querySelector(`[value="${focused}"]`))?.focus();
      return { shown, plots };
    },
  );

  /** @param {Thread} thread */
  #label(thread) {
    const id = idOf(thread);
    const box = Object.assign(element("input"), { type: "checkbox", value: String(id), disabled: id < 0 });
    box.addEventListener("change", () => {
      const others = [...this.#ids].filter((other) => other !== id);
      this.#change({ threads: spellIDs(box.checked ? [...others, id] : others) });
    });
    const label = element("label", "", box, element("span", "name", thread.name || "unnamed"));
    label.append(element("span", "id faint", id < 0 ? "" : String(id)), element("span", "number"));
    label.title = labelOf(thread);
    return label;
  }
}

const [sharesInSpan, sharesInTime] = [remember(rankThreads), remember(rankThreads)];

const listThreads = remember(
  /** @type {(samples: Samples, span: string, text: string, chosen: string, limit: number) => {shown: number[], left: number}} */
  (samples, span, text, chosen, limit) => {
    const ranked = [...sharesInSpan(samples, span).keys()];
    const wanted = text.trim().toLowerCase();
    const listed = ranked.filter((thread) => labelOf(threads[thread]).toLowerCase().includes(wanted));
    const first = new Set(listed.slice(0, limit));
    const ids = parseIDs(chosen);
    // A chosen thread always has its lane, even with no sample of this event, or the choice could not be seen.
    const shown = [...new Set([...ranked, ...threads.keys()])].filter(
      (thread) => first.has(thread) || ids.has(idOf(threads[thread])),
    );
    return { shown, left: listed.length - limit };
  },
);

const light = remember(
  /** @type {(plots: Plots, samples: Samples, marked: Uint8Array | undefined, span: string) => void} */
  ({ shown, plots }, samples, marked, span) => {
    const bars = marked && sumBars(samples, sumByCell(samples, marked), parseSteps(span), shown);
    for (const [i, plot] of plots.entries()) {
      plot.light(bars?.[i]);
    }
  },
);

/** @param {Thread} thread */
function labelOf({ name, tid, process, pid }) {
  return `${name} ${tid < 0 ? "" : tid}, of ${process} ${pid < 0 ? "" : pid}`;
}
