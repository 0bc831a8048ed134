// Draws a page's panels.

import { make, withCommands } from "./dom.js";

/** @typedef {{label: string, text: string, tone: string, meter: number | null}} Line */
/** @typedef {{name: string, tone: string, points: [number, number][]}} Series */
/** @typedef {{series: Series[], times: string[], levels: string[]}} Chart */
/** @typedef {{key: number, cells: string[], tone: string, detail: Line[]}} Item */
/** @typedef {{header: string[], wide: number, items: Item[]}} Table */
/** @typedef {{title: string, weight: number, body: "spectre" | {lines: Line[]} | {chart: Chart} | {table: Table}}} Panel */
/** @typedef {{title: string, time: string, caption: string, reply: string | null, svg: string}} Artwork */
/** @typedef {{spectre: string, chosen: number | null}} Context */

/** The tone of each part of the Spectre. */
const PARTS = ["dim", "accent", "good", "glow", "warn"];

/** @param {Line[]} shown */
function lines(shown) {
  const parts = shown.flatMap(({ label, text, tone, meter }) => {
    if (!label) return [make("dd", { class: `whole ${tone}` }, ...withCommands(text || " "))];
    if (meter === null) return [make("dt", {}, label), make("dd", { class: tone }, text)];
    const bar = make("span", { class: "meter" }, make("i", { style: `width: ${meter * 100}%` }));
    return [make("dt", {}, label), make("dd", { class: `metered ${tone}` }, bar, text)];
  });
  return make("dl", {}, ...parts);
}

/** @param {Chart} shown @param {string} title */
function chart({ series, times, levels }, title) {
  const spans = (/** @type {string[]} */ texts) => texts.map((text) => make("span", {}, text));
  const curves = series.map(({ tone, points }) => make("polyline", { class: tone, points: points.map(([x, y]) => `${x},${1 - y}`).join(" ") }));
  const legend = series.filter(({ name }) => name).map(({ name, tone }) => make("span", { class: tone }, `━ ${name}`));
  return make(
    "div",
    { class: "chart" },
    make("div", { class: "ends legend" }, ...legend.reverse()),
    make("div", { class: "levels" }, ...spans(levels)),
    make("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": title }, ...curves),
    make("div", { class: "ends" }, ...spans(times)),
  );
}

/** @param {Table} shown @param {number | null} key */
function table({ header, wide, items }, key) {
  const chosen = items.find((item) => item.key === key) ?? items[0];
  const hasDetail = chosen.detail.length > 0;
  const cells = (/** @type {string} */ tag, /** @type {string[]} */ texts) =>
    texts.map((text, at) => make(tag, { class: at === wide ? "wide" : at > wide ? "figure" : "" }, text));
  const rows = items.map((item) => {
    const row = make("tr", { class: item.tone }, ...cells("td", item.cells));
    if (hasDetail) Object.assign(row, { tabIndex: item === chosen ? 0 : -1 }).dataset.key = String(item.key);
    if (hasDetail && item === chosen) row.setAttribute("aria-current", "true");
    return row;
  });
  const head = header.some(Boolean) ? [make("tr", {}, ...cells("th", header))] : [];
  const list = make("div", { class: head.length ? "scroll" : "scroll brief" }, make("table", {}, ...head, ...rows));
  return make("div", { class: "list" }, list, ...(hasDetail ? [lines(chosen.detail)] : []));
}

/** @param {string} dots One digit for each dot of a square, or a space. */
export function spectre(dots) {
  const side = Math.sqrt(dots.length);
  const paths = PARTS.map((tone, part) => {
    const marks = Array.from(dots, (dot, at) => (dot === String(part) ? `M${(at % side) + 0.5} ${Math.floor(at / side) + 0.5}h0` : ""));
    return make("path", { class: tone, d: marks.join("") });
  });
  return make("svg", { class: "spectre", viewBox: `0 0 ${side} ${side}`, role: "img", "aria-label": "The Spectre" }, ...paths);
}

/** @param {Panel} shown @param {Context} context */
export function panel({ title, weight, body }, context) {
  const inside = () => {
    if (body === "spectre") return spectre(context.spectre);
    if ("lines" in body) return lines(body.lines);
    return "chart" in body ? chart(body.chart, title) : table(body.table, context.chosen);
  };
  return make("section", { style: `flex-grow: ${weight}` }, make("h2", {}, title), inside());
}

/** @param {Artwork[]} works */
export function gallery(works) {
  const figure = (/** @type {Artwork} */ { title, caption, reply, svg }) =>
    make(
      "figure",
      {},
      make("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: title }),
      make("figcaption", {}, make("h3", {}, title), make("p", { class: "dim" }, caption), make("p", { class: "accent" }, reply ?? "")),
    );
  return works.length ? make("div", { class: "cards" }, ...works.map(figure)) : make("p", { class: "dim" }, "Each dream leaves an image here, and each death a mask. There is none yet.");
}
