// One cell, or with nothing picked, the whole world on this tick.

import { hasCells, run } from "report/data.js";
import { element, facts, meter, table } from "report/dom.js";
import { extent, figure } from "report/format.js";
import { state } from "report/store.js";

const MAX_LISTED_CELLS = 64;

/** @param {Cell[]} cells */
function chunkFacts(cells) {
  const chunks = cells.flatMap((cell) => cell.chunks ?? []);
  /** @param {"loaded" | "loading" | "queued"} name */
  const total = (name) => `${figure(chunks.reduce((sum, it) => sum + it[name], 0))} ${name}`;
  const note = chunks.some((it) => it.is_cut_short) ? "; too scattered to draw them all" : "";
  return chunks.length > 0 && `${total("loaded")}, ${total("loading")}, ${total("queued")}${note}`;
}

/** @type {(cell: Cell) => Node[]} */
export function cellPanel(cell) {
  const { id, rect, load, bounds } = cell;
  const noneLoaded = run.setup.holds_cells ? "None" : "Cells hold no chunks";
  return [
    element("h2", "", `Cell ${id}`),
    facts({
      Load: element("span", "", load.toFixed(2), meter(load)),
      Entities: figure(cell.entities),
      Ghosts: figure(cell.ghosts),
      Chunks: chunkFacts([cell]),
    }),
    element("h3", "", "Load bounds"),
    facts({
      Owns: extent(rect),
      "With ghost margin": bounds && extent(bounds.required),
      Wanted: bounds && extent(bounds.interest),
      "Wholly loaded": bounds?.loaded ? extent(bounds.loaded) : noneLoaded,
    }),
  ];
}

/** @param {Cell[]} cells */
function cellTable(cells) {
  const isLong = cells.length > MAX_LISTED_CELLS;
  const listed = isLong ? cells.toSorted((a, b) => b.load - a.load).slice(0, MAX_LISTED_CELLS) : cells;
  const rows = listed.map(({ id, entities, ghosts, load }) => [
    String(id),
    figure(entities),
    figure(ghosts),
    load.toFixed(2),
    meter(load),
  ]);
  return table([isLong ? "Busiest cells" : "Cell", "Entities", "Ghosts", "Load", "0 to 1"], rows);
}

/** @returns {Node[]} */
export function worldPanel() {
  const { tick, entities, dots, cells, splits, views } = state.snapshot;
  const moved = splits.filter(({ decision }) => decision?.grows && decision.tick === tick);
  const drawn = dots.x.length < entities ? ` (${figure(dots.x.length)} drawn)` : "";
  const hint = hasCells
    ? "Pick a witness, a split or a cell, above or on the map."
    : "Pick a witness, above or on the map, to see what it is sent.";
  return [
    element("h2", "", `The world on tick ${figure(tick)}`),
    facts({
      Entities: figure(entities) + drawn,
      "Witnesses to pick": figure(views.length),
      Chunks: chunkFacts(cells),
      "Splits that moved": hasCells && `${figure(moved.length)} of ${figure(splits.length)}`,
    }),
    ...(hasCells || run.witnesses.length > 0 ? [element("p", "callout", hint)] : []),
    ...(hasCells ? [cellTable(cells)] : []),
  ];
}
