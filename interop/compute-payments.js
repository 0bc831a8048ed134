// Payments from Compute's pages that are cut off, cancelled, repeated or made by strangers, and work that must not be lost.

import assert from "node:assert/strict";

import { balance, eventually, origin, person, run, stack, strategy, tab } from "./compute-visit.js";

/** @typedef {Awaited<ReturnType<typeof person>>} Person */

const { pay_to: treasury } = await (await fetch(`${origin}/v1/pricing`)).json();
const savedKeys = (/** @type {Person} */ { page }) => page.evaluate(() => Object.keys(localStorage));

/** Loses the network as a signed payment is sent, or with `arrives` just after. It returns what was sent. @param {Person} payer @param {() => Promise<void>} pay */
async function cutOff({ page, context, shows }, pay, arrives = false) {
  const sent = { url: "", header: "", body: "" };
  await page.route(/\/v1\/machines(\/.*\/extend)?$/, async (route) => {
    const request = route.request();
    if (!request.headers()["payment-signature"]) return route.continue();
    Object.assign(sent, { url: request.url(), header: request.headers()["payment-signature"], body: request.postData() });
    if (arrives) await route.fetch({ timeout: 60_000 });
    await context.setOffline(true);
    await route.abort();
  });
  await pay();
  await shows("dialog", "Your payment is saved");
  await page.unrouteAll();
  return sent;
}

/** @param {Person | Awaited<ReturnType<typeof tab>>} payer @param {number} hours */
async function extend({ page, press }, hours) {
  await press("extend");
  await page.locator("dialog input").fill(`${hours}`);
  await press("pay");
}

/** @param {Person} owner */
async function typedWorkIsKept({ page, press, shows }) {
  const editor = page.locator("main textarea");
  await editor.fill(strategy("First"));
  await page.getByLabel("Start from a template").selectOption({ index: 1 });
  await shows("dialog", "Replace what you have typed");
  await page.keyboard.press("Escape");
  await press("Next");
  await page.getByLabel("Hours to pay for").fill("9");
  await page.goBack();
  assert.equal(await editor.inputValue(), strategy("First"));
  await page.goForward();
  assert.equal(await page.getByLabel("Hours to pay for").inputValue(), "9");
  await press("Back");
  await shows("main h2", "What it follows");
}

/** A choice that is made while the review loads must not be shown beside a button that pays for another. @param {Person} owner */
async function aSlowReviewIsOfItsOwnOrder({ page, press, shows }) {
  for (const step of ["Its machine", "Whose money"]) {
    await press("Next");
    await shows("main h2", step);
  }
  const live = await page.getByText("Live, in your own trading account").boundingBox();
  assert.ok(live);
  await page.route("**/v1/previews", (route) => page.mouse.click(live.x + 5, live.y + 5).then(() => route.continue()), { times: 1 });
  await press("Next");
  await shows("main dl", "CustodyOn paper");
  for (const step of ["Whose money", "Its machine", "What it follows"]) {
    await page.goBack();
    await shows("main h2", step);
  }
}

/** @param {Person} owner */
async function aChangedOrderPaysItsOwnPriceOnce(owner) {
  const { page, press, shows, wallet, context, look } = owner;
  await owner.review({ hours: 700 });
  const lost = await cutOff(owner, () => press("Pay 35.00 USDC"));
  await shows("dialog dl", /35\.00 USDC.*700 h.*First/);
  await look("saved");
  await context.setOffline(false);
  await page.reload();
  await shows("dialog dl", /35\.00 USDC.*700 h.*First/);
  await press("Cancel");
  for (const step of ["Whose money", "Its machine", "What it follows"]) {
    await press("Back");
    await shows("main h2", step);
  }
  await owner.review({ text: strategy("Second"), hours: 20 });

  const [prompts, release] = [wallet.prompts, wallet.hold()];
  await press("Pay 1.00 USDC");
  await shows("dialog", "Sign the payment in your wallet: 1.00 USDC");
  await page.keyboard.press("Escape");
  assert.ok(await page.getByRole("button", { name: "Pay 1.00 USDC" }).isDisabled());
  const other = await tab(context);
  await other.page.goto(origin);
  await other.page.evaluate((kept) => Object.assign(sessionStorage, kept), await page.evaluate(() => ({ ...sessionStorage })));
  await other.page.goto(`${origin}/deploy`);
  await other.press("Pay 1.00 USDC");
  await other.shows("dialog", "already under way");
  await other.page.close();
  release();
  await shows("h1", "Second");
  assert.deepEqual([await balance(treasury), wallet.prompts - prompts, await savedKeys(owner)], [1, 1, []]);

  // The request that seemed lost turns up after all.
  const late = await fetch(lost.url, { method: "POST", body: lost.body, headers: { "payment-signature": lost.header } });
  assert.deepEqual([late.status, await balance(treasury)], [402, 1]);
}

