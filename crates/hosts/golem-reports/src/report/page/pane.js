// Draws one pane of the chart: its grid, range, candles, lines and marks.

import { colour, freshPen } from "./dom.js";
import { valueScale } from "./scales.js";

/**
 * @typedef {import("./run.js").Values} Values
 * @typedef {import("./run.js").Trade} Trade
 * @typedef {import("./scales.js").Group} Group
 * @typedef {CanvasRenderingContext2D} Pen
 * @typedef {(value: number) => number} Axis
 * @typedef {{trade: Trade, x: number, y: number}} Mark
 *
 * @typedef {object} Frame What all panes share in one drawing.
 * @property {number} width Without the labels at the right.
 * @property {Axis} x
 * @property {Group[]} candles
 * @property {Group[]} pixels
 * @property {[number, string][]} ticks
 * @property {{trade: Trade, time: number}[]} trades Those in view, each at the middle of its candle.
 * @property {Trade[]} chosen
 * @property {import("./scales.js").Period | null} shaded
 */

/** With fewer pixels than this for each mark in view, marks are drawn small. */
const CROWDED = 16;

/** The least and the most of a group's values. They cross if it has none. @param {Values} values @param {{first: number, last: number}} group */
function extent(values, { first, last }) {
  let [least, most] = [Infinity, -Infinity];
  for (let place = first; place <= last; place++) {
    const value = values[place];
    if (value === null) continue;
    if (value < least) least = value;
    if (value > most) most = value;
  }
  return [least, most];
}

/** A group's open, high, low and close, unless its market did not trade. @param {Values[]} candles @param {Group} group */
export function candleOf([opens, highs, lows, closes], group) {
  let { first, last } = group;
  while (first <= last && opens[first] === null) first++;
  while (first <= last && closes[last] === null) last--;
  if (first > last) return null;
  return [Number(opens[first]), extent(highs, group)[1], extent(lows, group)[0], Number(closes[last])];
}

