// A table of functions, in which one can be picked.

/** @import { ChangeState } from "flamegraph/types.js" */

import { frames } from "flamegraph/profile.js";
import { button, byId, element } from "page/dom.js";
import { spellCount } from "page/spell.js";

const ROWS_AT_A_TIME = 50;

/**
 * @typedef {object} List
 * @property {(Node | string)[]} headings one for each column, then that of the names
 * @property {number[]} ids the frames
 * @property {(id: number) => HTMLTableCellElement[]} cellsOf
 */

/**
 * @param {List} list
 * @param {ChangeState} change
 */
export function makeList({ headings, ids, cellsOf }, change) {
  const heads = headings.map((heading, i) => element("th", i < headings.length - 1 ? "number" : "", heading));
  const body = element("tbody");
  const more = button("more", addRows);
  const foot = element("td", "faint", ids.length > 0 ? more : "None");
  foot.colSpan = headings.length;
  const table = element("table", "list", element("thead", "", element("tr", "", ...heads)), body);
  table.createTFoot().insertRow().append(foot);

  function addRows() {
    for (const id of ids.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME)) {
      body.append(makeRow(id, cellsOf(id)));
    }
    more.textContent = `${spellCount(ids.length - body.rows.length)} more`;
    foot.hidden = ids.length > 0 && body.rows.length === ids.length;
  }

  addRows();
  body.rows[0]?.setAttribute("tabindex", "0");
  body.addEventListener("click", ({ target }) => {
    change({ pick: /** @type {Element} */ (target).closest("tr")?.dataset.frame ?? "" });
    byId("neighbours").scrollIntoView({ block: "nearest" });
  });
  body.addEventListener("keydown", press);
  return table;
}

/**
 * @param {number} id
 * @param {HTMLTableCellElement[]} cells
 */
function makeRow(id, cells) {
  const frame = frames[id];
  const name = element("td", `name ${frame.kind}`, frame.label ?? frame.name);
  const row = element("tr", "", ...cells, name);
  row.title = `${frame.name}\n${frame.image}`;
  row.dataset.frame = String(id);
  row.tabIndex = -1;
  return row;
}

/**
 * The table is one stop for the tab key, within which the arrows move.
 * @param {KeyboardEvent} key
 */
function press(key) {
  const row = /** @type {HTMLElement} */ (key.target);
  const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[key.key];
  if (next instanceof HTMLElement) {
    row.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
    key.preventDefault();
  } else if (key.key === "Enter") {
    row.click();
  }
}

/**
 * @param {string} text
 * @param {number} [share] from 0 to 1, for a bar behind the text
 */
export function numberCell(text, share) {
  const cell = element("td", "number", text);
  if (share) {
    cell.classList.add("bar");
    cell.style.setProperty("--share", String(share));
  }
  return cell;
}
