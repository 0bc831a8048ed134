// The chart: panes that share one period, and the controls that choose it.

import { button, chooser, element, keepDrawn } from "./dom.js";
import { DAY, lasting, moment } from "./format.js";
import { steer } from "./gestures.js";
import { legend } from "./legend.js";
import { drawPane } from "./pane.js";
import { candleAt } from "./run.js";
import { candleLength, grouped, timeTicks } from "./scales.js";

/** @typedef {import("./scales.js").Period} Period @typedef {import("./run.js").Trade} Trade */

/** In pixels: the labels at the right, the narrowest candle, and how near a tap must be to a mark. */
const [GUTTER, CANDLE_WIDTH, REACH] = [58, 4, 18];
const FEWEST_CANDLES = 12;
const PRESETS = { "1D": DAY, "1W": 7 * DAY, "1M": 30 * DAY, "1Y": 365 * DAY };

export class Chart {
  market = 0;
  /** @type {Trade[]} */
  chosen = [];
  /** @type {Period | null} */
  shaded = null;
  /** @type {import("./pane.js").Mark[]} */
  marks = [];
  /** @type {import("./scales.js").Group[]} */
  candles = [];
  isDue = false;
  /** Called when a mark is pressed. @type {(trade: Trade) => void} */
  onMark = () => {};

  /** @param {HTMLElement} root @param {import("./run.js").Run} run */
  constructor(root, run) {
    this.run = run;
    const lastClose = run.times[run.times.length - 1] + run.step;
    // An order from the last close fills after it.
    this.whole = { from: run.times[0], to: Math.max(lastClose, (run.trades.at(-1)?.time ?? 0) + run.step / 2) };
    this.period = this.whole;
    this.panes = run.panes.map((pane) => {
      const [key, canvas] = [legend(pane, run.trades, () => this.redraw()), element("canvas")];
      canvas.role = "img";
      canvas.ariaLabel = pane.title;
      return { pane, key, canvas, box: element("div", `pane ${pane.size}`, key.root, canvas) };
    });
    this.dates = element("span", "dates");
    this.pointed = element("span");
    this.cursor = element("div", "cursor", this.pointed);
    this.axes = [element("div", "axis"), element("div", "axis")];
    const boxes = (/** @type {boolean} */ isOfMarket) => this.panes.filter(({ pane }) => (pane.market !== null) === isOfMarket).map(({ box }) => box);
    this.area = element("div", "panes", ...boxes(false), this.axes[0], ...boxes(true), this.axes[1], this.cursor);
    this.area.tabIndex = 0;
    this.area.role = "group";
    this.area.ariaLabel = "Chart. Plus and minus zoom, the arrows pan, and 0 shows everything.";
    this.markets = chooser("Market", run.markets, (market) => this.show(this.period, market));
    this.markets.hidden = run.markets.length < 2;
    root.replaceChildren(this.toolbar(), this.area);
    steer(this.area, this.steering());
    keepDrawn(this.area, () => this.redraw());
    this.draw();
  }

  toolbar() {
    const presets = Object.entries(PRESETS).filter(([, length]) => length >= FEWEST_CANDLES * this.run.step && length < this.whole.to - this.whole.from);
    const showLength = (/** @type {number} */ length) => this.zoom(length / (this.period.to - this.period.from), this.isWhole() ? 1 : 0.5);
    const buttons = [
      ...presets.map(([name, length]) => button(name, () => showLength(length))),
      button("All", () => this.show(this.whole)),
      button("−", () => this.zoom(2, 0.5), "Zoom out"),
      button("+", () => this.zoom(0.5, 0.5), "Zoom in"),
    ];
    return element("div", "toolbar", this.markets, this.dates, element("span", "buttons", ...buttons));
  }

  /** @returns {import("./gestures.js").Steering} */
  steering() {
    return {
      placeOf: (event) => (event.clientX - this.area.getBoundingClientRect().left) / this.width(),
      zoom: (factor, place) => this.zoom(factor, place),
      pan: (distance) => {
        const from = Math.max(this.whole.from, Math.min(this.whole.to, this.timeAt(distance)));
        this.show({ from, to: from + this.period.to - this.period.from });
      },
      isWhole: () => this.isWhole(),
      select: (one, other, isDone) => {
        const period = { from: this.timeAt(Math.min(one, other)), to: this.timeAt(Math.max(one, other)) };
        this.shaded = isDone ? null : period;
        this.show(isDone ? period : this.period);
      },
      reset: () => this.show(this.whole),
      point: (place) => this.point(place),
      tap: (event) => this.tap(event),
    };
  }

  width = () => Math.max(1, this.area.clientWidth - GUTTER);
  isWhole = () => this.period.to - this.period.from >= this.whole.to - this.whole.from;
  timeAt = (/** @type {number} */ place) => this.period.from + place * (this.period.to - this.period.from);
  x = (/** @type {number} */ time) => ((time - this.period.from) / (this.period.to - this.period.from)) * this.width();

