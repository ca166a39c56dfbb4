// Which charts a run gets, and what is in each.

import { buildChart } from "report/chart.js";
import { hasCells, run } from "report/data.js";
import { byId } from "report/dom.js";
import { figure } from "report/format.js";
import { chosenId, state, subscribe } from "report/store.js";

/** Lines differ in dash as well as in colour. */
const FIRST = { tint: "blue", width: 2 };
const SECOND = { tint: "orange", width: 1.5, dash: [6, 3] };
const THIRD = { tint: "green", width: 1.75, dash: [2, 2] };
const FOURTH = { tint: "purple", width: 1.5, dash: [9, 3, 2, 3] };

/** @type {(sum: (point: Point) => number) => Line["value"]} */
const perTick = (sum) => (point) => sum(point) / point.ticks;
/** @type {(sum: (point: Point) => number) => Line["value"]} */
const perClient = (sum) => (point) => (point.witnesses > 0 ? sum(point) / point.witnesses : null);

/** @type {Chart} */
const tickTime = {
  title: "Tick time by phase",
  unit: "ms",
  isJagged: true,
  clipsPeaks: true,
  lines: [
    { ...FIRST, label: "Views", value: perTick((it) => it.phase_ms[2]) },
    { ...SECOND, label: "Chunks and cells", value: perTick((it) => it.phase_ms[1]) },
    { ...THIRD, label: "Input", value: perTick((it) => it.phase_ms[0]) },
  ],
};

/** @type {Chart[]} */
const interest = [
  {
    title: "Bytes against the budget",
    unit: "a client a tick",
    lines: [
      { ...FIRST, label: "Mean", value: perClient((it) => it.bytes) },
      { ...THIRD, label: "Largest packet", value: (it) => it.largest_packet },
      { ...SECOND, label: "Budget", value: () => run.series.budget },
    ],
  },
  {
    title: "Budget binds",
    unit: "% of clients",
    lines: [
      {
        ...FIRST,
        label: "With items waiting",
        value: perClient((it) => 100 * it.deferring_witnesses),
      },
    ],
  },
  {
    title: "Staleness by distance",
    unit: "mean ticks",
    lines: run.summary.clients.by_distance.map(({ from, to }, band) => ({
      ...[FIRST, THIRD, FOURTH, SECOND][band],
      label: to === null ? `${figure(from)} and more` : `${figure(from)} to ${figure(to)}`,
      value: (it) => it.staleness_ticks[band],
    })),
  },
];

/** @type {(chosen: number | null) => Chart} */
function loadByCell(chosen) {
  /** @type {Line[]} */
  const cells = (run.series.points[0]?.loads ?? []).map((_, id) => ({
    ...(id === chosen
      ? { ...THIRD, width: 3, label: `Cell ${id}` }
      : { tint: "quiet", width: 0.5 }),
    value: perTick((it) => it.loads[id]),
  }));
  return {
    title: "Load by cell",
    unit: cells.length > 0 ? "a thin line for each cell" : "1 is a whole process",
    clipsPeaks: true,
    lines: [
      { ...FIRST, label: "Busiest", value: (it) => it.busiest_load },
      { ...FOURTH, label: "Busiest before balancing", value: (it) => it.busiest_load_found },
      { ...SECOND, label: "Mean", value: perTick((it) => it.mean_load) },
      ...cells,
    ],
  };
}

/** @type {Chart[]} */
const traffic = [
  {
    title: "Handoffs",
    unit: "a tick",
    clipsPeaks: true,
    isJagged: true,
    lines: [{ ...FIRST, label: "Entities that changed cell", value: perTick((it) => it.handoffs) }],
  },
  {
    title: "Ghosts",
    unit: "in all cells",
    lines: [{ ...FIRST, label: "Copies held by neighbours", value: perTick((it) => it.ghosts) }],
  },
];

/** @type {Chart} */
const loss = {
  title: "Packets lost",
  unit: "% of those sent",
  isJagged: true,
  lines: [
    {
      ...FIRST,
      label: "Lost",
      value: (it) => (it.packets > 0 ? (100 * it.lost_packets) / it.packets : null),
    },
  ],
};

/** @type {Chart[]} */
const chunks = [
  {
    title: "Chunk loads",
    unit: "a tick",
    clipsPeaks: true,
    isJagged: true,
    lines: [
      { ...FIRST, label: "Loads", value: perTick((it) => it.chunk_loads) },
      { ...THIRD, label: "Unloads", value: perTick((it) => it.chunk_unloads) },
    ],
  },
  {
    title: "Chunk queues",
    unit: "chunks waiting",
    lines: [
      { ...SECOND, label: "To load", value: perTick((it) => it.chunks_queued) },
      { ...FOURTH, label: "To unload", value: perTick((it) => it.unload_backlog) },
    ],
  },
];

/** @param {number | null} chosenCell */
const applicable = (chosenCell) => [
  tickTime,
  ...(run.summary.witnesses > 0 ? interest : []),
  ...(run.summary.link?.loss ? [loss] : []),
  ...(hasCells ? [loadByCell(chosenCell), ...traffic] : []),
  ...(run.summary.chunks ? chunks : []),
];

export function showCharts() {
  /** @type {{ cell: number | null, charts: ReturnType<typeof buildChart>[] } | undefined} */
  let built;
  subscribe(() => {
    const cell = chosenId("cell");
    if (built?.cell !== cell) {
      built = { cell, charts: applicable(cell).map(buildChart) };
      byId("charts", HTMLElement).replaceChildren(...built.charts.map(({ card }) => card));
    }
    for (const chart of built.charts) chart.showTick(state.snapshot.tick);
  });
}
