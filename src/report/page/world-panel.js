// What the panel shows while nothing is picked: the whole world on this tick.

import { chunkFacts } from "report/cell-panel.js";
import { OPENING, hasCells, witnessId } from "report/data.js";
import { element, facts, link, meter, table, userText } from "report/dom.js";
import { figure } from "report/format.js";
import { justMade, reshapeLinks, reshapeParts } from "report/reshapes.js";
import { state, update } from "report/store.js";

const MAX_LISTED_CELLS = 64;
const MAX_LISTED_WITNESSES = 20;

/** @param {Cell[]} cells */
function cellTable(cells) {
  const isLong = cells.length > MAX_LISTED_CELLS;
  const listed = isLong
    ? cells.toSorted((a, b) => b.load - a.load).slice(0, MAX_LISTED_CELLS)
    : cells;
  const rows = listed.map(({ id, entities, ghosts, load }) => [
    link(`Cell ${id}`, () => update({ choice: { kind: "cell", id } })),
    figure(entities),
    ghosts === null ? "–" : figure(ghosts),
    load.toFixed(2),
    meter(load),
  ]);
  return table([isLong ? "Busiest cells" : "Cell", "Entities", "Ghosts", "Load", "0 to 1"], rows);
}

/** @param {View[]} views */
function witnessTable(views) {
  const fullest = views.toSorted((a, b) => b.counts.in_view - a.counts.in_view);
  const rows = fullest
    .slice(0, MAX_LISTED_WITNESSES)
    .map(({ key, counts, bytes, budget }) => [
      link(userText(witnessId(key)), () => update({ choice: { kind: "witness", id: key } })),
      figure(counts.in_view),
      figure(bytes),
      meter(bytes / budget),
    ]);
  const heading = views.length > MAX_LISTED_WITNESSES ? "Witnesses that see most" : "Witness";
  return table([heading, "In view", "Bytes", "Of budget"], rows);
}

/** @returns {Node[]} */
export function worldPanel() {
  const { tick, entities, dots, cells, splits, views } = state.snapshot;
  const isOpening = tick === OPENING;
  const moved = splits.filter(({ decision }) => decision?.grows && decision.tick === tick);
  const made = splits.filter(({ made_on: on }) => on === justMade()?.tick);
  const drawn = dots.x.length < entities ? ` (${figure(dots.x.length)} drawn)` : "";
  const unlisted = views.length - MAX_LISTED_WITNESSES;
  const pickable = hasCells ? "a witness, a split or a cell" : "a witness";
  const hint = isOpening
    ? "Press Play to see the cells balance."
    : `Pick ${pickable} here or on the map.`;
  return [
    element("h2", "", isOpening ? "The world at the start" : `The world on tick ${figure(tick)}`),
    ...(hasCells || views.length > 0 ? [element("p", "callout", hint)] : []),
    facts({
      Entities: figure(entities) + drawn,
      Chunks: chunkFacts(cells),
      "Splits that moved":
        hasCells && !isOpening && `${figure(moved.length)} of ${figure(splits.length)}`,
      "New splits": justMade() && figure(made.length),
      "Tree reshaped": reshapeLinks(),
    }),
    ...reshapeParts(),
    ...(hasCells ? [cellTable(cells)] : []),
    ...(views.length > 0 ? [witnessTable(views)] : []),
    ...(unlisted > 0
      ? [element("p", "note", `The Witness list has ${figure(unlisted)} more.`)]
      : []),
  ];
}
