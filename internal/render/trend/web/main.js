// The trend page: the verdict, the changes, and a plot for each function.

import { byId, element } from "page/dom.js";
import { Fragment } from "page/fragment.js";
import { remember } from "page/remember.js";
import { Card } from "trend/card.js";
import { changesOf } from "trend/changes.js";
import { trend } from "trend/model.js";
import { verdictOf } from "trend/verdict.js";

const label = byId("label", HTMLSelectElement);
const search = byId("search", HTMLInputElement);
const changed = byId("changed", HTMLInputElement);
const recorded = byId("recorded", HTMLInputElement);
const fragment = new Fragment({ label: "", search: "", changed: "", recorded: "", plot: "" }, draw);

/** Those that only some series have, such as host=web1. */
const labels = [...new Set(trend.sections.flatMap((section) => section.labels))]
  .filter((text) => !trend.sections.every((section) => section.labels.includes(text)))
  .sort();

/** @param {string} key */
function pick(key) {
  fragment.change({ plot: key });
  showPicked();
}

function showPicked() {
  document.querySelector(".plot.picked")?.scrollIntoView({ block: "nearest" });
}

const groups = trend.sections.map((section) => {
  const cards = section.plots.map(
    (plot) => new Card(section, plot, (key) => pick(key === fragment.state.plot ? "" : key)),
  );
  const none = element("p", "none faint", "No function matches.");
  const plots = element("div", "plots", ...cards.map((card) => card.element));
  const group = element(
    "section",
    "",
    element("h2", "", section.heading),
    plots,
    none,
    element("p", "faint", section.note),
  );
  byId("sections").append(group);
  return { section, group, cards, none };
});

const drawSeries = remember((/** @type {string} */ wanted) => {
  for (const { section, group } of groups) {
    group.hidden = wanted !== "" && !section.labels.includes(wanted);
  }
  const shown = groups.filter(({ group }) => !group.hidden).map(({ section }) => section);
  byId("changes").replaceChildren(...changesOf(shown, pick));
});

/** @param {Record<"label" | "search" | "changed" | "recorded" | "plot", string>} state */
function draw(state) {
  label.value = labels.includes(state.label) ? state.label : "";
  drawSeries(label.value);
  search.value = state.search;
  changed.checked = state.changed !== "";
  recorded.checked = state.recorded !== "";
  const wanted = state.search.trim().toLowerCase();
  for (const { cards, none } of groups) {
    for (const card of cards) {
      const { plot } = card;
      const matches =
        `${plot.function} ${plot.image}`.toLowerCase().includes(wanted) && (!changed.checked || plot.steps.length > 0);
      card.picked = card.key === state.plot;
      card.element.hidden = !matches && card.key !== state.plot;
    }
    none.hidden = cards.some((card) => !card.element.hidden);
  }
  // All are measured before any is drawn, so that the page is laid out once.
  const measured = groups.flatMap(({ cards }) => cards.map((card) => ({ card, size: card.size })));
  for (const { card, size } of measured) {
    card.draw({ ...size, asRecorded: recorded.checked });
  }
}

byId("verdict").append(...verdictOf(trend));
label.append(...labels.map((text) => new Option(text, text)));
label.hidden = labels.length === 0;
label.addEventListener("change", () => fragment.change({ label: label.value, plot: "" }));
byId("controls").hidden = groups.length === 0;
byId("legend").hidden = groups.length === 0;
search.addEventListener("input", () => fragment.change({ search: search.value, plot: "" }, "typing"));
changed.addEventListener("change", () => fragment.change({ changed: changed.checked ? "1" : "" }));
recorded.addEventListener("change", () => fragment.change({ recorded: recorded.checked ? "1" : "" }));
addEventListener("resize", () => fragment.draw());
fragment.draw();
showPicked();
