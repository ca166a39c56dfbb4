// The map: keeps the canvas drawn, and aims the camera.

import { camera, frame, isInSight, pan, zoom } from "report/camera.js";
import { run } from "report/data.js";
import { byId } from "report/dom.js";
import { drawBorders, drawGround, drawLabels, strip } from "report/draw-cells.js";
import { drawEntities, drawWitnesses } from "report/draw-view.js";
import { figure } from "report/format.js";
import { blankPen, darkMode, wash } from "report/paint.js";
import { eyeOf } from "report/rows.js";
import { chosenCell, chosenSplit, chosenView, state, subscribe } from "report/store.js";

export const canvas = byId("map", HTMLCanvasElement);

/**
 * What the camera keeps in frame. Zooming turns "view" into "eye", and panning frees it.
 * @type {"world" | "view" | "eye" | "free"}
 */
let aim = "world";
let lastChoice = state.choice;
let isDrawPending = false;
let onDrawn = () => {};

/** @param {() => void} listener For what depends on both the tick and the camera. */
export function afterDraw(listener) {
  onDrawn = listener;
}

/** @type {(view: View) => Rect} A cone counts as its whole circle, so that turning moves nothing. */
function reachOf(view) {
  const squares = [view, ...view.viewpoints].map((lens) => {
    const [[x, y], reach] = [eyeOf(lens), (lens.radius + view.hysteresis) * 1.08];
    return [x - reach, y - reach, x + reach, y + reach];
  });
  /** @param {number} side */
  const edges = (side) => squares.map((square) => square[side]);
  return [
    Math.min(...edges(0)),
    Math.min(...edges(1)),
    Math.max(...edges(2)),
    Math.max(...edges(3)),
  ];
}

function aimCamera() {
  const view = chosenView();
  if (aim === "world") frame(run.setup.bounds);
  if (!view) return;
  const [x, y] = eyeOf(view);
  if (aim === "view") frame(reachOf(view));
  if (aim === "eye") Object.assign(camera, { x, y });
}

function showScale() {
  const longest = 110 / camera.scale;
  const power = 10 ** Math.floor(Math.log10(longest));
  const length = power * ([5, 2].find((step) => step * power <= longest) ?? 1);
  const bar = byId("scale", HTMLElement);
  bar.textContent = figure(length);
  bar.style.width = `${length * camera.scale}px`;
}

function draw() {
  isDrawPending = false;
  aimCamera();
  const pen = blankPen(canvas, camera.width, camera.height);
  wash(pen, "ground", 1, () => pen.rect(0, 0, camera.width, camera.height));
  drawGround(pen);
  if (state.layers.has("entities")) drawEntities(pen);
  drawBorders(pen);
  drawWitnesses(pen);
  drawLabels(pen);
  showScale();
  onDrawn();
}

function requestDraw() {
  if (!isDrawPending) requestAnimationFrame(draw);
  isDrawPending = true;
}

export function fit() {
  aim = "world";
  requestDraw();
}

/** @type {(dx: number, dy: number) => void} */
export function panBy(dx, dy) {
  aim = "free";
  pan(dx, dy);
  requestDraw();
}

/** @type {(factor: number, pivot?: Pair) => void} Without a pivot, a followed witness stays so. */
export function zoomBy(factor, pivot) {
  aim = !pivot && (aim === "view" || aim === "eye") ? "eye" : "free";
  zoom(factor, pivot ?? [camera.width / 2, camera.height / 2]);
  requestDraw();
}

/** Goes to a picked split or cell that is off the screen, or too small to make out. */
function reveal() {
  const split = chosenSplit();
  const area = (split ?? chosenCell())?.rect;
  if (!area) return;
  aimCamera();
  if (isInSight(split ? strip(split, split.position, split.position) : area)) return;
  aim = "free";
  frame(area);
}

function render() {
  if (state.choice !== lastChoice) {
    if (state.choice?.kind === "witness") aim = "view";
    else if (lastChoice?.kind === "witness") aim = "world";
    lastChoice = state.choice;
    reveal();
  }
  requestDraw();
}

export function showMap() {
  new ResizeObserver(([{ contentRect }]) => {
    Object.assign(camera, { width: contentRect.width, height: contentRect.height });
    draw();
  }).observe(canvas);
  darkMode.addEventListener("change", requestDraw);
  subscribe(render);
}
