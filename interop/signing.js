// Owners go from nothing to a live trade and back, through their browser's wallet: node signing.js BARDO STACK
// STACK is what `bardo dev up --dir dev --json` printed. The folders `plain`, `safe` and `smart` each hold a live golem.toml.
// It prints the first two owners' addresses, and the USDC that each began with.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { createTestClient, erc20Abi, http, publicActions, stringToHex } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";

import { launch } from "./browser.js";
import { PHONE, open } from "./signing-page.js";
import { create, install } from "./wallet.js";

const [program, about] = process.argv.slice(2);
const { rpc_url: rpc, styx_url: styx, usdc, accounts } = JSON.parse(about);
const chain = createTestClient({ mode: "anvil", transport: http(rpc) }).extend(publicActions);
const usdcOf = (/** @type {`0x${string}`} */ owner) => chain.readContract({ address: usdc, abi: erc20Abi, functionName: "balanceOf", args: [owner] });

const browser = await launch();
/** @type {string[]} */
const faults = [];
/** @type {{words: string, child: import("node:child_process").ChildProcess, said: () => string}[]} */
const commands = [];

/** @template T @param {string} what @param {() => T | Promise<T>} look */
async function eventually(what, look) {
  for (const start = Date.now(); Date.now() - start < 120_000; await sleep(200)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw new Error(`${what} never came`);
}

/** Starts `bardo` in a folder. @param {string} cwd @param {string} words */
function bardo(cwd, words) {
  const child = spawn(program, words.split(" "), { cwd, stdio: ["ignore", "pipe", "pipe"], env: { ...process.env, BROWSER: "" } });
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
  commands.push({ words, child, said: () => said });
  const closed = once(child, "close");
  const prints = (/** @type {RegExp} */ pattern) =>
    eventually(String(pattern), () => said.match(pattern)?.[0] ?? (child.stdout.closed && child.stderr.closed ? assert.fail(said) : ""));
  return {
    child,
    prints,
    link: () => prints(/http:\S+#[0-9a-f]{48}/),
    /** @param {number} code @param {RegExp} [pattern] */
    async ends(code, pattern = /(?:)/) {
      assert.equal((await closed)[0], code, said);
      assert.match(said, pattern);
      return said;
    },
  };
}

/** @param {string} folder @param {Omit<import("./wallet.js").Options, "rpc">} options */
async function owner(folder, options) {
  const context = await browser.newContext({ viewport: PHONE });
  const wallet = await install(context, { rpc, ...options });
  /** Starts one of the owner's commands, and opens its page. @param {string} words */
  const start = async (words) => {
    const command = bardo(folder, `${words} --browser`);
    const url = await command.link();
    return { ...command, ...(await open(context, url, faults)), url };
  };
  /** @param {string} words @param {RegExp} result */
  const agreeTo = async (words, result) => {
    const command = await start(words);
    await command.finish();
    return command.ends(0, result);
  };
  /** Runs the Golem until its status is as wanted, and `meanwhile` is done. @param {RegExp} wanted @param {(golem: ReturnType<typeof bardo>) => Promise<unknown>} [meanwhile] */
  const runUntil = async (wanted, meanwhile) => {
    const golem = bardo(folder, "run --config golem.toml --dir g");
    await golem.prints(wanted);
    await meanwhile?.(golem);
    golem.child.kill("SIGTERM");
    await golem.ends(0);
  };
  return { context, wallet, start, agreeTo, runUntil, began: await usdcOf(wallet.address) };
}

/** Only the page itself, with the link's token, gets an answer. @param {string} url */
async function checkAccess(url) {
  const { origin, hash, port } = new URL(url);
  const authorization = `Bearer ${hash.slice(1)}`;
  const status = (/** @type {Record<string, string>} */ headers) => new Promise((resolve) => get(`${origin}/v1/state`, { headers }, (answer) => resolve(answer.resume().statusCode)));
  /** @type {Record<string, string>[]} */
  const attempts = [{ authorization }, {}, { authorization: `${authorization}0` }, { authorization, host: `example.com:${port}` }, { authorization, origin: "https://example.com" }];
  assert.deepEqual(await Promise.all(attempts.map(status)), [200, 401, 401, 403, 403]);
  assert.match((await fetch(origin)).headers.get("content-security-policy") ?? "", /^default-src 'none'/);
  assert.equal((await fetch(`${origin}/open/guess`, { redirect: "manual" })).headers.get("location"), "/");

  const context = await browser.newContext({ viewport: PHONE });
  await (await open(context, `${origin}/#wrong`, faults)).says("open the link that");
  await (await open(context, url, faults)).says("This browser has no wallet");
  await context.close();
}

async function plainWallet() {
  const key = accounts.at(-1).private_key;
  const { context, wallet, start, agreeTo, runUntil, began } = await owner("plain", { key, knowsChain: false });
  const other = await install(context, { rpc, key: generatePrivateKey(), rdns: "other.wallet" });
  const pick = async (/** @type {Awaited<ReturnType<typeof start>>} */ command, name = "Test wallet") => {
    await command.press(name);
    return command;
  };

  // The first account that is picked has nothing.
  const grant = await pick(await start("grant --unannounced 10 --notice 1h"), "other.wallet");
  await checkAccess(grant.url);
  await grant.look("connect");
  await grant.press("Connect wallet");
  await grant.says(new RegExp(`${other.address} has 0.00 USDC`));
  await grant.look("poor");
  await grant.press("Use another wallet");
  await (await pick(grant)).press("Try again");
  await grant.says("Read the terms");
  assert.equal(Number(wallet.chainId), 84_532);
  await grant.look("terms");
  assert.equal(await grant.page.locator("dt").first().innerText(), "Most lost");
  wallet.declines = true;
  await grant.agree(/Most lost.*1,000/);
  await grant.says("you declined in your wallet");
  await grant.look("declined");
  wallet.declines = false;

  // While the wallet's prompt is open, no second click, tab or reload asks it again.
  const second = await pick({ ...grant, ...(await open(context, grant.url, faults)) });
  await second.says("Next:");
  const [release, prompts] = [wallet.hold(), wallet.prompts];
  await Promise.all([grant, second].map(({ page }) => page.evaluate(() => [1, 2].forEach(() => /** @type {HTMLElement | null} */ (document.querySelector("button.main"))?.click()))));
  await eventually("a prompt", () => wallet.prompts > prompts);
  await second.page.close();
  await grant.page.reload();
  await grant.says("Confirm in your wallet");
  assert.equal(await grant.page.locator("button.main").count(), 0);
  assert.equal(wallet.prompts, prompts + 1);
  release();
  await grant.shows("main", "✓ Mined");
  await grant.says("Next:");
  await grant.look("progress");
  wallet.isAtLimit = true;
  await grant.press("Send");
  await grant.says("Wait a few seconds, and try again");
  await grant.press("Send");
  await grant.says("Done.");
  await grant.look("done");
  await grant.ends(0, /Granted/);
  assert.equal(wallet.sent.length, 2);

  await runUntil(/announced/);
  const veto = await pick(await start("veto g"));
  await veto.finish();
  await veto.ends(0, /Vetoed/);
  await runUntil(/paused/);
  await context.addInitScript(() => sessionStorage.setItem("wallet", "test.wallet"));
  await agreeTo("grant g --unannounced 5000", /Granted/);
  await bardo("plain", "resume g").ends(0);
  await runUntil(/: buy /);

  const cancelled = await start("fund g 100");
  wallet.use(generatePrivateKey());
  await cancelled.agree("Its share");
  await cancelled.says(/this is for 0x\w+, and your wallet is now at/);
  await cancelled.look("wrong-account");
  wallet.use(key);
  await cancelled.press("Cancel");
  await cancelled.says("nothing was signed or sent");
  await cancelled.ends(1, /cancelled/);
  await agreeTo("fund g 100", /Handed over 100/);

  // The market falls while its owner reads the quote, and their ether is gone.
  const [exit, ether] = [await start("exit g"), await chain.getBalance(wallet)];
  await exit.says("Read the terms");
  await bardo(".", "dev crash --dir dev --by 5%").ends(0);
  const sent = wallet.sent.length;
  await exit.press("Go ahead");
  await exit.shows("main", "here is a new quote");
  assert.equal(wallet.sent.length, sent);
  await exit.look("requote");
  await chain.setBalance({ address: wallet.address, value: 0n });
  await exit.agree("at least");
  await exit.says("Send it ether first");
  await exit.press("Send");
  await exit.says("your wallet has too little ether on Base Sepolia");
  await chain.setBalance({ address: wallet.address, value: ether });
  await exit.press("Send");
  await exit.says("Done.");
  await exit.ends(0, /Out of the market/);
  await agreeTo("revoke g", /about ([\d,.]+) USDC goes to your wallet[^]*Cash +\1 USDC is back/);
  assert.deepEqual(wallet.signed, []);
  await context.close();
  return [wallet.address, String(began)];
}

async function realSafe() {
  const key = accounts.at(-2).private_key;
  const { context, wallet, start, agreeTo, runUntil, began } = await owner("safe", { key, kind: "safe", usdc, legacy: true });

  // Its other signer takes so long that the command is interrupted. It then carries on from what the chain shows.
  [wallet.cosigns, wallet.hidesQueue] = [false, true];
  const grant = await start("grant");
  await grant.press("Connect wallet");
  await grant.agree(/Most lost/);
  await grant.says("goes on watching the chain");
  assert.equal(await grant.page.locator("button.main").count(), 0);
  wallet.hidesQueue = false;
  await wallet.execute();
  await grant.shows("main", "✓ Mined");
  await grant.press("Send");
  await grant.says(/Waiting for the chain.*other signers/);
  await grant.page.getByText("Nothing is happening?").click();
  await grant.look("safe");
  wallet.reject();
  await grant.press("My wallet no longer has it");
  await grant.press("Send");
  await grant.says("Waiting for the chain");
  grant.child.kill("SIGINT");
  await grant.says("may still land");
  await grant.ends(1, /interrupted/);
  await wallet.execute();
  wallet.cosigns = true;
  await agreeTo("grant", /Granted/);
  assert.equal(wallet.sent.length, 3);

  await agreeTo(`styx join --styx ${styx}`, /joins your clade/);
  await runUntil(/: buy /, async (golem) => {
    const name = await golem.prints(/styx-[0-9a-f]{20}/);
    await agreeTo(`pause ${name} --styx ${styx}`, /Paused/);
  });

  // A sale goes stale in the Safe's queue.
  wallet.cosigns = false;
  const exit = await start("exit g");
  await exit.agree("at least");
  await exit.says("Waiting for the chain");
  await bardo(".", "dev crash --dir dev --by 10%").ends(0);
  await exit.shows("main", /reject it in your wallet; here is a new quote/);
  wallet.reject();
  wallet.cosigns = true;
  await exit.finish();
  await exit.ends(0, /Received +\d/);
  await agreeTo("revoke g", /Revoked/);
  await context.close();

  // One signer alone is not the Safe. A Safe that does not exist yet can sign, though not for another account.
  const until = Math.floor(Date.now() / 1_000) + 1_800;
  const text = `Sign in to the Styx relay at ${styx}\nThis costs nothing, and moves no money.\nUntil: ${until}`;
  const signIn = async (/** @type {string} */ account, /** @type {unknown} */ signature) =>
    (await fetch(`${styx}/v1/styx/golems`, { headers: { authorization: `Bearer ${account}.${until}.${signature}` } })).status;
  const unborn = await create({ rpc, key, kind: "safe", deployed: false });
  const { result: wrapped } = await unborn.ask({ method: "personal_sign", params: [stringToHex(text), unborn.address] });
  const alone = await privateKeyToAccount(key).signMessage({ message: text });
  const identityPrecompile = `0x${"4".padStart(40, "0")}`;
  const statuses = [signIn(unborn.address, wrapped), signIn(wallet.address, alone), signIn(wallet.address, wrapped), signIn(identityPrecompile, wrapped)];
  assert.deepEqual(await Promise.all(statuses), [200, 401, 401, 401]);
  assert.equal(await chain.getCode(unborn), undefined);
  return [wallet.address, String(began)];
}

/** Its transactions are a bundler's, and only the EntryPoint's event tells of them. */
async function smartAccount() {
  const { wallet, agreeTo, began } = await owner("smart", { key: accounts.at(-2).private_key, kind: "smart", usdc });
  await agreeTo("deploy --provider self --config golem.toml --dir own", /own is ready to run/);
  assert.equal(began - (await usdcOf(wallet.address)), 1_000_000_000n);
  await agreeTo("revoke own", /Revoked/);
  assert.equal(await usdcOf(wallet.address), began);
}

try {
  const owners = [await plainWallet(), await realSafe()];
  await smartAccount();
  assert.deepEqual(faults, []);
  console.log(JSON.stringify(owners));
} catch (error) {
  for (const { words, said } of commands.slice(-3)) console.error(`bardo ${words}\n${said()}`);
  for (const page of browser.contexts().flatMap((context) => context.pages().slice(-1))) console.error(await page.locator("body").innerText(), faults);
  throw error;
} finally {
  for (const { child } of commands) child.kill("SIGKILL");
  await browser.close();
}
