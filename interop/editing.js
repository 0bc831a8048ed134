// Edits a strategy in the dashboard while its file changes: node editing.js URL FILE [PICTURES]

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

import { launch, visit } from "./browser.js";

const [url, file, pictures] = process.argv.slice(2);
const onDisk = () => readFileSync(file, "utf8");
const browser = await launch();
try {
  /** @type {string[]} */
  const faults = [];
  const { page, shows, press } = await visit(await browser.newContext({ viewport: { width: 1100, height: 800 } }), new URL(url).origin, faults);
  const editor = page.locator("dialog textarea");
  const open = async () => {
    await press("edit");
    await shows("dialog #prompt", "STRATEGY.md");
    return editor.inputValue();
  };

  await page.goto(url);
  const first = await open();
  await editor.fill(first.replace("capital = 1000", "capital = 20000"));
  await press("save");
  await shows("dialog [role=alert]", "cannot change");
  assert.match(await page.locator("dialog [role=alert]").innerText(), /\| capital = 20000\n +\| {11}\^{5}\n/);
  assert.equal(onDisk(), first);
  await press("Cancel");
  await open();
  await press("discard the draft");
  await page.waitForFunction((text) => document.querySelector("textarea")?.value === text, first);

  const draft = first.replace("target 10%", "target 12%");
  await editor.fill(draft);
  for (const leave of [() => page.keyboard.press("Escape"), () => press("Cancel"), () => page.reload()]) {
    await leave();
    assert.equal(await open(), draft);
  }

  const theirs = first.replace('"90%"', '"80%"');
  writeFileSync(file, theirs);
  await press("save");
  await shows("dialog [role=alert] .good", '+max_position = "80%"');
  await shows("dialog [role=alert] .bad", '-max_position = "90%"');
  assert.deepEqual([onDisk(), await editor.inputValue()], [theirs, draft]);
  if (pictures) await page.screenshot({ path: `${pictures}/conflict.png` });

  const both = draft.replace('"90%"', '"80%"');
  await editor.fill(both);
  await press("save");
  await shows("dialog", "Saved.");
  assert.equal(onDisk(), both);
  await press("Close");
  await open();
  assert.equal(await page.getByRole("button", { name: "discard the draft" }).count(), 0);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