/** @param {import("./run.js").Pane} pane @param {import("./run.js").Line[]} lines @param {Frame} frame @param {number} height */
function fit(pane, lines, { candles, trades }, height) {
  const all = { first: candles[0].first, last: candles[candles.length - 1].last };
  const columns = [...pane.candles.slice(1, 3), ...lines.map((line) => line.values)];
  const ends = columns.flatMap((values) => extent(values, all)).filter(Number.isFinite);
  if (pane.size === "minor") ends.push(...pane.levels);
  let [least, most] = [Math.min(...ends), Math.max(...ends)];
  // A range that is far wider than the prices would flatten them, so it runs off the pane.
  const others = pane.range.flatMap((values) => extent(values, all)).filter((end) => end > least / 1.3 && end < most * 1.3);
  for (const value of pane.size === "price" ? others.concat(trades.map(({ trade }) => trade.price)) : []) {
    [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  return valueScale(least, most, height, pane);
}

/** @param {Pen} pen @param {Values[]} range @param {Frame} frame @param {Axis} y */
function drawRange(pen, [lows, highs], { pixels, x }, y) {
  pen.fillStyle = colour("own");
  for (const { last, from, to } of pixels) {
    const [low, high] = [lows[last], highs[last]];
    if (low === null || high === null) continue;
    const [left, right] = [Math.round(x(from)), Math.round(x(to))];
    const [top, bottom] = [Math.max(y(high), -2), Math.min(y(low), 2000)];
    pen.globalAlpha = 0.13;
    pen.fillRect(left, top, right - left, bottom - top);
    pen.globalAlpha = 0.6;
    for (const edge of [top, bottom]) pen.fillRect(left, edge, right - left, 1);
  }
  pen.globalAlpha = 1;
}

/** Faint bars along the bottom, with no scale. @param {Pen} pen @param {Values} volume @param {Frame} frame @param {number} height */
function drawVolume(pen, volume, { candles, x }, height) {
  const totals = candles.map(({ first, last }) => volume.slice(first, last + 1).reduce((/** @type {number} */ sum, one) => sum + (one ?? 0), 0));
  const scale = (height * 0.16) / Math.max(...totals);
  pen.fillStyle = colour("rule");
  candles.forEach(({ from, to }, place) => pen.fillRect(x(from), height, Math.max(1, x(to) - x(from) - 1), -totals[place] * scale));
}

/** @param {Pen} pen @param {Values[]} prices @param {Frame} frame @param {Axis} y */
function drawCandles(pen, prices, { candles, x }, y) {
  const [rising, falling] = [colour("rising"), colour("falling")];
  for (const group of candles) {
    const candle = candleOf(prices, group);
    if (!candle) continue;
    const [open, high, low, close] = candle.map(y);
    const middle = Math.floor(x((group.from + group.to) / 2));
    const half = Math.min(12, Math.max(1, Math.floor((x(group.to) - x(group.from)) * 0.34)));
    pen.fillStyle = close <= open ? rising : falling;
    pen.fillRect(middle, high, 1, low - high);
    pen.fillRect(middle - half, Math.min(open, close), 2 * half + 1, Math.max(1, Math.abs(close - open)));
  }
}

/** Each pixel gets its least and its most, so that no spike is lost. @param {Pen} pen @param {import("./run.js").Line} line @param {Frame} frame @param {Axis} y */
function drawLine(pen, { values, tint, isFilled }, { pixels, x }, y) {
  /** @type {[number, number][][]} */
  const stretches = [[]];
  for (const group of pixels) {
    const [least, most] = extent(values, group);
    const [across, points] = [x((group.from + group.to) / 2), stretches[stretches.length - 1]];
    const isRising = (values[group.first] ?? 0) <= (values[group.last] ?? 0);
    if (least <= most) points.push([across, y(isRising ? least : most)], [across, y(isRising ? most : least)]);
    else if (points.length > 0) stretches.push([]);
  }
  pen.strokeStyle = pen.fillStyle = colour(tint);
  pen.lineWidth = tint === "own" && !isFilled ? 1.8 : 1.2;
  for (const points of stretches.filter((stretch) => stretch.length > 0)) {
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
    if (!isFilled) continue;
    pen.lineTo(points[points.length - 1][0], y(0));
    pen.lineTo(points[0][0], y(0));
    pen.globalAlpha = 0.14;
    pen.fill();
    pen.globalAlpha = 1;
  }
}

/** Each kind has its own shape, for those who cannot tell the colours apart. Corners are in units of the mark's size. */
const SHAPES = {
  buy: [0, 0, 1, 1.7, -1, 1.7],
  sell: [0, 0, 1, -1.7, -1, -1.7],
  move: [0, -1, 1, 0, 0, 1, -1, 0],
  liquidation: [0, -0.4, 0.8, -1.2, 1.2, -0.8, 0.4, 0, 1.2, 0.8, 0.8, 1.2, 0, 0.4, -0.8, 1.2, -1.2, 0.8, -0.4, 0, -1.2, -0.8, -0.8, -1.2],
};

/** The name of a trade's shape and of its colour. @param {Trade} trade */
export const kindOf = ({ action }) => (action in SHAPES ? /** @type {keyof SHAPES} */ (action) : "move");

/** Returns the marks that it drew: those that would hide each other share one. @param {Pen} pen @param {Frame} frame @param {Axis} y */
function drawMarks(pen, { trades, chosen, width, x }, y) {
  const usualSize = trades.length * CROWDED > width ? 3.2 : 5.5;
  const isProminent = (/** @type {Trade} */ trade) => trade.action === "liquidation" || chosen.includes(trade);
  /** @type {Map<string, Mark>} */
  const spots = new Map();
  for (const { trade, time } of trades) {
    const mark = { trade, x: x(time), y: y(trade.price) };
    spots.set(`${kindOf(trade)} ${isProminent(trade)} ${Math.round(mark.x / 6)} ${Math.round(mark.y / 10)}`, mark);
  }
  const marks = [...spots.values()].sort((one, other) => Number(isProminent(one.trade)) - Number(isProminent(other.trade)));
  const fills = Object.fromEntries(Object.keys(SHAPES).map((kind) => [kind, colour(kind)]));
  pen.strokeStyle = colour("card");
  pen.lineWidth = usualSize / 2.5;
  for (const mark of marks) {
    const [kind, size] = [kindOf(mark.trade), isProminent(mark.trade) ? 8 : usualSize];
    const corners = SHAPES[kind];
    pen.beginPath();
    for (let place = 0; place < corners.length; place += 2) pen.lineTo(mark.x + corners[place] * size, mark.y + corners[place + 1] * size);
    pen.closePath();
    pen.stroke();
    pen.fillStyle = fills[kind];
    pen.fill();
  }
  return marks;
}

/** @param {HTMLCanvasElement} canvas @param {import("./run.js").Pane} pane @param {import("./run.js").Line[]} lines Those that are not hidden. @param {Frame} frame */
export function drawPane(canvas, pane, lines, frame) {
  const [pen, height, { width, x, shaded }] = [freshPen(canvas), canvas.clientHeight, frame];
  const { y, ticks, isLog } = fit(pane, lines, frame, height);
  const labelled = ticks.filter(({ value }) => y(value) > 5 && y(value) < height - 5);
  pen.fillStyle = colour("muted");
  for (const { value, label } of labelled) pen.fillText(label, width + 6, y(value));
  pen.rect(0, 0, width, height);
  pen.clip();
  pen.fillStyle = colour("grid");
  for (const { value } of labelled) pen.fillRect(0, Math.round(y(value)), width, 1);
  for (const [time] of frame.ticks) pen.fillRect(Math.round(x(time)), 0, 1, height);
  pen.fillStyle = colour("shade");
  if (shaded) pen.fillRect(x(shaded.from), 0, Math.max(2, x(shaded.to) - x(shaded.from)), height);
  pen.fillStyle = colour("hold");
  for (const level of pane.levels) for (let left = 0; left < width; left += 8) pen.fillRect(left, Math.round(y(level)), 3, 1);
  if (pane.volume) drawVolume(pen, pane.volume, frame, height);
  if (pane.range.length > 0) drawRange(pen, pane.range, frame, y);
  if (pane.candles.length > 0) drawCandles(pen, pane.candles, frame, y);
  for (const line of lines) drawLine(pen, line, frame, y);
  return { isLog, marks: pane.size === "price" ? drawMarks(pen, frame, y) : [] };
}
