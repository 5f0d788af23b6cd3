// Draws each table, and opens at the first row that rose.

import { data } from "page/data.js";
import { byId, element } from "page/dom.js";

/** @typedef {{place: string, text: string, self: string, total: string, share: number}} Half */
/** @typedef {{sides: (Half | null)[], change: string, rose?: boolean, edited?: boolean}} Row */
/** @typedef {{heading: string, hasCalls: boolean, rows: Row[]}} Table */

const page = /** @type {{sides: string[], warnings: string[], tables: Table[]}} */ (data);

/**
 * @param {Half | null} half
 * @param {string} side its class
 */
function makeHalf(half, side) {
  const self = element("td", "number bar", half?.self ?? "");
  self.style.setProperty("--share", String(half?.share ?? 0));
  return [
    self,
    element("td", "number total", half?.total ?? ""),
    element("td", "number faint", half?.place ?? ""),
    element("td", half ? `text ${side}` : "text absent", half?.text ?? ""),
  ];
}

/** @param {Row} row */
function makeRow({ sides, change, rose, edited }) {
  const mark = element("td", rose ? "number bad" : "number faint", rose ? `▲ ${change}` : change);
  const made = element("tr", "", ...makeHalf(sides[0], "old"), mark, ...makeHalf(sides[1], "new"));
  made.classList.toggle("rose", rose === true);
  made.classList.toggle("edited", edited === true);
  return made;
}

/** @param {Table} table */
function makeTable({ heading, hasCalls, rows }) {
  const [old, now] = [`Old: ${page.sides[0]}`, `New: ${page.sides[1]}`].map((name) => [
    element("th", "number", "Self"),
    element("th", "number total", "Total"),
    element("th", "number", "Line"),
    element("th", "text", name),
  ]);
  const head = element("thead", "", element("tr", "", ...old, element("th", "number", "Change"), ...now));
  const body = element("tbody");
  for (const row of rows) {
    body.append(makeRow(row));
  }
  return element("section", "", element("h2", "", heading), element("table", hasCalls ? "" : "self-only", head, body));
}

const warnings = page.warnings.map((warning) => element("p", "warning", warning));
byId("tables").append(...warnings, ...page.tables.map(makeTable));
document.querySelector(".rose")?.scrollIntoView({ block: "center" });
