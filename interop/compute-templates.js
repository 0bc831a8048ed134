// Templates that are true to their names, a buyer who is stopped before a cold start, and an owner's own model.

import assert from "node:assert/strict";
import { createServer } from "node:http";

import { eventually, origin, person, run, strategy } from "./compute-visit.js";

/** @typedef {Awaited<ReturnType<typeof person>>} Person */

const KEY = "sk-not-to-be-kept";

/** @param {Person} owner @param {string} words */
async function chooseTemplate({ page }, words) {
  await page.goto(`${origin}/deploy`);
  const picker = page.getByLabel("Start from a template");
  await picker.selectOption({ label: await picker.locator("option", { hasText: words }).innerText() });
}

/** @param {Person} owner @param {string} tick */
async function reviewWithTick({ page, press, shows }, tick) {
  for (const step of ["Whose money", "Its machine"]) {
    await press("Back");
    await shows("main h2", step);
  }
  await page.getByLabel("Tick:").fill(tick);
  await press("Next");
  await shows("main", "Whose money");
  await press("Next");
  await shows("main", "The order");
}

/** @param {Person} owner */
async function theFirstTemplateStartsWarmOrIsNotSold(owner) {
  const { page, press, shows, api, golem, wallet, look } = owner;
  await chooseTemplate(owner, "trend");
  await owner.review({ hours: 24 });
  await reviewWithTick(owner, "1s");
  await shows("main p.bad", "more than the 1 day that you would pay for");
  assert.ok(await page.getByRole("button", { name: "Pay 1.20 USDC" }).isDisabled());
  await look("cold");
  await reviewWithTick(owner, "");
  await shows("main", "Its rules can act from the start");
  await press("Pay 1.20 USDC");
  await shows("#verbs", "extend");
  const log = async () => JSON.stringify(await api(`/v1/machines/${golem()}/logs`));
  await eventually("its birth", async () => (await log()).includes("is born"));
  assert.doesNotMatch(await log(), /warming up/);
  assert.equal(wallet.signed.length, 1);
  const { text } = await api(`/v1/machines/${golem()}/strategy`);
  await press("edit");
  await page.locator("dialog textarea").fill(text.replace(/when = "[^"]*"/, 'when = "price > sma(200d)"'));
  await press("save");
  await shows("dialog", /Saved.*for their windows to fill/s);
}

/** @param {Person} owner */
async function aColdStartIsAskedFor(owner) {
  const { page, shows } = owner;
  await page.goto(`${origin}/deploy`);
  await owner.review({ text: strategy("Slow", "rule = [{ name = 'up', when = 'price > sma(12h)', do = 'target 50%' }]"), hours: 24 });
  await reviewWithTick(owner, "1s");
  assert.ok(await page.getByRole("button", { name: "Pay 1.20 USDC" }).isDisabled());
  await page.getByLabel("Start anyway").check();
  await shows("main p.warn", "for their windows to fill");
  assert.ok(await page.getByRole("button", { name: "Pay 1.20 USDC" }).isEnabled());
  await page.evaluate(() => sessionStorage.removeItem("order"));
}

/** @param {Person} owner @param {{name: string, url: string}} provider */
async function tradeNothingTradesNothing(owner, provider) {
  const { page, press, shows, api, golem, look } = owner;
  await chooseTemplate(owner, "Trade nothing");
  await press("Next");
  assert.equal(await page.getByLabel("Archetype").inputValue(), "sleepwalker");
  // It must be true to its name under any archetype.
  await page.getByLabel("Archetype").selectOption({ index: 0 });
  await page.getByLabel("Your own model").check();
  await look("mind");
  await press("Back");
  await owner.review({ hours: 1 });
  await press("Pay 0.05 USDC");

  await page.getByLabel("Provider").selectOption(provider.name);
  for (const [label, text] of [["Model", "small"], ["API key", KEY], ["tokens in", "1"], ["tokens out", "2"]]) await page.locator("dialog label", { hasText: label }).locator("input").first().fill(text);
  await look("model");
  await press("save");
  await press("Close");
  await press("Hosting");
  await shows("main dd", "small");
  await press("Its alerts");
  await page.getByLabel("Webhook's URL").fill(`${provider.url}/hook`);
  await press("save");
  await press("Close");
  await eventually("its alerts", async () => (await api(`/v1/machines/${golem()}`)).alerts);
  assert.ok(!(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).includes(KEY));
  const { summary } = await eventually("a tick", async () => (await api(`/v1/machines/${golem()}`)).golem);
  assert.equal(summary.trades, 0);
}

await run(async () => {
  /** @type {{model_providers: {name: string, url: string}[]}} */
  const { model_providers } = await (await fetch(`${origin}/v1/pricing`)).json();
  const provider = model_providers.find(({ url }) => url.startsWith("http://127.0.0.1:"));
  assert.ok(provider);
  // It stands for the owner's provider and their webhook, and has nothing to say.
  createServer((_, answer) => answer.writeHead(204).end()).listen(Number(new URL(provider.url).port), "127.0.0.1").unref();
  const owner = await person(2);
  await owner.signIn();
  await theFirstTemplateStartsWarmOrIsNotSold(owner);
  await aColdStartIsAskedFor(owner);
  await tradeNothingTradesNothing(owner, provider);
});
