// Looks at a stopped Golem whose grant is revoked, and kills it: node revoked.js URL EXIT_COMMAND [PICTURES]

import assert from "node:assert/strict";

import { launch, visit } from "./browser.js";

const [url, exit, pictures] = process.argv.slice(2);
const browser = await launch();
try {
  /** @type {string[]} */
  const faults = [];
  const { page, shows, press, fits } = await visit(await browser.newContext({ viewport: { width: 1100, height: 800 } }), new URL(url).origin, faults);
  const offered = () => page.locator("#verbs button").allInnerTexts().then((names) => names.join(" ").toLowerCase());

  await page.goto(url);
  await shows("#verdict.bad", "Its grant is revoked");
  await shows("#verdict code", exit.replaceAll("`", ""));
  await shows("main", "exits.stop sells ETH");
  assert.doesNotMatch(await page.locator("body").innerText(), /thriving|nothing needs you|\(grant\)/i);
  assert.doesNotMatch(await offered(), /dissolve/);
  assert.ok(await fits());
  if (pictures) await page.screenshot({ path: `${pictures}/revoked.png` });

  await press("kill");
  await shows("dialog", /That leaves [\d.]+ ETH with no stop/);
  await press("kill");
  await shows("#verdict.bad", /Dead.*no working stop/);
  assert.doesNotMatch(await offered(), /succeed/);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
