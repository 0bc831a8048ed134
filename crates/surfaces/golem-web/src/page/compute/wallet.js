// The browser's wallet, by EIP-6963 and EIP-1193.

import { attempt, tell } from "../dialog.js";
import { button, make } from "../dom.js";
import { become, call, login, pricing, sleep } from "./api.js";

/** @typedef {{request: (call: {method: string, params?: unknown[]}) => Promise<any>}} Provider */
/** @typedef {{info: {name: string, rdns: string}, provider: Provider}} Found */
/** @typedef {{address: string, chainId: string, ask: (method: string, ...params: unknown[]) => Promise<any>}} Wallet */

const REFUSED = 4001;
const MINED_WITHIN_SECONDS = 180;

/** @type {Map<string, Found>} */
const found = new Map();
addEventListener("eip6963:announceProvider", (event) => {
  const { detail } = /** @type {CustomEvent<Found>} */ (event);
  found.set(detail.info.rdns, detail);
});
dispatchEvent(new Event("eip6963:requestProvider"));

export const isSame = (/** @type {string} */ one, /** @type {string} */ other) => one.toLowerCase() === other.toLowerCase();

/** MetaMask's own wallet signs no delegation that a page draws up. */
export const signsDelegations = () => !sessionStorage.getItem("wallet")?.startsWith("io.metamask");

/** @returns {Promise<Provider>} */
async function provider() {
  const { ethereum } = /** @type {{ethereum?: Provider}} */ (window);
  if (found.size === 0) return ethereum ?? Promise.reject(new Error("this browser has no wallet. Install one, or use `bardo deploy`"));
  const choice = () =>
    new Promise((choose) => tell("Which wallet?", make("div", { class: "choices" }, ...Array.from(found.values(), (one) => button(one.info.name, () => choose(one))))));
  /** @type {Found} */
  const chosen = found.get(sessionStorage.getItem("wallet") ?? "") ?? (found.size > 1 ? await choice() : found.values().next().value);
  sessionStorage.setItem("wallet", chosen.info.rdns);
  return chosen.provider;
}

/** The wallet, on the service's chain and, if one is given, at this account. @param {string} [owner] @returns {Promise<Wallet>} */
export async function connect(owner) {
  const [wallet, { network }] = await Promise.all([provider(), pricing()]);
  /** @type {Wallet["ask"]} */
  const ask = (method, ...params) => wallet.request({ method, params }).catch((error) => Promise.reject(error?.code === REFUSED ? new Error("you declined in your wallet") : error));
  const [address] = await ask("eth_requestAccounts");
  if (owner && !isSame(address, owner)) throw new Error(`you signed in as ${owner}, and your wallet is now at ${address}. Switch back, or sign out`);
  const chainId = `0x${Number(network.split(":")[1]).toString(16)}`;
  if (Number(await ask("eth_chainId")) !== Number(chainId)) await ask("wallet_switchEthereumChain", { chainId });
  return { address, chainId, ask };
}

export const ownWallet = () => connect(login()?.address);

export function signIn() {
  sessionStorage.removeItem("wallet");
  return attempt("Sign in", async () => {
    const { address, ask } = await connect();
    const { nonce, message } = await call("POST", "/v1/auth/challenge", { address });
    // A signature for another host would sign its reader in there.
    const host = message.split(" ", 1)[0];
    if (host !== location.host) throw new Error(`this service signs people in at ${host}, and this page is at ${location.host}`);
    const hex = Array.from(new TextEncoder().encode(message), (byte) => byte.toString(16).padStart(2, "0")).join("");
    const signature = await ask("personal_sign", `0x${hex}`, address);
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

/** A page cannot ask for EIP-7702 by name. A wallet offers it when asked for an atomic batch, and this one does nothing. @param {Wallet} wallet */
export function upgrade({ address, chainId, ask }) {
  const nothing = { to: `0x${"0".repeat(40)}`, value: "0x0" };
  return ask("wallet_sendCalls", { version: "2.0.0", from: address, chainId, atomicRequired: true, calls: [nothing, nothing] });
}
