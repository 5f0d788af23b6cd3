// The gate's verdict, with its reasons and the warnings.

import { element } from "page/dom.js";

/** @param {import("trend/model.js").Trend} trend */
export function verdictOf({ verdict, warnings, sections }) {
  if (sections.length === 0) {
    return [element("p", "faint", "No entry is selected.")];
  }
  /** @param {string} className @param {string[]} lines */
  const list = (className, lines) => element("ul", className, ...lines.map((line) => element("li", "", line)));
  const summary = element("summary", "", "What did not count, and what could be seen");
  const notes = element("details", "faint", summary, list("notes", verdict.notes));
  notes.open = verdict.notes.length === 1;
  notes.hidden = verdict.notes.length === 0;
  const commands = element(
    "details",
    "",
    element("summary", "", "What to run next"),
    list("commands", verdict.commands),
  );
  commands.hidden = verdict.commands.length === 0;
  const box = element("div", "verdict", element("h2", "", verdict.summary), list("reasons", verdict.reasons));
  box.append(commands, notes);
  box.classList.toggle("regressed", verdict.verdict === "regression");
  box.classList.toggle("unjudged", verdict.verdict === "undecided");
  return [box, ...warnings.map((warning) => element("p", "warning", warning))];
}
