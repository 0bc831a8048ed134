// The tables of round trips and of orders. Choosing a row says why, and brings the chart there.

import { button, chooser, element } from "./dom.js";
import { figure, fixed, lasting, moment, percent, signed, tone } from "./format.js";
import { kindOf } from "./pane.js";
import { candleAt } from "./run.js";
import { Table } from "./table.js";
import { explanation } from "./why.js";

/** @typedef {import("./run.js").Run} Run @typedef {import("./run.js").Trade} Trade @typedef {import("./run.js").Trip} Trip */

/** Money in a quote token such as BTC needs more decimals than in dollars. @param {number | null} amount */
const money = (amount) => (amount !== null && Math.abs(amount) >= 1 ? fixed(amount, 2) : figure(amount, 3));

/** @param {Run} run @returns {import("./table.js").Column<{market: number}>[]} */
const marketColumn = ({ markets }) => (markets.length > 1 ? [{ name: "Market", text: (row) => markets[row.market], style: "words" }] : []);

/** @param {Run} run @returns {import("./table.js").Column<Trip>[]} */
function tripColumns(run) {
  const held = (/** @type {Trip} */ trip) => (trip.closed === null ? null : trip.closed - trip.opened);
  return [
    { name: "Opened", text: (trip) => moment(trip.opened), value: (trip) => trip.opened },
    ...marketColumn(run),
    { name: "Closed by", text: (trip) => (trip.closed === null ? "still open" : (trip.trades.at(-1)?.cause.sender ?? "")), style: "words minor" },
    { name: "Held", text: (trip) => (trip.closed === null ? "open" : lasting(trip.closed - trip.opened)), value: held, style: run.markets.length > 1 ? "minor" : "" },
    { name: "Worst", text: (trip) => percent(trip.worst), value: (trip) => trip.worst, style: "minor" },
    { name: "Return", text: (trip) => signed(trip.change, percent), value: (trip) => trip.change, tint: (trip) => tone(trip.change) },
    { name: "Profit", text: (trip) => signed(trip.profit, money), value: (trip) => trip.profit, tint: (trip) => tone(trip.profit) },
  ];
}

/** @param {Run} run @returns {import("./table.js").Column<Trade>[]} */
function tradeColumns(run) {
  return [
    { name: "Time", text: (trade) => moment(trade.time), value: (trade) => trade.time },
    ...marketColumn(run),
    { name: "Action", text: (trade) => trade.action, tint: (trade) => `mark ${kindOf(trade)}`, style: "words" },
    { name: "Rule", text: (trade) => trade.cause.sender, style: "words minor" },
    { name: "Price", text: (trade) => figure(trade.price), value: (trade) => trade.price },
    { name: "Worth", text: (trade) => money(trade.worth), value: (trade) => trade.worth, style: run.markets.length > 1 ? "minor" : "" },
    { name: "Cost", text: (trade) => money(trade.cost), value: (trade) => trade.cost, style: "minor" },
  ];
}

/** @param {HTMLElement} root @param {Run} run @param {import("./chart.js").Chart} chart */
export function listTrades(root, run, chart) {
  const step = (/** @type {number} */ rows) => () => (trips.root.hidden ? trades : trips).step(rows);
  const steps = element("span", "buttons", button("‹", step(-1), "Previous trade"), button("›", step(1), "Next trade"));
  const heading = element("span", "heading", "Why");
  const story = element("div", "", element("p", "muted", "Choose a row, or a mark on the chart, to see why it was traded."));
  const why = element("aside", "why", element("div", "pager", heading, steps), story);
  story.ariaLive = "polite";
  const trips = new Table(run.trips, tripColumns(run), (trip) => {
    trips.mark(trip);
    tell(trip.trades, `${signed(trip.profit, money)} ${run.quote}${trip.closed === null ? " so far" : ""}`, tone(trip.profit));
    go({ from: trip.opened, to: trip.closed === null ? chart.whole.to : trip.closed + run.step }, trip.market, trip.trades);
  });
  const trades = new Table(run.trades, tradeColumns(run), (trade) => {
    trades.mark(trade);
    tell([trade]);
    const from = run.times[candleAt(run.times, trade.during)];
    go({ from, to: Math.max(from + run.step, trade.time) }, trade.market, [trade]);
  });
  const tables = [trips, trades];
  const tabs = ["Round trips", "Orders"].map((name, place) => button(name, () => open(place)));

  /** @param {number} wanted */
  function open(wanted) {
    tables.forEach((table, place) => (table.root.hidden = place !== wanted));
    tabs.forEach((tab, place) => (tab.ariaPressed = String(place === wanted)));
  }

  /** @param {Trade[]} chosen */
  function tell(chosen, result = "", tint = "") {
    heading.replaceChildren("Why", element("b", tint, result));
    story.replaceChildren(...chosen.map((trade) => explanation(trade, run)));
  }

  /** @param {import("./scales.js").Period} period @param {number} market @param {Trade[]} chosen */
  function go(period, market, chosen) {
    chart.visit(period, market, chosen);
    chart.draw();
    const { box } = chart.pricePane();
    const isCutOff = box.getBoundingClientRect().top < parseFloat(getComputedStyle(box).scrollMarginTop);
    if (isCutOff || why.getBoundingClientRect().bottom > innerHeight) box.scrollIntoView();
  }

  chart.onMark = (trade) => {
    open(1);
    trades.mark(trade);
    tell([trade]);
    [chart.chosen, chart.shaded] = [[trade], null];
    chart.redraw();
  };
  const senders = [...new Set(run.trades.map((trade) => trade.cause.sender))];
  const narrow = () => {
    const [market, sender] = [byMarket.selectedIndex - 1, senders[bySender.selectedIndex - 1]];
    const isWanted = (/** @type {Trade} */ trade) => sender === undefined || trade.cause.sender === sender;
    trades.filter((trade) => (market < 0 || trade.market === market) && isWanted(trade));
    trips.filter((trip) => (market < 0 || trip.market === market) && (sender === undefined || trip.trades.some(isWanted)));
  };
  const byMarket = chooser("Trades in", ["All markets", ...run.markets], narrow);
  const bySender = chooser("Trades by", ["All rules", ...senders], narrow);
  [byMarket.hidden, bySender.hidden, tabs[0].hidden] = [run.markets.length < 2, senders.length < 2, run.trips.length === 0];
  // Round trips say little of a strategy that provides liquidity or borrows.
  open(run.trips.length > 0 && run.trades.every((trade) => !trade.words) ? 0 : 1);
  const controls = element("div", "controls", element("span", "buttons", ...tabs), byMarket, bySender);
  root.replaceChildren(element("div", "list", controls, trips.root, trades.root), why);
}
