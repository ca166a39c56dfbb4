// One witness: what it sees, what it was sent, and how stale the rest is.

import { hasCells } from "report/data.js";
import { element, facts, meter, table, tinted, userText } from "report/dom.js";
import { coordinate, counted, figure, seconds } from "report/format.js";
import { STATUSES, eyeOf, rowsOf } from "report/rows.js";
import { state } from "report/store.js";

/** A longer table would make playing stutter. */
const ROWS_WHILE_PLAYING = 20;

/** @param {View} view */
function sent({ counts: { enters, updates, leaves }, lost }) {
  if (enters + updates + leaves === 0) return "Nothing";
  const items = [counted(enters, "enter"), counted(updates, "update"), counted(leaves, "leave")];
  return `${items.join(", ")}${lost ? " (lost)" : ""}`;
}

/** @param {Row[]} rows */
function behind(rows) {
  const ages = rows.flatMap(({ staleness }) => staleness || []);
  if (ages.length === 0) return "None";
  const oldest = Math.max(...ages);
  return `${figure(ages.length)}, by up to ${counted(oldest, "tick")} (${seconds(oldest)})`;
}

/** @type {(viewpoint: Viewpoint, view: View) => [string, string]} */
function viewpointFact(viewpoint, view) {
  const { index, radius, boost, cone } = viewpoint;
  const isAway = String(viewpoint.position) !== String(view.position);
  const parts = [
    cone && `Cone of ${figure(cone.opening)}°, facing ${figure((cone.heading + 360) % 360)}°`,
    `${cone ? "range" : "Radius"} ${figure(radius)}`,
    isAway && `at ${eyeOf(viewpoint).map(coordinate).join(", ")}`,
    boost !== 1 && `boost ${figure(boost)}`,
  ];
  return [`Viewpoint ${index}`, parts.filter(Boolean).join("; ")];
}

/** @param {Row} row */
function tableRow({ id, status, label, reason, distance, staleness, error }) {
  return [
    reason ? element("span", "", userText(id), element("small", "reason", reason)) : userText(id),
    distance === null ? "gone" : coordinate(distance),
    tinted(element("span", "tinted", label), STATUSES[status].tint),
    staleness === null ? "–" : figure(staleness),
    staleness === null ? "–" : coordinate(Math.hypot(...error)),
  ];
}

/** @type {(witness: Overview["witnesses"][number], view: View | undefined) => Node[]} */
export function witnessPanel({ id, ticks: [first, last] }, view) {
  const heading = element("h2", "", "Witness ", userText(id));
  if (!view) {
    const span = `This report follows it from tick ${figure(first)} to tick ${figure(last)}.`;
    return [heading, element("p", "callout", span)];
  }
  const { counts } = view;
  const rows = rowsOf(state.snapshot, view);
  const listed = state.isPlaying ? rows.slice(0, ROWS_WHILE_PLAYING) : rows;
  const bytes = `${figure(view.bytes)} of ${figure(view.budget)}`;
  const isPartial = rows.length < counts.rows;
  const partial = `Only ${figure(rows.length)} of ${figure(counts.rows)} are listed and drawn: those sent, then the nearest.`;
  return [
    heading,
    facts({
      Position: `${eyeOf(view).map(coordinate).join(", ")}${hasCells ? ` in cell ${view.cell}` : ""}`,
      Radius: figure(view.radius),
      ...Object.fromEntries(view.viewpoints.map((it) => viewpointFact(it, view))),
      "In view": counted(counts.in_view, "entity", "entities"),
      "Waiting to enter": figure(counts.waiting_to_enter),
      "Sent this tick": sent(view),
      Bytes: element("span", "", bytes, meter(view.bytes / view.budget)),
      [isPartial ? "Stale, of those listed" : "Stale"]: behind(rows),
    }),
    ...(isPartial ? [element("p", "callout", partial)] : []),
    table(["Entity", "Distance", "This tick", "Ticks stale", "Error"], listed.map(tableRow)),
    ...(listed.length < rows.length ? [element("p", "note", "Pause to list them all.")] : []),
  ];
}
