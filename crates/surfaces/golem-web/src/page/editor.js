// Edits a strategy. A draft lasts until it is saved or discarded, through Cancel, Esc and a reload.

import { ask, attempt, tell } from "./dialog.js";
import { button, make } from "./dom.js";

/** A draft, and the strategy that it was begun from. @typedef {{was: string, text: string}} Draft */
/** @typedef {{read: () => Promise<string>, write: (was: string, text: string) => Promise<string>}} Store */

const TITLE = "Edit its strategy";
const KEY = `draft:${location.pathname}`;
/** A refusal that shows a difference has such a line. */
const HUNK = /^@@ .* @@$/m;

/** A text area has only line feeds. @param {Draft} draft */
const isUntouched = ({ was, text }) => text === was.replaceAll("\r\n", "\n");

/** @param {Draft | null} draft */
function keep(draft) {
  if (draft && !isUntouched(draft)) sessionStorage.setItem(KEY, JSON.stringify(draft));
  else sessionStorage.removeItem(KEY);
}

/** @param {Store} store @param {Draft} draft */
async function save({ read, write }, draft) {
  if (isUntouched(draft)) return tell(TITLE, "Nothing was changed.");
  // This is read first, so that the draft is never moved past a change that the refusal did not show.
  const now = await read();
  try {
    const answer = await write(draft.was, draft.text);
    keep(null);
    return answer;
  } catch (error) {
    if (error instanceof Error && HUNK.test(error.message)) {
      draft.was = now;
      keep(draft);
      error.message = `${error.message.trimEnd()}\n\nYour draft is below. Copy in what you want to keep: saving again replaces the strategy with it.`;
    }
    throw error;
  }
}

/** @param {Store} store */
async function open(store) {
  /** @type {Draft | null} */
  const kept = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  const was = kept?.was ?? (await store.read());
  const draft = { was, text: kept?.text ?? was };
  const discard = button("discard the draft", () => {
    keep(null);
    return attempt(TITLE, () => open(store));
  });
  const question = {
    title: TITLE,
    agree: "save",
    prompt: "STRATEGY.md",
    value: draft.text,
    isLong: true,
    matter: kept ? [make("p", { class: "accent" }, "This is your draft, which has not been saved. ", discard)] : [],
    warning: "It may trade on this at its next tick. Cancel keeps your draft.",
    onInput: (/** @type {string} */ text) => keep(Object.assign(draft, { text })),
  };
  ask(question, (text) => save(store, Object.assign(draft, { text })));
}

/** The button that edits a strategy. @param {Store} store */
export const editing = (store) => button("edit", () => attempt(TITLE, () => open(store)), { title: TITLE });