  /** The nearest length of time that can be shown. @param {number} length */
  allowed(length) {
    return Math.min(this.whole.to - this.whole.from, Math.max(length, FEWEST_CANDLES * this.run.step));
  }

  /** @param {number} factor @param {number} place */
  zoom(factor, place) {
    const length = this.allowed((this.period.to - this.period.from) * factor);
    const from = this.timeAt(place) - place * length;
    this.show({ from, to: from + length });
  }

  /** Shows a period, or the nearest one that is inside the run. @param {Period} period */
  show(period, market = this.market) {
    const length = Math.round(this.allowed(period.to - period.from));
    const from = Math.round(Math.max(this.whole.from, Math.min(this.whole.to - length, (period.from + period.to - length) / 2)));
    this.period = { from, to: from + length };
    this.market = this.markets.selectedIndex = market;
    this.redraw();
  }

  /** Shades a period, and shows it with some of what came before and after. @param {Period} period @param {Trade[]} chosen */
  visit({ from, to }, market = this.market, chosen = []) {
    const margin = Math.max((to - from) * 0.25, (this.width() / 24) * this.run.step);
    this.chosen = chosen;
    this.shaded = { from, to };
    this.show({ from: from - margin, to: to + margin }, market);
  }

  /** The pane of the chosen market's candles. */
  pricePane() {
    return this.panes.filter(({ pane }) => pane.size === "price")[this.market];
  }

  /** @param {PointerEvent} event */
  tap(event) {
    this.point(this.steering().placeOf(event));
    const { left, top } = this.pricePane().canvas.getBoundingClientRect();
    const distance = (/** @type {import("./pane.js").Mark} */ mark) => Math.hypot(left + mark.x - event.clientX, top + mark.y - event.clientY);
    const [nearest] = this.marks.filter((mark) => distance(mark) < REACH).sort((one, other) => distance(one) - distance(other));
    if (nearest) this.onMark(nearest.trade);
  }

  /** Gives the values at a place in the legends, or with none the last in view. @param {number | null} place */
  point(place) {
    const time = this.timeAt(Math.max(0, Math.min(1, place ?? 1)));
    const group = this.candles.filter(({ from }) => from < time).at(-1) ?? this.candles[0];
    for (const { key, box } of this.panes) if (!box.hidden) key.read(group);
    this.cursor.hidden = place === null;
    this.cursor.style.left = `${Math.max(0, Math.min(this.width(), this.x((group.from + group.to) / 2)))}px`;
    this.cursor.classList.toggle("flipped", (place ?? 0) > 0.5);
    this.pointed.textContent = moment(group.from);
  }

  /** Draws once before the next frame, however often it is called. */
  redraw() {
    if (!this.isDue) requestAnimationFrame(() => this.draw());
    this.isDue = true;
  }

  draw() {
    this.isDue = false;
    const { run, period, x, chosen, shaded } = this;
    const [width, perPixel] = [this.width(), (period.to - period.from) / this.width()];
    const length = candleLength(run.step, perPixel * CANDLE_WIDTH);
    this.candles = grouped(run, period, length);
    const opens = this.candles.map((group) => group.from);
    const inView = run.trades.filter(({ market, time }) => market === this.market && time >= period.from && time <= period.to);
    const trades = inView.map((trade) => {
      const { from, to } = this.candles[candleAt(opens, trade.during)];
      return { trade, time: trade.during < to ? (from + to) / 2 : trade.time };
    });
    const ticks = timeTicks(period, Math.max(4.5, width / 85));
    const frame = { width, x, candles: this.candles, pixels: grouped(run, period, Math.max(run.step, perPixel)), ticks, trades, chosen, shaded };
    for (const { pane, key, canvas, box } of this.panes) {
      box.hidden = pane.market !== null && pane.market !== this.market;
      if (box.hidden) continue;
      const { isLog, marks } = drawPane(canvas, pane, key.shownLines(), frame);
      if (pane.size === "price") this.marks = marks;
      key.note([pane.size === "price" && `${lasting(length)} candles`, isLog && "log scale"].filter(Boolean).join(", "));
    }
    for (const axis of this.axes) {
      axis.replaceChildren(...ticks.filter(([time]) => x(time) > 14).map(([time, text]) => {
        const label = element("span", "", text);
        label.style.left = `${x(time)}px`;
        return label;
      }));
    }
    const shown = (/** @type {number} */ time) => moment(time).slice(0, period.to - period.from > 10 * DAY ? 10 : 16);
    this.dates.textContent = `${shown(period.from)} to ${shown(period.to)} UTC`;
    this.point(null);
  }
}
