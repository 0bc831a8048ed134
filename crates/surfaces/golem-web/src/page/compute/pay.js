// Pays by x402. A payment is saved before it is sent, and sent again until it has an answer, so none is made twice.

import { ask, tell } from "../dialog.js";
import { Failure, call, machine, pricing, send } from "./api.js";
import { grant } from "./grant.js";
import { dollars, when } from "./parts.js";
import { connect, isSame } from "./wallet.js";

const SAVED = "payment:";
const VERSION = 1;
const MOST_SECONDS = 600;
/** It allows for a clock that is ahead of the chain's. */
const BACKDATED_SECONDS = 600;

const fields = (/** @type {string} */ list) => list.split(", ").map((field) => ({ type: field.split(" ")[0], name: field.split(" ")[1] }));

/** @param {import("./wallet.js").Wallet} wallet @param {any} terms */
async function sign({ address, chainId, ask }, terms) {
  const now = Math.floor(Date.now() / 1_000);
  const nonce = Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const until = now + Math.min(terms.maxTimeoutSeconds, MOST_SECONDS);
  const authorization = { from: address, to: terms.payTo, value: terms.amount, validAfter: `${now - BACKDATED_SECONDS}`, validBefore: `${until}`, nonce: `0x${nonce}` };
  const types = {
    EIP712Domain: fields("string name, string version, uint256 chainId, address verifyingContract"),
    TransferWithAuthorization: fields("address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce"),
  };
  const domain = { name: terms.extra.name, version: terms.extra.version, chainId: Number(chainId), verifyingContract: terms.asset };
  const data = { types, domain, primaryType: "TransferWithAuthorization", message: authorization };
  return { authorization, signature: await ask("eth_signTypedData_v4", address, JSON.stringify(data)) };
}

/** Sends the payment that is saved for a route, and forgets it once its fate is known. @param {string} path */
async function deliver(path) {
  const { version, body, header } = JSON.parse(localStorage.getItem(SAVED + path) ?? "{}");
  if (version !== VERSION) throw new Error("a payment that is saved in this browser needs a newer Bardo");
  try {
    const answer = await call("POST", path, body, { "payment-signature": header });
    if (answer.expires_at === null) throw new Error("the payment has not settled yet, or its machine has not taken the time");
    localStorage.removeItem(SAVED + path);
    return answer;
  } catch (error) {
    if (error instanceof Failure && !error.isUncertain) localStorage.removeItem(SAVED + path);
    else if (error instanceof Error) error.message += ". Your payment is saved. Trying again, or reloading, sends the same one and cannot pay twice";
    throw error;
  }
}

/** The routes whose payments have had no answer. */
export const unanswered = () => Object.keys(localStorage).filter((key) => key.startsWith(SAVED)).map((key) => key.slice(SAVED.length));

/** @param {string} path @param {object} body @param {number} price What the payer was shown, in millionths. @param {string} [owner] */
export async function pay(path, body, price, owner) {
  if (unanswered().includes(path)) return deliver(path);
  const [{ response, json }, { asset, pay_to }] = await Promise.all([send("POST", path, body), pricing()]);
  if (response.status !== 402) throw new Failure(response.status, json);
  const { accepts, resource } = JSON.parse(atob(response.headers.get("payment-required") ?? ""));
  const [terms] = accepts;
  if (terms.amount !== `${price}` || !isSame(terms.asset, asset) || !isSame(terms.payTo, pay_to)) throw new Error("the price is not what you were shown, so nothing was signed. Reload the page");
  const payload = await sign(await connect(owner), terms);
  localStorage.setItem(SAVED + path, JSON.stringify({ version: VERSION, body, header: btoa(JSON.stringify({ x402Version: 2, accepted: terms, resource, payload })) }));
  return deliver(path);
}

/** @param {{name: string}} bought */
export function arrive({ name }) {
  sessionStorage.removeItem("order");
  location.assign(`/golems/${encodeURIComponent(name)}`);
}

/** @param {{expires_at: string}} extended */
const outcome = ({ expires_at }) => `Paid. It now runs until ${when(expires_at)}.`;

/** Finishes a payment that a reload cut off. @param {string} path */
export async function resume(path) {
  const answer = await deliver(path);
  return path.endsWith("/extend") ? outcome(answer) : arrive(answer);
}

/** Its owner is also told what its end brings, and is asked to renew a grant that the new time outlasts. @param {import("./api.js").Public | import("./api.js").Detail} golem @param {import("./api.js").Pricing} prices */
export function extend(golem, { tiers, max_hours }) {
  const { name, tier, expires_at, extendable_hours } = golem;
  const isOwner = "ending" in golem;
  const hourly = tiers.find((one) => one.name === tier)?.micro_usdc_per_hour ?? 0;
  const [title, wrong] = ["Pay for more hosting", `Give a whole number of hours from 1 to ${max_hours}.`];
  const isValid = (/** @type {string} */ hours) => /^\s*\d+\s*$/.test(hours) && Number(hours) >= 1 && Number(hours) <= max_hours;
  const outlastsGrant = (/** @type {string} */ hours) => extendable_hours !== null && Number(hours) > extendable_hours;
  const shortfall = `Its grant ends before that, and the Golem with it, ${isOwner ? "so you are asked next to renew it" : "unless its owner renews it. They are told. Time that is not used is not refunded"}.`;
  const hint = (/** @type {string} */ hours) => {
    if (!isValid(hours)) return wrong;
    const ends = new Date(Date.parse(expires_at ?? "") + Number(hours) * 3_600_000).toISOString();
    const cost = `That costs ${dollars(Number(hours) * hourly)}. Your wallet signs for it, and needs no ether.`;
    return [cost, `Its hosting then ends at ${when(ends)}. ${isOwner ? (golem.ending ?? "") : ""}`, outlastsGrant(hours) && shortfall].filter(Boolean).join("\n\n");
  };
  ask({ title, agree: "pay", prompt: "How many hours?", value: "24", hint }, async (hours) => {
    if (!isValid(hours)) throw new Error("nothing was paid");
    tell(title, "Sign the payment in your wallet.");
    const paid = outcome(await pay(machine(name, "/extend"), { hours: Number(hours) }, Number(hours) * hourly));
    return isOwner && outlastsGrant(hours) ? grant(name, `${paid} Renew its grant, or the Golem ends before that.`) : paid;
  });
}
