// Pointer and keys on the map: drag, zoom, hover and pick.

import { toScreen, toWorld } from "report/camera.js";
import { hasCells, witnessId } from "report/data.js";
import { byId, userText } from "report/dom.js";
import { segment } from "report/draw-cells.js";
import { markedViews } from "report/draw-view.js";
import { afterDraw, canvas, fit, panBy, zoomBy } from "report/map.js";
import { eyeOf, rowsOf } from "report/rows.js";
import { chosenView, state, update } from "report/store.js";

export const ZOOM_STEP = 1.5;
const REACH_PIXELS = 7;
const DRAG_PIXELS = 4;
const TAP_PIXELS = 16;
/** @type {Record<string, Pair | undefined>} */
const PAN_KEYS = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};

const tooltip = byId("tooltip", HTMLElement);
/** @type {{ at: Pair, isDrag: boolean } | null} */
let press = null;
/** @type {Pair | null} Where the pointer rests, for the tooltip. */
let hovered = null;

/** @type {(event: MouseEvent) => Pair} */
const pointOf = (event) => [event.offsetX, event.offsetY];

/** @type {<T>(items: T[], ends: (item: T) => [Pair, Pair?], point: Pair) => T | undefined} */
function nearest(items, ends, [x, y]) {
  const gaps = items
    .map(ends)
    .map(([[x0, y0], [x1, y1] = [x0, y0]]) =>
      Math.hypot(Math.max(x0 - x, 0, x - x1), Math.max(y0 - y, 0, y - y1)),
    );
  return items[gaps.indexOf(Math.min(REACH_PIXELS, ...gaps))];
}

/** @type {(point: Pair) => { label: (Node | string)[], choice?: Choice } | undefined} */
function targetAt(point) {
  const { snapshot, layers } = state;
  const view = chosenView();
  if (view) {
    const rows = rowsOf(snapshot, view);
    const row = nearest(rows, (it) => [it.position ? toScreen(it.position) : [-99, -99]], point);
    return (
      row && { label: [userText(row.id), ` · ${row.label}`, row.reason ? ` · ${row.reason}` : ""] }
    );
  }
  const witness = nearest(markedViews(), (it) => [toScreen(eyeOf(it))], point);
  if (witness) {
    const label = ["Witness ", userText(witnessId(witness.key))];
    return { label, choice: { kind: "witness", id: witness.key } };
  }
  if (!hasCells || !layers.has("cells")) return undefined;
  const split = nearest(snapshot.splits, (it) => segment(it), point);
  if (split) return { label: [`Split ${split.id}`], choice: { kind: "split", id: split.id } };
  const [x, y] = toWorld(point);
  const cell = snapshot.cells.find(
    ({ rect: [x0, y0, x1, y1] }) => x0 <= x && x < x1 && y0 <= y && y < y1,
  );
  return cell && { label: [`Cell ${cell.id}`], choice: { kind: "cell", id: cell.id } };
}

/** @param {Pair | null} point */
function hover(point) {
  hovered = point;
  tooltip.hidden = true;
  if (!point) return;
  const target = targetAt(point);
  canvas.style.cursor = target?.choice ? "pointer" : "grab";
  tooltip.hidden = !target;
  tooltip.replaceChildren(...(target?.label ?? []));
  const shift = point[0] > canvas.clientWidth / 2 ? "calc(-100% - 8px)" : "12px";
  tooltip.style.inset = "0 auto auto 0";
  tooltip.style.transform = `translate(${point[0]}px, ${point[1]}px) translate(${shift}, -50%)`;
}

/** @param {PointerEvent} event */
function move(event) {
  const point = pointOf(event);
  if (!press) return hover(point);
  const [dx, dy] = [point[0] - press.at[0], point[1] - press.at[1]];
  // A finger that starts up or down is scrolling the page, and the browser is about to say so.
  const isScroll = event.pointerType === "touch" && Math.abs(dy) > Math.abs(dx);
  if (!press.isDrag && (isScroll || Math.hypot(dx, dy) < DRAG_PIXELS)) return;
  press = { at: point, isDrag: true };
  canvas.style.cursor = "grabbing";
  panBy(dx, dy);
}

/** @param {PointerEvent} event */
function release(event) {
  const [x, y] = pointOf(event);
  if (press && !press.isDrag && Math.hypot(x - press.at[0], y - press.at[1]) < TAP_PIXELS) {
    const target = targetAt([x, y]);
    if (!target || target.choice) update({ choice: target?.choice ?? null });
  }
  press = null;
}

export function listenToMap() {
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    press = { at: pointOf(event), isDrag: false };
    hover(null);
  });
  canvas.addEventListener("pointermove", (event) => event.isPrimary && move(event));
  canvas.addEventListener("pointerup", release);
  canvas.addEventListener("pointercancel", () => (press = null));
  canvas.addEventListener("pointerleave", () => hover(null));
  afterDraw(() => hover(hovered));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoomBy(Math.exp(-event.deltaY / 400), pointOf(event));
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    const shift = PAN_KEYS[event.key];
    if (!shift || event.altKey || event.metaKey) return;
    event.preventDefault();
    panBy(...shift);
  });
  byId("zoom-in", HTMLButtonElement).addEventListener("click", () => zoomBy(ZOOM_STEP));
  byId("zoom-out", HTMLButtonElement).addEventListener("click", () => zoomBy(1 / ZOOM_STEP));
  byId("fit", HTMLButtonElement).addEventListener("click", fit);
}
