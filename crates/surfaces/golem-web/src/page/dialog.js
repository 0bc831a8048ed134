// The one dialog, in which the owner is asked and answered.

import { button, fill, make, part, withCommands } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} [agree] The button that goes ahead. With none, the dialog only tells.
 * @property {Child[]} [matter]
 * @property {string | null} [prompt]
 * @property {string} [value]
 * @property {boolean} [isLong]
 * @property {string | null} [warning]
 * @property {(words: string) => string} [hint] What follows from the words so far.
 * @property {(words: string) => void} [onInput] With this, keeping what is typed is left to the caller.
 * @property {() => void} [onCancel] For Cancel, Close and Esc, and for anything else that takes the dialog before it is answered.
 */
/** What to tell the owner afterwards, or nothing if it has gone on to something else. @typedef {(words: string) => Promise<string | void>} Work */

const line = /** @type {HTMLInputElement} */ (make("input", { autocomplete: "off", maxlength: "2000", "aria-labelledby": "prompt" }));
const page = /** @type {HTMLTextAreaElement} */ (make("textarea", { spellcheck: "false", "aria-labelledby": "prompt" }));
const agree = make("button", { id: "agree", class: "main" });
const cancel = button("Close", close, { id: "cancel" });
const parts = [make("h2", { id: "question" }), make("div", { id: "matter" }), make("p", { id: "prompt" }), line, page, make("p", { id: "warning", role: "status" })];
const dialog = /** @type {HTMLDialogElement} */ (make("dialog", { "aria-labelledby": "question" }, make("form", {}, ...parts, make("div", { class: "choices" }, cancel, agree))));
document.body.append(dialog);

/** The question that has had no answer yet. @type {Question | null} */
let shown = null;

/** Whoever waits for the last question must hear that it has gone, since they may hold a lock. @param {Question | null} question */
function replaceQuestion(question) {
  const last = shown;
  shown = question;
  last?.onCancel?.();
}

dialog.onclose = () => dialog.open || replaceQuestion(null);

/** Where the words typed for a question wait, through Cancel, Esc and a reload, until they have been acted on. */
const keptAs = (/** @type {Question} */ { title }) => `typed:${location.pathname}:${title}`;

export const isAsking = () => dialog.open;

export function close() {
  dialog.close();
}

/** @param {Question} question */
function show(question) {
  replaceQuestion(question);
  const field = question.isLong ? page : line;
  const warn = () => fill("warning", ...withCommands([question.warning, question.hint?.(field.value)].filter(Boolean).join("\n\n")));
  fill("question", question.title);
  part("matter").replaceChildren(...(question.matter ?? []));
  fill("prompt", question.prompt ?? "");
  fill("agree", question.agree ?? "");
  fill("cancel", question.agree ? "Cancel" : "Close");
  for (const one of [line, page]) {
    one.hidden = !question.prompt || one !== field;
    one.required = !one.hidden;
  }
  [field.value, dialog.onsubmit] = [question.value ?? "", (event) => event.preventDefault()];
  field.oninput = () => {
    warn();
    if (question.onInput) question.onInput(field.value);
    else sessionStorage.setItem(keptAs(question), field.value);
  };
  agree.toggleAttribute("hidden", !question.agree);
  warn();
  if (!dialog.open) dialog.showModal();
  // Enter, pressed once too often, must never agree.
  (question.prompt ? field : cancel).focus();
  // Long terms are read from their first line.
  if (!question.prompt && !dialog.querySelector(".failure")) dialog.scrollTop = 0;
  return field;
}

/** Words of several lines may point at a column or show a difference, so they keep their layout. @param {string} words @param {Record<string, string>} attributes */
function passage(words, attributes = {}) {
  if (!words.includes("\n")) return make("p", attributes, ...withCommands(words));
  const tone = (/** @type {string} */ line) => ({ "+": "good", "-": "bad", "@": "dim" })[line[0]] ?? "";
  return make("pre", { ...attributes, tabindex: "0" }, ...words.split("\n").map((line) => make("span", { class: tone(line) }, `${line}\n`)));
}

/** @param {string} title @param {...Child} matter */
export function tell(title, ...matter) {
  show({ title, matter: matter.map((one) => (typeof one === "string" ? passage(one) : one)) });
}

/** A wallet's errors are not all of the class. @param {any} error */
export function causeOf(error) {
  const words = String(error?.message ?? error);
  return words[0].toUpperCase() + words.slice(1) + (/[.?]$|\n/.test(words) ? "" : ".");
}

/** Does something that needs no question. @param {string} title @param {() => Promise<string | void>} work */
export async function attempt(title, work) {
  tell(title, "Waiting for the answer…");
  const outcome = await work().catch(causeOf);
  if (outcome) tell(title, outcome);
}

/** Asks, and after a failure asks again with what was typed. @param {Question} question @param {Work} work @param {string} failure */
export function ask(question, work, failure = "") {
  const value = sessionStorage.getItem(keptAs(question)) || question.value;
  const field = show({ ...question, value, matter: [...(question.matter ?? []), ...(failure ? [passage(failure, { class: "failure", role: "alert" })] : [])] });
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    const { value } = field;
    shown = null;
    tell(question.title, "Waiting for the answer…");
    try {
      const outcome = await work(value);
      sessionStorage.removeItem(keptAs(question));
      if (outcome) tell(question.title, outcome);
    } catch (error) {
      ask({ ...question, value }, work, causeOf(error));
    }
  };
}

/** Whether the owner agrees. @param {Question} question @param {string} [failure] @returns {Promise<boolean>} */
export function agrees(question, failure) {
  return new Promise((answer) => ask({ ...question, onCancel: () => answer(false) }, async () => answer(true), failure));
}
