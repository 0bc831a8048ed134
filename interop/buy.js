// Posts JSON with @x402/fetch, and prints what came back: buy.js KEY URL BODY [v1].

import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";

const [key, url, body, version] = process.argv.slice(2);

/**
 * Hides version 2's header, so that the client reads version 1 from the body as an old one does.
 * @param {Parameters<typeof fetch>[0]} input
 * @param {RequestInit} [init]
 */
async function asVersion1(input, init) {
  const response = await fetch(input, init);
  const headers = new Headers(response.headers);
  headers.delete("payment-required");
  return new Response(response.body, { status: response.status, headers });
}

const signer = privateKeyToAccount(/** @type {`0x${string}`} */ (key));
const client = registerExactEvmScheme(new x402Client(), { signer });
const paying = wrapFetchWithPayment(version === "v1" ? asVersion1 : fetch, client);
const response = await paying(url, { method: "POST", headers: { "content-type": "application/json" }, body });
const receipt = response.headers.get(version === "v1" ? "x-payment-response" : "payment-response");
console.log(JSON.stringify({ status: response.status, body: await response.json(), receipt }));
