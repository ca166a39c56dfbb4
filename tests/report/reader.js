// What the tests share: the browsers, a small trace, and ways to read a page.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch, open, reportWithEvents, scratch } from "./support.js";

const browsers = {};
after(() => Promise.all(Object.values(browsers).map((browser) => browser.close())));
const browserFor = async ({ colorScheme = "light" } = {}) =>
  (browsers[colorScheme] ??= await launch(colorScheme));

export const words = (line) => line.split(" ");
export const number = (text) => Number(text.replaceAll(",", ""));
export const assertNear = (shown, exact, tolerance) =>
  assert.ok(Math.abs(number(shown) - exact) <= tolerance, `${shown} is not ${exact}`);

/** A test of one run's page, which must raise no error and ask for no other file. */
export function pageTest(name, makeRun, check, options) {
  test(name, async () => {
    const run = makeRun();
    const { page, problems } = await open(await browserFor(options), run.file, options);
    assert.deepEqual(problems, []);
    await check(page, run);
    await untilDrawn(page);
    assert.deepEqual(problems, []);
    await page.close();
  });
}

/** The panel's facts, by their terms. */
export const facts = async (page) =>
  Object.fromEntries(await cellsOf(page.locator("#panel .facts div")));
export const tableRows = (page) =>
  cellsOf(page.locator("#panel table").first().locator("tbody tr"));
const cellsOf = (rows) =>
  rows.evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));

export const reading = (page, chart, line) =>
  page
    .locator(".chart", { has: page.getByRole("heading", { name: chart }) })
    .locator("li", { hasText: new RegExp(`^${line}(?! )`) })
    .locator(".reading")
    .textContent();

export const untilDrawn = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

export async function mapImage(page) {
  await untilDrawn(page);
  return page.locator("#map").evaluate((map) => map.toDataURL());
}

export const DANCERS = 40;
export const TICKS = 30;

/** Every dancer moves on every tick, so an entity is stale from the tick after it was sent. */
export function dance(flags) {
  const rows = Array.from({ length: DANCERS * TICKS }, (_, row) => {
    const [tick, id] = [Math.floor(row / DANCERS), row % DANCERS];
    const angle = id + (tick * (1 + (id % 5))) / 30;
    return [tick, `d${id}`, Math.cos(angle) * (10 + id), Math.sin(angle) * (50 - id)].join();
  });
  const trace = join(scratch, "dance.csv");
  writeFileSync(trace, ["time,id,x,y", ...rows].join("\n"));
  return reportWithEvents(["replay", trace, ...words(`--radius 35 --budget 150 ${flags}`.trim())]);
}
