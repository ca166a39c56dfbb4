// Draws entities, witnesses and the chosen witness's view.

import { camera, screenX, screenY, toScreen } from "report/camera.js";
import { run, units } from "report/data.js";
import { sum } from "report/format.js";
import { STROKES, circle, colour, paintStatus, paintWitness } from "report/paint.js";
import { paintStaleness, polyline, sector, stroke, tag, wash } from "report/paint.js";
import { eyeOf, rowsOf } from "report/rows.js";
import { chosenView, state } from "report/store.js";

/** The area that a symbol needs for its staleness to be written beside it. */
const PIXELS_A_NUMBER = 600;
/** With less room than this for the view, and for each entity, the symbols would be one blot. */
const MIN_VIEW_PIXELS = 2800;
const PIXELS_A_SYMBOL = 100;
const MAX_ROUND_DOTS = 1500;

/** @param {Pen} pen */
export function drawEntities(pen) {
  const { x, y } = state.snapshot.dots;
  const worldPixels = (run.setup.bounds[2] - run.setup.bounds[0]) * camera.scale;
  const size = Math.max(1.25, Math.min(worldPixels / Math.sqrt(x.length) / 5.5, 5));
  pen.fillStyle = colour("dot");
  pen.globalAlpha = size < 2 ? 0.45 : 0.6;
  for (let index = 0; index < x.length; index++) {
    const left = screenX(units(x[index])) - size / 2;
    const top = screenY(units(y[index])) - size / 2;
    if (left < -size || top < -size || left > camera.width || top > camera.height) continue;
    // Squares are much quicker, and look the same when they are small.
    if (size < 3 || (x.length > MAX_ROUND_DOTS && size < 5)) {
      pen.fillRect(left, top, size, size);
    } else {
      pen.beginPath();
      circle(pen, [left + size / 2, top + size / 2], size / 2);
      pen.fill();
    }
  }
  pen.globalAlpha = 1;
}

/** @type {(pen: Pen, viewpoint: Viewpoint, view: View) => void} */
function drawViewpoint(pen, viewpoint, view) {
  const { index, radius, cone } = viewpoint;
  const { heading = 0, opening = 360, hysteresis = 0 } = cone ?? {};
  const at = toScreen(eyeOf(viewpoint));
  const [inner, outer] = [radius, radius + view.hysteresis].map((it) => it * camera.scale);
  const trace = () => sector(pen, at, inner, heading, opening);
  wash(pen, "purple", 0.08, trace);
  stroke(pen, STROKES.viewpoint, trace);
  stroke(pen, STROKES.viewpointHysteresis, () =>
    sector(pen, at, outer, heading, opening + 2 * hysteresis),
  );
  const angle = ((cone ? heading : 90) * Math.PI) / 180;
  const [x, y] = [Math.cos(angle), -Math.sin(angle)].map((it, axis) => at[axis] + it * inner);
  tag(pen, `viewpoint ${index}`, [x, y], "purple");
}

/** @param {View} view In pixels. Overlaps count twice. */
const areaOf = ({ radius, viewpoints }) =>
  Math.PI *
  camera.scale ** 2 *
  (radius ** 2 + sum(viewpoints.map((it) => (it.radius ** 2 * (it.cone?.opening ?? 360)) / 360)));

/** @type {(pen: Pen, view: View) => void} */
function drawView(pen, view) {
  const eye = toScreen(eyeOf(view));
  const radius = view.radius * camera.scale;
  wash(pen, "card", 0.55, () => circle(pen, eye, radius));
  stroke(pen, STROKES.radius, () => circle(pen, eye, radius));
  stroke(pen, STROKES.hysteresis, () => circle(pen, eye, radius + view.hysteresis * camera.scale));
  for (const viewpoint of view.viewpoints) drawViewpoint(pen, viewpoint, view);
  const area = areaOf(view);
  if (area > Math.min(MIN_VIEW_PIXELS, PIXELS_A_SYMBOL * view.counts.rows)) {
    drawRows(pen, rowsOf(state.snapshot, view), area);
  }
  paintWitness(pen, eye, true);
}

/** @type {(pen: Pen, rows: Row[], area: number) => void} */
function drawRows(pen, rows, area) {
  const shown = rows.flatMap((row) => (row.position ? { ...row, at: toScreen(row.position) } : []));
  const stale = shown.filter(({ staleness }) => staleness);
  stroke(pen, STROKES.error, () => {
    for (const { at, error } of stale) {
      polyline(pen, at, [at[0] + error[0] * camera.scale, at[1] - error[1] * camera.scale]);
    }
  });
  for (const status of new Set(shown.map((row) => row.status))) {
    paintStatus(
      pen,
      status,
      shown.filter((row) => row.status === status).map(({ at }) => at),
    );
  }
  if (area / shown.length < PIXELS_A_NUMBER) return;
  for (const { at, staleness } of stale) paintStaleness(pen, staleness ?? 0, at);
}

/** The witnesses that are marked, and so can be clicked. They would clutter a chosen one's view. */
export const markedViews = () =>
  state.layers.has("witnesses") && !chosenView() ? state.snapshot.views : [];

/** @param {Pen} pen */
export function drawWitnesses(pen) {
  for (const view of markedViews()) paintWitness(pen, toScreen(eyeOf(view)), false);
  const chosen = chosenView();
  if (chosen) drawView(pen, chosen);
}
