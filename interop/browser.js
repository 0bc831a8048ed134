import { chromium } from "playwright-core";

/** The system's Chromium, which can look up no host but this one. */
export function launch() {
  const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: process.env.BARDO_TEST_CHROMIUM ?? "/usr/bin/chromium", args });
}

/** A page whose errors, alerts and requests to other sites go into `faults`. @param {import("playwright-core").BrowserContext} context @param {string} origin @param {string[]} faults */
export async function visit(context, origin, faults) {
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
  return {
    page,
    shows: (/** @type {string} */ where, /** @type {string | RegExp} */ hasText) => page.locator(where, { hasText }).first().waitFor(),
    press: (/** @type {string} */ name) => page.getByRole("button", { name, exact: true }).last().click(),
    fits: () => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
  };
}
