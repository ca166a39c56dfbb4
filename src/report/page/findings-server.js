// Findings about the server: its cells, its chunks and its time.

import { hasCells, run } from "report/data.js";
import { counted, figure, keyOfMost, seconds } from "report/format.js";

const { summary, setup, series, evidence } = run;

/** Cells may be uneven or overloaded on this share of the ticks, as while they first settle. */
const TOLERATED_SHARE = 0.1;
const NOTABLE_WAIT_SECONDS = 1;

/** @param {string} cause As evidence.rs names it. */
function unevenAdvice(cause) {
  const more =
    setup.balance_every > 1 ? "Lower --balance-every." : "Run more --ticks to see it end.";
  switch (cause) {
    case "chunk_limit":
    case "not_ready":
    case "no_gain":
      return evidence.queued.ticks > evidence.uneven.ticks / 2
        ? "Splits wait for unloaded chunks. Raise --max-loads or --chunk-size, or drop --hold-cells."
        : "Splits stop at unloaded chunks in each round. Raise --chunk-size, or drop --hold-cells.";
    case "between_rounds":
      return "The load is uneven until the next round of balancing. Lower --balance-every.";
    case "safety_bound":
      return "No cell can take more load. Raise --cells, or lower --entity-load.";
    case "indivisible":
      return "The entities are too few, or too close, to divide evenly. Lower --cells.";
    default:
      return `The balancer moves only part of the load in each round. ${more}`;
  }
}

/** @param {number} count */
const times = (count) => (count === 1 ? "once" : `${figure(count)} times`);

function balanceAdvice() {
  const { uneven, overloaded, uneven_because: causes, peak_total_load: total } = evidence;
  /** @param {Trouble} trouble */
  const lasts = ({ ticks }) => ticks > TOLERATED_SHARE * summary.ticks;
  if (lasts(overloaded) && (total > (summary.cells ?? 1) || !lasts(uneven))) {
    const needed = Math.max(Math.ceil(total * 1.1), (summary.cells ?? 1) + 1);
    return `The load adds up to ${figure(total)}. Give --cells ${needed} or more, or lower --entity-load.`;
  }
  return lasts(uneven) ? unevenAdvice(keyOfMost(causes)) : undefined;
}

/** @returns {Finding} */
export function balance() {
  const {
    ticks,
    busiest_load: busiest = 0,
    mean_load: mean = 0,
    starting_load: start = 0,
  } = summary;
  const { uneven, overloaded } = evidence;
  const even =
    uneven.ticks > 0
      ? `${figure(ticks - uneven.ticks)} of ${counted(ticks, "tick")}`
      : "every tick";
  const detail = [
    `The busiest goes from load ${figure(start)} to ${figure(busiest)}; the mean ends at ${figure(mean)}.`,
    uneven.ticks > 0 && `At worst it has ${figure(uneven.peak)}\u00a0× the mean.`,
    overloaded.ticks > 0 && `It is above 1 on ${counted(overloaded.ticks, "tick")}.`,
    summary.reshapes && `The tree is reshaped ${times(summary.reshapes)}, to save ghosts.`,
  ];
  return {
    headline: `Cells are even on ${even}`,
    detail: detail.filter(Boolean).join(" "),
    advice: balanceAdvice(),
  };
}

/** @param {number} waitTicks The mean time that a chunk is queued. */
function streamingAdvice(waitTicks) {
  const unloads = evidence.unload_backlog;
  if (waitTicks / summary.tick_rate > NOTABLE_WAIT_SECONDS) {
    const wanted = setup.holds_cells ? "drop --hold-cells" : "lower --load-radius";
    return `Chunks are wanted faster than they load. Raise --max-loads or --chunk-size, or ${wanted}.`;
  }
  // The engine's own rate lets a backlog level off; one that is set too low lets it grow.
  const earlier = series.points[Math.floor(series.points.length * 0.75)];
  const isGrowing = unloads.at_end > (1.2 * earlier.unload_backlog) / earlier.ticks;
  return setup.limits_unloads && isGrowing
    ? `${counted(unloads.at_end, "chunk")} wait to unload, and rising. Raise or drop --max-unloads.`
    : undefined;
}

/** @type {(chunks: NonNullable<Summary["chunks"]>) => Finding} */
export function streaming({ loads, peak_loaded: loaded }) {
  const { sum, peak, at_end: atEnd } = evidence.queued;
  // Little's law: the time spent queued, shared among the chunks that were.
  const waitTicks = sum / Math.max(loads + atEnd, 1);
  const left = atEnd ? `${figure(atEnd)} still queued` : "none queued";
  const queue = ` The mean wait is ${seconds(waitTicks)}, with ${left} at the end.`;
  return {
    headline: peak ? `Up to ${counted(peak, "chunk")} queued` : "No chunk waits to load",
    detail: `${counted(loads, "load")}, and at most ${figure(loaded)} loaded.${peak ? queue : ""}`,
    advice: streamingAdvice(waitTicks),
  };
}

const SLOW_PHASES = {
  input: "Taking in the entities takes longest. Raise --cells",
  first_half: "Chunks and cells take longest. Raise --balance-every or --chunk-size",
  second_half: "Views take longest. Raise --threads or --cells, or lower --radius",
};

/** @returns {Finding} */
export function speed() {
  const { p50, p99 } = summary.tick_ms;
  const periodMs = 1000 / summary.tick_rate;
  const cells = summary.cells ?? 1;
  const use = `${figure(p99 / cells)}\u00a0ms of its ${figure(periodMs)}\u00a0ms at p99`;
  const advice = `${SLOW_PHASES[keyOfMost(summary.phase_ms)]}; or lower --tick-rate.`;
  return {
    headline: `The median tick takes ${figure(p50)}\u00a0ms`,
    detail: hasCells
      ? `That is all ${figure(cells)} cells. The average one uses ${use}.`
      : `A tick uses ${use}.`,
    advice: p99 > periodMs * cells ? advice : undefined,
  };
}
