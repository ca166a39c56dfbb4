// Numbers as people read them.

import { run } from "report/data.js";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const onGrid = new Intl.NumberFormat("en", {
  maximumFractionDigits: Math.max(0, Math.min(Math.log10(run.sampling.grid.steps_per_unit), 20)),
  signDisplay: "negative",
  useGrouping: false,
});

/** @param {number} value Gets three significant digits, or all of its whole ones. */
export const figure = (value) => (Math.abs(value) >= 100 ? whole : small).format(value);

/** @param {number} value */
export const compact = (value) => short.format(value);

/** @param {number} value */
export const coordinate = (value) => onGrid.format(value);

/** @param {Rect} rect */
export function extent(rect) {
  const [x0, y0, x1, y1] = rect.map(coordinate);
  return `x ${x0} to ${x1}, y ${y0} to ${y1}`;
}

/** @param {number} share Is never rounded to none or all. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "under 0.1\u00a0%";
  if (share > 0.99 && share < 1) return "over 99\u00a0%";
  return `${figure(Number((share * 100).toPrecision(2)))}\u00a0%`;
}

/** @param {number} ticks */
export const seconds = (ticks) => `${figure(ticks / run.summary.tick_rate)}\u00a0s`;

/** @type {(count: number, one: string, many?: string) => string} */
export const counted = (count, one, many = `${one}s`) =>
  `${figure(count)} ${count === 1 ? one : many}`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {<Key extends string>(amounts: Record<Key, number>) => Key} The first, among equals. */
export function keyOfMost(amounts) {
  const keys = /** @type {(keyof typeof amounts)[]} */ (Object.keys(amounts));
  return keys.reduce((most, key) => (amounts[key] > amounts[most] ? key : most));
}

/** @param {number} value Is raised to a round number whose half is round too. */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) => step * power >= value) ?? 10);
}
