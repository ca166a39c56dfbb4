// Turns a view's packed columns into one row an entity.

import { units } from "report/data.js";

// The flags of views.rs.
const IN_VIEW = 1;
const ENTER = 2;
const UPDATE = 4;
const LEAVE = 8;

/** @type {Record<Status, { label: string, tint: Tint }>} */
export const STATUSES = {
  enter: { label: "Enter sent", tint: "green" },
  update: { label: "Update sent", tint: "blue" },
  leave: { label: "Leave sent", tint: "red" },
  stale: { label: "Stale", tint: "orange" },
  current: { label: "Up to date", tint: "quiet" },
  pending: { label: "Not yet told", tint: "purple" },
};

/** @type {(flags: number, staleness: number) => Status} */
function statusOf(flags, staleness) {
  if (flags & ENTER) return "enter";
  if (flags & UPDATE) return "update";
  if (flags & LEAVE) return "leave";
  // The client has yet to hear that it came into view, or that it went.
  if (staleness < 0 || !(flags & IN_VIEW)) return "pending";
  return staleness > 0 ? "stale" : "current";
}

/** @type {(view: View) => Pair} */
export const eyeOf = ({ position }) => [units(position[0]), units(position[1])];

/** @type {(snapshot: Snapshot, view: View) => Row[]} Nearest first. */
export function rowsOf({ seen }, view) {
  const { step, flags, staleness, error_x: errorX, error_y: errorY } = view.rows;
  const [eyeX, eyeY] = eyeOf(view);
  const gone = new Set(seen.gone);
  let place = 0;
  let staleRows = 0;
  /** @type {Row[]} */
  const rows = flags.map((flag, row) => {
    place += step[row];
    const [x, y] = [units(seen.x[place]), units(seen.y[place])];
    const stale = staleness[row] > 0 ? staleRows++ : null;
    return {
      id: seen.id[place],
      status: statusOf(flag, staleness[row]),
      position: gone.has(place) ? null : [x, y],
      distance: gone.has(place) ? null : Math.hypot(x - eyeX, y - eyeY),
      staleness: staleness[row] < 0 ? null : staleness[row],
      error: stale === null ? [0, 0] : [units(errorX[stale]), units(errorY[stale])],
    };
  });
  return rows.sort((a, b) => (a.distance ?? Number.MAX_VALUE) - (b.distance ?? Number.MAX_VALUE));
}
