// The browser's wallets, by EIP-6963 and EIP-1193. Whatever goes wrong comes out in words.

/** @typedef {{request: (call: {method: string, params?: unknown[]}) => Promise<any>}} Provider */
/** @typedef {{id: string, name: string, provider: Provider}} Found */
/** @typedef {{address: string, chainId: string, ask: (method: string, ...params: unknown[]) => Promise<any>}} Wallet */

/** What a wallet needs to add a chain. These endpoints are public: an owner's own may hold a key. @type {Record<number, {name: string, rpc: string, explorer: string}>} */
const NETWORKS = {
  8453: { name: "Base", rpc: "https://mainnet.base.org", explorer: "https://basescan.org" },
  84532: { name: "Base Sepolia", rpc: "https://sepolia.base.org", explorer: "https://sepolia.basescan.org" },
};
const [DECLINED, UNAUTHORIZED, UNSUPPORTED, ALREADY_ASKING, NO_SUCH_METHOD, BAD_PARAMETERS] = [4001, 4100, 4200, -32002, -32601, -32602];
/** What spends or signs, and so must not go to an account or a chain that the user has switched to meanwhile. */
const BINDING = /^(eth_sendTransaction|eth_signTypedData_v4|personal_sign|wallet_sendCalls|wallet_requestExecutionPermissions)$/;

export class WalletError extends Error {
  /** @param {string} message @param {boolean} nothingSent Whether it is certain that nothing went out, so that asking again is safe. @param {boolean} [isDeclined] */
  constructor(message, nothingSent, isDeclined = false) {
    super(message);
    this.nothingSent = nothingSent;
    this.isDeclined = isDeclined;
  }
}

/** @type {Map<string, Found>} */
const announced = new Map();
addEventListener("eip6963:announceProvider", (event) => {
  const { info, provider } = /** @type {CustomEvent} */ (event).detail ?? {};
  if (info?.rdns && provider) announced.set(info.rdns, { id: info.rdns, name: String(info.name), provider });
});
dispatchEvent(new Event("eip6963:requestProvider"));

/** Those that have announced themselves, or else the one at `window.ethereum`. @returns {Found[]} */
export function wallets() {
  const { ethereum } = /** @type {{ethereum?: Provider}} */ (window);
  return announced.size || !ethereum ? Array.from(announced.values()) : [{ id: "window.ethereum", name: "your wallet", provider: ethereum }];
}

export const isSame = (/** @type {string} */ one, /** @type {string} */ other) => one.toLowerCase() === other.toLowerCase();

export const networkName = (/** @type {number} */ chainId) => NETWORKS[chainId]?.name ?? `chain ${chainId}`;

/** Text as `personal_sign` takes it. @param {string} text */
export const toHex = (text) => `0x${Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, "0")).join("")}`;

/** Wallets wrap one error in another, each in its own way. @param {any} error @param {string} method @param {number} chainId */
function explain(error, method, chainId) {
  const layers = [error, error?.data, error?.data?.originalError, error?.data?.cause, error?.cause];
  const has = (/** @type {number[]} */ ...codes) => layers.some((layer) => codes.includes(layer?.code));
  const said = layers.flatMap((layer) => (typeof layer === "string" ? layer : (layer?.message ?? []))).join(" ").slice(0, 300) || "it gave no reason";
  if (has(DECLINED) || /user (rejected|denied|cancel)/i.test(said)) return new WalletError("you declined in your wallet", true, true);
  if (/insufficient (funds|balance)/i.test(said)) return new WalletError(`your wallet has too little ether on ${networkName(chainId)} to pay for this. Send it some, and try again`, true);
  // A node can go on counting a delegated account's transaction for a moment after it is mined.
  if (/in-flight transaction limit|gapped-nonce/i.test(said)) return new WalletError("the network takes no more from your account until its last transaction has settled. Wait a few seconds, and try again", true);
  if (has(ALREADY_ASKING) && /already|pending/i.test(said)) return new WalletError("your wallet is already asking you something. Open it, and answer that first", true);
  if (has(UNAUTHORIZED)) return new WalletError("your wallet is locked, or has not let this page use that account", true);
  if ((method !== "eth_sendTransaction" && /delegation|\b7702\b/i.test(said)) || (method === "wallet_sendCalls" && has(UNSUPPORTED, NO_SUCH_METHOD))) {
    return new WalletError("your wallet cannot give a delegation, as most cannot. Use `account` custody, which works with every wallet", true);
  }
  if (has(UNSUPPORTED, NO_SUCH_METHOD)) return new WalletError(`your wallet does not have ${method}`, true);
  // Any other failure, such as a timeout, can come after a transaction has gone out.
  return new WalletError(`your wallet failed: ${said}`, has(BAD_PARAMETERS) || !/^(eth_sendTransaction|wallet_sendCalls)$/.test(method));
}

/** @param {Wallet["ask"]} ask @param {number} chainId */
async function goToChain(ask, chainId) {
  const isThere = async () => Number(await ask("eth_chainId")) === chainId;
  if (await isThere()) return;
  const [id, name, network] = [`0x${chainId.toString(16)}`, networkName(chainId), NETWORKS[chainId]];
  const change = () => ask("wallet_switchEthereumChain", { chainId: id });
  try {
    // Not every wallet uses the standard's code for a chain that it lacks, so any failure but a refusal is taken for that.
    await change().catch(async (error) => {
      if (error.isDeclined || !network) throw error;
      await ask("wallet_addEthereumChain", { chainId: id, chainName: name, rpcUrls: [network.rpc], blockExplorerUrls: [network.explorer], nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 } });
      if (!(await isThere())) await change();
    });
  } catch (/** @type {any} */ error) {
    throw new WalletError(`this needs your wallet on ${name}, and ${error.message}. Choose or add ${name} (chain ${chainId}) there, and try again`, true, error.isDeclined);
  }
  if (!(await isThere())) throw new WalletError(`your wallet is still on another network. Choose ${name} there, and try again`, true);
}

/**
 * A wallet, on this chain and, if one is given, at this account. Both are checked again before it signs or sends.
 * @param {Provider} provider @param {{chainId: number, account?: string | null}} wanted @returns {Promise<Wallet>}
 */
export async function connect(provider, { chainId, account }) {
  /** @type {Wallet["ask"]} */
  const request = async (method, ...params) => {
    try {
      return await provider.request({ method, params });
    } catch (error) {
      throw explain(error, method, chainId);
    }
  };
  /** @param {string[]} accounts @param {string | null} [needed] */
  const check = async (accounts, needed) => {
    if (!accounts?.length) throw new WalletError("your wallet is locked, or has no account for this page", true);
    if (needed && !isSame(accounts[0], needed)) throw new WalletError(`this is for ${needed}, and your wallet is now at ${accounts[0]}. Switch back to that account, and try again`, true);
    await goToChain(request, chainId);
    return accounts[0];
  };
  const address = await check(await request("eth_requestAccounts"), account);
  /** @type {Wallet["ask"]} */
  const ask = async (method, ...params) => {
    if (BINDING.test(method)) await check(await request("eth_accounts"), address);
    return request(method, ...params);
  };
  return { address, chainId: `0x${chainId.toString(16)}`, ask };
}

/** A page cannot ask for EIP-7702 by name. A wallet offers it when asked for an atomic batch, and this one does nothing. @param {Wallet} wallet */
export function upgrade({ address, chainId, ask }) {
  const nothing = { to: `0x${"0".repeat(40)}`, value: "0x0" };
  return ask("wallet_sendCalls", { version: "2.0.0", from: address, chainId, atomicRequired: true, calls: [nothing, nothing] });
}
