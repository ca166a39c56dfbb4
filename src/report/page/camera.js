// Which part of the world the map shows. World y points up, screen y down.

import { run } from "report/data.js";

const PADDING_PIXELS = 14;
const NOTICEABLE_PIXELS = 24;
/** Closer than this, the grid that positions are stored on would show. */
const MAX_PIXELS_A_STEP = 40;

export const camera = {
  width: 1,
  height: 1,
  /** The world point in the middle. */
  x: 0,
  y: 0,
  /** Pixels a unit. */
  scale: 1,
};

/** @param {number} x */
export const screenX = (x) => camera.width / 2 + (x - camera.x) * camera.scale;
/** @param {number} y */
export const screenY = (y) => camera.height / 2 - (y - camera.y) * camera.scale;

/** @type {(world: Pair) => Pair} */
export const toScreen = ([x, y]) => [screenX(x), screenY(y)];

/** @type {(screen: Pair) => Pair} */
export const toWorld = ([x, y]) => [
  camera.x + (x - camera.width / 2) / camera.scale,
  camera.y - (y - camera.height / 2) / camera.scale,
];

/** @type {(rect: Rect) => [left: number, top: number, width: number, height: number]} */
export function toBox([x0, y0, x1, y1]) {
  // Cut to a little beyond the canvas, since dashing a very long edge is slow.
  const [left, right] = [x0, x1].map((x) => clamp(screenX(x), -20, camera.width + 20));
  const [top, bottom] = [y1, y0].map((y) => clamp(screenY(y), -20, camera.height + 20));
  return [left, top, right - left, bottom - top];
}

/** @param {Rect} rect Whether enough of it is on the canvas to be noticed. */
export function isInSight(rect) {
  const [left, top, width, height] = toBox(rect);
  const across = Math.min(left + width, camera.width) - Math.max(left, 0);
  const down = Math.min(top + height, camera.height) - Math.max(top, 0);
  return Math.min(across, down) >= 0 && Math.max(across, down) >= NOTICEABLE_PIXELS;
}

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** @param {Rect} rect */
function scaleToFit([x0, y0, x1, y1]) {
  const room = [camera.width, camera.height].map((side) => Math.max(side - 2 * PADDING_PIXELS, 1));
  return Math.min(room[0] / (x1 - x0), room[1] / (y1 - y0));
}

/** @param {number} scale */
function allowedScale(scale) {
  const whole = scaleToFit(run.setup.bounds);
  const closest = MAX_PIXELS_A_STEP * run.sampling.grid.steps_per_unit;
  return clamp(scale, whole / 1000, Math.max(whole, closest));
}

/** @param {Rect} rect */
export function frame(rect) {
  camera.x = (rect[0] + rect[2]) / 2;
  camera.y = (rect[1] + rect[3]) / 2;
  camera.scale = allowedScale(scaleToFit(rect));
}

/** @type {(dx: number, dy: number) => void} In pixels. */
export function pan(dx, dy) {
  camera.x -= dx / camera.scale;
  camera.y += dy / camera.scale;
}

/** @type {(factor: number, pivot: Pair) => void} What is under the pivot stays there. */
export function zoom(factor, pivot) {
  const anchor = toWorld(pivot);
  camera.scale = allowedScale(camera.scale * factor);
  const [x, y] = toScreen(anchor);
  pan(pivot[0] - x, pivot[1] - y);
}
