// What several pages show.

import { causeOf } from "../dialog.js";
import { fill, make, verdict } from "../dom.js";
import { isSame } from "../wallet.js";
import { Failure, hasEnded, login, sleep } from "./api.js";

/** @typedef {import("../dom.js").Child} Child */

const LOOK_EVERY_MS = 2_000;

export const dollars = (/** @type {number} */ millionths) => `${(millionths / 1e6).toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 6 })} USDC`;
export const millionths = (/** @type {string} */ amount) => Math.round(Number(amount) * 1e6);
export const when = (/** @type {string} */ time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
export const note = (/** @type {string} */ text) => make("p", { class: "dim" }, text);
export const labelled = (/** @type {string} */ words, /** @type {Element} */ field) => make("label", { class: "field" }, words, field);
export const link = (/** @type {string} */ kind, /** @type {string} */ name) => make("a", { href: `/${kind}/${encodeURIComponent(name)}` }, name);
export const toneOf = (/** @type {string} */ status) => ({ ready: "good", expired: "dim", destroyed: "dim", failed: "bad", lost: "bad" })[status] ?? "warn";

/** @param {number} seconds */
export function length(seconds) {
  const minutes = Math.max(0, Math.round(seconds / 60));
  const parts = [[Math.floor(minutes / 1_440), "d"], [Math.floor(minutes / 60) % 24, "h"], [minutes % 60, "m"]];
  return parts.filter(([count]) => count).slice(0, 2).map((one) => one.join("")).join(" ") || "under a minute";
}

/** @param {import("./api.js").Public} golem */
export function timeLeft(golem) {
  if (hasEnded(golem)) return "none";
  return golem.expires_at ? length((Date.parse(golem.expires_at) - Date.now()) / 1_000) : "starts at its first heartbeat";
}

/** @param {string} title @param {string} about */
export function heading(title, about) {
  document.title = `${title} · Bardo Compute`;
  fill("title", title);
  fill("about", about);
}

/** On a phone, each row is stacked with its labels. @param {string[]} header @param {Child[][]} rows */
export function table(header, rows) {
  const row = (/** @type {Child[]} */ cells) => make("tr", {}, ...cells.map((cell, at) => make("td", { "data-label": header[at] }, cell)));
  return make("table", { class: "stacks" }, make("tr", {}, ...header.map((name) => make("th", {}, name))), ...rows.map(row));
}

/** @param {import("./api.js").Receipt[]} receipts */
export function payments(receipts) {
  const isMixed = receipts.some((one) => "is_own_golem" in one);
  /** @param {import("./api.js").Receipt} one */
  const payer = ({ payer, payer_type }) => (isSame(payer, login()?.address ?? "") ? "you" : payer_type === "self" ? "the Golem, from your USDC" : `someone else, ${payer.slice(0, 6)}…${payer.slice(-4)}`);
  /** @param {import("./api.js").Receipt} one */
  const transactions = ({ transaction, refunded, refund_transaction }) => [
    ...(transaction ? [make("code", {}, transaction)] : []),
    ...(millionths(refunded) ? [note(refund_transaction ? "Refunded in" : "The refund is on its way.")] : []),
    ...(refund_transaction ? [make("code", {}, refund_transaction)] : []),
  ];
  const row = (/** @type {import("./api.js").Receipt} */ one) => [
    when(one.time),
    ...(isMixed ? [one.golem ? link(one.is_own_golem ? "golems" : "public", one.golem) : "none"] : []),
    one.seconds ? `${one.purpose}, ${length(one.seconds)}` : "nothing",
    dollars(millionths(one.amount)),
    make("span", { title: one.payer }, payer(one)),
    [one.state, millionths(one.refunded) && `${dollars(millionths(one.refunded))} back`, one.reason].filter(Boolean).join(": "),
    make("div", {}, ...transactions(one)),
  ];
  return table(["Time", ...(isMixed ? ["Golem"] : []), "For", "Amount", "Paid by", "State", "Transaction"], receipts.map(row));
}

/** Draws a page again and again, and says when it cannot. @param {() => Promise<[string, string] | void>} draw It may give a verdict. */
export async function keepFresh(draw) {
  for (;;) {
    try {
      verdict(...((await draw()) ?? ["", ""]));
      document.body.classList.remove("stale");
    } catch (error) {
      if (!(error instanceof Failure && error.isUncertain)) throw error;
      verdict(`${causeOf(error)} Trying again. What is shown may be out of date.`, "bad");
      document.body.classList.add("stale");
    }
    do await sleep(LOOK_EVERY_MS);
    while (document.hidden);
  }
}