/** @param {Person} owner */
async function extensionsPayWhatIsShown(owner) {
  const { page, press, shows, wallet, context } = owner;
  await cutOff(owner, () => extend(owner, 700));
  await press("Cancel");
  await context.setOffline(false);
  const release = wallet.hold();
  await extend(owner, 2);
  await shows("dialog", "Sign the payment in your wallet: 0.10 USDC");
  await press("Close");
  await extend(owner, 2);
  await shows("dialog", "already under way");
  release();
  await shows("dialog", "now runs until");
  await press("Close");
  assert.equal(await balance(treasury), 1.1);

  // This one is as version 0.1.0 saved it.
  const { url, header, body } = await cutOff(owner, () => extend(owner, 4));
  const record = JSON.stringify({ version: 1, body: JSON.parse(body), header });
  await page.evaluate(([key, record]) => (localStorage.clear(), localStorage.setItem(key, record)), [`payment:${new URL(url).pathname}`, record]);
  await context.setOffline(false);
  const prompts = wallet.prompts;
  await page.reload();
  await shows("dialog dl", /0\.20 USDC.*4 h more/);
  assert.equal(await balance(treasury), 1.1);
  await press("send it again");
  await shows("dialog", "now runs until");
  await press("Close");
  assert.deepEqual([await balance(treasury), wallet.prompts], [1.3, prompts]);

  await cutOff(owner, () => extend(owner, 2), true);
  await press("Cancel");
  await context.setOffline(false);
  await shows("dialog", "0.10 USDC had reached the service before you cancelled it");
  await press("Close");

  wallet.use(stack.accounts[2].private_key);
  await extend(owner, 1);
  await shows("dialog", `your wallet is now at ${wallet.address}`);
  await press("Cancel");
  wallet.use(stack.accounts[4].private_key);
  assert.deepEqual([await balance(treasury), await savedKeys(owner)], [1.4, []]);
}

/** @param {Person} owner */
async function aPhoneShowsAllAndKeepsWords({ page, press, look }) {
  const isInView = (/** @type {Element} */ one) => one.getBoundingClientRect().width > 0 && one.getBoundingClientRect().right <= innerWidth;
  for (const part of [page.getByRole("button", { name: "Hosting", exact: true }), page.locator("#account span")]) assert.ok(await part.evaluate(isInView));
  await look("phone");
  await press("extend");
  await page.locator("dialog input").fill("17");
  await page.keyboard.press("Escape");
  await page.reload();
  await press("extend");
  assert.equal(await page.locator("dialog input").inputValue(), "17");
  await press("Cancel");
}

/** The Golem keeps every forecast that it has ever made, so it refuses an edit that the text before would allow. @param {Person} owner */
async function aRefusedEditIsNotSaved({ page, press, shows, api, golem }) {
  const path = `/v1/machines/${golem()}/strategy`;
  const when = (/** @type {number} */ first) => Array.from({ length: 5 }, (_, at) => `forecast_high(${first + at + 2}s) < 1`).join(" and ");
  const forecasts = (/** @type {number} */ round) =>
    strategy("Second", Array.from({ length: 30 }, (_, at) => `[[rule]]\nname = 'r${at}'\nwhen = '${when(150 * round + 5 * at)}'\ndo = 'target 50%'`).join("\n"));
  for (let round = 0; ; round++) {
    const { text } = await api(path);
    await press("edit");
    await page.locator("dialog textarea").fill(forecasts(round));
    await press("save");
    await shows("dialog", /Saved|cannot take on/);
    if (await page.locator("dialog .failure").isVisible()) {
      assert.equal((await api(path)).text, text);
      return press("Cancel");
    }
    await press("Close");
    const adopted = async () => (await api(`/v1/machines/${golem()}/logs`)).filter((/** @type {{text: string}} */ line) => line.text.includes("the new one runs")).length;
    await eventually("the edit to be taken up", async () => (await adopted()) > round);
  }
}

