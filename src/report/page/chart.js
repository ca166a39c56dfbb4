// One line chart on the run's timeline. Its legend reads the lines at the current tick.

import { lastTick, nearestSnapshot, run } from "report/data.js";
import { element, placed, svg, tinted } from "report/dom.js";
import { compact, figure, roundUp } from "report/format.js";
import { goTo } from "report/player.js";

const { points, ticks_per_point: ticksPerPoint } = run.series;
/** The plot's own coordinates run from 0 to this, each way. */
const SIDE = 1000;

/** @param {number} tick */
const shareOf = (tick) => tick / Math.max(lastTick, 1);

/** @type {(style: Stroke, path: string) => SVGElement} */
function trace({ tint, width, dash = [] }, path) {
  const look = { "stroke-width": String(width), "stroke-dasharray": dash.join(" ") || "none" };
  return tinted(svg("path", { class: "trace", d: path, ...look }), tint);
}

/** @type {(line: Line, top: number) => string} A missing value leaves a gap. */
function pathOf(line, top) {
  const values = points.map(line.value);
  const steps = values.map((value, index) => {
    if (value === null) return "";
    const x = SIDE * shareOf(index * ticksPerPoint + (points[index].ticks - 1) / 2);
    const y = SIDE * (1 - Math.min(value / top, 1.05));
    const point = `${x.toFixed(1)} ${y.toFixed(1)}`;
    // The short stub makes a lone point visible.
    return (values[index - 1] ?? null) === null ? `M${point}h8m-8 0` : `L${point}`;
  });
  return steps.join("");
}

/** @param {Chart} chart */
function rangeOf({ lines, clipsPeaks }) {
  const highest = points.map((point) => Math.max(0, ...lines.map((line) => line.value(point) ?? 0)));
  highest.sort((a, b) => a - b);
  const peak = highest.at(-1) ?? 0;
  const usual = highest[Math.floor(highest.length * 0.9)];
  return { peak, top: roundUp(clipsPeaks && usual > 0 ? Math.min(peak, 2 * usual) : peak || 1) };
}

/** @param {HTMLElement} plot */
function scrubOnDrag(plot) {
  /** @param {PointerEvent} event */
  const scrub = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    goTo(nearestSnapshot(((clientX - left) / width) * lastTick));
  };
  plot.addEventListener("pointerdown", (event) => {
    plot.setPointerCapture(event.pointerId);
    scrub(event);
  });
  plot.addEventListener("pointermove", (event) => {
    if (plot.hasPointerCapture(event.pointerId)) scrub(event);
  });
}

/** @type {(lines: Line[], top: number) => HTMLElement} */
function plotOf(lines, top) {
  const levels = [0, 0.5, 1];
  const rules = trace({ tint: "rule", width: 1 }, levels.map((it) => `M0 ${SIDE * it}H${SIDE}`).join(""));
  const frame = { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const { warmup } = run.summary;
  const plot = element(
    "div",
    "plot",
    svg("svg", frame, rules, ...lines.map((line) => trace(line, pathOf(line, top))).reverse()),
    ...levels.map((share) => placed(element("span", "level", compact(top * share)), "--at", share)),
    ...(warmup > 0 ? [placed(element("span", "warmup", "warm-up"), "--share", shareOf(warmup))] : []),
  );
  scrubOnDrag(plot);
  return plot;
}

/** @type {(chart: Chart) => { card: HTMLElement, showTick: (tick: number) => void }} */
export function buildChart(chart) {
  const { peak, top } = rangeOf(chart);
  const plot = plotOf(chart.lines, top);
  const playhead = plot.appendChild(element("span", "playhead"));
  const legend = element("ul", "legend");
  const readings = chart.lines.flatMap((line) => {
    if (!line.label) return [];
    const reading = element("span", "reading");
    const sample = svg("svg", { class: "sample", viewBox: "0 0 24 8" }, trace(line, "M0 4H24"));
    legend.append(element("li", "", sample, line.label, reading));
    return { line, reading };
  });

  const unit = peak > top ? `${chart.unit}; peak ${figure(peak)}` : chart.unit;
  const heading = element("h2", "", `${chart.title} `, element("span", "quiet", unit));
  const ends = ["tick 0", figure(Math.max(lastTick, 0))].map((text) => element("span", "", text));
  return {
    card: element("article", "card chart", heading, plot, element("p", "span", ...ends), legend),
    showTick(tick) {
      placed(playhead, "--at", shareOf(tick));
      const point = points.at(Math.floor(tick / ticksPerPoint));
      for (const { line, reading } of readings) {
        const value = point ? line.value(point) : null;
        reading.textContent = value === null ? "–" : figure(value);
      }
    },
  };
}
