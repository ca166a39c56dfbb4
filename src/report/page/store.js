// What the page is showing, and the calls that change it.

import { firstIndex, lastIndex, loadSnapshot } from "report/data.js";

export const state = {
  /** The snapshot asked for; `snapshot` follows once it is unpacked. */
  index: firstIndex,
  snapshot: await loadSnapshot(firstIndex),
  isPlaying: false,
  /** @type {Choice | null} */
  choice: null,
  /** @type {Set<Layer>} */
  layers: new Set(["entities", "witnesses", "cells", "ghosts", "chunks"]),
};

/** @type {(() => void)[]} */
const listeners = [];
let isUnpacking = false;
let shownIndex = state.index;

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
  state.index = Math.max(firstIndex, Math.min(index, lastIndex));
  if (isUnpacking) return;
  isUnpacking = true;
  while (shownIndex !== state.index) {
    shownIndex = state.index;
    update({ snapshot: await loadSnapshot(shownIndex) });
  }
  isUnpacking = false;
}

/** @param {Choice["kind"]} kind */
export const chosenId = (kind) => (state.choice?.kind === kind ? state.choice.id : null);

export const chosenView = () => state.snapshot.views.find(({ key }) => key === chosenId("witness"));
export const chosenSplit = () => state.snapshot.splits.find(({ id }) => id === chosenId("split"));
export const chosenCell = () => state.snapshot.cells.find(({ id }) => id === chosenId("cell"));
