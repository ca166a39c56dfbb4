// Turns a view's packed columns into one row an entity.

import { units } from "report/data.js";

// The flags of views.rs.
const IN_VIEW = 1;
const ENTER = 2;
const UPDATE = 4;
const LEAVE = 8;
const LOST = 16;

/** @type {Record<Status, { label: string, tint: Tint }>} */
export const STATUSES = {
  enter: { label: "Enter sent", tint: "green" },
  update: { label: "Update sent", tint: "blue" },
  leave: { label: "Leave sent", tint: "red" },
  lost: { label: "Latest packet lost", tint: "red" },
  stale: { label: "Stale", tint: "orange" },
  current: { label: "Up to date", tint: "quiet" },
  pending: { label: "Not yet told", tint: "purple" },
};

/** @type {(flags: number, staleness: number) => Pick<Row, "status" | "label">} */
function statusOf(flags, staleness) {
  const sent = flags & ENTER ? "enter" : flags & UPDATE ? "update" : flags & LEAVE ? "leave" : null;
  // The client has yet to hear that it came into view, or that it went.
  const isUntold = staleness < 0 || !(flags & IN_VIEW);
  const status = sent ?? (isUntold ? "pending" : staleness > 0 ? "stale" : "current");
  const { label } = STATUSES[status];
  if (!(flags & LOST) || status === "current") return { status, label };
  if (sent) return { status: "lost", label: label.replace("sent", "lost") };
  return { status: "lost", label: `${isUntold ? "Untold" : "Stale"}: packet lost` };
}

/** @type {(view: View | Viewpoint) => Pair} */
export const eyeOf = ({ position }) => [units(position[0]), units(position[1])];

/** @type {(snapshot: Snapshot, view: View) => Row[]} Nearest first. */
export function rowsOf({ seen }, view) {
  const { step, flags, staleness, error_x: errorX, error_y: errorY } = view.rows;
  const [eyeX, eyeY] = eyeOf(view);
  const gone = new Set(seen.gone);
  const reasons = new Map(
    Object.entries(view.rows.reasons).flatMap(([reason, rows]) => rows.map((row) => [row, reason])),
  );
  let place = 0;
  let staleRows = 0;
  /** @type {Row[]} */
  const rows = flags.map((flag, row) => {
    place += step[row];
    const [x, y] = [units(seen.x[place]), units(seen.y[place])];
    const stale = staleness[row] > 0 ? staleRows++ : null;
    return {
      id: seen.id[place],
      ...statusOf(flag, staleness[row]),
      reason: reasons.get(row),
      position: gone.has(place) ? null : [x, y],
      distance: gone.has(place) ? null : Math.hypot(x - eyeX, y - eyeY),
      staleness: staleness[row] < 0 ? null : staleness[row],
      error: stale === null ? [0, 0] : [units(errorX[stale]), units(errorY[stale])],
    };
  });
  return rows.sort((a, b) => (a.distance ?? Number.MAX_VALUE) - (b.distance ?? Number.MAX_VALUE));
}
