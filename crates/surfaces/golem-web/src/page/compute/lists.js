// The pages that only show: the owner's Golems and bills, and what anyone may see.

import { button, facts, fill, make, section, withCommands } from "../dom.js";
import { spectre } from "../panels.js";
import { call, hasEnded, machine, pricing } from "./api.js";
import { extend } from "./extend.js";
import { tradingAccount } from "./money.js";
import { dollars, heading, keepFresh, link, millionths, note, payments, table, timeLeft, toneOf, when } from "./parts.js";
import { signIn } from "./wallet.js";

/** @typedef {import("./api.js").Public} Public */
/** @typedef {Public & {standing: {unguarded: boolean} | null, card: {header: Record<string, string>, spectre: string, money: string[] | null}}} Card */

const CARDS = 24;
const PAYMENTS = 200;
const ACCOUNT_EVERY_MS = 30_000;

const after = new URLSearchParams(location.search).get("after") ?? "";
const paged = (/** @type {string} */ path) => call("GET", after ? `${path}?after=${encodeURIComponent(after)}` : path);
const more = (/** @type {unknown} */ next) => (next ? [make("a", { href: `?after=${next}` }, "More")] : []);
const deploy = () => make("a", { class: "button", href: "/deploy" }, "Deploy a Golem");
const state = (/** @type {Public} */ { status }) => make("span", { class: toneOf(status) }, status);

export async function welcome() {
  heading("Bardo Compute", "Host a Golem for one payment in USDC. Every payment ends in a machine or a refund.");
  const machines = (await pricing()).tiers.map((tier) => [tier.name, `${tier.cpus}`, `${tier.memory_mb} MB`, dollars(tier.micro_usdc_per_hour), dollars(24 * tier.micro_usdc_per_hour)]);
  const way = [make("p", {}, "Your wallet is your account. Signing in costs nothing, and moves no money."), button("Sign in with your wallet", signIn, { class: "main" })];
  fill("page", section("Begin", ...way), section("Prices", table(["Tier", "Processors", "Memory", "An hour", "A day"], machines)));
}

/** @param {string} why */
export function missing(why) {
  heading("Not found", "");
  fill("verbs");
  fill("page", section("Nothing is here", make("p", {}, why), make("div", { class: "deeds" }, make("a", { class: "button", href: "/" }, "Go to my Golems"))));
}

/** @param {Card} golem */
function card(golem) {
  const { header, money, spectre: dots } = golem.card;
  const figures = money ? [["Equity", money[0]], ["Return", `${money[1]}, and holding ${money[2]}`]] : [];
  const alarm = golem.standing?.unguarded ? make("span", { class: header.tone }, `${golem.status}, with no working stop`) : null;
  return make(
    "a",
    { class: "card", href: `/golems/${golem.name}` },
    make("div", { class: "crest" }, ...(dots ? [spectre(dots)] : []), make("div", {}, make("h3", {}, header.title), note(money ? golem.name : ""), note(header.about))),
    facts([["State", alarm ?? state(golem)], ...figures, ["Time left", timeLeft(golem)]]),
    make("p", { class: header.tone }, ...withCommands(money ? header.verdict : "")),
  );
}

export function mine() {
  heading("My Golems", "");
  fill("verbs", deploy());
  /** @type {Node[]} */
  let account = [];
  let readAt = 0;
  return keepFresh(async () => {
    /** @type {Card[]} */
    const golems = await paged("/v1/cards");
    if (Date.now() - readAt > ACCOUNT_EVERY_MS) {
      readAt = Date.now();
      // The Golems are shown whether or not the chain answers.
      call("GET", "/v1/account").then((read) => (account = tradingAccount(read, () => (readAt = 0))), () => {});
    }
    const none = section("None yet", make("p", {}, "A Golem follows your strategy, on paper until you grant it money. Deploying one takes a minute."));
    fill("page", golems.length ? make("div", { class: "cards" }, ...golems.map(card)) : none, ...more(golems.length === CARDS && Number(after) + CARDS), ...account.map((part) => part.cloneNode(true)));
  });
}

export function billing() {
  heading("Billing", "What you have paid for any Golem, and what anyone has paid for yours. Nothing renews by itself.");
  return keepFresh(async () => {
    /** @type {import("./api.js").Receipt[]} */
    const all = await paged("/v1/payments");
    const settled = all.filter(({ state }) => !["pending", "failed"].includes(state));
    const sum = (/** @type {boolean} */ isOwn, /** @type {"amount" | "refunded"} */ field) =>
      settled.filter(({ is_own_money }) => is_own_money === isOwn).reduce((total, one) => total + millionths(one[field]), 0);
    const [paid, back, given] = [sum(true, "amount"), sum(true, "refunded"), sum(false, "amount") - sum(false, "refunded")];
    const isPart = Boolean(after) || all.length === PAYMENTS;
    const own = facts([["Paid", dollars(paid)], ["Refunded", dollars(back)], ["Cost", dollars(paid - back)]]);
    const totals = section(isPart ? "Your money, on this page" : "Your money, in all", own, ...(given ? [note(`Others have paid a further ${dollars(given)} for your Golems.`)] : []));
    fill("page", totals, section("Payments", all.length ? payments(all) : note("There is none yet.")), ...more(all.length === PAYMENTS && Number(after) + PAYMENTS));
  });
}

export function directory() {
  heading("Living Golems", "What anyone may see. Strategies and money are their owners' alone.");
  return keepFresh(async () => {
    const { golems, next } = await paged("/v1/golems");
    const row = (/** @type {Public} */ one) => [link("public", one.name), state(one), one.tier, one.region, one.ticks.toLocaleString("en-US"), timeLeft(one)];
    fill("page", section("Here now", golems.length ? table(["Name", "State", "Tier", "Region", "Ticks", "Time left"], golems.map(row)) : note("There is none.")), ...more(next));
  });
}

/** @param {Public} golem */
export const standing = (golem) => [
  ["State", state(golem)],
  ["Machine", `${golem.tier}, in ${golem.region}`],
  ["Ticks", golem.ticks.toLocaleString("en-US")],
  ["Last heard", golem.seen_at ? when(golem.seen_at) : "not yet"],
  ["Time left", timeLeft(golem) + (golem.expires_at && !hasEnded(golem) ? `, until ${when(golem.expires_at)}` : "")],
];

/** @param {string} name */
export async function publicPage(name) {
  heading(name, "Its public page. Anyone may pay for more of its life, and gets no say over it.");
  const prices = await pricing();
  return keepFresh(async () => {
    /** @type {Public} */
    const golem = await call("GET", machine(name, "/status"));
    fill("verbs", ...(golem.status !== "ready" ? [] : [button("extend", () => extend(golem, prices), { class: "main" })]));
    fill("page", section("How it stands", facts(standing(golem))));
  });
}
