// Has the owner's wallet send a plan's transactions. What has landed is read from the chain's state: a Safe answers with
// a hash that is no transaction's, and its other signers may take hours.

import { agrees, causeOf, isAsking, tell } from "../dialog.js";
import { make } from "../dom.js";
import { upgrade } from "../wallet.js";
import { call, login, sleep } from "./api.js";
import { alone, connect } from "./wallet.js";

/** @typedef {{what: string, transaction: object | null}} Errand */
/** @typedef {{to_send: Errand[], watch: object, may_queue: boolean, lack_of_ether: string | null, typed_data?: object | null, signature?: string} & Record<string, any>} Plan */
/**
 * @typedef {object} Action
 * @property {string} title
 * @property {string} subject What it does and to which Golem, in words. Only one such can be under way.
 * @property {string} agree
 * @property {() => Promise<Plan>} load It is called again after a failure, so that what has landed is not sent twice.
 * @property {(plan: Plan) => import("../dom.js").Child[]} describe
 * @property {string} [warning]
 * @property {boolean} [isAgreed] It has been agreed to as part of something else.
 */
/** A transaction that a wallet has been asked for, and that the chain has not shown yet. @typedef {{what: string, watch: object, place: number, isLast: boolean}} Asked */

const LOOK_EVERY_MS = 1_000;
/** How often the service's endpoint is asked in vain, after the wallet's own has a receipt, before that is believed. */
const LOOKS_AFTER_RECEIPT = 15;
const VERSION = 1;

const keyOf = (/** @type {string} */ subject) => `asked:${login()?.address.toLowerCase()}:${subject}`;

const hasLanded = async (/** @type {Asked} */ { watch, place }) => (await call("POST", "/v1/plans/progress", watch)).mined > place;

/** Waits until the chain shows it, or the dialog is closed. @param {import("../wallet.js").Wallet} wallet @param {Asked} asked @param {unknown} hash */
async function landing(wallet, asked, hash) {
  for (let looks = 0; isAsking(); await sleep(LOOK_EVERY_MS)) {
    const isShown = await hasLanded(asked).catch(() => false);
    // The hash is only a hint, which can tell of a failure.
    const receipt = typeof hash === "string" ? await wallet.ask("eth_getTransactionReceipt", hash).catch(() => null) : null;
    if (receipt && Number(receipt.status) !== 1) throw Object.assign(new Error(`the transaction to ${asked.what} failed: ${hash}`), { nothingSent: true });
    if (isShown || (receipt && ++looks > LOOKS_AFTER_RECEIPT)) return true;
  }
  return false;
}

/** @param {Action} action @param {Plan} plan @returns {Promise<boolean>} False if its owner has stopped waiting. */
async function send({ title, subject }, plan) {
  const wallet = await connect();
  // This comes first, so that a wallet which cannot sign has paid for nothing.
  if (plan.typed_data) {
    tell(title, "Sign the grant in your wallet.");
    plan.signature = await wallet.ask("eth_signTypedData_v4", wallet.address, JSON.stringify(plan.typed_data));
  }
  for (const [place, { what, transaction }] of plan.to_send.entries()) {
    const asked = { what, watch: plan.watch, place, isLast: place === plan.to_send.length - 1 };
    const step = plan.to_send.length > 1 ? ` (${place + 1} of ${plan.to_send.length})` : "";
    tell(title, `Confirm in your wallet${step}: ${what}.`);
    localStorage.setItem(keyOf(subject), JSON.stringify({ version: VERSION, ...asked }));
    try {
      let doubt = plan.may_queue ? " If it needs other signers, you can close this and come back." : "";
      const hash = await (transaction ? wallet.ask("eth_sendTransaction", transaction) : upgrade(wallet)).catch((error) => {
        // Some wallets answer for a transaction that is queued in a Safe as if it had been declined.
        if (error.nothingSent && !(error.isDeclined && plan.may_queue)) throw error;
        doubt = ` ${causeOf(error)} It may have been sent or queued all the same. If it was not, close this.`;
      });
      tell(title, `Waiting for the chain to show the transaction${step} to ${what}.${doubt}`);
      if (!(await landing(wallet, asked, hash))) return false;
    } catch (error) {
      localStorage.removeItem(keyOf(subject));
      throw error;
    }
    localStorage.removeItem(keyOf(subject));
  }
  return true;
}

/** What to say of a transaction that was asked for earlier and never seen, and whether it has finished the action. @param {string} subject */
async function unfinished(subject) {
  /** @type {Asked & {version: number} | null} */
  const asked = JSON.parse(localStorage.getItem(keyOf(subject)) ?? "null");
  if (asked?.version !== VERSION) return null;
  if (!(await hasLanded(asked))) return { isDone: false, words: `your wallet was asked earlier to ${asked.what}, and that has not landed. If it is still waiting there, finish or reject it first, or both may happen` };
  localStorage.removeItem(keyOf(subject));
  return asked.isLast ? { isDone: true, words: `your earlier transaction has landed, to ${asked.what}. Nothing more was sent` } : null;
}

/** Shows a plan, asks, and has it sent. @param {Action} action @returns {Promise<Plan | null>} Null if its owner has stopped, or has been told why not. */
export function carryOut(action) {
  const { title, subject, agree, load, describe, warning, isAgreed } = action;
  return alone(subject, async () => {
    for (let failure = ""; ; ) {
      const earlier = await unfinished(subject);
      if (earlier?.isDone) {
        tell(title, causeOf(earlier.words));
        return null;
      }
      const plan = await load();
      const steps = [...(plan.typed_data ? ["sign the grant"] : []), ...plan.to_send.map(({ what }) => what)];
      if (steps.length === 0) return plan;
      const matter = [...describe(plan), make("p", {}, "Your wallet is asked to:"), make("ol", {}, ...steps.map((what) => make("li", {}, what)))];
      const trouble = [failure, earlier?.words, plan.lack_of_ether].filter(Boolean).map(causeOf).join(" ");
      if ((trouble || !isAgreed) && !(await agrees({ title, agree, matter, warning }, trouble))) return null;
      try {
        return (await send(action, plan)) ? plan : null;
      } catch (error) {
        failure = causeOf(error);
      }
    }
  });
}
