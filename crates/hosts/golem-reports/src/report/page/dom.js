// Making elements. Text goes in as text, so nothing from a user's file can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** `label` is its name for a screen reader, where `text` is only a sign. @param {string} text @param {() => void} onPress */
export function button(text, onPress, label = text) {
  const made = element("button", "", text);
  made.ariaLabel = label;
  made.addEventListener("click", onPress);
  return made;
}

/** A drop-down list. @param {string} label @param {string[]} options @param {(place: number) => void} onChoose */
export function chooser(label, options, onChoose) {
  const made = element("select", "", ...options.map((option) => element("option", "", option)));
  made.ariaLabel = label;
  made.addEventListener("change", () => onChoose(made.selectedIndex));
  return made;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** One of the style sheet's colours, in the present scheme. @param {string} name */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Clears a canvas, and sizes it so that one unit is one CSS pixel on any screen. @param {HTMLCanvasElement} canvas */
export function freshPen(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  return pen;
}

/** Draws whenever the element's size or the colour scheme changes. @param {Element} target @param {() => void} draw */
export function keepDrawn(target, draw) {
  new ResizeObserver(draw).observe(target);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
