// Draws cells, chunks, margins and splits.

import { camera, toBox } from "report/camera.js";
import { hasCells, run } from "report/data.js";
import { CHUNK_STATES, STROKES, loadColour, paintChunks, paintGhostMargin } from "report/paint.js";
import { paintArrow, polyline, stroke, tag, wash } from "report/paint.js";
import { justMade } from "report/reshapes.js";
import { chosenCell, chosenSplit, state } from "report/store.js";

/** @type {(split: Split, from: number, to: number) => Rect} A strip along it. */
export function strip({ axis, rect: [x0, y0, x1, y1] }, from, to) {
  return axis === "x" ? [from, y0, to, y1] : [x0, from, x1, to];
}

/** @type {(split: Split, position?: number) => [Pair, Pair]} Its ends on the screen. */
export function segment(split, position = split.position) {
  const [left, top, width, height] = toBox(strip(split, position, position));
  return [
    [left, top],
    [left + width, top + height],
  ];
}

/** @type {(ends: [Pair, Pair], share: number) => Pair} */
const along = ([[x0, y0], [x1, y1]], share) => [x0 + (x1 - x0) * share, y0 + (y1 - y0) * share];

/** @type {(pen: Pen, style: Stroke, rects: (Rect | null | undefined)[]) => void} */
function outline(pen, style, rects) {
  stroke(pen, style, () => rects.forEach((rect) => rect && pen.rect(...toBox(rect))));
}

/** @param {Pen} pen */
function drawChunks(pen) {
  const size = run.summary.chunks?.size ?? 0;
  const chosen = chosenCell();
  const runs = (chosen ? [chosen] : state.snapshot.cells).flatMap((it) => it.chunks?.runs ?? []);
  // A gap tells one chunk from the next, and lets the cell's colour through.
  const gap = size * camera.scale >= 7 ? 0.5 / camera.scale : 0;
  /** @type {(x: number, y: number, length: number) => ReturnType<typeof toBox>} */
  const boxOf = (x, y, length) =>
    toBox([x * size + gap, y * size + gap, (x + length) * size - gap, (y + 1) * size - gap]);
  /** @type {(x: number, y: number, length: number) => boolean} Whether any is on the canvas. */
  const isVisible = (x, y, length) =>
    boxOf(x, y, length)
      .slice(2)
      .every((side) => side > 0);
  for (const chunkState of CHUNK_STATES) {
    paintChunks(pen, chunkState, () => {
      for (const [x, y, length, runState] of runs) {
        if (runState !== chunkState || !isVisible(x, y, length)) continue;
        if (gap === 0) pen.rect(...boxOf(x, y, length));
        else for (let offset = 0; offset < length; offset++) pen.rect(...boxOf(x + offset, y, 1));
      }
    });
  }
}

/** @param {Pen} pen What lies under the entities. */
export function drawGround(pen) {
  const { snapshot, layers } = state;
  wash(pen, "card", 1, () => pen.rect(...toBox(run.setup.bounds)));
  for (const { rect, load } of hasCells && layers.has("cells") ? snapshot.cells : []) {
    pen.fillStyle = loadColour(load);
    pen.fillRect(...toBox(rect));
  }
  if (run.summary.chunks && layers.has("chunks")) drawChunks(pen);
  if (layers.has("ghosts")) {
    const reach = run.summary.ghost_distance ?? 0;
    const bands = snapshot.splits.map((it) => strip(it, it.position - reach, it.position + reach));
    pen.save();
    pen.beginPath();
    pen.rect(...toBox(run.setup.bounds));
    pen.clip();
    paintGhostMargin(pen, () => bands.forEach((band) => pen.rect(...toBox(band))));
    pen.restore();
  }
  outline(pen, { tint: "quiet", width: 1 }, [run.setup.bounds]);
}

/** @type {(pen: Pen, cells: Cell[]) => void} */
function drawLoadBounds(pen, cells) {
  const bounds = cells.flatMap((cell) => cell.bounds ?? []);
  outline(
    pen,
    STROKES.ghosts,
    bounds.map(({ required }) => required),
  );
  outline(
    pen,
    STROKES.interest,
    bounds.map(({ interest }) => interest),
  );
  outline(
    pen,
    STROKES.loaded,
    bounds.map(({ loaded }) => loaded),
  );
}

/** @type {(pen: Pen, split: Split) => void} */
function drawDecision(pen, split) {
  const { decision } = split;
  outline(pen, STROKES.divided, [split.rect]);
  stroke(pen, STROKES.chosen, () => polyline(pen, ...segment(split)));
  if (!decision) return;
  if (decision.grows) {
    paintArrow(pen, along(segment(split, decision.from), 0.5), along(segment(split), 0.5));
  }
  /** @type {[number | null, Stroke, string, number][]} */
  const marks = [
    [decision.grows && decision.from, STROKES.earlier, "was here", 0.62],
    [decision.entity_limit, STROKES.entityLimit, "entity limit", 0.2],
    [decision.chunk_limit, STROKES.chunkLimit, "chunk limit", 0.85],
  ];
  for (const [position, style, label, share] of marks) {
    if (position === null) continue;
    stroke(pen, style, () => polyline(pen, ...segment(split, position)));
    tag(pen, label, along(segment(split, position), share), style.tint);
  }
}

/** @type {(pen: Pen, cell: Cell) => void} As much as fits. */
function drawLabel(pen, { id, rect, load }) {
  const [left, top, width, height] = toBox(rect);
  if (width < 34 || height < 20) return;
  const text = width < 110 ? load.toFixed(2) : `Cell ${id} · ${load.toFixed(2)}`;
  tag(
    pen,
    load > 1 ? `${text} !` : text,
    [left + width / 2, top + Math.min(height / 2, 14)],
    load > 1 ? "red" : "ink",
  );
}

/** @param {Pen} pen What lies over the entities. */
export function drawBorders(pen) {
  const { snapshot, layers } = state;
  const [cell, split] = [chosenCell(), chosenSplit()];
  if (hasCells && layers.has("cells")) {
    for (const style of [STROKES.halo, STROKES.split]) {
      stroke(pen, style, () => snapshot.splits.forEach((it) => polyline(pen, ...segment(it))));
    }
    outline(pen, STROKES.mayReshape, [snapshot.reshapes.waiting?.rect]);
    outline(pen, STROKES.reshaped, [justMade()?.rect]);
  }
  if (layers.has("bounds")) drawLoadBounds(pen, snapshot.cells);
  if (cell) {
    outline(pen, STROKES.chosen, [cell.rect]);
    drawLoadBounds(pen, [cell]);
  }
  if (split) drawDecision(pen, split);
}

/** @param {Pen} pen They would hide a witness's view, or a split's limits. */
export function drawLabels(pen) {
  const isClear = !state.choice || state.choice.kind === "cell";
  if (hasCells && state.layers.has("cells") && isClear) {
    for (const cell of state.snapshot.cells) drawLabel(pen, cell);
  }
}
