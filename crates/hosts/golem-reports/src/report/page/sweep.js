// Starts a sweep's page: chooses what the heat map shows, and tells of the combination under the pointer.

import { byId, chooser, element, keepDrawn } from "./dom.js";
import { fixed, percent, signed } from "./format.js";
import { cellUnder, drawHeat } from "./heat.js";

/**
 * A combination's place on each axis, its value of each measure, and whether it could be chosen.
 * @typedef {[places: number[], measures: (number | null)[], isEligible: boolean]} Point
 */

/** @type {{axes: {name: string, values: string[]}[], objective: number, points: Point[]}} */
const { axes, objective, points } = JSON.parse(byId("data").textContent ?? "");

/** In the order of a point's measures. @type {{name: string, show: (value: number) => string}[]} */
const MEASURES = [
  { name: "Sharpe ratio", show: (value) => fixed(value, 2) },
  { name: "Return", show: (value) => signed(value, () => `${fixed(value * 100, Math.abs(value) < 1 ? 1 : 0)}%`) },
  { name: "Worst drawdown", show: percent },
  { name: "Fills", show: (value) => fixed(value, 0) },
];

/** @param {Point} point @param {number} measure */
const score = ([, measures, isEligible], measure) => (isEligible ? measures[measure] : null) ?? -Infinity;
/** @param {Point[]} some */
const bestOf = (some) => some.reduce((best, point) => (score(point, objective) > score(best, objective) ? point : best));

/** @param {HTMLElement} root */
function showGrid(root) {
  const best = bestOf(points);
  const names = axes.map(({ name }) => name);
  const [canvas, readout] = [element("canvas"), element("p")];
  const [across, down] = ["Across", "Down"].map((label) => chooser(label, names, () => arrange(label === "Across")));
  const measure = chooser("Colour", MEASURES.map(({ name }) => name), () => arrange(true));
  const others = chooser("Other parameters", ["at their best", "averaged", "as in the best of all"], () => arrange(true));
  const longestFirst = [...axes.keys()].sort((one, other) => axes[other].values.length - axes[one].values.length);
  [across.selectedIndex, down.selectedIndex, measure.selectedIndex] = [longestFirst[0], longestFirst[1] ?? -1, objective];

  /** The combinations in each cell. @type {Map<string, Point[]>} */
  let members = new Map();
  /** @type {import("./heat.js").HeatMap} */
  let map;
  let pointed = [0, 0];
  const cellOf = (/** @type {Point} */ [places]) => [places[across.selectedIndex], places[down.selectedIndex] ?? 0];

  /** @param {Point[]} some */
  function valueOf(some) {
    const counted = others.selectedIndex === 1 ? some : [bestOf(some)];
    const values = counted.map((point) => score(point, measure.selectedIndex)).filter(Number.isFinite);
    return values.length === 0 ? null : values.reduce((sum, value) => sum + value) / values.length;
  }

  /** If both lists name one parameter, the list that was not just chosen gives way. @param {boolean} isAcrossChosen */
  function arrange(isAcrossChosen) {
    if (across.selectedIndex === down.selectedIndex) (isAcrossChosen ? down : across).selectedIndex = (across.selectedIndex + 1) % axes.length;
    const shown = [across.selectedIndex, down.selectedIndex];
    const isLikeBest = (/** @type {Point} */ [places]) => places.every((place, axis) => shown.includes(axis) || place === best[0][axis]);
    members = new Map();
    for (const point of others.selectedIndex === 2 ? points.filter(isLikeBest) : points) {
      const key = String(cellOf(point));
      if (!members.get(key)?.push(point)) members.set(key, [point]);
    }
    const cells = [...members.values()].map((some) => {
      const [column, row] = cellOf(some[0]);
      return { column, row, value: valueOf(some), isBest: best[2] && some.includes(best) };
    });
    const [columns, rows] = shown.map((axis) => axes[axis]?.values ?? [""]);
    map = { names: [names[shown[0]], names[shown[1]] ?? ""], columns, rows, cells, show: MEASURES[measure.selectedIndex].show };
    pointAt(cellOf(best));
  }

  /** @param {number[]} cell */
  function pointAt([column, row]) {
    pointed = [Math.max(0, Math.min(map.columns.length - 1, column)), Math.max(0, Math.min(map.rows.length - 1, row))];
    drawHeat(canvas, map, pointed);
    const some = members.get(String(pointed));
    if (!some) return readout.replaceChildren("No combination here was run.");
    const [places, measures, isEligible] = bestOf(some);
    const figures = MEASURES.map(({ name, show }, place) => `${name} ${measures[place] === null ? "–" : show(measures[place])}`);
    const params = places.map((place, axis) => `${names[axis]} = ${axes[axis].values[place]}`).join(", ");
    const notes = [some.length > 1 ? ` (the best of ${fixed(some.length, 0)} here)` : "", isEligible ? "" : " (too few trades to be chosen)"];
    readout.replaceChildren(element("b", "", params), ...notes, element("br"), figures.join(" · "));
  }

  const follow = (/** @type {PointerEvent} */ event) => {
    const cell = cellUnder(canvas, map, event);
    if (String(cell) !== String(pointed)) pointAt(cell);
  };
  canvas.addEventListener("pointermove", follow);
  canvas.addEventListener("pointerdown", follow);
  canvas.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    pointAt([pointed[0] + move[0], pointed[1] + move[1]]);
  });
  [canvas.tabIndex, canvas.ariaLabel, readout.ariaLive] = [0, "Heat map. The arrows move between its cells.", "polite"];
  const lists = [...(axes.length > 1 ? [across, down] : []), measure, ...(axes.length > 2 ? [others] : [])];
  root.replaceChildren(element("div", "controls", ...lists.map((list) => element("label", "", list.ariaLabel ?? "", list))), canvas, readout);
  arrange(true);
  keepDrawn(root, () => pointAt(pointed));
}

if (points.length > 0 && axes.length > 0) showGrid(byId("heat"));
