// Uses Compute's pages as an owner does whose wallet can delegate. It prints the names of the Golems that it bought.

import assert from "node:assert/strict";

import { origin, person, run } from "./compute-visit.js";

const TITLE = "<img src=x onerror=alert()> café";
const RULES = "```toml\r\nmarket = 'ETH/USDC'\r\ncapital = 1000\r\nrule = [{ name = '<b>half</b>', do = 'target 50%' }]\r\n```\r\n";

/** @param {number} account @param {string} [rdns] */
async function uploader(account, rdns) {
  const visitor = await person(account, { kind: "delegating", rdns });
  const { page, shows, press, look } = visitor;
  const open = (/** @type {string} */ rules) =>
    page.locator("[type=file]").setInputFiles({ name: "STRATEGY.md", mimeType: "text/markdown", buffer: Buffer.from(`\ufeff# \`${TITLE}\`\r\n${rules}`, "utf16le") });
  const toCustody = async () => {
    await open(RULES);
    await page.waitForFunction(() => document.querySelector("textarea")?.value.includes("target 50%"));
    await look("strategy");
    await press("Next");
    await page.getByLabel("Hours to pay for").fill("2");
    await look("hosting");
    await page.keyboard.press("Enter");
    await shows("main", "Whose money");
  };
  return { ...visitor, open, toCustody };
}

await run(async () => {
  const { page, shows, press, wallet, context, look, open, toCustody } = await uploader(-1);
  await page.goto(`${origin}/deploy`);
  await shows("main", "0.05 USDC");
  await look("welcome");
  await press("Sign in with your wallet");
  await open(RULES.replace("target", "taget"));
  await page.waitForFunction(() => document.querySelector("textarea")?.value.includes("taget"));
  await press("Next");
  await shows("#verdict", "taget");
  await toCustody();
  await page.reload();
  await press("Next");
  await shows("main", TITLE);
  await shows("main", "as its paid time ends it keeps its ETH");
  wallet.declines = true;
  await press("Pay 0.10 USDC");
  await shows("dialog", "declined");
  await press("Close");
  wallet.declines = false;

  // The payment arrives, and its answer does not.
  await page.route("**/v1/machines", async (route) => (route.request().headers()["payment-signature"] ? (await route.fetch(), route.abort()) : route.continue()));
  await press("Pay 0.10 USDC");
  await shows("dialog", "Your payment is saved");
  await page.unrouteAll();
  await page.reload();
  await shows("#verdict", "its strategy has no stop");
  assert.deepEqual(wallet.signed, ["TransferWithAuthorization"]);
  const paper = page.url().split("/").pop();
  await shows("h1", TITLE);
  await look("overview");
  await page.keyboard.press("2");
  await shows("main", "<b>half</b>");
  await page.locator("main h2", { hasNotText: await page.locator("main h2").innerText() }).waitFor();

  await press("extend");
  await page.locator("dialog input").fill("3");
  await shows("dialog", "costs 0.15 USDC");
  await look("extend");
  await page.keyboard.press("Enter");
  await shows("dialog", "now runs until");
  await press("Close");
  await press("edit");
  await page.locator("dialog textarea").fill(`# Quarter\n${RULES.replace("50%", "25%")}`);
  await press("save");
  await shows("h1", "Quarter");
  await press("Close");

  const stranger = await uploader(-2, "io.metamask");
  await stranger.page.goto(`${origin}/golems`);
  await stranger.shows("main", "ready");
  await stranger.look("directory");
  await stranger.page.getByRole("link", { name: paper }).click();
  await stranger.press("extend");
  await stranger.page.locator("dialog input").fill("1");
  await stranger.press("pay");
  await stranger.shows("dialog", "now runs until");
  await stranger.press("Close");
  await stranger.shows("main", /5h 5\dm|6h/);
  assert.doesNotMatch(await stranger.page.locator("body").innerText(), /Quarter|1,000/);
  await stranger.look("public");
  await stranger.page.goto(`${origin}/golems/${paper}`);
  await stranger.press("Sign in");
  await stranger.shows("#verdict", /own/);
  await stranger.page.goto(`${origin}/deploy`);
  await stranger.toCustody();
  assert.ok(await stranger.page.getByLabel("Live, by delegation").isDisabled());
  await stranger.context.close();

  await page.goto(`${origin}/deploy`);
  await toCustody();
  await page.locator("summary").click();
  await page.getByLabel("Live, by delegation").check();
  await look("custody");
  await press("Next");
  await shows("main", "The grant that you give");
  await look("review");
  await press("Pay 0.10 USDC");
  await shows("#verdict", "waits for your grant");
  await page.reload();
  await shows("li[aria-current]", "Get your grant");
  await look("progress");
  await press("Review the grant");
  await press("show the terms");
  await shows("dialog", "sign the grant");
  await look("grant");
  await press("grant");
  await shows("dialog", "Granted");
  await press("Close");
  await shows("#about", "LIVE");
  await shows("#verdict", /(49|50)(\.\d+)?% of its equity/);
  const live = page.url().split("/").pop();

  await press("extend");
  await shows("dialog", "you are asked next to renew it");
  await press("Cancel");

  await page.getByRole("link", { name: "My Golems" }).click();
  await shows(".card", TITLE);
  await look("cards");
  await context.setOffline(true);
  await shows("#verdict", "no answer");
  await context.setOffline(false);
  await page.locator("#verdict").waitFor({ state: "hidden" });

  for (const name of [paper, live]) {
    await page.goto(`${origin}/golems/${name}`);
    await press("Hosting");
    await shows("main", "delivered");
    await look("machine");
    await press("destroy");
    await shows("dialog", /It holds [\d.]+ ETH.*keeps its ETH.*not refunded/);
    await press("destroy");
    await press("Close");
    await shows("main", "destroyed");
  }
  await shows("#verdict.bad", `bardo exit ${live}`);
  await look("ended");
  await press("exit");
  await shows("dialog", "at least");
  await look("exit");
  await press("sell");
  await shows("dialog", "Sold.");
  await press("Close");
  await shows("#verdict", "It holds only cash");
  await press("revoke its grant");
  await press("revoke");
  await shows("dialog", "Revoked");
  await press("Close");
  await press("See or revoke the grant");
  await shows("dialog", "allows nothing more");
  await press("Close");
  await press("Testament");
  await shows("dialog pre", "Testament");
  await press("Close");
  await press("Gallery");
  await page.waitForFunction(() => document.querySelector("img")?.naturalWidth);
  await page.getByRole("link", { name: "Billing" }).click();
  await shows("main dl", "0.35 USDC");
  await look("billing");
  console.log(JSON.stringify([paper, live]));
});
