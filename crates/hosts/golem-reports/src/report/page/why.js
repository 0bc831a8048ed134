// Why a trade was made: the rules that were read, and the values that they read.

import { element } from "./dom.js";
import { figure, fixed, moment } from "./format.js";
import { kindOf } from "./pane.js";

/** @param {import("./run.js").Trade} trade @param {import("./run.js").Run} run */
export function explanation(trade, { markets, quote }) {
  const { cause, decided } = trade;
  const what = trade.words || `${trade.action} ${figure(trade.quantity)} ${markets[trade.market]} at ${figure(trade.price)}`;
  const cost = trade.cost > 0 ? ` · cost ${fixed(trade.cost, trade.cost < 0.01 ? 4 : 2)} ${quote}` : "";
  const rules = cause.rules.map(({ name, text, outcome, isSender }) =>
    element("li", isSender ? "sender" : "", element("b", "", name), ` ${outcome}`, element("code", "", text)));
  const readings = cause.readings.map(([name, isPercent], place) => {
    const value = trade.readings[place];
    const shown = value === null ? "no value yet" : isPercent ? `${figure(value * 100, 4)}%` : figure(value, 7);
    return element("div", "", element("dt", "", name), element("dd", "", shown));
  });
  const read = decided === null ? [] : [element("p", "muted", `At the close of ${moment(decided)} it read:`), element("dl", "", ...readings)];
  return element(
    "article",
    "",
    element("h3", `mark ${kindOf(trade)}`, what),
    element("p", "muted", `${moment(trade.time)} UTC${cost}`),
    element("p", "", cause.sentence),
    element("ul", "", ...rules),
    ...read,
  );
}
