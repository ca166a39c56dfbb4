// The few things worth knowing about a run, in plain words.

import { hasCells, run } from "report/data.js";
import { budget, loss, staleness } from "report/findings-clients.js";
import { balance, speed, streaming } from "report/findings-server.js";
import { counted } from "report/format.js";

const { summary } = run;

/** @returns {Finding[]} */
export function findings() {
  if (summary.ticks === 0) {
    return [{ headline: "Nothing was measured", advice: "Every tick was warm-up. Raise --ticks." }];
  }
  const warnings = [...summary.warnings, ...(summary.trace?.warnings ?? [])];
  const sentences = warnings.map((text) => `${text[0].toUpperCase()}${text.slice(1)}.`);
  const warned = { headline: counted(warnings.length, "warning"), advice: sentences.join(" ") };
  return [
    ...(summary.witnesses > 0 ? [budget(), staleness()] : []),
    ...(summary.link?.loss && summary.packets > 0 ? [loss(summary.link)] : []),
    ...(hasCells ? [balance()] : []),
    ...(summary.chunks ? [streaming(summary.chunks)] : []),
    speed(),
    ...(warnings.length > 0 ? [warned] : []),
  ];
}
