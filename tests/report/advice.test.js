// A marked card names the real cause, and taking its advice clears the mark.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { dance, pageTest, words } from "./reader.js";
import { report, scratch, visit } from "./support.js";

const card = (page, headline) =>
  page.locator(".finding", { has: page.locator("strong", { hasText: headline }) });

const hotSpot = (flags) =>
  report(words(`simulate hot-spot --entities 400 --cells 4 --ticks 40 ${flags}`));

function flight(flags) {
  const trace = join(scratch, "flight.csv");
  const rows = Array.from({ length: 200 }, (_, tick) => `${tick},a,${tick * 9},0`);
  writeFileSync(trace, ["tick,id,x,y", ...rows].join("\n"));
  return report(["replay", trace, ...words(`--chunk-size 10 ${flags}`)]);
}

const ROOMY = "--budget 5000";
const STALENESS = /^Clients see|^Entities wait|^Nothing in/;

/** The run, its flags, the card, its advice, and flags that follow that advice. */
const CASES = [
  [dance, "--budget 300", /^The budget/, /Views change more than fits. Raise --budget/, ROOMY],
  [dance, "--budget 640", /^The budget/, /first views fill. --warmup/, "--warmup 5"],
  [dance, "--budget 70 --tick-rate 5", STALENESS, /room in the budget/, ROOMY],
  [dance, `${ROOMY} --latency 15`, STALENESS, /Lower --latency/, "--latency 1"],
  [dance, `${ROOMY} --loss 0.8`, STALENESS, /Lower --loss/, "--loss 0.05"],
  [dance, `${ROOMY} --curve 20,25 --window 1`, STALENESS, /raise --window/, "--window 9"],
  [dance, "--loss 1", STALENESS, /Every packet was lost. Lower --loss/, `${ROOMY} --loss 0`],
  [dance, "--radius 0.01", STALENESS, /Raise --radius/, `${ROOMY} --radius 30`],
  [dance, "--loss 0.3", /packets are lost/, /Lower --loss/, "--loss 0.02"],
  [
    hotSpot,
    "--hold-cells --chunk-size 200",
    /^Cells/,
    /unloaded chunks. Raise --max-loads/,
    "--max-loads 999 --chunk-size 2000 --ticks 100",
  ],
  [hotSpot, "--balance-every 30", /^Cells/, /Lower --balance-every/, "--balance-every 1"],
  [hotSpot, "--entity-load 0.012", /^Cells/, /Give --cells 6 or more/, "--cells 6"],
  [flight, "--max-loads 1", /chunks? (queued|waits)/, /Raise --max-loads/, "--max-loads 50"],
  [
    flight,
    "--max-loads 50 --max-unloads 1",
    /chunks? (queued|waits)/,
    /--max-unloads/,
    "--max-unloads 50",
  ],
];

pageTest(
  "a marked card names the cause, and its advice clears the mark",
  () => dance(`${ROOMY} --tick-rate 5`),
  async (page) => {
    // The tick's time depends on the machine.
    const untimed = page.locator(".finding", { hasNotText: "The median tick" });
    assert.equal(await untimed.locator(".advice").count(), 0);
    for (const [run, flags, headline, advice, remedy] of CASES) {
      await visit(page, run(flags).file);
      assert.match(await card(page, headline).textContent(), advice);
      await visit(page, run(`${flags} ${remedy}`).file);
      assert.match(await card(page, headline).textContent(), /^✓/);
    }
  },
);

pageTest(
  "cells are judged on the whole run, not on its last tick",
  () => {
    const rows = Array.from({ length: 60 * 40 }, (_, row) => {
      const [tick, id] = [Math.floor(row / 40), row % 40];
      return `${tick},${id},${tick === 59 ? 0 : id},${tick === 59 ? 0 : id % 7}`;
    });
    const trace = join(scratch, "huddle.csv");
    writeFileSync(trace, ["tick,id,x,y", ...rows].join("\n"));
    return report(["replay", trace, "--cells", "2"]);
  },
  async (page, { summary }) => {
    assert.ok(summary.busiest_load > 1.5 * summary.mean_load);
    assert.match(await card(page, /^Cells/).textContent(), /^✓Cells are even on 59 of 60 ticks/);
  },
);
