// Reads a backtest's report and a sweep's as a trader does: node report.js REPORT SWEEP_REPORT EXPECTED_JSON

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launch, visit } from "./browser.js";

const [report, sweep] = process.argv.slice(2, 4).map((path) => pathToFileURL(path).href);
/** Of the third fill, and of the sweep's best. @type {{time: string, rule: string, readings: Record<string, number>, best: string[]}} */
const expected = JSON.parse(process.argv[4]);
const browser = await launch();
try {
  /** @type {string[]} */
  const faults = [];
  const context = await browser.newContext({ viewport: { width: 1200, height: 900 }, hasTouch: true });
  const { page, shows, press, fits } = await visit(context, "file:", faults);
  await page.goto(report);

  /** The start and the end of what the chart shows, once it is drawn. */
  async function period() {
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    const ends = (await page.locator(".dates").innerText()).replace(" UTC", "").split(" to ");
    return ends.map((end) => Date.parse(end.includes(" ") ? `${end.replace(" ", "T")}Z` : end));
  }
  const whole = await period();
  /** @param {number} wanted The share of the run that is in view. @param {string} how */
  async function isZoomedTo(wanted, how) {
    const [from, to] = await period();
    const share = (to - from) / (whole[1] - whole[0]);
    assert.ok(Math.abs(share - wanted) < 0.03, `${how} shows ${share} of the run`);
  }

  const candles = page.locator(".price canvas");
  await candles.scrollIntoViewIfNeeded();
  const { x, y, width } = (await candles.boundingBox()) ?? assert.fail("there are no candles");
  const picture = () => candles.evaluate((/** @type {HTMLCanvasElement} */ canvas) => canvas.toDataURL());
  const before = await picture();
  await page.mouse.move(x + 100, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + 100 + width / 4, y + 50, { steps: 2 });
  await page.mouse.up();
  await isZoomedTo(0.26, "a drag");
  assert.notEqual(await picture(), before);
  await page.keyboard.press("-");
  await isZoomedTo(0.52, "the minus key");
  await page.keyboard.press("End");
  assert.equal((await period())[1], whole[1]);
  await page.keyboard.press("0");
  await page.mouse.wheel(0, -100);
  await page.waitForFunction((text) => !document.querySelector(".dates")?.textContent?.startsWith(text), new Date(whole[0]).toISOString().slice(0, 10));
  await isZoomedTo(0.72, "the wheel");
  await press("All");
  const touch = await context.newCDPSession(page);
  const fingers = (/** @type {number} */ apart) => [-1, 1].map((side, id) => ({ id, x: x + 400 + side * apart, y: y + 80 }));
  await touch.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(50) });
  for (const apart of [100, 150, 200]) await touch.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(apart) });
  await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await isZoomedTo(0.25, "a pinch");

  await page.setViewportSize({ width: 390, height: 800 });
  await press("Orders");
  await page.locator(".list tbody tr:visible").nth(2).click();
  await shows(".why .sender", expected.rule);
  for (const [name, value] of Object.entries(expected.readings)) {
    const shown = await page.locator(`.why dt:text-is("${name}") + dd`).innerText();
    assert.ok(Math.abs(Number(shown.replaceAll(",", "")) / value - 1) < 1e-6, `${name} is ${value}, and not ${shown}`);
  }
  const [[from, to], filled] = [await period(), Date.parse(expected.time)];
  assert.ok(from < filled && filled < to && to - from < (whole[1] - whole[0]) / 20, "the chart is not at the trade");
  assert.ok(((await candles.boundingBox())?.y ?? -1) >= 0, "the candles are out of sight");
  await press("Round trips");
  await page.locator(".list tbody tr:visible").first().press("Enter");
  assert.deepEqual((await page.locator(".why h3").allTextContents()).map((words) => words.split(" ")[0]), ["buy", "sell"]);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(await fits());

  await page.goto(sweep);
  for (const param of expected.best) await shows("#heat p b", param);
  const best = await page.locator("#heat p b").innerText();
  await page.getByRole("combobox", { name: "Across" }).selectOption("slow");
  assert.equal(await page.getByRole("combobox", { name: "Down" }).inputValue(), "fast");
  await page.locator("#heat canvas").press(best.includes("slow = 7d") ? "ArrowRight" : "ArrowLeft");
  assert.notEqual(await page.locator("#heat p b").innerText(), best);
  assert.ok(await fits());
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
