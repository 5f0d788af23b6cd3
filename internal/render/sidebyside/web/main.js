// Draws each table, and opens at the first row that rose.

import { data } from "page/data.js";
import { button, byId, element } from "page/dom.js";

/** @typedef {{depth: number, label: string, name: string}} Inlined */
/** @typedef {{place: string, inlined: Inlined | null, text: string, self: string, total: string, share: number}} Half */
/** @typedef {{sides: (Half | null)[], change: string, rose?: boolean, edited?: boolean}} Row */
/** @typedef {{heading: string, hasCalls: boolean, rows: Row[]}} Table */

const page = /** @type {{sides: string[], warnings: string[], tables: Table[]}} */ (data);

/**
 * Makes what stands before an inlined line: its function's label, which a click makes the whole name.
 * @param {Inlined} inlined
 */
function makeCallee({ depth, label, name }) {
  const callee = button("callee", () => callee.replaceChildren(callee.textContent === name ? label : name), label);
  return ["│ ".repeat(depth), callee, " "];
}

/**
 * @param {Half | null} half
 * @param {string} side its class
 */
function makeHalf(half, side) {
  const self = element("td", "number self bar", half?.self ?? "");
  self.style.setProperty("--share", String(half?.share ?? 0));
  const callee = half?.inlined ? makeCallee(half.inlined) : [];
  return [
    self,
    element("td", "number total", half?.total ?? ""),
    element("td", `number faint place ${side}`, half?.place ?? ""),
    element("td", half ? `text ${side}` : "text absent", ...callee, half?.text ?? ""),
  ];
}

/** @param {Row} row */
function makeRow({ sides, change, rose, edited }) {
  const mark = element("td", rose ? "number bad" : "number faint", rose ? `▲ ${change}` : change);
  const made = element("tr", "", ...makeHalf(sides[0], "old"), mark, ...makeHalf(sides[1], "new"));
  made.classList.toggle("rose", rose === true);
  made.classList.toggle("edited", edited === true);
  made.classList.toggle("repeats", !edited && sides[1] !== null && (sides[1].text !== "" || !sides[0]?.text));
  return made;
}

/** @param {Table} table */
function makeTable({ heading, hasCalls, rows }) {
  const [old, now] = [`Old: ${page.sides[0]}`, `New: ${page.sides[1]}`].map((name) => [
    element("th", "number self", "Self"),
    element("th", "number total", "Total"),
    element("th", "number place", "Line"),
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
