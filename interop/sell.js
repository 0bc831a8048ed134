// A facilitator, and a seller that uses it, both from the official packages: sell.js KEY RPC PAY_TO.
// It prints its URL, and ends with its standard input.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { x402Facilitator } from "@x402/core/facilitator";
import { HTTPFacilitatorClient, x402HTTPResourceServer, x402ResourceServer } from "@x402/core/server";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { registerExactEvmScheme as facilitateEvm } from "@x402/evm/exact/facilitator";
import { registerExactEvmScheme as sellOnEvm } from "@x402/evm/exact/server";
import { createWalletClient, http, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { baseSepolia } from "viem/chains";

const [key, rpc, payTo] = process.argv.slice(2);
const network = "eip155:84532";
const account = privateKeyToAccount(/** @type {`0x${string}`} */ (key));
const options = { account, chain: baseSepolia, transport: http(rpc), pollingInterval: 50 };
/** @type {any} */
const wallet = { ...createWalletClient(options).extend(publicActions), address: account.address };
const facilitator = facilitateEvm(new x402Facilitator(), { signer: toFacilitatorEvmSigner(wallet), networks: network });

const server = createServer((request, response) => {
  answer(request).then(({ status = 200, headers = {}, body }) => {
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
const seller = new x402HTTPResourceServer(sellOnEvm(new x402ResourceServer(new HTTPFacilitatorClient({ url }))), {
  "POST /v1/machines/*": { accepts: { scheme: "exact", price: "$0.07", network, payTo } },
});

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<{ status?: number, headers?: Record<string, string>, body?: unknown }>}
 */
async function answer(request) {
  const { url: path = "", method = "" } = request;
  if (path === "/supported") return { body: facilitator.getSupported() };
  if (path === "/verify" || path === "/settle") {
    const { paymentPayload, paymentRequirements } = /** @type {any} */ (await json(request));
    return { body: await facilitator[path === "/verify" ? "verify" : "settle"](paymentPayload, paymentRequirements) };
  }
  const adapter = {
    getHeader: (/** @type {string} */ name) => request.headers[name.toLowerCase()]?.toString(),
    getMethod: () => method,
    getPath: () => path,
    getUrl: () => url + path,
    getAcceptHeader: () => "application/json",
    getUserAgent: () => "",
  };
  const result = await seller.processHTTPRequest({ adapter, path, method });
  if (result.type === "no-payment-required") return { status: 404 };
  if (result.type === "payment-error") return result.response;
  const settled = await seller.processSettlement(result.paymentPayload, result.paymentRequirements);
  const extended = { name: "sold", expires_at: null, added_seconds: 3600, payment: "official" };
  return { status: settled.success ? 200 : 402, headers: settled.headers, body: extended };
}

await seller.initialize();
console.log(url);
process.stdin.on("end", () => process.exit()).resume();
