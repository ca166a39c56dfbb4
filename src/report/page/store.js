// What the page is showing, and the calls that change it.

import { loadSnapshot, run } from "report/data.js";

export const state = {
  /** The snapshot asked for; `snapshot` follows once it is unpacked. */
  index: 0,
  snapshot: await loadSnapshot(0),
  isPlaying: false,
  /** @type {Choice | null} */
  choice: null,
  /** @type {Set<Layer>} */
  layers: new Set(["entities", "witnesses", "cells", "ghosts", "chunks"]),
};

/** @type {(() => void)[]} */
const listeners = [];
let isUnpacking = false;

/** @param {() => void} listener Called now, and after every change. */
export function subscribe(listener) {
  listeners.push(listener);
  listener();
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

/** @param {number} index Snapshots that are asked for while one unpacks are skipped, but the last. */
export async function seek(index) {
  state.index = Math.max(0, Math.min(index, run.snapshot_ticks.length - 1));
  if (isUnpacking) return;
  isUnpacking = true;
  while (state.snapshot.tick !== run.snapshot_ticks[state.index]) {
    update({ snapshot: await loadSnapshot(state.index) });
  }
  isUnpacking = false;
}

/** @param {Choice["kind"]} kind */
export const chosenId = (kind) => (state.choice?.kind === kind ? state.choice.id : null);

export const chosenView = () => state.snapshot.views.find(({ key }) => key === chosenId("witness"));
export const chosenSplit = () => state.snapshot.splits.find(({ id }) => id === chosenId("split"));
export const chosenCell = () => state.snapshot.cells.find(({ id }) => id === chosenId("cell"));
