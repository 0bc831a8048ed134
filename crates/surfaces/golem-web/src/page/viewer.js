// Follows a Golem's pages, and draws them with the owner's actions.

import { ask, attempt, isAsking } from "./dialog.js";
import { button, fill, make, verdict } from "./dom.js";
import { gallery, panel } from "./panels.js";

/** @typedef {{name: string, meaning: string, prompt: string | null, warning: string | null}} Verb */
/** @typedef {{name: string, rows: {panels: import("./panels.js").Panel[]}[]}} View */
/** @typedef {{header: Record<string, string>, verbs: Verb[], spectre: string, views: View[]}} Pages */
/** @typedef {{name: string, draw: () => Node[]}} Tab */
/**
 * @typedef {object} Site
 * @property {(signal: AbortSignal) => Promise<Response>} open Asks for the stream of pages and art.
 * @property {string} server Its name, for when it cannot be heard.
 * @property {(pages: Pages) => Node[]} actions
 * @property {(tabs: Tab[]) => Tab[]} [arrange]
 * @property {() => [string, string] | null} [notice] What matters more than the Golem's own verdict, unless that is grave, and its tone.
 */

const PATIENCE_MS = 10_000;
const RETRY_MS = 1_000;

/** @type {Site} */
let site;
/** @type {{pages?: Pages, art?: import("./panels.js").Artwork[]}} */
const heard = {};
/** @type {number | null} */
let chosen = null;
/** Why the server cannot be heard, if it cannot. */
let trouble = "";

function tabs() {
  const { views = [], spectre = "" } = heard.pages ?? {};
  const row = (/** @type {View["rows"][0]} */ { panels }) => make("div", { class: "row" }, ...panels.map((one) => panel(one, { spectre, chosen })));
  const all = [...views.map(({ name, rows }) => ({ name, draw: () => rows.map(row) })), { name: "Gallery", draw: () => [gallery(heard.art ?? [])] }];
  return site.arrange?.(all) ?? all;
}

export function draw() {
  const { pages } = heard;
  const notice = pages?.header.tone === "bad" ? null : site.notice?.();
  const [text, tone] = trouble ? [trouble, "bad"] : (notice ?? [pages?.header.verdict ?? "Connecting…", pages?.header.tone ?? "dim"]);
  document.body.classList.toggle("stale", trouble !== "");
  verdict(text, tone);
  if (!pages) return;
  const [all, { header }] = [tabs(), pages];
  const shown = all.find(({ name }) => name === sessionStorage.getItem(location.pathname)) ?? all[0];
  document.title = `${tone === "good" ? "" : "▲ "}${header.title} · Bardo`;
  fill("title", header.title);
  fill("about", [header.about, header.time].filter(Boolean).join(" · "));
  fill("verbs", ...site.actions(pages));
  fill("tabs", ...(all.length > 1 ? all : []).map(({ name }) => button(name, () => turnTo(name), name === shown.name ? { "aria-current": "page" } : {})));
  fill("page", ...shown.draw());
}

/** @param {string} view */
export function turnTo(view) {
  sessionStorage.setItem(location.pathname, view);
  chosen = null;
  draw();
}

/** Reads the stream until it ends or falls silent. */
async function listen() {
  const opening = new AbortController();
  const deadline = setTimeout(() => opening.abort(), PATIENCE_MS);
  const response = await site.open(opening.signal).finally(() => clearTimeout(deadline));
  if (!response.ok || !response.body) return `Refused: ${(await response.json()).message}.`;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const timer = setTimeout(() => reader.cancel(), PATIENCE_MS);
    const chunk = await reader.read().finally(() => clearTimeout(timer));
    if (chunk.done) return null;
    const events = (rest + chunk.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events) {
      const { event: name, data } = Object.fromEntries(event.split("\n").map((line) => [line.split(":", 1)[0], line.slice(line.indexOf(":") + 2)]));
      if (name === "pages" || name === "art") Object.assign(heard, { [name]: JSON.parse(data) });
    }
    trouble = "";
    draw();
  }
}

/** @param {Element | null | undefined} row */
function choose(row) {
  if (!(row instanceof HTMLElement) || !row.dataset.key) return;
  chosen = Number(row.dataset.key);
  draw();
  row.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (isAsking() || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = tabs()["1234567890".indexOf(event.key)];
  const row = document.activeElement?.matches("tr") ? document.querySelector("tr[aria-current]") : null;
  if (tab) turnTo(tab.name);
  else if (row && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    event.preventDefault();
    choose(event.key === "ArrowDown" ? row.nextElementSibling : row.previousElementSibling);
  }
}

/** Never ends. @param {Site} given */
export async function follow(given) {
  site = given;
  addEventListener("keydown", onKey);
  addEventListener("click", ({ target }) => target instanceof Element && choose(target.closest("tr")));
  for (;;) {
    trouble = (await listen().catch(() => null)) ?? `No connection to ${site.server}, trying again. What is shown may be out of date.`;
    draw();
    await new Promise((wake) => setTimeout(wake, RETRY_MS));
  }
}

/** A verb's button, which asks first if it takes words or bears on money. @param {Verb} verb @param {import("./dialog.js").Work} work */
export function action({ name, meaning: title, prompt, warning }, work) {
  return button(name, () => (prompt || warning ? ask({ title, agree: name, prompt, warning }, work) : attempt(title, () => work(""))), { title });
}
