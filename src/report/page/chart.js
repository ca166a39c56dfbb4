// One line chart on the run's timeline. Its legend reads the lines at the current tick.

import { OPENING, lastTick, nearestSnapshot, run } from "report/data.js";
import { element, placed, svg, tinted } from "report/dom.js";
import { compact, figure, roundUp, sum } from "report/format.js";
import { goTo } from "report/player.js";

const { points, peaks, ticks_per_point: ticksPerPoint } = run.series;
/** The plot's own coordinates run from 0 to this, each way. */
const SIDE = 1000;
const MAX_JAGGED_POINTS = 80;
const DRAG_PIXELS = 8;

/** @param {number} tick */
const shareOf = (tick) => tick / Math.max(lastTick, 1);

/** @type {(style: Stroke, path: string) => SVGElement} */
function trace({ tint, width, dash = [] }, path) {
  const look = { "stroke-width": String(width), "stroke-dasharray": dash.join(" ") || "none" };
  return tinted(svg("path", { class: "trace", d: path, ...look }), tint);
}

/** @typedef {{ tick: number, value: number | null }[]} Course */

/** @type {(line: Line, stride: number) => Course} The mean of each `stride` points. */
function courseOf(line, stride) {
  return Array.from({ length: Math.ceil(points.length / stride) }, (_, index) => {
    const group = points.slice(index * stride, (index + 1) * stride);
    const values = group.flatMap((point) => line.value(point) ?? []);
    const ticks = sum(group.map((point) => point.ticks));
    return {
      tick: index * stride * ticksPerPoint + (ticks - 1) / 2,
      value: values.length > 0 ? sum(values) / values.length : null,
    };
  });
}

/** @type {(course: Course, top: number) => string} A missing value leaves a gap. */
function pathOf(course, top) {
  const steps = course.map(({ tick, value }, index) => {
    if (value === null) return "";
    const y = SIDE * (1 - Math.min(value / top, 1.05));
    const point = `${(SIDE * shareOf(tick)).toFixed(1)} ${y.toFixed(1)}`;
    // The short stub makes a lone point visible.
    return (course[index - 1]?.value ?? null) === null ? `M${point}h8m-8 0` : `L${point}`;
  });
  return steps.join("");
}

/** @type {(courses: Course[], clipsPeaks?: boolean) => number} */
function topOf(courses, clipsPeaks) {
  const highest = courses[0].map((_, index) =>
    Math.max(...courses.map((it) => it[index].value ?? 0)),
  );
  highest.sort((a, b) => a - b);
  const peak = highest.at(-1) ?? 0;
  const usual = highest[Math.floor(highest.length * 0.85)];
  return roundUp(clipsPeaks && usual > 0 ? Math.min(peak, 2 * usual) : peak || 1);
}

/** @type {(chart: Chart, top: number, stride: number) => string} Owns up to what is not drawn. */
function subtitleOf({ unit, lines, clipsPeaks }, top, stride) {
  const peak = Math.max(0, ...lines.map((line) => line.value(peaks) ?? 0));
  const ticks = stride * ticksPerPoint;
  const notes = [
    ticks > 1 && `${figure(ticks)} ticks a point`,
    clipsPeaks && (peak > top || ticks > 1) && `peak ${figure(peak)}`,
  ];
  return [unit, ...notes].filter(Boolean).join(" · ");
}

/** @param {HTMLElement} plot A finger may mean to scroll, so it scrubs on a tap or a sideways drag. */
function scrubOnDrag(plot) {
  /** @type {Pair} */
  let start = [0, 0];
  let isScrubbing = false;
  /** @param {MouseEvent} event */
  const scrub = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    goTo(nearestSnapshot(((clientX - left) / width) * lastTick));
  };
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    plot.setPointerCapture(event.pointerId);
    start = [event.clientX, event.clientY];
    isScrubbing = event.pointerType === "mouse";
    if (isScrubbing) scrub(event);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!plot.hasPointerCapture(event.pointerId)) return;
    const [across, down] = [event.clientX - start[0], event.clientY - start[1]].map(Math.abs);
    isScrubbing ||= across > Math.max(down, DRAG_PIXELS);
    if (isScrubbing) scrub(event);
  });
  plot.addEventListener("click", scrub);
}

/** @type {(traces: SVGElement[], top: number) => HTMLElement} */
function plotOf(traces, top) {
  const levels = [0, 0.5, 1];
  const rules = trace(
    { tint: "rule", width: 1 },
    levels.map((it) => `M0 ${SIDE * it}H${SIDE}`).join(""),
  );
  const frame = {
    viewBox: `0 0 ${SIDE} ${SIDE}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  const { warmup } = run.summary;
  const plot = element(
    "div",
    "plot",
    svg("svg", frame, rules, ...traces.toReversed()),
    ...levels.map((share) => placed(element("span", "level", compact(top * share)), "--at", share)),
    ...(warmup > 0
      ? [placed(element("span", "warmup", "warm-up"), "--share", shareOf(warmup))]
      : []),
  );
  scrubOnDrag(plot);
  return plot;
}

/** @type {(chart: Chart) => { card: HTMLElement, showTick: (tick: number) => void }} */
export function buildChart(chart) {
  const stride = chart.isJagged ? Math.ceil(points.length / MAX_JAGGED_POINTS) : 1;
  const courses = chart.lines.map((line) => courseOf(line, stride));
  const top = topOf(courses, chart.clipsPeaks);
  const plot = plotOf(
    chart.lines.map((line, index) => trace(line, pathOf(courses[index], top))),
    top,
  );
  const playhead = plot.appendChild(element("span", "playhead"));
  const legend = element("ul", "legend");
  const readings = chart.lines.flatMap((line) => {
    if (!line.label) return [];
    const reading = element("span", "reading");
    const sample = svg("svg", { class: "sample", viewBox: "0 0 24 8" }, trace(line, "M0 4H24"));
    legend.append(element("li", "", sample, line.label, reading));
    return { line, reading };
  });

  const subtitle = element("span", "quiet", subtitleOf(chart, top, stride));
  const heading = element("h2", "", `${chart.title} `, subtitle);
  const ends = ["tick 0", figure(lastTick)].map((text) => element("span", "", text));
  return {
    card: element("article", "card chart", heading, plot, element("p", "span", ...ends), legend),
    showTick(tick) {
      placed(playhead, "--at", shareOf(tick)).hidden = tick === OPENING;
      const point = tick === OPENING ? undefined : points.at(Math.floor(tick / ticksPerPoint));
      for (const { line, reading } of readings) {
        const value = point ? line.value(point) : null;
        reading.textContent = value === null ? "–" : figure(value);
      }
    },
  };
}
