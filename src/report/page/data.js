// Unpacks the data that the command embedded.

const snapshots = document.querySelectorAll("script[data-snapshot]");

/** @param {Element | null} script Deflated JSON in Base64. */
function unpack(script) {
  const text = atob(script?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}

/** @type {Overview} */
export const run = await unpack(document.querySelector("script[data-overview]"));

/** Warm-up included. */
export const lastTick = run.summary.warmup + run.summary.ticks - 1;
export const hasCells = (run.summary.cells ?? 1) > 1;

const witnessIds = new Map(run.witnesses.map(({ key, id }) => [key, id]));

/** @param {number} key */
export const witnessId = (key) => witnessIds.get(key) ?? "";

/** @param {number} steps A length on the grid that positions are stored on. */
export const units = (steps) => steps / run.sampling.grid.steps_per_unit;

/** The index, and the tick, of the cells as they were before tick 0 balanced them. */
export const OPENING = -1;
export const firstIndex = run.opening ? OPENING : 0;
export const lastIndex = run.snapshot_ticks.length - 1;

/** @type {(index: number) => Promise<Snapshot>} */
export async function loadSnapshot(index) {
  if (index !== OPENING) return unpack(snapshots[index]);
  const reshapes = { made: null, waiting: null };
  return { ...(await unpack(snapshots[0])), ...run.opening, tick: OPENING, reshapes, views: [] };
}

/** @param {number} tick */
export function nearestSnapshot(tick) {
  const gaps = run.snapshot_ticks.map((other) => Math.abs(other - tick));
  return gaps.indexOf(Math.min(...gaps));
}
