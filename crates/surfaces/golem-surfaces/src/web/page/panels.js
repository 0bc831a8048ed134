// Draws a page's panels. Text only ever goes in as text.

/** @typedef {{label: string, text: string, tone: string, meter: number | null}} Line */
/** @typedef {{name: string, tone: string, points: [number, number][]}} Series */
/** @typedef {{series: Series[], times: string[], levels: string[]}} Chart */
/** @typedef {{key: number, cells: string[], tone: string, detail: Line[]}} Item */
/** @typedef {{header: string[], wide: number, items: Item[]}} Table */
/** @typedef {{title: string, weight: number, body: "spectre" | {lines: Line[]} | {chart: Chart} | {table: Table}}} Panel */
/** @typedef {{spectre: string, chosen: number | null}} Context */

/** The tone of each part of the Spectre. */
const PARTS = ["dim", "accent", "good", "glow", "warn"];

/** @param {string} tag @param {Record<string, string>} attributes @param {...(Node | string)} children */
export function make(tag, attributes, ...children) {
  const isShape = ["svg", "path", "polyline"].includes(tag);
  const element = isShape ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    // The page's policy forbids the attribute, and allows the property.
    if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/**
 * Makes `old` hold what `fresh` does, and keeps its nodes, so that focus, scrolling and selections last.
 * @param {Element} old @param {Element} fresh
 */
export function update(old, fresh) {
  const wanted = Array.from(fresh.childNodes);
  while (old.childNodes.length > wanted.length) old.lastChild?.remove();
  wanted.forEach((node, at) => {
    const had = old.childNodes[at];
    if (!had) return old.append(node);
    if (had.isEqualNode(node)) return;
    if (had.nodeName !== node.nodeName || !(had instanceof Element && node instanceof Element)) return had.replaceWith(node);
    for (const name of had.getAttributeNames()) if (!node.hasAttribute(name)) had.removeAttribute(name);
    for (const { name, value } of Array.from(node.attributes)) {
      if (name === "style" && had instanceof HTMLElement) had.style.cssText = value;
      else had.setAttribute(name, value);
    }
    update(had, node);
  });
}

/** @param {Line[]} shown */
function lines(shown) {
  const parts = shown.flatMap(({ label, text, tone, meter }) => {
    if (!label) return [make("dd", { class: `whole ${tone}` }, text || " ")];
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
function spectre(dots) {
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
