// Starts the report of a run. Without scripts, the page still has its figures, its tables and a fixed chart.

import { Chart } from "./chart.js";
import { byId } from "./dom.js";
import { addReadout } from "./readouts.js";
import { readRun } from "./run.js";
import { listTrades } from "./trades.js";

const theRun = readRun(byId("data").textContent ?? "");
if (theRun.times.length > 0) {
  const chart = new Chart(byId("chart"), theRun);
  if (theRun.trades.length > 0) listTrades(byId("trades"), theRun, chart);
  document.body.classList.add("scripted");
  // A month or a drawdown in a table leads to its part of the chart.
  for (const link of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-from]"))) {
    link.addEventListener("click", () => {
      chart.visit({ from: Date.parse(link.dataset.from ?? "") / 1000, to: Date.parse(link.dataset.to ?? "") / 1000 });
      byId("chart").scrollIntoView();
    });
  }
}
for (const plot of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".plot"))) addReadout(plot);
