// The line above a pane, which names what is drawn and gives its values under the pointer.

import { button, element } from "./dom.js";
import { figure, percent } from "./format.js";
import { candleOf, kindOf } from "./pane.js";

const MARK_NAMES = { buy: "▲ buy", sell: "▼ sell", move: "◆ pool or lender", liquidation: "✖ liquidation" };

/** A press on a line's name hides it. @param {import("./run.js").Pane} pane @param {import("./run.js").Trade[]} trades @param {() => void} onToggle */
export function legend(pane, trades, onToggle) {
  const [note, prices, range] = [element("span"), element("span", "prices"), element("span")];
  const entries = pane.lines.map((line) => {
    const entry = { line, isShown: true, value: element("output"), toggle: button(line.name, toggle) };
    function toggle() {
      entry.isShown = !entry.isShown;
      entry.toggle.ariaPressed = String(entry.isShown);
      onToggle();
    }
    entry.toggle.ariaPressed = "true";
    entry.toggle.style.setProperty("--tint", `var(--${line.tint})`);
    entry.toggle.prepend(element("i", "stroke"));
    entry.toggle.append(entry.value);
    return entry;
  });
  const kinds = new Set(pane.size === "price" ? trades.filter((trade) => trade.market === pane.market).map(kindOf) : []);
  const marks = [...kinds].map((kind) => element("span", `mark ${kind}`, MARK_NAMES[kind]));
  return {
    root: element("div", "legend", element("b", "", pane.title), note, ...marks, prices, ...entries.map((entry) => entry.toggle), range),
    shownLines: () => entries.filter((entry) => entry.isShown).map((entry) => entry.line),
    note: (/** @type {string} */ text) => (note.textContent = text),
    /** @param {import("./scales.js").Group} group */
    read(group) {
      for (const { line, value } of entries) value.textContent = (pane.isPercent ? percent : figure)(line.values[group.last]);
      const candle = pane.candles.length > 0 ? candleOf(pane.candles, group) : null;
      prices.textContent = candle?.map((price, place) => `${"OHLC"[place]} ${figure(price)}`).join("  ") ?? "";
      const ends = pane.range.map((values) => figure(values[group.last]));
      if (ends.length > 0) range.replaceChildren(element("i", "block own"), `range ${ends[0] === "–" ? "–" : ends.join(" to ")}`);
    },
  };
}
