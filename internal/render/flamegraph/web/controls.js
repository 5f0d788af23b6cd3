// The toolbar, and the lines that sum up the view.

/** @import { Answer } from "flamegraph/matcher.js" */
/** @import { ChangeState, State, Verdict } from "flamegraph/types.js" */
/** @import { Event } from "flamegraph/profile.js" */
/** @import { Scene } from "flamegraph/scene.js" */
/** @import { Measure } from "flamegraph/measure.js" */

import { events, page } from "flamegraph/profile.js";
import { button, byId } from "page/dom.js";
import { remember } from "page/remember.js";
import { spellCost, spellCount, spellPercent } from "page/spell.js";

/** @type {[Verdict, string][]} */
const VERDICTS = [
  ["grew", "grew"],
  ["appeared", "appeared"],
  ["shrank", "shrank"],
  ["vanished", "vanished"],
  ["noise", "within the noise"],
];

const picker = byId("event", HTMLSelectElement);
const widths = byId("widths", HTMLSelectElement);
const search = byId("search", HTMLInputElement);

/** The check boxes, by the key that each sets. */
const switches = /** @type {const} */ (["callers", "only", "timeline", "table"]).map((key) => ({
  key,
  box: byId(`show-${key}`, HTMLInputElement),
}));

export class Controls {
  #verdict = "";
  #verdicts;

  /** @param {ChangeState} change */
  constructor(change) {
    const isDifference = events[0].changes !== undefined;
    picker.append(...events.map(({ name }) => new Option(name)));
    picker.addEventListener("change", () => change({ event: String(picker.selectedIndex), zoom: "" }));
    widths.hidden = !isDifference;
    widths.addEventListener("change", () => change({ widths: widths.value }));
    search.addEventListener("input", () => change({ search: search.value }, "search"));
    for (const { key, box } of switches) {
      const alsoChanged = key === "callers" ? { zoom: "" } : {};
      box.addEventListener("change", () => change({ [key]: box.checked ? "1" : "", ...alsoChanged }));
    }
    byId("timeline-switch").hidden = !page.clock;
    this.#verdicts = VERDICTS.map(([verdict, words]) => {
      const toggle = () => change({ verdict: this.#verdict === verdict ? "" : verdict });
      return { verdict, words, chip: button(`chip ${verdict}`, toggle) };
    });
    if (isDifference) {
      byId("legend").replaceChildren(...this.#verdicts.map(({ chip }) => chip));
    }
  }

  /**
   * @param {State} state
   * @param {Scene} scene
   * @param {Answer} answer
   */
  draw(state, scene, answer) {
    const { event, costs } = scene;
    picker.selectedIndex = events.indexOf(event);
    widths.value = ["old", "new"].includes(state.widths) ? state.widths : "both";
    search.value = state.search;
    search.ariaInvalid = String(answer.fault !== undefined);
    for (const { key, box } of switches) {
      box.checked = state[key] !== "";
    }
    byId("only-switch").hidden = !scene.matches;
    byId("reset", HTMLButtonElement).disabled = !scene.zoomed.parent;
    byId("summary").textContent = event.heading ?? spellSummary(scene);
    byId("matched").className = answer.fault ? "bad" : "";
    byId("matched").textContent = spellMatches(scene, answer);

    this.#verdict = state.verdict;
    for (const { verdict, words, chip } of costs.old ? this.#verdicts : []) {
      const count = countVerdicts(event).get(verdict) ?? 0;
      chip.textContent = `${spellCount(count)} ${words}`;
      chip.ariaPressed = String(verdict === state.verdict);
      chip.disabled = count === 0 && verdict !== state.verdict;
    }
  }
}

const countVerdicts = remember((/** @type {Event} */ { changes }) => {
  /** @type {Map<Verdict, number>} */
  const counts = new Map();
  for (const { verdict } of changes?.values() ?? []) {
    counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  }
  return counts;
});

/** @param {Scene} scene */
function spellSummary({ event, costs }) {
  const cost = spellCost(costs.samples.all, costs.weight.all, event.unit);
  const isAll = costs.samples.all === event.costs.samples.all;
  return isAll ? cost : `${cost}: ${spellPercent(costs.weight.all, event.costs.weight.all)} of all`;
}

/**
 * @param {Scene} scene
 * @param {Answer} answer
 */
function spellMatches({ costs, matches }, { fault, isPattern }) {
  if (fault) {
    return `No name has this text, and as a pattern it fails: ${fault}`;
  }
  if (!matches) {
    return "";
  }
  if (!matches.frames.includes(1)) {
    return "No function matches";
  }
  /** @param {Measure} measure */
  const share = (measure) => spellPercent(measure.within(matches.stacks), measure.all);
  const shares = costs.old ? `${share(costs.old)} of old and ${share(costs.weight)} of new` : share(costs.weight);
  return `${shares} matched${isPattern ? ", as a pattern" : ""}`;
}
