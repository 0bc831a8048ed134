// Turns the mouse, fingers and keys into zooming and panning. Places and distances are shares of the chart's width.

/**
 * @typedef {object} Steering
 * @property {(event: MouseEvent) => number} placeOf
 * @property {(factor: number, place: number) => void} zoom Above 1 shows more time. `place` stays where it is.
 * @property {(distance: number) => void} pan Above 0 shows later times.
 * @property {() => boolean} isWhole
 * @property {(one: number, other: number, isDone: boolean) => void} select
 * @property {() => void} reset
 * @property {(place: number | null) => void} point
 * @property {(event: PointerEvent) => void} tap
 */

/** A press that moves fewer pixels than this is a tap. */
const TAP_SLACK = 5;

/** @param {HTMLElement} area @param {Steering} chart */
function followPointers(area, chart) {
  /** Where each finger or mouse that is down was last. @type {Map<number, number>} */
  const pressed = new Map();
  let drag = { pixel: 0, place: 0, hasMoved: false, isSelecting: false };
  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
    event.target.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, chart.placeOf(event));
    // With everything in view there is nowhere to pan to.
    const isSelecting = event.pointerType === "mouse" && (event.shiftKey || chart.isWhole());
    drag = { pixel: event.clientX, place: chart.placeOf(event), hasMoved: pressed.size > 1, isSelecting };
  });
  area.addEventListener("pointermove", (event) => {
    const [place, before] = [chart.placeOf(event), pressed.get(event.pointerId)];
    if (before === undefined) return chart.point(place);
    drag.hasMoved ||= Math.abs(event.clientX - drag.pixel) > TAP_SLACK;
    if (!drag.hasMoved) return;
    pressed.set(event.pointerId, place);
    chart.point(null);
    const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
    const apart = (/** @type {number} */ finger) => Math.max(0.05, Math.abs(finger - (other ?? 0)));
    if (other !== undefined) chart.zoom(apart(before) / apart(place), other);
    else if (drag.isSelecting) chart.select(drag.place, place, false);
    else chart.pan(before - place);
  });
  area.addEventListener("pointerup", (event) => {
    if (!pressed.delete(event.pointerId)) return;
    if (!drag.hasMoved) chart.tap(event);
    else if (drag.isSelecting) chart.select(drag.place, chart.placeOf(event), true);
  });
  area.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  area.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && chart.point(null));
  area.addEventListener("dblclick", (event) => event.target instanceof HTMLCanvasElement && chart.reset());
}

/** @param {HTMLElement} area @param {Steering} chart */
export function steer(area, chart) {
  followPointers(area, chart);
  area.addEventListener("wheel", (event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // The wheel scrolls the page until the chart has been clicked. A pinch on a trackpad comes with Ctrl.
    const isMeant = event.ctrlKey || event.metaKey || (document.activeElement === area && !(chart.isWhole() && event.deltaY > 0));
    if (!isSideways && !isMeant) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    if (isSideways) chart.pan(event.deltaX / area.clientWidth);
    else chart.zoom(Math.exp(Math.max(-40, Math.min(40, pixels)) / 120), chart.placeOf(event));
  }, { passive: false });
  /** @type {Record<string, () => void>} */
  const keys = {
    "+": () => chart.zoom(0.5, 0.5),
    "=": () => chart.zoom(0.5, 0.5),
    "-": () => chart.zoom(2, 0.5),
    ArrowLeft: () => chart.pan(-0.2),
    ArrowRight: () => chart.pan(0.2),
    Home: () => chart.pan(-Infinity),
    End: () => chart.pan(Infinity),
    0: chart.reset,
  };
  area.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });
}
