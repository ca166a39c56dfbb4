// The map's colours, strokes and symbols. The legend paints with the same calls.
// Whatever has a colour also has a shape, a dash, a pattern or a number.

import { STATUSES } from "report/rows.js";

export const darkMode = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<Tint, string>} */
const colours = new Map();
darkMode.addEventListener("change", () => colours.clear());

/** @satisfies {Record<string, Stroke>} */
export const STROKES = {
  split: { tint: "ink", width: 1.25 },
  halo: { tint: "card", width: 3.5 },
  chosen: { tint: "blue", width: 3 },
  divided: { tint: "blue", width: 1 },
  arrow: { tint: "blue", width: 2 },
  reshaped: { tint: "green", width: 4 },
  mayReshape: { tint: "orange", width: 3, dash: [9, 6] },
  earlier: { tint: "quiet", width: 1, dash: [4, 4] },
  ghosts: { tint: "purple", width: 1.5, dash: [6, 3] },
  interest: { tint: "blue", width: 1.5, dash: [2, 3] },
  loaded: { tint: "green", width: 1.5, dash: [10, 3, 2, 3] },
  entityLimit: { tint: "orange", width: 2, dash: [8, 4] },
  chunkLimit: { tint: "green", width: 2, dash: [2, 3] },
  radius: { tint: "blue", width: 1.5 },
  hysteresis: { tint: "blue", width: 1, dash: [4, 4] },
  viewpoint: { tint: "purple", width: 1.5 },
  viewpointHysteresis: { tint: "purple", width: 1, dash: [4, 4] },
  error: { tint: "orange", width: 1 },
};

/** @param {Tint} tint */
export function colour(tint) {
  const known = colours.get(tint);
  if (known) return known;
  const value = getComputedStyle(document.documentElement).getPropertyValue(`--${tint}`);
  colours.set(tint, value);
  return value;
}

/** @param {number} load */
export function loadColour(load) {
  const end = colour(load < 0.5 ? "load-idle" : "load-full");
  const share = Math.min(Math.abs(load - 0.5) * 200, 100).toFixed(1);
  return `color-mix(in oklab, ${end} ${share}%, ${colour("load-half")})`;
}

/** @type {(canvas: HTMLCanvasElement, width: number, height: number) => Pen} In CSS pixels. */
export function blankPen(canvas, width, height) {
  const [columns, rows] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows) {
    Object.assign(canvas, { width: columns, height: rows });
  }
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** @type {(pen: Pen, style: Stroke, trace: () => void) => void} */
export function stroke(pen, { tint, width, dash = [] }, trace) {
  pen.beginPath();
  trace();
  pen.strokeStyle = colour(tint);
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
}

/** @type {(pen: Pen, tint: Tint, opacity: number, trace: () => void) => void} */
export function wash(pen, tint, opacity, trace) {
  pen.beginPath();
  trace();
  pen.fillStyle = colour(tint);
  pen.globalAlpha = opacity;
  pen.fill();
  pen.globalAlpha = 1;
}

/** @type {(pen: Pen, ...points: Pair[]) => void} */
export function polyline(pen, first, ...others) {
  pen.moveTo(...first);
  for (const point of others) pen.lineTo(...point);
}

