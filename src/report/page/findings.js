// The few things worth knowing about a run, in plain words.

import { hasCells, run } from "report/data.js";
import { counted, figure, percent, seconds } from "report/format.js";

const { summary, series } = run;

/** Cells count as balanced while the busiest is within this factor of the mean. */
const BALANCED = 1.1;
const NOTABLE_BOUND_SHARE = 0.05;
const NOTABLE_WAIT_SECONDS = 1;

/** @returns {Finding} */
function budget() {
  const { budget_bound: share, bytes_per_client: bytes } = summary;
  const use = `Clients average ${figure(bytes.mean)} bytes a tick`;
  const deferred = `the backlog is ${counted(summary.deferred, "item")}`;
  return {
    isConcern: share >= NOTABLE_BOUND_SHARE,
    headline: share
      ? `The budget binds for ${percent(share)} of clients`
      : "The budget never binds",
    detail: share ? `${use}; ${deferred}.` : `${use}, and ${figure(bytes.max)} at most.`,
  };
}

/** @returns {Finding} */
function staleness() {
  const bands = summary.clients.by_distance.filter(({ samples }) => samples > 0);
  const [near, far] = [bands[0], bands.at(-1)];
  if (!far) {
    const detail = "No measured client held an entity. Check the radius and the budget.";
    return { isConcern: true, headline: "Clients see nothing", detail };
  }
  if (bands.every((band) => band.staleness_ticks.max === 0)) {
    const detail = "Once an entity had entered, its client never lacked a change.";
    return { isConcern: false, headline: "Nothing in view goes stale", detail };
  }
  const { max, p99 } = far.staleness_ticks;
  const usual = `99\u00a0% of the time it is ${seconds(p99)} or less.`;
  const nearest = ` Near ones wait up to ${seconds(near.staleness_ticks.max)}.`;
  return {
    isConcern: bands.some(
      (it) => it.staleness_ticks.p99 / summary.tick_rate > NOTABLE_WAIT_SECONDS,
    ),
    headline: `${near === far ? "Entities" : "Far entities"} wait up to ${seconds(max)}`,
    detail: near === far ? usual : usual + nearest,
  };
}

/** @returns {Finding} */
function balance() {
  const { busiest_load: busiest = 0, mean_load: mean = 0, starting_load: start = 0 } = summary;
  /** @param {Point} point */
  const isUneven = (point) => point.busiest_load > (BALANCED * point.mean_load) / point.ticks;
  const settled = (series.points.findLastIndex(isUneven) + 1) * series.ticks_per_point;
  const isEven = busiest <= BALANCED * mean;
  const since =
    settled < summary.warmup + summary.ticks ? `from tick ${figure(settled)}` : "at the end";
  const course = `The busiest goes from load ${figure(start)} to ${figure(busiest)}`;
  return {
    isConcern: !isEven || busiest > 1,
    headline: isEven
      ? `Cells are ${busiest > 1 ? "even but overloaded" : `balanced ${since}`}`
      : `The busiest cell ends at ${figure(busiest / mean)}\u00a0× the mean`,
    detail: `${course}; the mean ends at ${figure(mean)}.`,
  };
}

/** @type {(chunks: NonNullable<Summary["chunks"]>) => Finding} */
function streaming({ loads, peak_loaded: loaded, peak_queued: queued }) {
  const last = series.points.at(-1);
  const left = last ? Math.round(last.chunks_queued / last.ticks) : 0;
  const end = left ? `${figure(left)} still queued` : "none queued";
  return {
    isConcern: left > 0 && left >= queued / 10,
    headline: queued ? `Up to ${counted(queued, "chunk")} queued` : "No chunk waits to load",
    detail: `${counted(loads, "load")}, at most ${figure(loaded)} loaded, and ${end} at the end.`,
  };
}

/** @returns {Finding} */
function speed() {
  const { p50, p99 } = summary.tick_ms;
  const periodMs = 1000 / summary.tick_rate;
  const cells = summary.cells ?? 1;
  const use = `${figure(p99 / cells)}\u00a0ms of its ${figure(periodMs)}\u00a0ms at p99`;
  return {
    isConcern: p99 > periodMs * cells,
    headline: `The median tick takes ${figure(p50)}\u00a0ms`,
    detail: hasCells
      ? `That is all ${figure(cells)} cells. The average one uses ${use}.`
      : `A tick uses ${use}.`,
  };
}

/** @returns {Finding[]} */
export function findings() {
  if (summary.ticks === 0) {
    return [
      { isConcern: true, headline: "Nothing was measured", detail: "Every tick was warm-up." },
    ];
  }
  const warnings = [...summary.warnings, ...(summary.trace?.warnings ?? [])];
  const warned = { headline: counted(warnings.length, "warning"), detail: warnings.join("; ") };
  return [
    ...(summary.witnesses > 0 ? [budget(), staleness()] : []),
    ...(hasCells ? [balance()] : []),
    ...(summary.chunks ? [streaming(summary.chunks)] : []),
    speed(),
    ...(warnings.length > 0 ? [{ isConcern: true, ...warned }] : []),
  ];
}
