// Pays by x402. A payment is saved with its order before it is sent, and is sent again only when its payer says so.

import { agrees, causeOf, isAsking, tell } from "../dialog.js";
import { facts, make } from "../dom.js";
import { isSame } from "../wallet.js";
import { Failure, call, pricing, send, sleep } from "./api.js";
import { dollars, link, when } from "./parts.js";
import { cancel, dropDraftOf, fateOf, forget, isTaken, save, savedPayments } from "./saved.js";
import { alone, connect } from "./wallet.js";

/** @typedef {import("./saved.js").Saved} Saved */

const PAYING = "a payment";
const EARLIER = "Your earlier payment";
const RETRY_MS = 2_000;
const MOST_SECONDS = 600;
/** It allows for a clock that is ahead of the chain's. */
const BACKDATED_SECONDS = 600;

const fields = (/** @type {string} */ list) => list.split(", ").map((field) => ({ type: field.split(" ")[0], name: field.split(" ")[1] }));

/** @param {import("../wallet.js").Wallet} wallet @param {any} terms */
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

const isPurchase = (/** @type {Saved} */ { path }) => !path.endsWith("/extend");

/** @param {Saved} saved @returns {string[][]} */
function describe(saved) {
  const { path, body, price, payer, until } = saved;
  const title = /^#+\s+(.+)$/m.exec(body.strategy ?? "")?.[1] ?? "one with no title";
  const goods = isPurchase(saved)
    ? [["For", `a new ${body.tier ?? "small"} Golem, for ${body.hours} h, ${body.custody ? "trading live" : "on paper"}`], ["Strategy", title]]
    : [["For", `${body.hours} h more for ${path.split("/")[3]}`]];
  return [["Amount", dollars(price)], ...goods, ["From", payer], ["Lapses", when(new Date(until).toISOString())]];
}

/** Says what a payment bought that its payer had heard nothing of. @param {Saved} saved @param {import("./saved.js").Fate} fate */
function announce(saved, { state, golem }) {
  const opening = `Your payment of ${dollars(saved.price)} had reached the service${saved.isCancelled ? " before you cancelled it" : ""}`;
  if (state === "refunded" || !golem) return tell(EARLIER, `${opening}. It bought nothing, and is refunded.`);
  const goods = isPurchase(saved) ? [". It bought ", link("golems", golem)] : [`. It adds ${saved.body.hours} h to `, link("public", golem)];
  tell(EARLIER, make("p", {}, opening, ...goods, ". Nothing more has been paid."));
}

/** Asks until the service says whether a cancelled payment had arrived, unless another page has found out. @param {Saved} saved */
async function followCancelled(saved) {
  while (saved.key in localStorage) {
    const fate = await fateOf(saved).catch(() => null);
    // News that nobody sees would leave its payer free to buy the same again in another tab.
    const canTell = !isAsking() && !document.hidden;
    if (fate && (canTell || !isTaken(fate)) && saved.key in localStorage) {
      forget(saved);
      return isTaken(fate) && announce(saved, fate);
    }
    await sleep(RETRY_MS);
  }
}

/** Shows a saved payment, and cancels it unless its payer wants it sent. @param {Saved} saved @param {string} [failure] */
async function isStillWanted(saved, failure) {
  const warning = "Your payment is saved. Sending it again buys exactly this, and cannot pay twice. Cancel drops it, and you are told if it had arrived.";
  const isWanted = await agrees({ title: "A payment has had no answer", agree: "send it again", matter: [facts(describe(saved))], warning }, failure);
  if (!isWanted) followCancelled(cancel(saved));
  return isWanted;
}

