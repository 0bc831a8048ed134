// A wallet with no EIP-7702, no batches and no delegations, and a real Safe, each go from nothing to a live trade on
// Compute and back to their own USDC.

import assert from "node:assert/strict";

import { encodeFunctionData, erc20Abi } from "viem";

import { balance, chain, eventually, origin, person, run, stack, strategy } from "./compute-visit.js";

/** @typedef {Awaited<ReturnType<typeof person>>} Person */

const LIVE = "Live, in your own trading account";
const ask = (/** @type {string} */ method, /** @type {unknown[]} */ ...params) => chain.request(/** @type {any} */ ({ method, params }));

/** @param {Person} owner @param {string} path */
const about = (owner, path = "") => owner.api(`/v1/machines/${owner.golem()}${path}`);

/** @param {Person} owner @param {string[]} buttons @param {string} outcome */
async function act({ press, shows }, buttons, outcome) {
  for (const name of buttons) await press(name);
  await shows("dialog", outcome);
  await press("Close");
}

/** @param {Person} owner @param {"fund" | "reclaim"} action @param {string} amount */
async function proposeTransfer({ page, press, shows }, action, amount) {
  await press(action);
  await page.locator("dialog input").fill(amount);
  await press("show what changes");
  await shows("dialog", /Its share|cannot be/);
}

/** Nothing is paid for a Golem that could not be given its capital or its grant. @param {Person} owner @param {number} capital */
async function buy(owner, capital) {
  const { page, press, shows, wallet, look } = owner;
  await owner.signIn("/deploy");
  await ask("anvil_setBalance", wallet.address, "0x0");
  await ask("evm_mine");
  await owner.review({ text: strategy("Live", undefined, 999_999), hours: 2, custody: LIVE });
  await shows("main", "Back lets you give it less capital");
  await press("Back");
  await page.getByLabel("Its capital, in USDC").fill(`${capital}`);
  await press("Next");
  await shows("main p.bad", /needs about .* for gas, and has 0/);
  assert.ok(await page.getByRole("button", { name: "Pay 0.10 USDC" }).isDisabled());
  await ask("anvil_setBalance", wallet.address, "0xde0b6b3a7640000");
  await ask("evm_mine");
  await press("Check again");
  await shows("main dl", new RegExp(`Within 1 hour of paying.*hands it ${capital.toLocaleString("en-US")}.00 USDC, and [\\d.]+ ETH`));
  await look("account-review");
  await press("Pay 0.10 USDC");
  await shows("#verdict", "waits for your grant");
}

/** @param {Person} owner @param {number} capital */
async function noSiblingIsSoldItsCapital(owner, capital) {
  const page = owner.page.url();
  await owner.page.goto(`${origin}/deploy`);
  await owner.review({ text: strategy("Sibling", undefined, capital), hours: 1, custody: LIVE });
  await owner.shows("main p.bad", "is the capital of your other Golems");
  assert.ok(await owner.page.getByRole("button", { name: "Pay 0.05 USDC" }).isDisabled());
  await owner.page.goto(page);
}

/** A question that an answer from the wallet has pushed aside can be asked again. @param {Person} owner */
async function aLateAnswerBlocksNothing(owner) {
  const { page, press, shows, wallet } = owner;
  const release = wallet.hold();
  await press("extend");
  await page.locator("dialog input").fill("2");
  await act(owner, ["pay"], "Sign the payment in your wallet");
  await proposeTransfer(owner, "reclaim", "100");
  release();
  await shows("dialog", "now runs until");
}

/** @param {Person} owner */
async function noSaleIsClaimedThatDidNotHappen({ page, press, shows, misanswer, wallet, api }) {
  // A smart account's wallet answers with its bundler's transaction, which succeeds even if the account's call fails.
  const payment = (await api("/v1/payments"))[0].transaction;
  await misanswer("eth_sendTransaction", payment);
  await page.evaluate(() => {
    const wait = setTimeout;
    Object.assign(window, { setTimeout: (/** @type {() => void} */ wake, /** @type {number} */ ms) => wait(wake, ms === 1_000 ? 10 : ms) });
  });
  await press("exit");
  await press("sell");
  await shows("dialog .failure", "has failed to sell");

  // The local chain has a public one's id.
  await page.reload();
  await misanswer("eth_getBlockByNumber", null);
  const prompts = wallet.prompts;
  await press("exit");
  await press("sell");
  await shows("dialog .failure", "your wallet is on the public Base Sepolia");
  assert.equal(wallet.prompts, prompts);
  await page.reload();
}

