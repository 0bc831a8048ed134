// The run, as `explorer.rs` wrote it into the page.

/**
 * @typedef {(number | null)[]} Values One for each candle, or null where there is none.
 * @typedef {{name: string, tint: string, isFilled: boolean, values: Values}} Line
 * @typedef {object} Pane
 * @property {string} title
 * @property {number | null} market The market that it is shown with, or null for all.
 * @property {"price" | "equity" | "minor"} size
 * @property {boolean} isPercent
 * @property {number[]} levels Values that get a dashed line.
 * @property {Values[]} candles Open, high, low and close, or nothing.
 * @property {Values | null} volume
 * @property {Values[]} range The two ends of a liquidity range, or nothing.
 * @property {Line[]} lines
 *
 * @typedef {object} Cause What many orders have in common.
 * @property {string} sender
 * @property {string} sentence
 * @property {{name: string, text: string, outcome: string, isSender: boolean}[]} rules
 * @property {[name: string, isPercent: boolean][]} readings
 *
 * @typedef {object} Trade A fill, a move into or out of a pool or a lender, or a liquidation.
 * @property {number} time
 * @property {number} during A time inside the bar that it happened in.
 * @property {number} market
 * @property {string} action
 * @property {number | null} quantity
 * @property {number} price
 * @property {number} worth
 * @property {number} cost
 * @property {string} words What it did, unless it is a plain fill.
 * @property {Cause} cause
 * @property {number | null} decided The close that its readings are from.
 * @property {Values} readings
 *
 * @typedef {object} Trip A round trip.
 * @property {number} market
 * @property {number} opened
 * @property {number | null} closed
 * @property {number} profit
 * @property {number | null} change
 * @property {number | null} worst
 * @property {Trade[]} trades Its first fill and its last, if the page has them.
 *
 * @typedef {object} Run
 * @property {number} step The length of a candle.
 * @property {number[]} times When each candle opened.
 * @property {string} quote
 * @property {string[]} markets
 * @property {Pane[]} panes
 * @property {Trade[]} trades
 * @property {Trip[]} trips
 */

/** Undoes `pack` in `packing.rs`. @param {{decimals: number, changes: Values}} packed */
function unpack({ decimals, changes }) {
  const unit = 10 ** decimals;
  let total = 0;
  return changes.map((change) => (change === null ? null : (total += change) / unit));
}

/** @param {string} json @returns {Run} */
export function readRun(json) {
  const run = JSON.parse(json);
  run.times = unpack(run.times).map((offset, place) => (offset ?? 0) + place * run.step);
  for (const pane of run.panes) {
    pane.candles = pane.candles.map(unpack);
    pane.volume &&= unpack(pane.volume);
    pane.range = pane.range.map(unpack);
    for (const line of pane.lines) line.values = unpack(line.values);
  }
  run.trades = run.trades.map((/** @type {any[]} */ row) => {
    const [time, market, action, quantity, price, worth, cost, words, cause, age, readings] = row;
    const decided = age === null ? null : time - age;
    // A liquidation is booked at the close of its bar.
    const during = action === "liquidation" ? time - 1 : time;
    return { time, during, market, action, quantity, price, worth, cost, words, cause: run.causes[cause], decided, readings };
  });
  run.trips = run.trips.map((/** @type {any[]} */ row) => {
    const [market, opened, closed, profit, change, worst, places] = row;
    return { market, opened, closed, profit, change, worst, trades: places.map((/** @type {number} */ place) => run.trades[place]) };
  });
  return run;
}

/** The place of the last candle that opened by this time, or 0. @param {number[]} times @param {number} time */
export function candleAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}
