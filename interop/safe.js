// A real Safe 1.5 on the local chain, from its makers' own bytecode. It has two signers, and needs both.

import { createRequire } from "node:module";

import { concatHex, encodeFunctionData, hashTypedData, serializeErc6492Signature, zeroAddress } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

/** @typedef {`0x${string}`} Hex */
/** @typedef {{to: Hex, data: Hex, value: bigint}} Call */

const require = createRequire(import.meta.url);
const artifact = (/** @type {string} */ path) => require(`@safe-global/safe-smart-account/build/artifacts/contracts/${path}.sol/${path.split("/").pop()}.json`);
const [SAFE, FACTORY, HANDLER] = ["SafeL2", "proxies/SafeProxyFactory", "handler/CompatibilityFallbackHandler"].map(artifact);

const fields = (/** @type {string} */ list) => list.split(",").map((field) => ({ type: field.split(" ")[0], name: field.split(" ")[1] }));
const SafeTx = fields("address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce");
const SafeMessage = fields("bytes message");

/**
 * Works out a new Safe's address. It exists once `deploy` has been called.
 * @param {any} client A viem client with public and wallet actions. Its account is the first signer, and pays the gas.
 */
export async function planSafe(client) {
  const mined = async (/** @type {Promise<Hex>} */ sending) => {
    const receipt = await client.waitForTransactionReceipt({ hash: await sending, pollingInterval: 100 });
    if (receipt.status !== "success") throw new Error(`${receipt.transactionHash} reverted`);
    return receipt;
  };
  const contracts = [];
  for (const { abi, bytecode } of [SAFE, FACTORY, HANDLER]) contracts.push((await mined(client.deployContract({ abi, bytecode }))).contractAddress);
  const [singleton, factory, handler] = contracts;

  // A Safe takes signatures in the order of their signers' addresses.
  const signers = [client.account, privateKeyToAccount(generatePrivateKey())].sort((one, other) => (BigInt(one.address) < BigInt(other.address) ? -1 : 1));
  const owners = signers.map((signer) => signer.address);
  const setup = encodeFunctionData({ abi: SAFE.abi, functionName: "setup", args: [owners, 2n, zeroAddress, "0x", handler, zeroAddress, 0n, zeroAddress] });
  const creation = { address: factory, abi: FACTORY.abi, functionName: "createProxyWithNonce", args: [singleton, setup, 0n] };
  /** @type {Hex} */
  const address = (await client.simulateContract(creation)).result;
  const domain = { chainId: client.chain.id, verifyingContract: address };
  const signByBoth = async (/** @type {any} */ typed) => concatHex(await Promise.all(signers.map((signer) => signer.signTypedData(typed))));

  /** @type {any[]} */
  const queue = [];
  let nonce = 0n;
  return {
    address,
    mined,
    deploy: () => mined(client.writeContract(creation)),

    /** Its signature of a hash, by ERC-1271, or by ERC-6492 while it does not exist. @param {Hex} hash */
    async sign(hash) {
      const signature = await signByBoth({ domain, types: { SafeMessage }, primaryType: "SafeMessage", message: { message: hash } });
      return (await client.getCode({ address })) ? signature : serializeErc6492Signature({ address: factory, data: encodeFunctionData(creation), signature });
    },

    /** Queues a call, and returns the Safe's own hash of it, which is no transaction's. @param {Call} call */
    propose(call) {
      const message = { ...call, operation: 0, safeTxGas: 0n, baseGas: 0n, gasPrice: 0n, gasToken: zeroAddress, refundReceiver: zeroAddress, nonce: nonce + BigInt(queue.length) };
      queue.push({ domain, types: { SafeTx }, primaryType: "SafeTx", message });
      return hashTypedData(queue.at(-1));
    },

    /** Both signers sign what is queued, and one of them sends it. */
    async execute() {
      for (let typed = queue.shift(); typed; typed = queue.shift()) {
        const { to, value, data } = typed.message;
        const args = [to, value, data, 0, 0n, 0n, 0n, zeroAddress, zeroAddress, await signByBoth(typed)];
        nonce += 1n;
        await mined(client.writeContract({ address, abi: SAFE.abi, functionName: "execTransaction", args }));
      }
    },

    /** Its signers drop what is queued. */
    reject: () => void queue.splice(0),
  };
}
