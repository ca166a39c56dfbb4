// Findings about the clients: their budget, what they lack, and their links.

import { run } from "report/data.js";
import { counted, figure, keyOfMost, percent, seconds, sum } from "report/format.js";

const { summary, setup, evidence } = run;
const { loss: lossRate = 0, latency_ticks: latency = 0 } = summary.link ?? {};

const NOTABLE_BOUND_SHARE = 0.05;
const NOTABLE_WAIT_SECONDS = 1;
const NOTABLE_LOSS = 0.1;

/** @param {Point[]} points */
const isBound = (points) =>
  sum(points.map((it) => it.deferring_witnesses)) >=
  NOTABLE_BOUND_SHARE * sum(points.map((it) => it.witnesses));

/** The tick from which the budget hardly binds, if that comes early in the run. */
function settledTick() {
  const { points, ticks_per_point: ticksPerPoint } = run.series;
  const first = points.findIndex((point) => point.witnesses > 0 && !isBound([point]));
  const tick = first * ticksPerPoint;
  const isEarly = tick > summary.warmup && tick - summary.warmup < summary.ticks / 2;
  return isEarly && !isBound(points.slice(first)) ? tick : null;
}

function budgetAdvice() {
  if (lossRate >= 0.5) return "Lost items are sent again and again. Lower --loss.";
  if (summary.budget < setup.enter_bytes) {
    return `One enter takes ${figure(setup.enter_bytes)} bytes. Raise --budget.`;
  }
  const settled = settledTick();
  if (settled) return `It binds while the first views fill. --warmup ${settled} leaves that out.`;
  return summary.enters * setup.enter_bytes > summary.bytes / 2
    ? "Enters take most of it. Raise --budget or --hysteresis, or lower --enter-bytes."
    : "Views change more than fits. Raise --budget, or lower --radius or --update-bytes.";
}

/** @returns {Finding} */
export function budget() {
  const { budget_bound: share, bytes_per_client: bytes } = summary;
  const { peak, at_end: atEnd } = evidence.deferred;
  const use = `Clients average ${figure(bytes.mean)} bytes a tick`;
  if (share === 0) {
    const detail = `${use}, and ${figure(bytes.max)} at most.`;
    return { headline: "The budget never binds", detail };
  }
  const waiting = `${figure(summary.deferred)} on average, ${figure(peak)} at worst`;
  return {
    headline: `The budget binds ${percent(share)} of the time`,
    detail: `${use}. Items waiting: ${waiting}, ${figure(atEnd)} at the end.`,
    advice: share >= NOTABLE_BOUND_SHARE ? budgetAdvice() : undefined,
  };
}

function blindnessAdvice() {
  const { packets, link } = summary;
  if (packets > 0 && link?.packets_lost === packets) return "Every packet was lost. Lower --loss.";
  if (packets > 0 && latency > 0) return "No packet arrived in time. Lower --latency.";
  return evidence.deferred.ticks > 0
    ? "No enter fits the budget. Raise --budget."
    : "Nothing came within the radius. Raise --radius.";
}

/** @param {number} waitTicks Is shared out among its causes, and the largest is named. */
function stalenessAdvice(waitTicks) {
  const pace = Math.max(setup.curve[1] / setup.window, 1);
  // All but one change in a hundred get through within this many repeats.
  const repeats = lossRate > 0 ? Math.log(0.01) / Math.log(Math.min(lossRate, 0.999)) : 0;
  const ticks = { latency, curve: pace - 1, loss: Math.floor(repeats) * pace, budget: 0 };
  const rest = Math.max(waitTicks - ticks.latency - ticks.curve - ticks.loss, 0);
  ticks[summary.budget_bound > 0 ? "budget" : lossRate > 0 ? "loss" : "curve"] += rest;
  return {
    latency: `Most of the wait is the ${seconds(latency)} on the way. Lower --latency.`,
    curve: "The curve holds updates back. Flatten --curve, or raise --window.",
    loss: "Most of the wait is for lost packets. Lower --loss.",
    budget: "Updates wait for room in the budget. Raise --budget, or lower --radius.",
  }[keyOfMost(ticks)];
}

/** @returns {Finding} */
export function staleness() {
  const bands = summary.clients.by_distance.filter(({ samples }) => samples > 0);
  if (bands.length === 0) {
    const detail = "No measured client held an entity.";
    return { headline: "Clients see nothing", detail, advice: blindnessAdvice() };
  }
  /** @param {"max" | "p99"} measure */
  const worst = (measure) => Math.max(...bands.map((band) => band.staleness_ticks[measure]));
  if (worst("max") === 0) {
    const detail = "Once an entity had entered, its client never lacked a change.";
    return { headline: "Nothing in view goes stale", detail };
  }
  const usual = `At any distance, 99\u00a0% of the time it is ${seconds(worst("p99"))} or less.`;
  const nearest = ` The nearest wait up to ${seconds(bands[0].staleness_ticks.max)}.`;
  const isLong = worst("p99") / summary.tick_rate > NOTABLE_WAIT_SECONDS;
  return {
    headline: `Entities wait up to ${seconds(worst("max"))}`,
    detail: bands.length > 1 ? usual + nearest : usual,
    advice: isLong ? stalenessAdvice(worst("p99")) : undefined,
  };
}

/** @type {(link: NonNullable<Summary["link"]>) => Finding} */
export function loss({ packets_lost: lost }) {
  const share = lost / summary.packets;
  const advice = "Their items stay stale until sent again, which takes budget. Lower --loss.";
  return {
    headline: `${percent(share)} of packets are lost`,
    detail: `${figure(lost)} of ${counted(summary.packets, "packet")} never arrived.`,
    advice: share >= NOTABLE_LOSS ? advice : undefined,
  };
}
