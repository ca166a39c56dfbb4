// The reshapes of the tree: which to outline on the map, and what the panel says of them.

import { run } from "report/data.js";
import { element, link } from "report/dom.js";
import { figure } from "report/format.js";
import { goTo } from "report/player.js";
import { state } from "report/store.js";

/** The one carried out since the previous snapshot, if any. */
export function justMade() {
  const { tick, reshapes } = state.snapshot;
  const previous = run.snapshot_ticks.findLast((other) => other < tick) ?? -1;
  return reshapes.made && reshapes.made.tick > previous ? reshapes.made : null;
}

/** @param {number} tick Links to the first snapshot that shows what happened on it. */
export const tickLink = (tick) =>
  link(figure(tick), () => goTo(run.snapshot_ticks.findIndex((other) => other >= tick)));

/** Links to the run's reshapes, if it has any. */
export function reshapeLinks() {
  const ticks = run.first_reshape_ticks;
  const unlisted = run.reshape_count - ticks.length;
  const links = ticks.flatMap((tick) => [", ", tickLink(tick)]).slice(1);
  const more = unlisted > 0 ? ` and ${figure(unlisted)} more` : "";
  return ticks.length > 0 && element("span", "", "On tick ", ...links, more);
}

/** @type {(heading: string, reshape: Reshape | null) => Node[]} */
const parts = (heading, reshape) =>
  reshape
    ? [
        element("h3", "", `${heading} on tick ${figure(reshape.tick)}`),
        element("p", "callout", reshape.explanation),
      ]
    : [];

export function reshapeParts() {
  const { made, waiting } = state.snapshot.reshapes;
  return [...parts("Reshape held back", waiting), ...parts("Reshaped", made)];
}
