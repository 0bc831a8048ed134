// What this browser keeps of an order: its draft, and its signed payment until the fate of that is known.

import { isSame } from "../wallet.js";
import { call, login } from "./api.js";

/**
 * @typedef {object} Saved
 * @property {string} key
 * @property {string} path
 * @property {any} body The order that it was signed for, and the only one that it is ever sent with.
 * @property {string} header
 * @property {boolean} isCancelled It is never sent again, and is kept only to learn whether it had arrived.
 * @property {string} payer
 * @property {number} price In millionths.
 * @property {number} until When it lapses, in milliseconds.
 */
/** @typedef {{state: string | null, golem: string | null}} Fate */

const [SAVED, CANCELLED] = ["payment:", "cancelled:"];
const VERSION = 1;

/** An heir's draft is apart from a new Golem's, so that beginning one loses nothing of the other. @param {string | null} [parent] */
const draftKey = (parent) => (parent ? `order:${parent}` : "order");

/** The drafts that have been paid for. @type {Set<string>} */
const dropped = new Set();

/** @param {string | null} [parent] */
export const readDraft = (parent) => JSON.parse(sessionStorage.getItem(draftKey(parent)) ?? "null");

/** A step that was still loading must not bring a draft back after its payment, or after a sign-out. @param {string | null} parent @param {object} draft */
export function keepDraft(parent, draft) {
  if ("login" in sessionStorage && !dropped.has(draftKey(parent))) sessionStorage.setItem(draftKey(parent), JSON.stringify(draft));
}

/** @param {string | null} [parent] */
export function dropDraft(parent) {
  dropped.add(draftKey(parent));
  sessionStorage.removeItem(draftKey(parent));
}

/** Drops the draft if it is this order, and then returns it. @param {any} body @returns {{model?: string} | null} */
export function dropDraftOf(body) {
  const draft = readDraft(body.parent) ?? {};
  const isIt = "strategy" in body && draft.strategy === body.strategy && Number(draft.hours) === body.hours && (draft.custody || null) === body.custody;
  if (!isIt) return null;
  dropDraft(body.parent);
  return draft;
}

/** A key is the route, and then the payment's nonce unless an earlier Bardo saved it. @param {string} key @returns {Saved[]} */
function read(key) {
  const prefix = [SAVED, CANCELLED].find((prefix) => key.startsWith(prefix));
  if (!prefix) return [];
  let record;
  try {
    const { version, body, header } = (record = JSON.parse(localStorage.getItem(key) ?? ""));
    const { from, value, validBefore } = JSON.parse(atob(header)).payload.authorization;
    const path = key.slice(prefix.length).split(" ")[0];
    if (version === VERSION) return [{ key, path, body, header, isCancelled: prefix === CANCELLED, payer: from, price: Number(value), until: 1_000 * Number(validBefore) }];
  } catch {
    // One that is damaged cannot be sent, and so can do no harm.
  }
  if (record?.version > VERSION) throw new Error("a payment that is saved in this browser needs a newer Bardo");
  return [];
}

/** All but those of an account other than the one that is signed in. */
export function savedPayments() {
  const address = login()?.address;
  return Object.keys(localStorage).flatMap(read).filter(({ payer }) => !address || isSame(payer, address));
}

/** @param {string} path @param {object} body @param {any} payment */
export function save(path, body, payment) {
  const key = `${SAVED}${path} ${payment.payload.authorization.nonce}`;
  const bytes = new TextEncoder().encode(JSON.stringify(payment));
  localStorage.setItem(key, JSON.stringify({ version: VERSION, body, header: btoa(String.fromCharCode(...bytes)) }));
  return read(key)[0];
}

export const forget = (/** @type {Saved} */ { key }) => localStorage.removeItem(key);

/** It keeps nothing of the strategy. @param {Saved} saved */
export function cancel(saved) {
  if (saved.isCancelled) return saved;
  const key = CANCELLED + saved.key.slice(SAVED.length);
  forget(saved);
  localStorage.setItem(key, JSON.stringify({ version: VERSION, body: { hours: saved.body.hours }, header: saved.header }));
  return read(key)[0];
}

/** Asks what became of it, which never pays. A cancelled one is also withdrawn, in case it is still on its way. @param {Saved} saved @returns {Promise<Fate>} */
export const fateOf = ({ header, isCancelled }) => call(isCancelled ? "DELETE" : "GET", "/v1/payment/status", undefined, { "payment-signature": header });

export const isTaken = (/** @type {Fate} */ { state }) => state !== null && state !== "failed";