/** @param {Person} owner */
async function anEndedGolemsCapitalIsNotItsHeirs(owner) {
  const { page, press, shows, look } = owner;
  await act(owner, ["destroy", "destroy"], "It is ending");
  await shows("#verdict", "“Exit” (or bardo exit");
  await shows("#verbs", "deploy its successor");
  await act(owner, ["exit", "sell"], "Sold.");
  await shows("#verdict", /has left [\d,.]+ USDC in your trading account/);
  await look("account-ended");
  const ended = page.url();
  await press("deploy its successor");
  await owner.review({ hours: 1 });
  await shows("main p.bad", "is the capital of your other Golems");
  await page.goto(ended);
}

/** @param {Person} owner */
async function whatIsNoGolemsIsWithdrawn(owner) {
  const { page, wallet, api } = owner;
  const data = encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [(await api("/v1/account")).address, 5_000_000n] });
  await wallet.ask({ method: "eth_sendTransaction", params: [{ from: wallet.address, to: stack.usdc, data }] });
  await eventually("the transfer", async () => (await api("/v1/account")).free === "5.00 USDC");
  await page.goto(origin);
  await act(owner, ["withdraw", "withdraw"], "It is in your wallet");
}

/** Finds the capital back in the wallet, give or take the costs and the market's move. @param {Person} owner @param {number} before @param {number} capital */
async function checkHasLeft(owner, before, capital) {
  const [{ address, free, kept }, now] = [await owner.api("/v1/account"), await balance(owner.wallet.address)];
  assert.deepEqual([await balance(address), free, kept], [0, null, null]);
  assert.ok(now !== before && Math.abs(now - before) < 0.02 * capital, `${before} became ${now}`);
  assert.deepEqual(new Set(owner.wallet.signed), new Set(["TransferWithAuthorization"]));
}

async function withAPlainWallet() {
  const owner = await person(4);
  const { page, press, shows, wallet, look } = owner;
  const before = await balance(wallet.address);
  const capital = Math.round(0.6 * before);
  await buy(owner, capital);
  await noSiblingIsSoldItsCapital(owner, capital);
  await press("Review the grant");
  await press("show the terms");
  await shows("dialog", "open your trading account");
  const destroy = await page.locator("#verbs button", { hasText: "destroy" }).elementHandle();
  await look("account-grant");
  await act(owner, ["grant"], "Granted.");
  await eventually("a trade", async () => (await about(owner)).golem?.summary.trades === 1);
  assert.equal((await balance(wallet.address)).toFixed(2), (before - capital - 0.1).toFixed(2));
  await shows("#verbs", "fund");
  assert.equal(await destroy?.textContent(), "destroy", "a button became another as more appeared");
  await look("account-live");

  // A renewal that is left half done says so, until the earlier grant has been ended.
  await press("Hosting");
  await press("Renew the grant");
  await press("show the terms");
  await page.route("**/plans", (route) => route.abort());
  await act(owner, ["grant"], "no answer");
  await page.unrouteAll();
  await act(owner, ["end the earlier grant", "finish"], "Only its latest grant is in force");
  assert.equal((await about(owner, "/grant/standing")).has_earlier_grant, false);

  // An edit that the grant does not allow is not saved until the grant does.
  await press("edit");
  await page.locator("dialog textarea").fill(strategy("Lender", "rule = [{ name = 'idle', when = 'price < 1', do = 'lend 10%' }]", capital));
  await press("save");
  await shows("dialog .failure", "Nothing was saved");
  await press("Cancel");
  await act(owner, ["renew for the edit", "show the terms", "grant"], "Now save your edit again");
  assert.equal((await about(owner, "/grant/standing")).has_earlier_grant, false);
  await act(owner, ["edit", "save"], "Saved.");

  await proposeTransfer(owner, "reclaim", `${capital}`);
  await shows("dialog .failure", "cannot be taken back");
  await press("Cancel");
  await aLateAnswerBlocksNothing(owner);
  await page.keyboard.press("Escape");
  await proposeTransfer(owner, "reclaim", "100");
  await act(owner, ["reclaim"], "yours again");
  assert.equal((await balance(wallet.address)).toFixed(2), (before - capital + 99.8).toFixed(2));

  await ask("anvil_setBalance", wallet.address, "0x0");
  await ask("evm_mine");
  await press("exit");
  await shows("dialog .failure", "Send ether to");
  await press("sell");
  await shows("dialog .failure", "too little ether");
  await look("no-ether");
  await press("Cancel");
  await ask("anvil_setBalance", wallet.address, "0xde0b6b3a7640000");
  await ask("evm_mine");
  await noSaleIsClaimedThatDidNotHappen(owner);
  await anEndedGolemsCapitalIsNotItsHeirs(owner);
  await act(owner, ["revoke its grant", "revoke"], "Revoked.");
  await shows("#verdict", "it has none of your money");
  await whatIsNoGolemsIsWithdrawn(owner);
  await checkHasLeft(owner, before, capital);
  await owner.context.close();
}

