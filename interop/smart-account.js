// An ERC-4337 account on the local chain, as a Base Account is one. It sends nothing itself: a bundler sends its operations through the
// real EntryPoint. The account's code is MetaMask's, since Base's is in no package.

import { EIP7702StatelessDeleGator as accountAbi, EntryPoint as entryPointAbi } from "@metamask/delegation-abis";
import { EIP7702StatelessDeleGator, EntryPoint } from "@metamask/delegation-abis/bytecode";
import { encodeFunctionData, encodePacked, zeroAddress } from "viem";
import { entryPoint07Address } from "viem/account-abstraction";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

import { mined } from "./safe.js";

/** @typedef {`0x${string}`} Hex */

/** @param {any} client A viem client with public and wallet actions. Its account is the bundler. @returns {import("./safe.js").ContractWallet} */
export function planSmartAccount(client) {
  const signer = privateKeyToAccount(generatePrivateKey());
  const { address } = signer;
  const place = async (/** @type {Hex} */ at, /** @type {object} */ contract) => {
    const { contractAddress } = await mined(client, client.deployContract(contract));
    await client.request({ method: "anvil_setCode", params: [at, await client.getCode({ address: contractAddress })] });
  };
  const pair = (/** @type {bigint} */ both) => encodePacked(["uint128", "uint128"], [both, both]);
  /** @type {object[]} */
  const queue = [];
  return {
    address,
    async deploy() {
      await place(entryPoint07Address, { abi: entryPointAbi, bytecode: EntryPoint });
      await place(address, { abi: accountAbi, bytecode: EIP7702StatelessDeleGator, args: [zeroAddress, entryPoint07Address] });
    },
    sign: (hash) => signer.sign({ hash }),
    async propose({ to, value, data }) {
      const nonce = await client.readContract({ address, abi: accountAbi, functionName: "getNonce" });
      const callData = encodeFunctionData({ abi: accountAbi, functionName: "execute", args: [{ target: to, value, callData: data }] });
      // With no fee, its gas is sponsored.
      const operation = { sender: address, nonce, initCode: "0x", callData, accountGasLimits: pair(4_000_000n), preVerificationGas: 0n, gasFees: pair(0n), paymasterAndData: "0x", signature: "0x" };
      const hash = await client.readContract({ address, abi: accountAbi, functionName: "getPackedUserOperationTypedDataHash", args: [operation] });
      queue.push({ ...operation, signature: await signer.sign({ hash }) });
      return hash;
    },
    async execute() {
      const args = [queue.splice(0), client.account.address];
      await mined(client, client.writeContract({ address: entryPoint07Address, abi: entryPointAbi, functionName: "handleOps", args, gas: 10_000_000n }));
    },
    reject: () => void queue.splice(0),
  };
}
