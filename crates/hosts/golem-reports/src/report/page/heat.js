// Draws a sweep's heat map, and finds the cell under the pointer.

import { colour, freshPen } from "./dom.js";

/**
 * @typedef {object} HeatMap
 * @property {[string, string]} names Of what goes across, and what goes down.
 * @property {string[]} columns
 * @property {string[]} rows
 * @property {{column: number, row: number, value: number | null, isBest: boolean}[]} cells
 * @property {(value: number) => string} show
 */

/** In pixels: the room for labels at the left and at the top. */
const [LEFT, TOP] = [64, 40];

/** @param {HTMLCanvasElement} canvas @param {HeatMap} map */
const cellSize = (canvas, { columns, rows }) => [Math.min(160, (canvas.clientWidth - LEFT) / columns.length), Math.min(40, 560 / rows.length)];

/** The column and the row of an event. @param {HTMLCanvasElement} canvas @param {HeatMap} map @param {MouseEvent} event */
export function cellUnder(canvas, map, event) {
  const [width, height] = cellSize(canvas, map);
  return [Math.floor((event.offsetX - LEFT) / width), Math.floor((event.offsetY - TOP) / height)];
}

/** @param {CanvasRenderingContext2D} pen @param {HeatMap} map @param {number} width @param {number} height */
function drawLabels(pen, { names, columns, rows }, width, height) {
  pen.fillStyle = colour("ink");
  pen.textAlign = "center";
  pen.fillText(`${names[0]} →`, LEFT + (width * columns.length) / 2, 8);
  pen.fillStyle = colour("muted");
  const widest = columns.reduce((most, label) => Math.max(most, pen.measureText(label).width), 0);
  const [everyColumn, everyRow] = [Math.ceil((widest + 8) / width), Math.ceil(15 / height)];
  columns.forEach((label, column) => column % everyColumn || pen.fillText(label, LEFT + (column + 0.5) * width, TOP - 10));
  pen.textAlign = "right";
  rows.forEach((label, row) => row % everyRow || pen.fillText(label, LEFT - 8, TOP + (row + 0.5) * height, LEFT - 8));
  pen.fillStyle = colour("ink");
  if (names[1]) pen.fillText(`${names[1]} ↓`, LEFT - 8, TOP - 14, LEFT - 8);
}

/** `pointed` is a column and a row to outline. @param {HTMLCanvasElement} canvas @param {HeatMap} map @param {number[]} pointed */
export function drawHeat(canvas, map, pointed) {
  const [width, height] = cellSize(canvas, map);
  canvas.style.height = `${Math.ceil(TOP + height * map.rows.length) + 2}px`;
  const pen = freshPen(canvas);
  drawLabels(pen, map, width, height);
  const [gain, loss, ink, none] = ["second", "first", "ink", "rule"].map(colour);
  const values = map.cells.flatMap(({ value }) => value ?? []).sort((one, other) => one - other);
  const [least, most] = [values[0], values[values.length - 1]];
  // Where all have one sign, the shades are spread over the values that there are.
  const strength = (/** @type {number} */ value) =>
    (value < 0 ? (value - Math.min(0, most)) / (Math.min(least, -most) - Math.min(0, most)) : (value - Math.max(0, least)) / (Math.max(most, -least) - Math.max(0, least))) || 0;
  const gap = Math.min(width, height) > 8 ? 1 : 0;
  /** @type {(column: number, row: number) => [number, number, number, number]} */
  const box = (column, row) => [LEFT + column * width, TOP + row * height, Math.max(1, width - gap), Math.max(1, height - gap)];
  const hasRoom = height >= 16 && [least, most].every((value) => pen.measureText(map.show(value ?? 0)).width + 4 < width);
  pen.textAlign = "center";
  for (const { column, row, value } of map.cells) {
    pen.fillStyle = value === null ? none : value < 0 ? loss : gain;
    pen.globalAlpha = value === null ? 0.6 : 0.1 + 0.62 * strength(value);
    pen.fillRect(...box(column, row));
    pen.globalAlpha = 1;
    pen.fillStyle = ink;
    if (hasRoom) pen.fillText(value === null ? "–" : map.show(value), LEFT + (column + 0.5) * width, TOP + (row + 0.5) * height);
  }
  pen.strokeStyle = ink;
  pen.lineWidth = 2;
  for (const { column, row } of map.cells.filter((cell) => cell.isBest)) pen.strokeRect(...box(column, row));
  pen.lineWidth = 1;
  pen.setLineDash([3, 2]);
  pen.strokeRect(...box(pointed[0], pointed[1]));
}
