// Numbers and times as text. Times are Unix seconds, and are shown in UTC.

export const [MINUTE, HOUR, DAY] = [60, 3600, 86400];

/** @type {Intl.NumberFormat[]} */
const formats = [];

/** @param {number} value @param {number} decimals */
export function fixed(value, decimals) {
  if (Math.abs(value) >= 1e15 || decimals > 12) return value.toExponential(3);
  formats[decimals] ??= new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return formats[decimals].format(value).replace(/^-(?=[0.]+$)/, "");
}

/** With at least this many significant digits, and no zeros after the second decimal. @param {number | null} value */
export function figure(value, digits = 6) {
  if (value === null) return "–";
  const decimals = value === 0 ? 2 : Math.max(2, digits - 1 - Math.floor(Math.log10(Math.abs(value))));
  return fixed(value, decimals).replace(/(\.\d\d\d*?)0+$/, "$1");
}

/** @param {number | null} share */
export const percent = (share) => (share === null ? "–" : `${fixed(share * 100, 2)}%`);

/** @param {number | null} value @param {(value: number | null) => string} show */
export const signed = (value, show) => (value !== null && value > 0 ? "+" : "") + show(value);

/** The class that colours a gain or a loss. @param {number | null} change */
export const tone = (change) => (change ? (change < 0 ? "loss" : "gain") : "");

/** To the minute, or to the second if it has any. @param {number} time */
export const moment = (time) => new Date(time * 1000).toISOString().slice(0, time % MINUTE ? 19 : 16).replace("T", " ");

/** In the largest unit that suits it, as `4h` or `2.5d`. @param {number} seconds */
export function lasting(seconds) {
  const place = [DAY, HOUR, MINUTE].findIndex((unit) => seconds >= unit);
  return place < 0 ? `${seconds}s` : `${Number((seconds / [DAY, HOUR, MINUTE][place]).toFixed(1))}${"dhm"[place]}`;
}
