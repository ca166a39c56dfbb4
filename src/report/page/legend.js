// The map's layer switches, and a legend of whatever is showing.

import { hasCells, run } from "report/data.js";
import { byId, element } from "report/dom.js";
import { CHUNK_STATES, STROKES, blankPen, circle, darkMode, loadColour } from "report/paint.js";
import { paintChunks, paintGhostMargin, paintStatus, paintWitness } from "report/paint.js";
import { paintArrow, paintStaleness, polyline, stroke, tag, wash } from "report/paint.js";
import { STATUSES } from "report/rows.js";
import { chosenView, state, subscribe, update } from "report/store.js";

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
  entry(label, (pen) => stroke(pen, style, () => polyline(pen, [0, 7.5], [24, 7.5])), 24);

/** @type {(label: string, fill: (pen: Pen, trace: () => void) => void, width?: number) => HTMLElement} */
function areaEntry(label, fill, width = 14) {
  /** @param {Pen} pen An area's tint is faint, so a frame shows where its swatch is. */
  function paint(pen) {
    const trace = () => pen.rect(0.5, 0.5, width - 1, 13);
    fill(pen, trace);
    stroke(pen, { tint: "quiet", width: 1 }, trace);
  }
  return entry(label, paint, width);
}

/** @type {(label: string, style: Stroke) => HTMLElement} */
const boxEntry = (label, style) =>
  entry(label, (pen) => stroke(pen, style, () => pen.rect(1.5, 1.5, 15, 11)), 18);

/** @param {string} label */
const dotEntry = (label) =>
  entry(label, (pen) => wash(pen, "dot", 0.6, () => circle(pen, [7, 7], 2.5)));

/** @param {Pen} pen */
function paintLoadRamp(pen) {
  for (let x = 0; x < 48; x++) {
    pen.fillStyle = loadColour(x / 47);
    pen.fillRect(x, 0, 1, 14);
  }
}

/** @type {Record<Layer, (kind?: Choice["kind"]) => HTMLElement[]>} */
const LAYER_ENTRIES = {
  entities: (kind) => [dotEntry(kind === "witness" ? "Not in its view" : "Entity")],
  witnesses: (kind) =>
    kind === "witness" ? [] : [entry("Witness to pick", (pen) => paintWitness(pen, [7, 7], false))],
  cells: (kind) => [
    areaEntry("Load 0 to 1", paintLoadRamp, 48),
    ...(kind === "witness" || kind === "split"
      ? []
      : [entry("Load above 1", (pen) => tag(pen, "!", [7, 7], "red"))]),
    lineEntry("Split", STROKES.split),
    ...(run.reshape_count > 0 ? [boxEntry("Just reshaped", STROKES.reshaped)] : []),
    ...(run.evidence.reshape_waits ? [lineEntry("Reshape held back", STROKES.mayReshape)] : []),
  ],
  ghosts: () => [areaEntry("Ghost margin", paintGhostMargin)],
  bounds: () => [
    lineEntry("With ghost margin", STROKES.ghosts),
    lineEntry("Wanted", STROKES.interest),
    ...(run.setup.holds_cells ? [lineEntry("Wholly loaded", STROKES.loaded)] : []),
  ],
  chunks: () =>
    CHUNK_STATES.map((name, index) =>
      areaEntry(index === 0 ? `Chunks: ${name}` : name, (pen, trace) =>
        paintChunks(pen, name, trace),
      ),
    ),
};

const hasViewpoints = () => Boolean(chosenView()?.viewpoints.length);

const statuses = /** @type {Status[]} */ (Object.keys(STATUSES)).filter(
  (status) => status !== "lost" || run.summary.link?.loss,
);

/** @type {Record<Choice["kind"], () => HTMLElement[]>} */
const CHOICE_ENTRIES = {
  witness: () => [
    entry("Picked witness", (pen) => paintWitness(pen, [8, 7], true), 16),
    ...statuses.map((it) => entry(STATUSES[it].label, (pen) => paintStatus(pen, it, [[7, 7]]))),
    entry("Ticks stale", (pen) => paintStaleness(pen, 3, [-2, 7])),
    lineEntry("To where the client has it", STROKES.error),
    lineEntry("Radius", STROKES.radius),
    lineEntry("Hysteresis", STROKES.hysteresis),
    ...(hasViewpoints()
      ? [
          lineEntry("Viewpoint or cone", STROKES.viewpoint),
          lineEntry("Its hysteresis", STROKES.viewpointHysteresis),
        ]
      : []),
  ],
  split: () => [
    lineEntry("Picked split", STROKES.chosen),
    boxEntry("The area that it divides", STROKES.divided),
    entry("Its move", (pen) => paintArrow(pen, [1, 7], [22, 7]), 24),
    lineEntry("Was here", STROKES.earlier),
    lineEntry("Entity limit", STROKES.entityLimit),
    ...(run.setup.holds_cells ? [lineEntry("Chunk limit", STROKES.chunkLimit)] : []),
  ],
  cell: () => [boxEntry("Picked cell", STROKES.chosen)],
};

let shownFor = "";

function render() {
  const kind = state.choice?.kind;
  const visible = layers
    .map(([layer]) => layer)
    .filter((it) => state.layers.has(it) || (it === "bounds" && kind === "cell"));
  const showing = [kind, hasViewpoints(), darkMode.matches, ...visible].join();
  if (showing === shownFor) return;
  shownFor = showing;
  const entries = visible.flatMap((layer) => LAYER_ENTRIES[layer](kind));
  byId("legend", HTMLElement).replaceChildren(...(kind ? CHOICE_ENTRIES[kind]() : []), ...entries);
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
