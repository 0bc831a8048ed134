// A browser whose user agrees to everything, for the variable BROWSER: node obliging.js RPC KEY LINK

import { launch } from "./browser.js";
import { open } from "./signing-page.js";
import { install } from "./wallet.js";

const [rpc, key, link] = process.argv.slice(2);
const browser = await launch();
try {
  const context = await browser.newContext();
  await install(context, { rpc, key: /** @type {`0x${string}`} */ (key) });
  await (await open(context, link, [])).finish();
} finally {
  await browser.close();
}
