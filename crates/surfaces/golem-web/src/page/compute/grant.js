// Giving, renewing and revoking a live Golem's grant, and selling without the Golem.

import { ask, attempt, tell } from "../dialog.js";
import { facts, make } from "../dom.js";
import { upgrade } from "../wallet.js";
import { call, machine } from "./api.js";
import { connect, onChain } from "./wallet.js";

/** @typedef {{what: string, transaction: object | null}} Errand */
/** @typedef {{terms: string[][], expires_at: string, to_send: Errand[], to_revoke: Errand[], typed_data: object, draft: object}} Terms */

/** A grant that ends with the machine that has its key. */
const WITH_HOSTING = "as long as its hosting";

/** @type {(name: string) => Promise<Terms>} */
const standing = (name) => call("GET", machine(name, "/grant"));

/** @param {Errand[]} errands */
const listed = (errands) => (errands.length ? [make("p", {}, "Your wallet is asked to:"), make("ol", {}, ...errands.map(({ what }) => make("li", {}, what)))] : []);

/** @param {string} title @param {Errand[]} errands */
async function run(title, errands) {
  const wallet = await connect();
  for (const { what, transaction } of errands) {
    tell(title, `Confirm in your wallet: ${what}.`);
    if (transaction) {
      const hash = await wallet.ask("eth_sendTransaction", transaction);
      const { status } = await onChain(what, () => wallet.ask("eth_getTransactionReceipt", hash));
      if (Number(status) !== 1) throw new Error(`the transaction to ${what} failed: ${hash}`);
    } else {
      await upgrade(wallet);
      await onChain(what, async () => (await wallet.ask("eth_getCode", wallet.address, "latest")) !== "0x");
    }
  }
}

/** Gives a first grant, or renews one. @param {string} name @param {string} [why] */
export function grant(name, why) {
  const title = "Let it trade for you";
  const question = { title, agree: "show the terms", matter: why ? [make("p", {}, why)] : [], prompt: `For how long? Leave “${WITH_HOSTING}”, or say 12h or 30d, up to 365d.`, value: WITH_HOSTING, warning: "You can renew or revoke it at any time." };
  ask(question, async (length) => {
    const offer = () => call("POST", machine(name, "/grant/offer"), length.trim() === WITH_HOSTING ? {} : { length: length.trim() });
    /** @type {Terms} */
    const { terms, to_send, typed_data, draft } = await offer();
    ask({ title, agree: "sign", matter: [facts(terms), ...listed([...to_send, { what: "sign the grant", transaction: null }])] }, async () => {
      // After a failure, what has landed is not sent again.
      await run(title, (await offer()).to_send);
      const wallet = await connect();
      tell(title, "Sign the grant in your wallet.");
      const signature = await wallet.ask("eth_signTypedData_v4", wallet.address, JSON.stringify(typed_data));
      await call("PUT", machine(name, "/grant"), { grant: draft, signature });
      return "Granted.";
    });
  });
}

/** @param {string} name */
export function showGrant(name) {
  const title = "Its grant";
  return attempt(title, async () => {
    const { terms, to_revoke } = await standing(name);
    if (to_revoke.length === 0) return "It has been revoked or used up, and allows nothing more.";
    const warning = "Once it is revoked the Golem can send nothing, not even a stop. What it holds stays as it is.";
    ask({ title, agree: "revoke", matter: [facts(terms), ...listed(to_revoke)], warning }, async () => {
      await run(title, (await standing(name)).to_revoke);
      return "Revoked.";
    });
  });
}

/** What `bardo exit` does, from the owner's wallet. @param {string} name */
export function sellAll(name) {
  const title = "Sell everything from your own wallet";
  return attempt(title, async () => {
    /** @type {{steps: string[], quote: string[][], to_send: Errand[], has_sequel: boolean}} */
    const { steps, quote, to_send, has_sequel } = await call("GET", machine(name, "/exit"));
    if (to_send.length === 0) return quote.length ? tell(title, "Nothing can be sold now.", facts(quote)) : "It holds only cash.";
    const matter = [make("ol", {}, ...steps.map((step) => make("li", {}, step))), facts(quote)];
    ask({ title, agree: "sell", matter, warning: "It sells at the pools' price. A Golem that is running pauses when it sees that." }, async () => {
      await run(title, to_send);
      return has_sequel ? sellAll(name) : "Sold.";
    });
  });
}
