// A browser wallet for tests, on a local chain. It refuses what real wallets refuse:
//
// - "plain" is what MetaMask, Rabby and a Ledger have in common: no EIP-7702, no batches, and no signing of a delegation.
// - "safe" is the same in front of a real Safe, which answers with a hash that is no transaction's.
// - "smart" is the same in front of an ERC-4337 account.
// - "delegating" can also upgrade its account and sign a delegation, as few wallets can.

import { createWalletClient, erc20Abi, hashMessage, hashTypedData, http, parseEther, publicActions, toHex } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { baseSepolia } from "viem/chains";

import { GAS_MARGIN, mined, planSafe } from "./safe.js";
import { planSmartAccount } from "./smart-account.js";

/** @typedef {`0x${string}`} Hex */
/**
 * @typedef {object} Options
 * @property {string} rpc
 * @property {Hex} key
 * @property {"plain" | "safe" | "smart" | "delegating"} [kind]
 * @property {Hex} [smartAccount] What a delegating wallet upgrades its account to.
 * @property {Hex} [usdc] A contract is given half of its key's balance of this token.
 * @property {boolean} [deployed] With false, the Safe does not exist yet, like a new Base Account.
 * @property {boolean} [knowsChain] With false, the chain has to be added.
 * @property {boolean} [legacy] It is only `window.ethereum`, and does not announce itself.
 * @property {string} [rdns]
 */

const CHAIN = toHex(baseSepolia.id);
const READS = /^eth_(get|call$|estimateGas$|blockNumber$|gasPrice$|feeHistory$)/;
/** What a wallet asks its user about. */
const PROMPTS = ["personal_sign", "eth_signTypedData_v4", "eth_sendTransaction", "wallet_sendCalls"];

const refusal = (/** @type {number} */ code, /** @type {string} */ message) => Object.assign(new Error(message), { refusal: { code, message } });

