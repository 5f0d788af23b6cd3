// The table of steps, each with its night and commits.

import { button, element } from "page/dom.js";
import { spellChange, spellWeight } from "page/spell.js";
import { isRegression } from "trend/model.js";

/** @import { Plot, Section, Step } from "trend/model.js" */
/** @typedef {{section: Section, plot: Plot, step: Step}} Change */

const SHOWN_AT_FIRST = 8;
const HEADINGS = ["Night", "Function", "Change", "Self cost", "Last before", "First after", "Verdict", ""];

/**
 * Regressions come first, and then the newest.
 * @param {Section[]} sections
 * @param {(key: string) => void} pick
 */
export function changesOf(sections, pick) {
  const changes = sections.flatMap((section) =>
    section.plots.flatMap((plot) => plot.steps.map((step) => ({ section, plot, step }))),
  );
  if (changes.length === 0) {
    return [];
  }
  changes.sort((a, b) => Number(counts(b)) - Number(counts(a)) || b.step.date.localeCompare(a.step.date));
  const rows = changes.map((change) => rowOf(change, sections.length > 1, pick));
  const body = element("tbody", "", ...rows.slice(0, SHOWN_AT_FIRST));
  const head = element("thead", "", element("tr", "", ...HEADINGS.map((heading) => element("th", "", heading))));
  const more = button(
    "more",
    () => {
      body.append(...rows.slice(SHOWN_AT_FIRST));
      more.remove();
    },
    `Show all ${rows.length} changes`,
  );
  more.hidden = rows.length <= SHOWN_AT_FIRST;
  return [element("h2", "", "Changes"), element("table", "", head, body), more];
}

/** @param {Change} change */
function counts({ plot, step }) {
  return step.stands && !step.accepted && isRegression(plot);
}

/**
 * @param {Change} change
 * @param {boolean} namesSection
 * @param {(key: string) => void} pick
 */
function rowOf(change, namesSection, pick) {
  const { section, plot, step } = change;
  const name = button("link", () => pick(plot.key), plot.label);
  name.title = plot.function;
  return element(
    "tr",
    "",
    element("td", "night", step.date.slice(0, 10)),
    element("td", "function", name, namesSection ? element("div", "faint", section.title) : ""),
    element("td", step.new > step.old ? "change bad" : "change good", spellChange(step.old, step.new)),
    element("td", "cost", `${spellWeight(step.old, section.unit)} to ${spellWeight(step.new, section.unit)}`),
    element("td", "commit before", element("code", "", step.previous_commit)),
    element("td", "commit", element("code", "", step.commit)),
    element("td", counts(change) ? "outcome bad" : "outcome faint", outcomeOf(change)),
    element("td", "links", linkTo(step.difference, "Difference"), linkTo(step.lines, "Lines")),
  );
}

/** @param {string | undefined} page @param {string} text */
function linkTo(page, text) {
  return page ? Object.assign(element("a", "", text), { href: page }) : "";
}

/** @param {Change} change */
function outcomeOf({ plot, step }) {
  if (step.new < step.old) {
    return "improvement";
  }
  if (step.accepted) {
    return `accepted: ${step.accepted}`;
  }
  return step.stands ? plot.excuse || "regression" : "undone since";
}
