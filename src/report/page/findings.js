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
  const use = `A client gets ${figure(bytes.mean)} bytes a tick on average`;
  const deferred = `${counted(summary.deferred, "item")} a tick must wait`;
  return {
    isConcern: share >= NOTABLE_BOUND_SHARE,
    headline: share ? `The budget binds for ${percent(share)} of clients` : "The budget never binds",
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
    const detail = "No client lacked a change to an entity that it held.";
    return { isConcern: false, headline: "Clients are never behind", detail };
  }
  const { max, p99 } = far.staleness_ticks;
  const usual = `In 99\u00a0% of samples they are within ${seconds(p99)}.`;
  const nearest = ` Near ones wait up to ${seconds(near.staleness_ticks.max)}.`;
  return {
    isConcern: bands.some((it) => it.staleness_ticks.p99 / summary.tick_rate > NOTABLE_WAIT_SECONDS),
    headline: `${near === far ? "Entities" : "Far entities"} wait up to ${seconds(max)}`,
    detail: near === far ? usual : usual + nearest,
  };
}

/** @returns {Finding} */
function balance() {
  const { busiest_load: busiest = 0, mean_load: mean = 0, handoffs = 0 } = summary;
  /** @param {Point} point */
  const isUneven = (point) => point.busiest_load > (BALANCED * point.mean_load) / point.ticks;
  const settled = (series.points.findLastIndex(isUneven) + 1) * series.ticks_per_point;
  const isEven = busiest <= BALANCED * mean;
  const since = settled < summary.warmup + summary.ticks ? `from tick ${figure(settled)}` : "at the end";
  const loads = `The busiest ends at load ${figure(busiest)} and the mean at ${figure(mean)}`;
  return {
    isConcern: !isEven || busiest > 1,
    headline: isEven
      ? `Cells are balanced ${since}`
      : `The busiest cell ends at ${figure(busiest / mean)}\u00a0× the mean`,
    detail: `${loads}, after ${counted(handoffs, "handoff")}.`,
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
  const scope = hasCells ? `, summed over ${summary.cells} cells` : "";
  return {
    isConcern: p99 > periodMs * (summary.cells ?? 1),
    headline: `The median tick takes ${figure(p50)}\u00a0ms`,
    detail: `p99 is ${figure(p99)}\u00a0ms of the ${figure(periodMs)}\u00a0ms between ticks${scope}.`,
  };
}

/** @returns {Finding[]} */
export function findings() {
  const warnings = [...summary.warnings, ...(summary.trace?.warnings ?? [])];
  const warned = { headline: counted(warnings.length, "warning"), detail: warnings.join("; ") };
  return [
    ...(summary.witnesses > 0 && summary.ticks > 0 ? [budget(), staleness()] : []),
    ...(hasCells && summary.ticks > 0 ? [balance()] : []),
    ...(summary.chunks ? [streaming(summary.chunks)] : []),
    ...(summary.ticks > 0 ? [speed()] : []),
    ...(warnings.length > 0 ? [{ isConcern: true, ...warned }] : []),
  ];
}
