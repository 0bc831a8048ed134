// Shows the values under the pointer on the small charts that `chart.rs` draws. They are complete without it.

import { element } from "./dom.js";
import { figure, moment, percent } from "./format.js";

/** @typedef {{period: [number, number], percent: boolean, times: number[], lines: [string, number[]][]}} Readout */

/** @param {HTMLElement} plot */
export function addReadout(plot) {
  /** @type {Readout} */
  const { period: [start, end], percent: isPercent, times, lines } = JSON.parse(plot.dataset.readout ?? "");
  if (times.length === 0) return;
  const box = element("div");
  const cursor = element("div", "cursor", box);
  plot.addEventListener("pointerleave", () => cursor.remove());
  plot.addEventListener("pointermove", (event) => {
    const area = plot.getBoundingClientRect();
    const time = start + ((end - start) * (event.clientX - area.left)) / area.width;
    const distances = times.map((other) => Math.abs(other - time));
    const at = distances.indexOf(Math.min(...distances));
    const across = (times[at] - start) / (end - start);
    const values = lines.map(([label, values]) => `${label}: ${(isPercent ? percent : figure)(values[at])}`);
    box.textContent = [`${moment(times[at])} UTC`, ...values].join("\n");
    cursor.style.left = `${across * 100}%`;
    cursor.classList.toggle("flipped", across > 0.5);
    plot.append(cursor);
  });
}