/** A strategy that churns soon has to announce its next purchase. @param {Person} owner */
async function aPurchaseIsVetoed(owner) {
  await owner.press("edit");
  await owner.page.locator("dialog textarea").fill(strategy("Churn", "rule = [{ name = 'out', when = 'position > 50%', do = 'target 0%' }, { name = 'in', do = 'target 100%' }]"));
  await act(owner, ["save"], "Saved.");
  await owner.shows("#verbs", "veto");
  await owner.look("announced");
  await act(owner, ["veto", "veto"], "Vetoed.");
  assert.equal((await about(owner, "/grant/standing")).announced, null);
}

async function withASafe() {
  const owner = await person(3, { kind: "safe" });
  const { page, press, shows, wallet, look } = owner;
  const before = await balance(wallet.address);
  await buy(owner, 1000);

  // Its other signer comes only after the page has been left.
  wallet.cosigns = false;
  for (const step of ["approve the move", "open your trading account"]) {
    const sent = wallet.sent.length;
    wallet.hidesQueue = step === "approve the move";
    for (const name of ["Review the grant", "show the terms", "grant"]) await press(name);
    await shows("dialog", new RegExp(`${step}.*${wallet.hidesQueue ? "queued all the same" : "If it needs other signers"}`));
    await page.reload();
    assert.equal(wallet.sent.length, sent + 1);
    await wallet.execute();
  }
  await eventually("a trade", async () => (await about(owner)).golem?.summary.trades === 1);

  await proposeTransfer(owner, "fund", "200");
  await press("fund");
  await shows("dialog", "Waiting for the chain to show the transaction (1 of 2)");
  await wallet.execute();
  await shows("dialog", "Waiting for the chain to show the transaction (2 of 2)");
  await page.reload();
  await proposeTransfer(owner, "fund", "200");
  await shows("dialog .failure", "has not landed");
  await look("queued");
  await press("Cancel");
  await wallet.execute();
  wallet.cosigns = true;
  await proposeTransfer(owner, "fund", "200");
  await shows("dialog .failure", "has landed");
  await press("Cancel");
  await eventually("the transfer", async () => (await about(owner)).golem.summary.deposits === "200");

  await aPurchaseIsVetoed(owner);
  await act(owner, ["Hosting", "Renew the grant", "show the terms", "grant"], "Granted.");
  assert.equal((await about(owner, "/grant/standing")).has_earlier_grant, false);
  // What it holds as its grant ends is sold afterwards, and that cash comes home too.
  await act(owner, ["See or revoke the grant", "revoke"], "Revoked.");
  if (await balance((await owner.api("/v1/account")).address, "weth")) await act(owner, ["exit", "sell"], "Sold.");
  await checkHasLeft(owner, before, 1200);
}

await run(async () => void (await Promise.all([withAPlainWallet(), withASafe()])));
