// Where times and values fall on a chart, and which of them get a label.

import { DAY, HOUR, MINUTE, fixed } from "./format.js";
import { candleAt } from "./run.js";

/**
 * @typedef {{from: number, to: number}} Period
 * @typedef {Period & {first: number, last: number}} Group Neighbouring candles that are drawn as one, by their places.
 */

const ROUND_LENGTHS = [1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY];
const MONTH = 30.44 * DAY;
/** Unix time began on a Thursday, and weeks begin on Monday. */
const FIRST_MONDAY = 4 * DAY;
/** Values that span more than this ratio are drawn on a log scale, where equal gains look equal. */
const LOG_FROM = 8;

/** The length of the candles to draw: `step` itself, or a round length of at least `least`. @param {number} step @param {number} least */
export function candleLength(step, least) {
  if (step >= least) return step;
  const suits = (/** @type {number} */ length) => length >= least && (length % step === 0 || length >= 6 * step);
  return ROUND_LENGTHS.find(suits) ?? Math.ceil(least / (28 * DAY)) * 28 * DAY;
}

/** The candles of a period, and one more at each end, in groups of a length. @param {import("./run.js").Run} run @param {Period} period @param {number} length */
export function grouped({ times, step }, period, length) {
  /** @type {Group[]} */
  const groups = [];
  const end = Math.min(times.length - 1, candleAt(times, period.to + length) + 1);
  let slot = -Infinity;
  for (let place = candleAt(times, period.from - 2 * length); place <= end; place++) {
    const own = length <= step ? place : Math.floor((times[place] - FIRST_MONDAY) / length);
    if (own !== slot) groups.push({ first: place, last: place, from: times[place], to: 0 });
    slot = own;
    const group = groups[groups.length - 1];
    group.last = place;
    group.to = Math.min(times[place] + step, times[place + 1] ?? Infinity);
  }
  return groups;
}

/** At most `most` round times in a period, each with its label. @param {Period} period @param {number} most @returns {[number, string][]} */
export function timeTicks({ from, to }, most) {
  const rough = (to - from) / most;
  const length = ROUND_LENGTHS.find((round) => round >= rough);
  const months = [1, 2, 3, 6, 12, 24, 60, 120].find((count) => count * MONTH >= rough) ?? 600;
  const stride = length ?? DAY;
  /** @type {[number, string][]} */
  const ticks = [];
  for (let time = Math.ceil((from - FIRST_MONDAY) / stride) * stride + FIRST_MONDAY; time <= to; time += stride) {
    const date = new Date(time * 1000);
    if (!length && (date.getUTCDate() !== 1 || (date.getUTCFullYear() * 12 + date.getUTCMonth()) % months !== 0)) continue;
    const [, day, month, year, clock] = date.toUTCString().split(" ");
    if (!length) ticks.push([time, months < 12 ? `${month} ${year}` : year]);
    else ticks.push([time, time % DAY ? clock.slice(0, length < MINUTE ? 8 : 5) : `${Number(day)} ${month}`]);
  }
  return ticks;
}

/**
 * A scale that fits values from `least` to `most` into a height. Only money compounds, so an oscillator's is never logarithmic.
 * @param {number} least @param {number} most @param {number} height @param {import("./run.js").Pane} pane
 */
export function valueScale(least, most, height, { isPercent, size }) {
  if (least > most) [least, most] = [0, 1];
  const isLog = size !== "minor" && !isPercent && least > 0 && most / least > LOG_FROM;
  const spread = (/** @type {number} */ value) => (isLog ? Math.log10(Math.max(value, least / 10)) : value);
  const span = spread(most) - spread(least);
  const margin = span > Math.abs(spread(most)) * 1e-9 ? (span * 12) / height : Math.abs(most) * 0.01 || 0.01;
  const [low, high] = [spread(least) - margin, spread(most) + margin];
  const count = Math.max(3, height / 36);
  const step = roundStep((high - low) / count);
  const values = isLog ? logTicks(low, high, count) : multiples(step, low, high);
  const label = (/** @type {number} */ value) => {
    const [shown, finest] = [value, isLog ? value : step].map((number) => number * (isPercent ? 100 : 1));
    const decimalsOf = (/** @type {number} */ number) => Math.max(0, -Math.floor(Math.log10(number * 1.001)));
    if (Math.abs(shown) >= 1e10) return shown.toExponential(1);
    if (finest >= 1e5 && !isPercent) return `${fixed(shown / 1e6, decimalsOf(finest / 1e6))}M`;
    return fixed(shown, decimalsOf(finest)) + (isPercent ? "%" : "");
  };
  return {
    isLog,
    y: (/** @type {number} */ value) => ((high - spread(value)) / (high - low)) * height,
    ticks: values.map((value) => ({ value, label: label(value) })),
  };
}

/** @param {number} rough */
function roundStep(rough) {
  const decade = 10 ** Math.floor(Math.log10(rough));
  return decade * ([1, 2, 5].find((digit) => digit * decade >= rough) ?? 10);
}

/** @param {number} step @param {number} low @param {number} high */
function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => (first + place) * step);
}

/** `low` and `high` are powers of ten. @param {number} low @param {number} high @param {number} count */
function logTicks(low, high, count) {
  const digits = (high - low) * 2 <= count ? [1, 2, 5] : [1];
  const powers = multiples(Math.ceil((high - low) / count), Math.floor(low), high);
  return powers.flatMap((power) => digits.map((digit) => digit * 10 ** power)).filter((value) => value >= 10 ** low && value <= 10 ** high);
}
