// Starts the page, and binds the keys that work anywhere on it.

import { showCharts } from "report/charts.js";
import { showHeader } from "report/header.js";
import { showInspector } from "report/inspector.js";
import { showLegend } from "report/legend.js";
import { ZOOM_STEP, listenToMap } from "report/map-input.js";
import { fit, showMap, zoomBy } from "report/map.js";
import { showPlayer, step, togglePlay } from "report/player.js";
import { update } from "report/store.js";

/** @type {Record<string, (() => void) | undefined>} */
const SHORTCUTS = {
  " ": togglePlay,
  ",": () => step(-1),
  ".": () => step(1),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: fit,
  Escape: () => update({ choice: null }),
};

/** A list searches for what is typed, until a pause this long. */
const SEARCH_MS = 1000;
let lastSearchMs = -Infinity;

/** @param {KeyboardEvent} event Space presses a button, and a search in a list may hold any key. */
function isForControl({ key, target, timeStamp }) {
  if (key.length > 1 || !(target instanceof Element)) return false;
  if (!target.matches("select")) return key === " " && target.matches("button, [type=checkbox]");
  const isSearch = !SHORTCUTS[key] || timeStamp - lastSearchMs < SEARCH_MS;
  if (isSearch) lastSearchMs = timeStamp;
  return isSearch;
}

showHeader();
showPlayer();
showLegend();
showMap();
listenToMap();
showInspector();
showCharts();

addEventListener("keydown", (event) => {
  const action = SHORTCUTS[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || isForControl(event) || !action) return;
  event.preventDefault();
  action();
});
