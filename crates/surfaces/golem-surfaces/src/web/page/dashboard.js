// Follows the server's pages, and sends the owner's actions.

import { make, panel, update } from "./panels.js";

/** @typedef {{name: string, meaning: string, prompt: string | null, warning: string | null}} Verb */
/** @typedef {{name: string, rows: {panels: import("./panels.js").Panel[]}[]}} View */
/** @typedef {{header: Record<string, string>, verbs: Verb[], spectre: string, views: View[]}} Pages */

const PATIENCE_MS = 10_000;
const RETRY_MS = 1_000;

const part = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const dialog = /** @type {HTMLDialogElement} */ (part("dialog"));
const words = /** @type {HTMLInputElement} */ (part("words"));

/** @type {Pages | null} */
let pages = null;
/** @type {number | null} */
let chosen = null;
/** Why the server cannot be heard, if it cannot. */
let trouble = "";

/** Takes the token out of the address, so that it stays out of the history and off the screen. */
function token() {
  if (location.hash) {
    sessionStorage.setItem("token", location.hash.slice(1));
    history.replaceState(null, "", "/");
  }
  return { authorization: `Bearer ${sessionStorage.getItem("token")}` };
}

/** @param {string} id @param {(Node | string)[]} children */
function fill(id, ...children) {
  update(part(id), make("div", {}, ...children));
}

function draw() {
  document.body.classList.toggle("stale", trouble !== "");
  fill("verdict", trouble || (pages?.header.verdict ?? ""));
  part("verdict").className = trouble ? "bad" : (pages?.header.tone ?? "");
  if (!pages) return;
  const { header, views, verbs, spectre } = pages;
  const view = views.find(({ name }) => name === sessionStorage.getItem("view")) ?? views[0];
  document.title = `${trouble || header.tone !== "good" ? "▲ " : ""}${header.title} · Bardo`;
  fill("title", header.title);
  fill("about", [header.about, header.time].filter(Boolean).join(" · "));
  fill("verbs", ...verbs.map(({ name, meaning }) => make("button", { "data-verb": name, title: meaning }, name)));
  fill("tabs", ...views.map(({ name }) => make("button", { "data-view": name, ...(name === view.name && { "aria-current": "page" }) }, name)));
  fill("page", ...view.rows.map((row) => make("div", { class: "row" }, ...row.panels.map((one) => panel(one, { spectre, chosen })))));
}

/** @param {string} view */
function turnTo(view) {
  sessionStorage.setItem("view", view);
  chosen = null;
  draw();
}

/** Reads the stream until it ends or falls silent. */
async function listen() {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), PATIENCE_MS);
  const response = await fetch("v1/events?topics=pages", { headers: token(), signal: silence.signal });
  if (!response.ok || !response.body) return `Refused: ${(await response.json()).message}.`;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), PATIENCE_MS);
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    const latest = lines.filter((line) => line.startsWith("data:")).pop();
    if (!latest) continue;
    [pages, trouble] = [JSON.parse(latest.slice("data:".length)), ""];
    draw();
  }
  return null;
}

async function follow() {
  trouble = (await listen().catch(() => null)) ?? "No connection to bardo web, trying again. What is shown may be out of date.";
  draw();
  setTimeout(follow, RETRY_MS);
}

/** @param {string} title @param {string | null} prompt @param {string} text @param {string} agree */
function say(title, prompt, text, agree) {
  fill("question", title);
  fill("prompt", prompt ?? "");
  fill("warning", text);
  fill("agree", agree);
  fill("cancel", agree ? "Cancel" : "Close");
  [words.hidden, words.required, part("agree").hidden] = [!prompt, Boolean(prompt), !agree];
  if (!dialog.open) dialog.showModal();
  (prompt ? words : part("cancel")).focus();
}

/** @param {Verb} verb */
async function act(verb) {
  say(verb.meaning, null, "Waiting for the answer…", "");
  const body = JSON.stringify({ verb: verb.name, words: words.value, confirmed: true });
  try {
    const response = await fetch("v1/actions", { method: "POST", headers: { ...token(), "content-type": "application/json" }, body });
    const { message } = await response.json();
    if (response.ok && verb.name === "ask") return dialog.close(), turnTo("Hermes");
    if (response.ok) return say(verb.meaning, null, message, "");
    say(`Could not ${verb.name}`, verb.prompt, [message, verb.prompt && verb.warning].filter(Boolean).join("\n\n"), verb.prompt ? verb.name : "");
  } catch {
    say("No answer", null, "It may or may not have been done. Look again once the connection is back.", "");
  }
}

/** @param {Verb} verb */
function propose(verb) {
  words.value = "";
  dialog.onsubmit = (event) => (event.preventDefault(), act(verb));
  if (verb.prompt || verb.warning) say(verb.meaning, verb.prompt, verb.warning ?? "", verb.name);
  else act(verb);
}

/** @param {Element | null | undefined} row */
function choose(row) {
  if (!(row instanceof HTMLElement) || !row.dataset.key) return;
  chosen = Number(row.dataset.key);
  draw();
  row.focus();
}

addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  const verb = pages?.verbs.find(({ name }) => name === target.dataset.verb);
  if (verb) propose(verb);
  else if (target.dataset.view) turnTo(target.dataset.view);
  else if (target.id === "cancel") dialog.close();
  else choose(target.closest("tr"));
});

addEventListener("keydown", (event) => {
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = pages?.views[Number(event.key) - 1];
  const row = document.activeElement?.matches("tr") ? document.querySelector("tr[aria-current]") : null;
  if (view) turnTo(view.name);
  else if (row && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    event.preventDefault();
    choose(event.key === "ArrowDown" ? row.nextElementSibling : row.previousElementSibling);
  }
});

follow();
