// One cell: what it holds, and its load bounds.

import { run } from "report/data.js";
import { element, facts, meter } from "report/dom.js";
import { extent, figure, sum } from "report/format.js";

/** @param {Cell[]} cells */
export function chunkFacts(cells) {
  const chunks = cells.flatMap((cell) => cell.chunks ?? []);
  /** @param {"loaded" | "loading" | "queued"} name */
  const total = (name) => `${figure(sum(chunks.map((it) => it[name])))} ${name}`;
  const note = chunks.some((it) => it.is_cut_short) ? "; too scattered to draw them all" : "";
  return chunks.length > 0 && `${total("loaded")}, ${total("loading")}, ${total("queued")}${note}`;
}

/** @type {(cell: Cell) => Node[]} */
export function cellPanel(cell) {
  const { id, rect, load, bounds } = cell;
  return [
    element("h2", "", `Cell ${id}`),
    facts({
      Load: element("span", "", load.toFixed(2), meter(load)),
      Entities: figure(cell.entities),
      Ghosts: cell.ghosts !== null && figure(cell.ghosts),
      Chunks: chunkFacts([cell]),
    }),
    element("h3", "", "Load bounds"),
    facts({
      Owns: extent(rect),
      "With ghost margin": bounds && extent(bounds.required),
      Wanted: bounds && extent(bounds.interest),
      "Wholly loaded": run.setup.holds_cells && (bounds?.loaded ? extent(bounds.loaded) : "None"),
    }),
  ];
}
