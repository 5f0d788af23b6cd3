// Says in words what a box or a function is, and what it costs.

/** @import { Box } from "flamegraph/boxes.js" */
/** @import { Scene } from "flamegraph/scene.js" */
/** @import { Unit } from "page/spell.js" */
/** @import { Change } from "flamegraph/types.js" */

import { NO_FRAME } from "flamegraph/boxes.js";
import { frames } from "flamegraph/profile.js";
import { element } from "page/dom.js";
import { plural, spellChange, spellCost, spellPercent, spellWeight } from "page/spell.js";

/**
 * @param {Box} box
 * @param {Scene} scene
 */
export function describeBox(box, scene) {
  const costs = element("div", "costs", ...spellCosts(box, scene).map((text) => element("span", "", text)));
  if (box.frame === NO_FRAME) {
    const name = element("strong", "", `${plural(box.children.length, "frame")} too narrow to draw`);
    return [element("div", "title", name, element("span", "faint", "zoom in to see more")), costs];
  }
  const [title, ...fullName] = describeFrame(box.frame);
  return [title, costs, ...fullName];
}

/** @param {number} id */
export function describeFrame(id) {
  const { name, short, image, source } = frames[id];
  const places = [image ?? (id === 0 ? "" : "process"), source].flatMap((text) => text || []);
  const title = element("div", "title", element("strong", "", short ?? name));
  title.append(...places.map((text) => element("span", "faint", text)));
  return short ? [title, element("code", "full-name", name)] : [title];
}

/**
 * @param {Box} box
 * @param {Scene} scene
 */
function spellCosts(box, { event: { unit, changes, hasStacks }, costs: { samples, weight, old } }) {
  if (old) {
    const here = `Here, with all below: ${spellDifference(box.total(old), box.total(weight), unit)}`;
    const change = changes?.get(box.frame);
    if (!change) {
      return [here];
    }
    return [`Its own code, in all stacks: ${spellDifference(change.old, change.new, unit)}, ${judge(change)}`, here];
  }
  const total = box.total(weight);
  const costs = [`Total ${spellPercent(total, weight.all)}: ${spellCost(box.total(samples), total, unit)}`];
  if (box.self?.(samples)) {
    costs.push(
      `Self ${spellPercent(box.self(weight), weight.all)}: ${spellCost(box.self(samples), box.self(weight), unit)}`,
    );
  }
  return !hasStacks && box.self?.(samples) === box.total(samples) ? costs.slice(-1) : costs;
}

/** @param {Change} change */
function judge({ verdict, ignored }) {
  return (verdict === "noise" ? "not significant" : "significant") + (ignored ? ", ignored" : "");
}

/**
 * @param {number} before
 * @param {number} after
 * @param {Unit} unit
 */
function spellDifference(before, after, unit) {
  const change = spellChange(Math.round(before), Math.round(after));
  return `${spellWeight(before, unit)} → ${spellWeight(after, unit)} (${change})`;
}