/** Sends a saved payment, and forgets it once its fate is known. @param {Saved} saved @returns {Promise<any>} Null if it was cancelled. */
async function deliver(saved) {
  for (;;) {
    try {
      const answer = await call("POST", saved.path, saved.body, { "payment-signature": saved.header });
      if (answer.expires_at === null) throw new Error("the payment has not settled yet, or its machine has not taken the time");
      forget(saved);
      return answer;
    } catch (error) {
      if (error instanceof Failure && !error.isUncertain) {
        forget(saved);
        throw error;
      }
      if (!(await isStillWanted(saved, causeOf(error)))) return null;
    }
  }
}

/** Goes to a Golem that has been bought, which asks for its owner's model if its draft did. @param {string} name @param {{model?: string} | null} draft */
export const arrive = (name, draft) => location.assign(`/golems/${encodeURIComponent(name)}${draft?.model === "own" ? "?model" : ""}`);

export const describeExtension = (/** @type {{expires_at: string}} */ { expires_at }) => `Paid. It now runs until ${when(expires_at)}.`;

/** Finds out what became of a saved payment, and asks before it is sent again. @param {Saved} saved @returns {Promise<"taken" | "void" | "cancelled">} */
async function resolve(saved) {
  const fate = await fateOf(saved).catch((error) => (saved.isCancelled ? Promise.reject(error) : causeOf(error)));
  if (typeof fate !== "string" && isTaken(fate)) {
    forget(saved);
    const draft = fate.state === "refunded" ? null : dropDraftOf(saved.body);
    if (draft && fate.golem && location.pathname === "/deploy") arrive(fate.golem, draft);
    else announce(saved, fate);
    return "taken";
  }
  if (typeof fate !== "string" && (saved.isCancelled || fate.state || saved.until <= Date.now())) {
    forget(saved);
    return "void";
  }
  const answer = (await isStillWanted(saved, typeof fate === "string" ? fate : "")) && (await deliver(saved));
  if (!answer) return "cancelled";
  if (isPurchase(saved)) arrive(answer.name, dropDraftOf(saved.body));
  else tell(EARLIER, describeExtension(answer));
  return "taken";
}

/** Takes up the payments that a reload or a closed tab has cut off. */
export async function resume() {
  try {
    for (const saved of savedPayments()) {
      if (saved.isCancelled) {
        followCancelled(saved);
        continue;
      }
      const outcome = await alone(PAYING, () => resolve(saved));
      if (outcome === "taken") return;
      if (outcome === "void") tell(EARLIER, `Your payment of ${dollars(saved.price)} was never taken, and bought nothing.`);
    }
  } catch (error) {
    tell(EARLIER, causeOf(error));
  }
}

/**
 * Pays for exactly this order, at the price that its payer was shown.
 * @param {string} title @param {string} path @param {object} body @param {number} price In millionths.
 * @returns {Promise<any>} The service's answer, or null if this order was not paid for and its payer knows why.
 */
export function pay(title, path, body, price) {
  return alone(PAYING, async () => {
    // An earlier payment may have bought what this one is meant for.
    for (const earlier of savedPayments().filter((saved) => saved.path === path)) {
      // A press of Cancel must not open a wallet.
      if ((await resolve(earlier)) !== "void") return null;
    }
    const [{ response, json }, { asset, pay_to }] = await Promise.all([send("POST", path, body), pricing()]);
    if (response.status !== 402) throw new Failure(response.status, json);
    const challenge = Uint8Array.from(atob(response.headers.get("payment-required") ?? ""), (byte) => byte.charCodeAt(0));
    const { accepts, resource, extensions } = JSON.parse(new TextDecoder().decode(challenge));
    const [terms] = accepts;
    if (terms.amount !== `${price}` || !isSame(terms.asset, asset) || !isSame(terms.payTo, pay_to)) throw new Error("the price is not what you were shown, so nothing was signed. Reload the page");
    const wallet = await connect();
    tell(title, `Sign the payment in your wallet: ${dollars(price)} from ${wallet.address}.`);
    const payload = await sign(wallet, terms);
    tell(title, "Waiting for the answer…");
    return deliver(save(path, body, { x402Version: 2, accepted: terms, resource, payload, extensions }));
  });
}
