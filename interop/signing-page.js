// The page through which `bardo` reaches a browser wallet, as tests use it.

import assert from "node:assert/strict";

import { visit } from "./browser.js";

export const PHONE = { width: 390, height: 800 };

/** Opens a command's link. @param {import("playwright-core").BrowserContext} context @param {string} url @param {string[]} faults */
export async function open(context, url, faults) {
  const visitor = await visit(context, new URL(url).origin, faults);
  const { page, shows, press, fits } = visitor;
  await page.goto(url);
  const says = (/** @type {string | RegExp} */ words) => shows("#verdict", words);
  return {
    ...visitor,
    says,
    /** Checks that it fits, and photographs it if a folder is named for that. @param {string} name */
    async look(name) {
      assert.ok(await fits(), name);
      const folder = process.env.BARDO_TEST_PICTURES;
      for (const [viewport, colorScheme] of folder ? /** @type {const} */ ([[{ width: 1280, height: 800 }, "dark"], [PHONE, "light"]]) : []) {
        await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
        await page.screenshot({ path: `${folder}/wallet-${viewport.width}-${name}.png` });
      }
    },
    /** Agrees to everything, until the command has ended well. */
    async finish() {
      const next = page.locator("button.main:enabled, #verdict.good, #verdict.bad").first();
      for (;;) {
        await next.waitFor();
        assert.equal(await page.locator("#verdict.bad").count(), 0, await page.locator("#verdict").innerText());
        if (await page.locator("#verdict.good").count()) return page.close();
        await page.evaluate(() => /** @type {HTMLElement | null} */ (document.querySelector("button.main"))?.click());
        await page.waitForTimeout(100);
      }
    },
    /** Reads the terms, and goes ahead. @param {string | RegExp} terms */
    async agree(terms) {
      await says("Read the terms");
      await shows("main", terms);
      await press("Go ahead");
    },
  };
}
