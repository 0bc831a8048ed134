// What the tests of Compute's pages share. Each is run as: node FILE STACK SMART_ACCOUNT [PICTURES]
// STACK is what `bardo dev up --json` printed.

import assert from "node:assert/strict";

import { createPublicClient, erc20Abi, http } from "viem";

import { launch, visit } from "./browser.js";
import { install } from "./wallet.js";

const [about, smartAccount, pictures] = process.argv.slice(2);
export const stack = JSON.parse(about);
export const origin = stack.compute_url;
export const chain = createPublicClient({ transport: http(stack.rpc_url, { timeout: 60_000 }), cacheTime: 0 });
const PHONE = { width: 390, height: 800 };

const browser = await launch();
/** @type {string[]} */
const faults = [];

/** @param {string} title @param {string} [rules] @param {number} [capital] */
export const strategy = (title, rules = "rule = [{ name = 'half', do = 'target 50%' }]", capital = 1000) => `# ${title}\n\n\`\`\`toml\nmarket = 'ETH/USDC'\ncapital = ${capital}\n${rules}\n\`\`\`\n`;

/** In whole tokens. @param {`0x${string}`} owner @param {"usdc" | "weth"} token */
export const balance = async (owner, token = "usdc") => Number(await chain.readContract({ address: stack[token], abi: erc20Abi, functionName: "balanceOf", args: [owner] })) / (token === "usdc" ? 1e6 : 1e18);

/** @template T @param {string} what @param {() => Promise<T> | T} look */
export async function eventually(what, look) {
  for (let tries = 0; tries < 600; tries++) {
    const seen = await look();
    if (seen) return seen;
    await new Promise((wake) => setTimeout(wake, 200));
  }
  throw new Error(`waited in vain for ${what}`);
}

/** A tab. @param {import("playwright-core").BrowserContext} context */
export async function tab(context) {
  const visitor = await visit(context, origin, faults);
  const { page, shows, fits } = visitor;
  // A dialog's button often has the name of the one that opened it, and comes only after an answer.
  const inReach = page.locator("dialog[open]", { hasNotText: "Waiting for the answer" }).or(page.locator("body:not(:has(dialog[open]))"));
  const press = (/** @type {string} */ name) => inReach.getByRole("button", { name, exact: true }).last().click();
  const token = () => page.evaluate(() => JSON.parse(sessionStorage.login).token);
  return {
    ...visitor,
    press,
    token,
    golem: () => new URL(page.url()).pathname.split("/")[2],

    /** Checks what is on the screen, and photographs it if asked to. @param {string} name */
    async look(name) {
      assert.ok(await fits(), name);
      assert.equal(await page.locator("img[src=x], b").count(), 0, name);
      for (const [viewport, colorScheme] of pictures ? /** @type {const} */ ([[{ width: 1280, height: 800 }, "dark"], [PHONE, "light"]]) : []) {
        await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
        await page.screenshot({ path: `${pictures}/compute-${viewport.width}-${name}.png` });
      }
    },

    /** Until the page is next loaded, its wallet answers one method with this, and does nothing. @param {string} method @param {unknown} result */
    misanswer: (method, result) =>
      page.evaluate(
        ({ method, result }) => {
          const ask = /** @type {any} */ (window)["ask:test.wallet"];
          Object.assign(window, { "ask:test.wallet": (/** @type {{method: string}} */ call) => (call.method === method ? { result } : ask(call)) });
        },
        { method, result },
      ),

    /** Reads from the service as whoever is signed in here. @param {string} path @returns {Promise<any>} */
    api: async (path) => (await fetch(origin + path, { headers: { authorization: `Bearer ${await token()}` } })).json(),

    async signIn(path = "/") {
      await page.goto(origin + path);
      await press("Sign in");
      await shows("#account", "Sign out");
    },

    /** Goes from the wizard's first step to its review. @param {{text?: string, hours: number, custody?: string}} order */
    async review({ text, hours, custody }) {
      if (text) await page.getByLabel("STRATEGY.md").first().fill(text);
      await press("Next");
      await page.getByLabel("Hours to pay for").fill(`${hours}`);
      await press("Next");
      await shows("main", "Whose money");
      if (custody && !(await page.getByLabel(custody).isVisible())) await page.locator("summary").click();
      if (custody) await page.getByLabel(custody).check();
      await press("Next");
      await shows("main", "The order");
    },
  };
}

/** Someone with a phone and a wallet. @param {number} account @param {Partial<import("./wallet.js").Options>} [options] */
export async function person(account, options) {
  const context = await browser.newContext({ viewport: PHONE });
  const key = stack.accounts.at(account).private_key;
  const wallet = await install(context, { rpc: stack.rpc_url, key, usdc: stack.usdc, smartAccount: /** @type {`0x${string}`} */ (smartAccount), ...options });
  return { ...(await tab(context)), wallet, context };
}

/** Runs a test, and if it fails shows what was on each screen. @param {() => Promise<void>} test */
export async function run(test) {
  try {
    await test();
    assert.deepEqual(faults, []);
  } catch (error) {
    for (const page of browser.contexts().flatMap((context) => context.pages())) console.error(page.url(), await page.locator("body").innerText(), faults);
    throw error;
  } finally {
    await browser.close();
  }
}
