// A real Safe 1.5, from the makers' own contracts on the local chain. It has two signers, and needs both.

import { concatHex, encodeFunctionData, hashTypedData, parseAbi, serializeErc6492Signature, zeroAddress } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

/** @typedef {`0x${string}`} Hex */
/** @typedef {{to: Hex, data: Hex, value: bigint}} Call */
/**
 * @typedef {object} ContractWallet
 * @property {Hex} address
 * @property {() => Promise<unknown>} deploy It exists only once this has been called.
 * @property {(hash: Hex) => Promise<Hex>} sign By ERC-1271.
 * @property {(call: Call) => Promise<Hex>} propose Queues a call, and returns its own hash of it, which is no transaction's.
 * @property {() => Promise<void>} execute Has what is queued signed and sent.
 * @property {() => void} reject Drops what is queued.
 */

const [SINGLETON, FACTORY, HANDLER] = /** @type {const} */ (["0xEdd160fEBBD92E350D4D398fb636302fccd67C7e", "0x14F2982D601c9458F93bd70B218933A6f8165e7b", "0x3EfCBb83A4A7AfcB4F68D501E2c2203a38be77f4"]);
const abi = parseAbi([
  "function createProxyWithNonce(address singleton, bytes setup, uint256 salt) returns (address)",
  "function setup(address[] owners, uint256 threshold, address to, bytes data, address handler, address token, uint256 payment, address receiver)",
  "function execTransaction(address to, uint256 value, bytes data, uint8 operation, uint256 gas, uint256 baseGas, uint256 gasPrice, address token, address receiver, bytes signatures)",
]);

const fields = (/** @type {string} */ list) => list.split(",").map((field) => ({ type: field.split(" ")[0], name: field.split(" ")[1] }));
const SafeTx = fields("address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce");
const SafeMessage = fields("bytes message");

/** What wallets add to an estimate of gas, which is too low in a block in which the Golem has traded. */
export const GAS_MARGIN = 50_000n;

/** The receipt of a transaction that must succeed. @param {any} client @param {Promise<Hex>} sending */
export async function mined(client, sending) {
  const receipt = await client.waitForTransactionReceipt({ hash: await sending, pollingInterval: 100 });
  if (receipt.status !== "success") throw new Error(`${receipt.transactionHash} reverted`);
  return receipt;
}

/** @param {any} client A viem client with public and wallet actions. Its account is the first signer, and pays the gas. @returns {Promise<ContractWallet>} */
export async function planSafe(client) {
  // A Safe takes signatures in the order of their signers' addresses.
  const signers = [client.account, privateKeyToAccount(generatePrivateKey())].sort((one, other) => (BigInt(one.address) < BigInt(other.address) ? -1 : 1));
  const owners = signers.map((signer) => signer.address);
  const setup = encodeFunctionData({ abi, functionName: "setup", args: [owners, 2n, zeroAddress, "0x", HANDLER, zeroAddress, 0n, zeroAddress] });
  /** @type {any} */
  const creation = { address: FACTORY, abi, functionName: "createProxyWithNonce", args: [SINGLETON, setup, 0n] };
  /** @type {Hex} */
  const address = (await client.simulateContract(creation)).result;
  const domain = { chainId: client.chain.id, verifyingContract: address };
  const signByBoth = async (/** @type {any} */ typed) => concatHex(await Promise.all(signers.map((signer) => signer.signTypedData(typed))));

  /** @type {any[]} */
  const queue = [];
  let nonce = 0n;
  return {
    address,
    deploy: () => mined(client, client.writeContract(creation)),

    // While it does not exist, it signs by ERC-6492.
    async sign(hash) {
      const signature = await signByBoth({ domain, types: { SafeMessage }, primaryType: "SafeMessage", message: { message: hash } });
      return (await client.getCode({ address })) ? signature : serializeErc6492Signature({ address: FACTORY, data: encodeFunctionData(creation), signature });
    },

    async propose(call) {
      const message = { ...call, operation: 0, safeTxGas: 0n, baseGas: 0n, gasPrice: 0n, gasToken: zeroAddress, refundReceiver: zeroAddress, nonce: nonce + BigInt(queue.length) };
      queue.push({ domain, types: { SafeTx }, primaryType: "SafeTx", message });
      return hashTypedData(queue.at(-1));
    },

    async execute() {
      for (let typed = queue.shift(); typed; typed = queue.shift()) {
        const { to, value, data } = typed.message;
        const args = [to, value, data, 0, 0n, 0n, 0n, zeroAddress, zeroAddress, await signByBoth(typed)];
        nonce += 1n;
        const execution = { address, abi, functionName: "execTransaction", args };
        await mined(client, client.writeContract({ ...execution, gas: (await client.estimateContractGas(execution)) + GAS_MARGIN }));
      }
    },

    reject: () => void queue.splice(0),
  };
}
