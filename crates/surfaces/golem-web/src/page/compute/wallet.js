// Choosing one of the browser's wallets, and signing in with it.

import { ask, attempt, tell } from "../dialog.js";
import { button, make } from "../dom.js";
import { connect as connectTo, toHex, wallets } from "../wallet.js";
import { become, call, login, pricing, sleep } from "./api.js";

const MINED_WITHIN_SECONDS = 180;

/** @type {Set<string>} */
const underWay = new Set();

/** MetaMask's own wallet signs no delegation that a page draws up. */
export const signsDelegations = () => !sessionStorage.getItem("wallet")?.startsWith("io.metamask");

/** @returns {Promise<import("../wallet.js").Found>} */
function choose() {
  const all = wallets();
  const known = all.find(({ id }) => id === sessionStorage.getItem("wallet")) ?? (all.length === 1 ? all[0] : null);
  return new Promise((take, fail) => {
    if (known) return take(known);
    if (all.length === 0) return fail(new Error("this browser has no wallet. Install one, or use `bardo deploy`"));
    const choices = make("div", { class: "choices" }, ...all.map((one) => button(one.name, () => take(one))));
    ask({ title: "Which wallet?", matter: [choices], onCancel: () => fail(new Error("no wallet was chosen")) }, async () => {});
  });
}

/** The wallet, on the service's chain. Once someone has signed in, it acts for that account and for no other. */
export async function connect() {
  const [{ id, provider }, { network }] = await Promise.all([choose(), pricing()]);
  sessionStorage.setItem("wallet", id);
  return connectTo(provider, { chainId: Number(network.split(":")[1]), account: login()?.address });
}

/**
 * Does work of which only one may be under way, in this tab and in all others. A wallet keeps its prompt open after the
 * page's dialog has been closed, so a second press would be a second prompt.
 * @template T @param {string} what @param {() => Promise<T>} work @returns {Promise<T>}
 */
export async function alone(what, work) {
  const refusal = new Error(`${what} is already under way, here or in another tab. Answer your wallet, or finish that first`);
  if (underWay.has(what)) throw refusal;
  underWay.add(what);
  try {
    // A page that is not served securely has no locks.
    return await (navigator.locks?.request(what, { ifAvailable: true }, (lock) => (lock ? work() : Promise.reject(refusal))) ?? work());
  } finally {
    underWay.delete(what);
  }
}

export function signIn() {
  sessionStorage.removeItem("wallet");
  return attempt("Sign in", async () => {
    const { address, ask } = await connect();
    const { nonce, message } = await call("POST", "/v1/auth/challenge", { address });
    // A signature for another host would sign its reader in there.
    const host = message.split(" ", 1)[0];
    if (host !== location.host) throw new Error(`this service signs people in at ${host}, and this page is at ${location.host}`);
    tell("Sign in", "Sign the message in your wallet. It costs nothing, and moves no money.");
    const signature = await ask("personal_sign", toHex(message), address);
    become({ address, ...(await call("POST", "/v1/auth/login", { address, nonce, signature })) });
  });
}

/** @template T @param {string} what @param {() => Promise<T>} look */
export async function onChain(what, look) {
  for (let waited = 0; waited < MINED_WITHIN_SECONDS; waited++) {
    const seen = await look();
    if (seen) return seen;
    await sleep(1_000);
  }
  throw new Error(`the transaction to ${what} has not landed yet. Look in your wallet before you try again`);
}
