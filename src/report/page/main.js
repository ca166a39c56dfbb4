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

/** @param {KeyboardEvent} event Space presses a button, and typing searches a list. */
function isForControl({ key, target }) {
  if (key === "Escape" || !(target instanceof Element)) return false;
  return target.matches(key === " " ? "select, button, [type=checkbox]" : "select");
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
  if (!action || event.ctrlKey || event.metaKey || event.altKey || isForControl(event)) return;
  event.preventDefault();
  action();
});
