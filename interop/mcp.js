// Lists a server's tools with the official MCP client, and makes some calls: mcp.js CALLS PROGRAM [ARGUMENT...].
// The client checks each result against its tool's schema.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "bardo-interop", version: "1" });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command, args, env }));

const { tools } = await client.listTools();
/** @type {Record<string, unknown>} */
const results = {};
for (const [name, given] of Object.entries(JSON.parse(calls))) {
  /** @type {number[]} */
  const progress = [];
  const result = await client
    .callTool({ name, arguments: given }, undefined, { onprogress: (step) => progress.push(step.progress) })
    .catch((error) => ({ failed: String(error) }));
  results[name] = { ...result, progress };
}
console.log(JSON.stringify({ tools, results }));
await client.close();
