// Joins the source and the instructions: a row picked in one marks its line in both.

/** @import { EventData, Row } from "listing/types.js" */

import { Pane } from "listing/pane.js";
import { makeInstructions, makeLines } from "listing/rows.js";
import { page } from "listing/types.js";
import { byId, element } from "page/dom.js";
import { Fragment } from "page/fragment.js";
import { remember } from "page/remember.js";
import { spellCost, spellPercent } from "page/spell.js";

/** At most one of line and instruction is set, to the index of the picked row. */
const DEFAULT_STATE = { event: "0", inlined: "1", line: "", instruction: "" };

const fragment = new Fragment(DEFAULT_STATE, draw);
const picker = byId("event", HTMLSelectElement);
const inlined = byId("inlined", HTMLInputElement);
const source = new Pane("source", pick);
const code = new Pane("code", pick);

/** @param {typeof DEFAULT_STATE} state */
function eventOf(state) {
  return page.events[Number(state.event)] ?? page.events[0];
}

/**
 * @param {Row} row
 * @param {string} [gesture]
 */
function pick(row, gesture) {
  const { lines, instructions } = eventOf(fragment.state);
  const [line, instruction] = [lines, instructions].map((rows) =>
    rows?.includes(row) ? String(rows.indexOf(row)) : "",
  );
  fragment.change({ line, instruction }, gesture);
}

const fill = remember((/** @type {EventData} */ event, /** @type {boolean} */ showsInlined) => {
  const cost = spellCost(event.samples, event.weight, event.unit);
  const lines = event.lines.filter(({ depth }) => showsInlined || !depth);
  byId("summary").textContent = `${cost} in and below it, ${spellPercent(event.weight, event.all)} of all`;
  byId("facts").textContent = [page.files[lines[0].file], ...page.facts].filter(Boolean).join(" · ");
  byId("inlined-switch").hidden = !event.lines.some(({ depth }) => depth);
  code.fill(event.instructions ?? [], makeInstructions(event), event.weight);
  source.fill(lines, makeLines(lines, event), event.weight);
});

/** @param {typeof DEFAULT_STATE} state */
function draw(state) {
  const event = eventOf(state);
  picker.selectedIndex = page.events.indexOf(event);
  inlined.checked = state.inlined !== "";
  fill(event, inlined.checked);
  const picked =
    event.lines[Number.parseInt(state.line, 10)] ?? event.instructions?.[Number.parseInt(state.instruction, 10)];
  source.mark(picked);
  code.mark(picked);
}

byId("name").textContent = page.functions[0].name;
byId("name").hidden = page.functions[0].name === document.title;
if (page.columns) {
  const widths = page.columns.map(({ length }) => Math.max(length, 9) + 2);
  document.body.style.setProperty("--metrics", `${widths.join("ch ")}ch`);
  document.body.style.setProperty("--metrics-width", `${widths.reduce((sum, width) => sum + width)}ch`);
  document.body.classList.add("has-metrics");
  for (const samples of document.querySelectorAll(".headings .samples")) {
    samples.after(...page.columns.map((name) => element("span", "metric", name)));
  }
}
byId("warnings").append(...(page.warnings ?? []).map((text) => element("p", "warning", text)));
picker.append(...page.events.map(({ name }) => new Option(name)));
picker.addEventListener("change", () =>
  fragment.change({ event: String(picker.selectedIndex), line: "", instruction: "" }),
);
inlined.addEventListener("change", () => fragment.change({ inlined: inlined.checked ? "1" : "" }));
fragment.draw();
