// Has the owner's wallet send a plan's transactions. What has landed is read from the chain's state: a Safe answers with
// a hash that is no transaction's, and its other signers may take hours.

import { agrees, causeOf, isAsking, tell } from "../dialog.js";
import { make } from "../dom.js";
import { isSame, networkName, upgrade } from "../wallet.js";
import { call, login, sleep } from "./api.js";
import { alone, connect } from "./wallet.js";

/** @typedef {{what: string, transaction: object | null}} Errand */
/** @typedef {{to_send: Errand[], watch: object, may_queue: boolean, lack_of_ether: string | null, local_block: [number, string] | null, typed_data?: object | null, signature?: string} & Record<string, any>} Plan */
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
/** How long the service's endpoint and the wallet's are given to agree, once either has seen a transaction. */
const LOOKS_FOR_AGREEMENT = 15;
const VERSION = 1;

const keyOf = (/** @type {string} */ subject) => `asked:${login()?.address.toLowerCase()}:${subject}`;

const hasLanded = (/** @type {Asked} */ { watch, place }) => call("POST", "/v1/plans/progress", watch).then(({ mined }) => mined > place, () => false);

/** Waits until the chain shows it, or the dialog is closed. @param {import("../wallet.js").Wallet} wallet @param {Asked} asked @param {unknown} hash @param {boolean} isContract */
async function landing(wallet, asked, hash, isContract) {
  const hasHash = typeof hash === "string";
  for (let looks = 0; isAsking(); await sleep(LOOK_EVERY_MS)) {
    const isShown = await hasLanded(asked);
    const receipt = hasHash ? await wallet.ask("eth_getTransactionReceipt", hash).catch(() => null) : null;
    if (receipt && Number(receipt.status) !== 1) throw Object.assign(new Error(`the transaction to ${asked.what} failed: ${hash}`), { nothingSent: true });
    // All that the service sees of some transactions is their nonce, which one that failed also uses.
    if (isShown && (receipt || isContract || !hasHash)) return true;
    if (!(isShown || receipt) || ++looks <= LOOKS_FOR_AGREEMENT) continue;
    // A contract's call is carried in someone else's transaction, which can succeed although the call fails.
    if (!isShown && !isSame(receipt.from, wallet.address)) throw new Error(`your wallet's transaction has been mined, and has failed to ${asked.what}: ${hash}`);
    return true;
  }
  return false;
}

/** @param {Action} action @param {Plan} plan @returns {Promise<boolean>} False if its owner has stopped waiting. */
async function send({ title, subject }, plan) {
  const wallet = await connect();
  const [number, blockHash] = plan.local_block ?? [];
  if (number !== undefined && (await wallet.ask("eth_getBlockByNumber", `0x${number.toString(16)}`, false))?.hash !== blockHash) {
    throw new Error(`this service is on a local chain, and your wallet is on the public ${networkName(Number(wallet.chainId))}. Give that network the URL that \`bardo dev up\` printed, and try again`);
  }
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
      if (!(await landing(wallet, asked, hash, plan.may_queue))) return false;
    } catch (/** @type {any} */ error) {
      if (error.nothingSent) localStorage.removeItem(keyOf(subject));
      throw error;
    }
    localStorage.removeItem(keyOf(subject));
  }
  return true;
}

/** What to say of a transaction that was asked for earlier and never seen. It may be from long ago, so it only warns. @param {string} subject */
async function unfinished(subject) {
  /** @type {Asked & {version: number} | null} */
  const asked = JSON.parse(localStorage.getItem(keyOf(subject)) ?? "null");
  if (asked?.version !== VERSION) return "";
  if (!(await hasLanded(asked))) return `your wallet was asked earlier to ${asked.what}, and that has not landed. If it is still waiting there, finish or reject it first, or both may happen`;
  localStorage.removeItem(keyOf(subject));
  return asked.isLast ? `your earlier transaction has landed, to ${asked.what}. This would be another, so cancel if that was all that you wanted` : "";
}

/** Shows a plan, asks, and has it sent. @param {Action} action @returns {Promise<Plan | null>} Null if its owner has stopped. */
export function carryOut(action) {
  const { title, subject, agree, load, describe, warning, isAgreed } = action;
  return alone(subject, async () => {
    for (let failure = ""; ; ) {
      const earlier = await unfinished(subject);
      const plan = await load();
      const steps = [...(plan.typed_data ? ["sign the grant"] : []), ...plan.to_send.map(({ what }) => what)];
      if (steps.length === 0) return plan;
      const matter = [...describe(plan), make("p", {}, "Your wallet is asked to:"), make("ol", {}, ...steps.map((what) => make("li", {}, what)))];
      const trouble = [failure || plan.lack_of_ether, earlier].filter(Boolean).map(causeOf).join(" ");
      if ((trouble || !isAgreed) && !(await agrees({ title, agree, matter, warning }, trouble))) return null;
      try {
        return (await send(action, plan)) ? plan : null;
      } catch (error) {
        failure = causeOf(error);
      }
    }
  });
}