/** The wallet with no browser. It starts on another chain. @param {Options} options */
export async function create({ rpc, key, kind = "plain", smartAccount, usdc, deployed = true, knowsChain = true }) {
  const clientOf = (/** @type {Hex} */ key) => createWalletClient({ account: privateKeyToAccount(key), chain: baseSepolia, transport: http(rpc, { timeout: 60_000 }) }).extend(publicActions);
  let client = clientOf(key);
  const contract = kind === "safe" ? await planSafe(client) : kind === "smart" ? planSmartAccount(client) : null;
  if (contract && deployed) {
    await contract.deploy();
    await mined(client, client.sendTransaction({ to: contract.address, value: parseEther("0.1") }));
    if (usdc) {
      const balance = await client.readContract({ address: usdc, abi: erc20Abi, functionName: "balanceOf", args: [client.account.address] });
      await mined(client, client.writeContract({ address: usdc, abi: erc20Abi, functionName: "transfer", args: [contract.address, balance / 2n] }));
    }
  }

  let answered = Promise.resolve();
  const wallet = {
    address: contract?.address ?? client.account.address,
    chainId: "0x1",
    /** Its user says no to every signature and transaction. */
    declines: false,
    /** With false, a Safe's transactions wait for `execute`. */
    cosigns: true,
    /** It answers a Safe's queued transaction as if its user had declined, as Rabby has done. */
    hidesQueue: false,
    /** Its node refuses the next transaction, as Base's do while a delegated account has too many in flight. */
    isAtLimit: false,
    /** How many prompts it has shown. */
    prompts: 0,
    /** The type of each typed message that it has signed. */
    signed: /** @type {string[]} */ ([]),
    /** Each transaction that its user has agreed to. */
    sent: /** @type {{to: Hex, data: Hex, value: bigint}[]} */ ([]),
    execute: () => contract?.execute(),
    reject: () => contract?.reject(),
    /** Leaves its prompts open until the function that this returns is called. */
    hold() {
      let release = () => {};
      answered = new Promise((resolve) => (release = resolve));
      return release;
    },
    /** Its user picks another account. @param {Hex} other */
    use(other) {
      client = clientOf(other);
      wallet.address = client.account.address;
    },
    /** EIP-1193, with an error as a value. @param {{method: string, params?: any[]}} request */
    async ask({ method, params = [] }) {
      try {
        if (PROMPTS.includes(method)) {
          wallet.prompts += 1;
          await answered;
          if (wallet.declines) throw refusal(4001, "User rejected the request.");
        }
        if (method in methods) return { result: (await methods[method](...params)) ?? null };
        if (!READS.test(method)) throw refusal(4200, `The method "${method}" is not supported.`);
        return { result: await client.request(/** @type {any} */ ({ method, params })) };
      } catch (/** @type {any} */ error) {
        return { error: error.refusal ?? { code: -32603, message: "Internal JSON-RPC error.", data: { message: error.details ?? error.message } } };
      }
    },
  };

  const checkAccount = (/** @type {string} */ from) => {
    if (from?.toLowerCase() !== wallet.address.toLowerCase()) throw refusal(4100, "The requested account and/or method has not been authorized by the user.");
  };
  const checkChain = (/** @type {unknown} */ chainId) => {
    if (wallet.chainId !== CHAIN || Number(chainId ?? CHAIN) !== baseSepolia.id) throw refusal(-32602, `The chainId must match the active chainId, ${wallet.chainId}.`);
  };
  /** @type {Record<string, (...params: any[]) => unknown>} */
  const methods = {
    eth_requestAccounts: () => [wallet.address.toLowerCase()],
    eth_accounts: () => [wallet.address.toLowerCase()],
    eth_chainId: () => wallet.chainId,
    wallet_switchEthereumChain({ chainId }) {
      if (chainId !== "0x1" && !(knowsChain && chainId === CHAIN)) throw refusal(4902, `Unrecognized chain ID "${chainId}". Try adding the chain using wallet_addEthereumChain first.`);
      wallet.chainId = chainId;
    },
    // It never contacts the URL, and as EIP-3085 allows, it does not switch to the chain that it adds.
    wallet_addEthereumChain({ chainId, chainName, rpcUrls, nativeCurrency }) {
      if (chainId !== CHAIN || !chainName || !rpcUrls?.[0]?.startsWith("https://") || nativeCurrency?.decimals !== 18) throw refusal(-32602, "Invalid parameters.");
      knowsChain = true;
    },
    personal_sign(raw, from) {
      checkAccount(from);
      return contract ? contract.sign(hashMessage({ raw })) : client.signMessage({ message: { raw } });
    },
    eth_signTypedData_v4(from, text) {
      const typed = JSON.parse(text);
      checkAccount(from);
      checkChain(typed.domain.chainId);
      if (typed.primaryType === "Delegation" && kind !== "delegating") throw refusal(-32603, "External signature requests cannot sign delegations for internal accounts.");
      wallet.signed.push(typed.primaryType);
      return contract ? contract.sign(hashTypedData(typed)) : client.signTypedData(typed);
    },
    async eth_sendTransaction({ from, to, data, input, value, chainId, authorizationList, type }) {
      checkAccount(from);
      checkChain(chainId);
      if (authorizationList || Number(type) === 4) throw refusal(-32602, "External EIP-7702 transactions are not supported.");
      if (contract && !to) throw refusal(-32602, "A contract cannot send a transaction that has no recipient.");
      const call = { to, data: data ?? input ?? "0x", value: BigInt(value ?? 0) };
      if (!contract && (await client.getBalance({ address: wallet.address })) <= call.value) throw refusal(-32003, "insufficient funds for gas * price + value");
      if (wallet.isAtLimit) {
        wallet.isAtLimit = false;
        throw new Error("in-flight transaction limit reached for delegated accounts");
      }
      wallet.sent.push(call);
      if (!contract) return client.sendTransaction({ ...call, gas: (await client.estimateGas(call)) + GAS_MARGIN });
      const hash = await contract.propose(call);
      if (wallet.cosigns) await contract.execute();
      if (wallet.hidesQueue) throw refusal(4001, "User Cancel");
      return hash;
    },
  };
  if (kind === "delegating" && smartAccount) {
    methods.wallet_sendCalls = async () => {
      const authorizationList = [await client.signAuthorization({ contractAddress: smartAccount, executor: "self" })];
      return { id: await client.sendTransaction({ to: wallet.address, authorizationList }) };
    };
  }
  return wallet;
}

/** Makes a wallet, and puts it into every page of a context. @param {import("playwright-core").BrowserContext} context @param {Options} options */
export async function install(context, options) {
  const { rdns = "test.wallet", legacy = false } = options;
  const wallet = await create(options);
  await context.exposeFunction(`ask:${rdns}`, wallet.ask);
  await context.addInitScript(
    ({ rdns, legacy }) => {
      const request = async (/** @type {object} */ call) => {
        const { result, error } = await /** @type {any} */ (window)[`ask:${rdns}`](call);
        return error ? Promise.reject(error) : result;
      };
      const detail = { info: { name: rdns === "test.wallet" ? "Test wallet" : rdns, rdns }, provider: { request } };
      if (legacy) Object.assign(window, { ethereum: detail.provider });
      else addEventListener("eip6963:requestProvider", () => dispatchEvent(new CustomEvent("eip6963:announceProvider", { detail })));
    },
    { rdns, legacy },
  );
  return wallet;
}
