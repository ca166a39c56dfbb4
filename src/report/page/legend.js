// The map's layer switches, and a legend of whatever is showing.

import { hasCells, run } from "report/data.js";
import { byId, element } from "report/dom.js";
import { CHUNK_STATES, STROKES, blankPen, circle, darkMode, loadColour } from "report/paint.js";
import { paintChunks, paintGhostMargin, paintStatus, paintWitness } from "report/paint.js";
import { polyline, stroke, wash } from "report/paint.js";
import { STATUSES } from "report/rows.js";
import { state, subscribe, update } from "report/store.js";

/** @type {[layer: Layer, label: string, applies: boolean][]} */
const LAYERS = [
  ["entities", "Entities", true],
  ["witnesses", "Witnesses", run.witnesses.length > 0],
  ["cells", "Cells", hasCells],
  ["ghosts", "Ghost margins", hasCells],
  ["bounds", "Load bounds", hasCells],
  ["chunks", "Chunks", Boolean(run.summary.chunks)],
];
const layers = LAYERS.filter(([, , applies]) => applies);

/** @type {(label: string, paint: (pen: Pen) => void, width?: number) => HTMLElement} */
function entry(label, paint, width = 14) {
  const swatch = element("canvas", "");
  swatch.style.width = `${width}px`;
  paint(blankPen(swatch, width, 14));
  return element("li", "", swatch, label);
}

/** @type {(label: string, style: Stroke) => HTMLElement} */
const lineEntry = (label, style) =>
  entry(label, (pen) => stroke(pen, style, () => polyline(pen, [0, 7], [24, 7])), 24);

/** @param {Pen} pen */
const square = (pen) => () => pen.rect(0, 0, 14, 14);

/** @param {Pen} pen */
function paintLoadRamp(pen) {
  for (let x = 0; x < 48; x++) {
    pen.fillStyle = loadColour(x / 47);
    pen.fillRect(x, 1, 1, 12);
  }
}

/** @type {Record<Layer, () => HTMLElement[]>} */
const ENTRIES = {
  entities: () => [entry("Entity", (pen) => wash(pen, "dot", 0.6, () => circle(pen, [7, 7], 2.5)))],
  witnesses: () => [entry("Witness to pick", (pen) => paintWitness(pen, [7, 7], false))],
  cells: () => [entry("Load 0 to 1", paintLoadRamp, 48), lineEntry("Split", STROKES.split)],
  ghosts: () => [entry("Ghost margin", (pen) => paintGhostMargin(pen, square(pen)))],
  bounds: () => [
    lineEntry("With ghost margin", STROKES.ghosts),
    lineEntry("Wanted", STROKES.interest),
    lineEntry("Wholly loaded", STROKES.loaded),
  ],
  chunks: () =>
    CHUNK_STATES.map((name, index) =>
      entry(index === 0 ? `Chunks: ${name}` : name, (pen) => paintChunks(pen, name, square(pen))),
    ),
};

function viewEntries() {
  const statuses = /** @type {Status[]} */ (Object.keys(STATUSES));
  return [
    ...statuses.map((it) => entry(STATUSES[it].label, (pen) => paintStatus(pen, it, [[7, 7]]))),
    lineEntry("To where the client has it", STROKES.error),
    lineEntry("Radius", STROKES.radius),
    lineEntry("Hysteresis", STROKES.hysteresis),
  ];
}

let shownFor = "";

function render() {
  const kind = state.choice?.kind;
  const visible = layers
    .map(([layer]) => layer)
    .filter((it) => state.layers.has(it) || (it === "bounds" && kind === "cell"))
    .filter((it) => !["witnesses", "entities"].includes(it) || kind !== "witness");
  const showing = [kind, darkMode.matches, ...visible].join();
  if (showing === shownFor) return;
  shownFor = showing;
  const entries = visible.flatMap((layer) => ENTRIES[layer]());
  byId("legend", HTMLElement).replaceChildren(
    ...(kind === "witness" ? viewEntries() : []),
    ...entries,
  );
}

export function showLegend() {
  for (const [layer, label] of layers) {
    const box = Object.assign(element("input", ""), { type: "checkbox" });
    box.checked = state.layers.has(layer);
    box.addEventListener("change", () => {
      state.layers[box.checked ? "add" : "delete"](layer);
      update({});
    });
    byId("layers", HTMLElement).append(element("label", "", box, label));
  }
  darkMode.addEventListener("change", render);
  subscribe(render);
}
