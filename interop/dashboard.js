// Uses the dashboard as an owner does: node dashboard.js URL SERVER_PID TITLE

import assert from "node:assert/strict";

import { launch, visit } from "./browser.js";

const [url, server, title] = process.argv.slice(2);
const { origin, hash } = new URL(url);
const browser = await launch();
try {
  /** @type {string[]} */
  const faults = [];
  const { page, shows, press, fits } = await visit(await browser.newContext({ viewport: { width: 390, height: 800 } }), origin, faults);

  await page.goto(origin);
  await shows("#verdict", "open the link");
  await page.goto(url);
  await shows("#verdict", "nothing needs you");
  await page.reload();
  await shows("h1", title);
  assert.equal(page.url(), `${origin}/`);

  const views = ["vitality", "<b>up</b>", "Against naive", "Playbook", "under test", "The chain", "Your Golems", "Achievements", "Meta Hermes"];
  for (const [at, words] of views.entries()) {
    await page.keyboard.press(`${at + 1}`);
    await shows("main", words);
    assert.equal(await page.locator("img, b").count(), 0);
    assert.ok(await fits(), words);
  }

  await press("Heartbeat");
  const ticks = await page.locator("main h2").innerText();
  await page.locator("main h2", { hasNotText: ticks }).waitFor();
  await page.locator("tr[aria-current]").focus();
  await page.keyboard.press("ArrowDown");
  assert.equal(await page.locator("tr:nth-child(2)").getAttribute("aria-current"), null);

  const socket = `${origin.replace("http", "ws")}/v1/ws?token=${hash.slice(1)}`;
  const heard = await page.evaluate(async (address) => {
    const link = new WebSocket(address);
    const next = async () => JSON.parse((await new Promise((heard) => (link.onmessage = heard))).data).event;
    await new Promise((opened) => (link.onopen = opened));
    link.send("nonsense");
    const complaint = await next();
    link.send(JSON.stringify({ subscribe: ["beats"] }));
    return [complaint, await next(), await next()];
  }, socket);
  assert.deepEqual(heard, ["error", "scene", "beat"]);

  process.kill(Number(server), "SIGSTOP");
  await shows("#verdict", "No connection");
  process.kill(Number(server), "SIGCONT");
  await shows("#verdict", "nothing needs you");

  await press("edit");
  const [editor, wrong] = [page.locator("dialog textarea"), "target 10 percent"];
  await shows("dialog", "STRATEGY.md");
  await editor.fill((await editor.inputValue()).replace("target 10%", wrong));
  await press("save");
  await shows("dialog [role=alert]", "percent");
  await editor.fill((await editor.inputValue()).replace(wrong, "target 12%"));
  await press("save");
  await shows("dialog", "Saved.");
  await press("Close");
  await shows("main", "target 12%");

  await press("kill");
  await page.keyboard.press("Enter");
  await press("pause");
  await shows("#verdict", "Paused");
  await press("Close");
  await press("dissolve");
  await shows("dialog", "sells what it holds");
  await press("dissolve");
  await shows("#verdict", "Dead");
  await press("Close");
  await page.keyboard.press("0");
  await shows("figure", "mask");
  await page.waitForFunction(() => document.querySelector("img")?.naturalWidth);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