/** @param {Person} owner */
async function eachSeesTheirOwnMoney(owner) {
  const stranger = await person(3, { knowsChain: false });
  stranger.wallet.declines = true;
  await stranger.page.goto(`${origin}/public/${owner.golem()}`);
  await extend(stranger, 6);
  await stranger.shows("dialog", "You declined");
  stranger.wallet.declines = false;
  await stranger.press("pay");
  await stranger.shows("dialog", "now runs until");
  await stranger.signIn("/billing");
  await stranger.shows("main dl", "Paid0.30 USDC");
  assert.equal(await stranger.page.getByRole("link", { name: owner.golem() }).getAttribute("href"), `/public/${owner.golem()}`);

  // A live Golem that is destroyed before it has a grant is refunded.
  await stranger.page.goto(`${origin}/deploy`);
  await stranger.review({ text: strategy("Never"), hours: 2, custody: "Live, in your own trading account" });
  await stranger.press("Pay 0.10 USDC");
  await stranger.press("destroy");
  await stranger.shows("dialog", "refunded");
  await stranger.press("destroy");
  await stranger.page.goto(`${origin}/billing`);
  await stranger.shows("main table", "Refunded in");
  await stranger.shows("main table", (await stranger.api("/v1/payments"))[0].refund_transaction);
  await stranger.shows("main dl", "Paid0.40 USDCRefunded0.10 USDCCost0.30 USDC");
  await stranger.look("refund");
  await stranger.context.close();

  await owner.page.getByRole("link", { name: "Billing" }).click();
  await owner.shows("main dl", "Paid1.40 USDC");
  await owner.shows("main", "Others have paid a further 0.30 USDC");
  await owner.page.goBack();
}

/** @param {Person} owner */
async function aDestroyedGolemHasAnHeir(owner) {
  const { page, press, shows, api, golem } = owner;
  const parent = golem();
  await press("destroy");
  await press("destroy");
  await press("Close");
  await shows("#verdict", "Dead: it was destroyed");
  await press("deploy its successor");
  await page.waitForFunction(() => document.querySelector("textarea")?.value.includes("# Second"));
  await owner.review({ text: strategy("Heir"), hours: 1 });
  await shows("main", `Heir of${parent}`);
  await press("Pay 0.05 USDC");
  await shows("h1", "Heir");
  await eventually("its status", async () => (await api(`/v1/machines/${golem()}`)).golem?.golem.generation === 1);
}

/** @param {Person} owner */
async function signingOutLeavesNothing(owner) {
  const { page, press, shows, look, context } = owner;
  await page.goto(`${origin}/deploy`);
  await page.locator("main textarea").fill("A secret edge");
  const headers = { authorization: `Bearer ${await owner.token()}` };
  await context.setOffline(true);
  await press("Sign out");
  await shows("dialog", "still trying to tell the service");
  assert.doesNotMatch(await page.locator("body").innerText(), /0x|Deploy/);
  await context.setOffline(false);
  await shows("main", "Your wallet is your account");
  assert.deepEqual([(await fetch(`${origin}/v1/payments`, { headers })).status, await page.evaluate(() => sessionStorage.length + localStorage.length)], [401, 0]);

  for (const path of ["/nowhere", "/golems/a/b", "/v1/nothing", "/public/golem-aaaaaaaaaaaaaaaa"]) {
    await page.goto(origin + path);
    await shows("h1", "Not found");
  }
  await look("missing");
  assert.equal((await (await fetch(`${origin}/v1/nothing`)).json()).error, "not_found");
}

await run(async () => {
  const owner = await person(4);
  await owner.signIn("/deploy");
  await typedWorkIsKept(owner);
  await aSlowReviewIsOfItsOwnOrder(owner);
  await aChangedOrderPaysItsOwnPriceOnce(owner);
  await extensionsPayWhatIsShown(owner);
  await aPhoneShowsAllAndKeepsWords(owner);
  await aRefusedEditIsNotSaved(owner);
  await eachSeesTheirOwnMoney(owner);
  await aDestroyedGolemHasAnHeir(owner);
  await signingOutLeavesNothing(owner);
});