/** @type {(pen: Pen, centre: Pair, radius: number) => void} */
export function circle(pen, [x, y], radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** @type {(pen: Pen, apex: Pair, radius: number, heading: number, opening: number) => void} In degrees. */
export function sector(pen, [x, y], radius, heading, opening) {
  if (opening >= 360) return circle(pen, [x, y], radius);
  // The screen's y points down, so its angles run the other way.
  const [middle, half] = [-heading, opening / 2].map((degrees) => (degrees * Math.PI) / 180);
  pen.moveTo(x, y);
  pen.arc(x, y, radius, middle - half, middle + half);
  pen.closePath();
}

/** @type {(pen: Pen, text: string, centre: Pair, tint?: Tint) => void} Text on a plate. */
export function tag(pen, text, [x, y], tint = "ink") {
  Object.assign(pen, { font: "600 11px Inter, system-ui, sans-serif", textAlign: "center" });
  const width = pen.measureText(text).width + 8;
  wash(pen, "card", 0.88, () => pen.roundRect(x - width / 2, y - 8, width, 16, 4));
  pen.fillStyle = colour(tint);
  pen.fillText(text, x, y + 4);
}

/** @type {Record<ChunkState, { tint: Tint, opacity: number, hatch: Rect[] }>} */
const CHUNKS = {
  loaded: { tint: "quiet", opacity: 0.16, hatch: [] },
  loading: {
    tint: "blue",
    opacity: 0.55,
    hatch: [
      [0, 0, 4, 4],
      [4, 0, 0, 4],
    ],
  },
  queued: { tint: "orange", opacity: 0.1, hatch: [[0, 4, 4, 0]] },
  unloading: { tint: "red", opacity: 0.15, hatch: [[0, 1.5, 4, 1.5]] },
};

/** In the order of painting. */
export const CHUNK_STATES = /** @type {ChunkState[]} */ (Object.keys(CHUNKS));

/** @type {(pen: Pen, state: ChunkState, trace: () => void) => void} */
export function paintChunks(pen, state, trace) {
  const { tint, opacity, hatch } = CHUNKS[state];
  wash(pen, tint, opacity, trace);
  if (hatch.length === 0) return;
  const tile = document.createElement("canvas");
  Object.assign(tile, { width: 4, height: 4 });
  const tilePen = /** @type {Pen} */ (tile.getContext("2d"));
  stroke(tilePen, { tint, width: 0.6 }, () => {
    for (const [x0, y0, x1, y1] of hatch) polyline(tilePen, [x0, y0], [x1, y1]);
  });
  pen.fillStyle = pen.createPattern(tile, "repeat") ?? colour(tint);
  pen.fill();
}

/** @type {(pen: Pen, trace: () => void) => void} */
export function paintGhostMargin(pen, trace) {
  wash(pen, "purple", 0.14, trace);
  stroke(pen, { tint: "purple", width: 0.5 }, trace);
}

/** @type {(pen: Pen, tail: Pair, head: Pair) => void} */
export function paintArrow(pen, tail, [x, y]) {
  const length = Math.hypot(x - tail[0], y - tail[1]);
  if (length < 8) return;
  const [dx, dy] = [(5 * (tail[0] - x)) / length, (5 * (tail[1] - y)) / length];
  stroke(pen, STROKES.arrow, () => {
    polyline(pen, tail, [x, y]);
    polyline(pen, [x + dx - dy, y + dy + dx], [x, y], [x + dx + dy, y + dy - dx]);
  });
}

/** @type {(pen: Pen, ticks: number, symbol: Pair) => void} Beside the entity's symbol. */
export function paintStaleness(pen, ticks, [x, y]) {
  Object.assign(pen, { font: "600 10px Inter, system-ui, sans-serif", textAlign: "left" });
  pen.fillStyle = colour("orange");
  pen.fillText(String(ticks), x + 6, y + 3.5);
}

/** @type {(pen: Pen, at: Pair, isChosen: boolean) => void} */
export function paintWitness(pen, at, isChosen) {
  const radius = isChosen ? 7 : 4;
  wash(pen, "card", 1, () => circle(pen, at, radius));
  stroke(pen, { tint: isChosen ? "ink" : "blue", width: 1.75 }, () => circle(pen, at, radius));
  wash(pen, isChosen ? "ink" : "blue", 1, () => circle(pen, at, radius * 0.4));
}

/** @type {Record<Status, (pen: Pen, x: number, y: number) => void>} */
const SYMBOLS = {
  enter: (pen, x, y) => polyline(pen, [x, y - 5.5], [x + 5, y + 4], [x - 5, y + 4]),
  update: (pen, x, y) => circle(pen, [x, y], 4),
  leave(pen, x, y) {
    polyline(pen, [x - 4, y - 4], [x + 4, y + 4]);
    polyline(pen, [x + 4, y - 4], [x - 4, y + 4]);
  },
  lost(pen, x, y) {
    circle(pen, [x, y], 4);
    polyline(pen, [x - 5, y + 5], [x + 5, y - 5]);
  },
  stale: (pen, x, y) => pen.rect(x - 3.5, y - 3.5, 7, 7),
  current: (pen, x, y) => circle(pen, [x, y], 3),
  pending: (pen, x, y) => polyline(pen, [x, y - 5], [x + 5, y], [x, y + 5], [x - 5, y], [x, y - 5]),
};

/** @type {(pen: Pen, status: Status, places: Pair[]) => void} */
export function paintStatus(pen, status, places) {
  const { tint } = STATUSES[status];
  const trace = () => places.forEach(([x, y]) => SYMBOLS[status](pen, x, y));
  if (status === "enter" || status === "update") wash(pen, tint, 1, trace);
  else stroke(pen, { tint, width: status === "leave" ? 2.25 : 1.5 }, trace);
}
