// Shows a chart's values under the pointer. The page is complete without it.

/** @typedef {{period: [number, number], percent: boolean, times: number[], lines: [string, number[]][]}} Readout */

for (const plot of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".plot"))) {
  /** @type {Readout} */
  const { period: [start, end], percent, times, lines } = JSON.parse(plot.dataset.readout ?? "");
  if (times.length === 0) continue;
  const format = new Intl.NumberFormat("en", percent
    ? { style: "percent", maximumFractionDigits: 1 }
    : { maximumSignificantDigits: 6 });
  const cursor = document.createElement("div");
  const box = cursor.appendChild(document.createElement("div"));
  cursor.className = "cursor";
  plot.addEventListener("pointerleave", () => cursor.remove());
  plot.addEventListener("pointermove", (event) => {
    const area = plot.getBoundingClientRect();
    const time = start + (end - start) * (event.clientX - area.left) / area.width;
    const distances = times.map((other) => Math.abs(other - time));
    const at = distances.indexOf(Math.min(...distances));
    const across = (times[at] - start) / (end - start);
    const when = new Date(times[at] * 1000).toISOString().slice(0, 16).replace("T", " ");
    const values = lines.map(([label, values]) => `${label}: ${format.format(values[at])}`);
    box.textContent = [`${when} UTC`, ...values].join("\n");
    cursor.style.left = `${across * 100}%`;
    cursor.classList.toggle("flipped", across > 0.5);
    plot.append(cursor);
  });
}
