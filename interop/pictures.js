// Photographs a Golem's screens: node pictures.js BARDO GOLEM OUT [REPORT]
// With a report, it takes only the README's pictures. Otherwise it takes every view, small and large.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { launch } from "./browser.js";

const [bardo, golem, out, report] = process.argv.slice(2);
const COLOURS = ["#131218", "#ff7b7b", "#42c996", "#e8aa55", "#7aa2f7", "#a690ff", "#5fd7e8", "#ecebf1"];
const CELL = [9, 18];
const VIEWS = report ? [1] : [1, 2, 3, 4, 5, 6, 7, 8, 9];

const tmux = (/** @type {string[]} */ ...words) => execFileSync("tmux", ["-u", "-L", `bardo-${process.pid}`, "-f", "/dev/null", ...words], { encoding: "utf8" });

/** Each cell of a screen, with the style that the escapes before it have set. @param {string} screen */
function cells(screen) {
  const plain = { colour: COLOURS[7], bold: false, dim: false, reversed: false };
  let style = plain;
  return screen.split("\n").flatMap((line, y) => {
    const [first, ...rest] = line.split("\u001b[");
    const runs = [{ style, text: first }];
    for (const run of rest) {
      const codes = run.slice(0, run.indexOf("m")).replace(/38;5;(\d+)/, (_, index) => `${30 + (Number(index) % 8)}`);
      for (const code of codes.split(";").map(Number)) {
        const colour = code === 39 ? plain.colour : (COLOURS[code - 30] ?? style.colour);
        style = code ? { colour, bold: style.bold || code === 1, dim: style.dim || code === 2, reversed: style.reversed || code === 7 } : plain;
      }
      runs.push({ style, text: run.slice(run.indexOf("m") + 1) });
    }
    return runs.flatMap((run) => Array.from(run.text, (text) => ({ ...run.style, text }))).map((cell, x) => ({ ...cell, x, y }));
  });
}

/** Runs in the browser. Braille is drawn as dots, since few fonts have it. @param {[ReturnType<typeof cells>, number[], string]} given */
function paint([all, [width, height], background]) {
  const canvas = Object.assign(document.createElement("canvas"), { width: innerWidth * devicePixelRatio, height: innerHeight * devicePixelRatio });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.style.cssText = `position: fixed; inset: 0; width: 100%; background: ${background}`;
  document.body.replaceChildren(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const { x, y, text, colour, bold, dim, reversed } of all) {
    const [left, top, bits] = [(x + 1) * width, (y + 0.5) * height, text.charCodeAt(0) - 0x2800];
    [pen.globalAlpha, pen.fillStyle, pen.font] = [dim ? 0.55 : 1, colour, `${bold ? "bold " : ""}15px "DejaVu Sans Mono", monospace`];
    if (reversed) {
      pen.fillRect(left, top, width, height);
      pen.fillStyle = background;
    }
    if (bits < 0 || bits > 255) pen.fillText(text, left, top + 14);
    else [1, 8, 2, 16, 4, 32, 64, 128].forEach((bit, at) => bits & bit && pen.fillRect(left + 1 + (at % 2) * (width / 2), top + 1 + (at >> 1) * (height / 4), 2.6, 2.6));
  }
}

const browser = await launch();
const page = await browser.newPage({ colorScheme: "dark" });
tmux("new-session", "-d", bardo, "attach", golem);
const web = spawn(bardo, ["web", golem], { stdio: ["ignore", "pipe", "inherit"] });
try {
  const url = String(await once(web.stdout, "data")).split(/\s/)[1];
  await sleep(3_000);
  for (const [columns, rows] of report ? [[110, 32]] : [[80, 24], [150, 42]]) {
    tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
    await page.setViewportSize({ width: (columns + 2) * CELL[0], height: (rows + 1) * CELL[1] });
    for (const view of VIEWS) {
      tmux("send-keys", `${view}`);
      await sleep(400);
      await page.evaluate(paint, /** @type {Parameters<typeof paint>[0]} */ ([cells(tmux("capture-pane", "-e", "-N", "-p")), CELL, COLOURS[0]]));
      await page.screenshot({ path: report ? `${out}/terminal.png` : `${out}/terminal-${columns}-${view}.png` });
    }
  }
  if (report) {
    await page.emulateMedia({ colorScheme: "light" });
    await page.setViewportSize({ width: 1100, height: 1000 });
    await page.goto(pathToFileURL(report).href);
    await page.screenshot({ path: `${out}/report.png` });
  } else {
    await page.goto(url);
    await page.waitForSelector("section");
    for (const [width, colorScheme] of /** @type {const} */ ([[390, "light"], [1280, "dark"]])) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      for (const view of [...VIEWS, 0]) {
        await page.keyboard.press(`${view}`);
        await page.screenshot({ path: `${out}/web-${width}-${view}.png` });
      }
    }
  }
} finally {
  web.kill();
  tmux("kill-server");
  await browser.close();
}
