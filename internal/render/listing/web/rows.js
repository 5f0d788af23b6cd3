// Makes the elements of lines and instructions.

/** @import { EventData, Row } from "listing/types.js" */

import { page } from "listing/types.js";
import { element } from "page/dom.js";
import { spellCount, spellPercent } from "page/spell.js";

/** @param {Row} row */
export function placeOf(row) {
  return row.line === 0 ? "no line" : `${fileOf(row)}:${row.line}`;
}

/** @param {Row} row */
function fileOf({ file }) {
  return page.files[file].slice(page.files[file].lastIndexOf("/") + 1);
}

/**
 * Spells out what a row shortens.
 * @param {Row} row
 */
function wholeNames(row) {
  const names = [
    row.target && `to ${page.functions[row.target].name}`,
    row.function && `in ${page.functions[row.function].name}`,
    row.line && `${page.files[row.file]}:${row.line}`,
  ];
  return names.filter(Boolean).join("\n");
}

/**
 * Shares are of the function's total, so that self and total can be compared.
 * @param {Row} row
 * @param {EventData} event
 * @param {...HTMLElement} cells
 */
function makeRow(row, event, ...cells) {
  const { samples, self, total, hot } = row;
  const shares = [self, total].map((weight) => {
    const cell = element("span", "number", weight ? spellPercent(weight, event.weight) : "");
    if (weight) {
      cell.classList.add("bar");
      cell.style.setProperty("--share", String(weight / event.weight));
    }
    return cell;
  });
  const count = element("span", "number samples", samples ? spellCount(samples) : "");
  const metrics = (page.columns ?? []).map((_, i) => element("span", "number metric", row.cells?.[i] ?? ""));
  const made = element("div", "row", ...shares, count, ...metrics, ...cells);
  made.role = "option";
  made.title = wholeNames(row);
  made.classList.toggle("hot", hot === true);
  made.classList.toggle("cold", !total && !row.cells);
  return made;
}

/**
 * @param {Row[]} lines
 * @param {EventData} event
 * @returns {HTMLElement[]} one for each line
 */
export function makeLines(lines, event) {
  /** @type {(Row | undefined)[]} the latest line at each depth */
  const latest = [];
  let margin = "";
  return lines.map((line) => {
    const depth = line.depth ?? 0;
    if (depth === 0) {
      margin = /^\s*/.exec(line.text)?.[0] ?? "";
    }
    const text = element("span", depth > 0 ? "text inlined" : "text", line.text.trimStart());
    text.style.setProperty("--depth", String(depth));
    const code = element("span", "code", element("span", "margin", margin), text);
    const number = element("span", "number faint", line.line === 0 ? "?" : String(line.line));
    const made = makeRow(line, event, number, code);
    const before = latest[depth];
    const isNewCall = depth > 0 && before?.function !== line.function;
    const isNewFile = line.line > 0 && (isNewCall || line.file !== (before ?? lines[0]).file);
    if (isNewCall || isNewFile) {
      const callee = isNewCall ? element("span", "callee", `inlined ${page.functions[line.function].label}`) : "";
      const origin = element("span", "origin faint", callee, isNewFile ? element("span", "file", fileOf(line)) : "");
      origin.style.setProperty("--depth", String(depth));
      made.append(origin);
    }
    latest.splice(depth, latest.length, line);
    return made;
  });
}

/**
 * A jump within the function is a link, whose data-target is the index of its instruction.
 * @param {EventData} event
 * @returns {HTMLElement[]} one for each instruction
 */
export function makeInstructions(event) {
  const instructions = event.instructions ?? [];
  const builds = instructions.filter(({ build }) => build !== undefined).length;
  const indexes = new Map(builds > 0 ? [] : instructions.map(({ address }, i) => [address, i]));
  return instructions.map((instruction, i) => {
    const text = element("span", "text", instruction.text);
    const jump = /^(.*[ ,])(0x[\da-f]+)$/.exec(instruction.text);
    if (jump && instruction.target !== undefined && indexes.has(jump[2])) {
      const link = element("a", "", jump[2]);
      link.dataset.target = String(indexes.get(jump[2]));
      text.replaceChildren(jump[1], link);
    }
    if (instruction.target !== undefined) {
      const { target, offset = "" } = instruction;
      const label = target === 0 && offset ? "" : page.functions[target].label;
      text.append(element("span", label ? "target" : "faint", ` <${label}${offset}>`));
    }
    const before = instructions[i - 1];
    const isNewLine = before?.file !== instruction.file || before.line !== instruction.line;
    const notes = [
      instruction.build && `build ${instruction.build}`,
      isNewLine && instruction.line > 0 && placeOf(instruction),
    ];
    const code = element("span", "code", text, element("span", "place faint", notes.filter(Boolean).join(", ")));
    return makeRow(instruction, event, element("span", "number faint", instruction.address ?? ""), code);
  });
}
