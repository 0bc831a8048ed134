// A browser wallet for tests, which signs with a key on a local chain and agrees to whatever it is asked.

import { createWalletClient, http, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { baseSepolia } from "viem/chains";

/** @typedef {{rpc: string, key: `0x${string}`, smartAccount: `0x${string}`, rdns?: string}} Options */

/** Announces it by EIP-6963. It starts on another chain. @param {import("playwright-core").BrowserContext} context @param {Options} options */
export async function install(context, { rpc, key, smartAccount, rdns = "test.wallet" }) {
  const client = createWalletClient({ account: privateKeyToAccount(key), chain: baseSepolia, transport: http(rpc) }).extend(publicActions);
  const wallet = { address: client.account.address, chainId: "0x1", declines: false, /** @type {string[]} */ signed: /** @type {string[]} */ ([]) };
  /** @type {Record<string, (...params: any[]) => unknown>} */
  const methods = {
    eth_requestAccounts: () => [wallet.address.toLowerCase()],
    eth_chainId: () => wallet.chainId,
    wallet_switchEthereumChain: ({ chainId }) => void (wallet.chainId = chainId),
    personal_sign: (raw) => client.signMessage({ message: { raw } }),
    eth_signTypedData_v4: (_, text) => (wallet.signed.push(JSON.parse(text).primaryType), client.signTypedData(JSON.parse(text))),
    eth_sendTransaction: ({ to, data, input, value }) => client.sendTransaction({ to, data: data ?? input, value: BigInt(value ?? 0) }),
    wallet_sendCalls: async () => {
      const authorizationList = [await client.signAuthorization({ contractAddress: smartAccount, executor: "self" })];
      return { id: await client.sendTransaction({ to: wallet.address, authorizationList }) };
    },
  };
  await context.exposeFunction("askWallet", async (/** @type {any} */ request) => {
    if (wallet.declines && request.method.includes("sign")) return { error: { code: 4001, message: "User rejected the request." } };
    return { result: await (methods[request.method]?.(...request.params) ?? (request.method in methods ? null : client.request(request))) };
  });
  await context.addInitScript((rdns) => {
    const request = async (/** @type {object} */ call) => {
      const { result, error } = await /** @type {any} */ (window).askWallet(call);
      return error ? Promise.reject(error) : result;
    };
    const detail = { info: { name: "Test wallet", rdns }, provider: { request } };
    addEventListener("eip6963:requestProvider", () => dispatchEvent(new CustomEvent("eip6963:announceProvider", { detail })));
  }, rdns);
  return wallet;
}
