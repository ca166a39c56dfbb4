// Uses reports as a reader would, and checks what they show against `--events` and `--json`.

import assert from "node:assert/strict";
import { statSync } from "node:fs";

import { DANCERS, TICKS, assertNear, dance, facts, mapImage, number } from "./reader.js";
import { pageTest, reading, tableRows, words } from "./reader.js";
import { pick, report, reportWithEvents, scrubTo, untilTick } from "./support.js";

/** When each entity that a client holds was last sent, from the packets up to `tick`. */
function lastSent(packets, tick) {
  const held = new Map();
  for (const packet of packets.filter((it) => it.tick <= tick)) {
    for (const id of packet.leave) held.delete(id);
    for (const id of [...packet.enter, ...packet.update]) held.set(id, packet.tick);
  }
  return held;
}

for (const flags of ["", "--cells 3"]) {
  pageTest(
    `a witness's view is the one in the events ${flags}`,
    () => dance(flags),
    async (page, { records }) => {
      const statuses = new Set();
      for (const witness of ["d3", "d24"]) {
        await pick(page, "Witness", witness);
        const packets = records("view").filter((packet) => packet.witness === witness);
        const leaving = packets.find(({ leave }) => leave.length > 0).tick;
        for (const tick of [0, 17, leaving, TICKS - 1]) {
          await scrubTo(page, tick);
          const [packet, held] = [packets.find((it) => it.tick === tick), lastSent(packets, tick)];
          const [rows, shown] = [await tableRows(page), await facts(page)];
          for (const kind of ["Enter", "Update", "Leave"]) {
            const ids = rows.filter((row) => row[2] === `${kind} sent`).map(([id]) => id);
            assert.deepEqual(ids.sort(), packet[kind.toLowerCase()].toSorted(), `${kind}, ${tick}`);
          }
          const staleness = rows.filter((row) => row[3] !== "–").map((row) => [row[0], +row[3]]);
          const expected = [...held].map(([id, sent]) => [id, tick - sent]);
          assert.deepEqual(new Map(staleness), new Map(expected));
          assert.equal(shown.Bytes, `${packet.bytes} of 150`);
          assert.equal(shown.Radius, "35");
          rows.forEach((row) => statuses.add(row[2]));
        }
      }
      for (const status of ["Enter sent", "Update sent", "Leave sent", "Stale"]) {
        assert.ok(statuses.has(status), `no row was "${status}"`);
      }
    },
  );
}

pageTest(
  "findings, charts and lost packets agree with the run",
  () => dance("--loss 0.3 --chunk-size 20"),
  async (page, { records, summary }) => {
    const findings = await page.locator("#findings").textContent();
    assertNear(findings.match(/binds (?:over )?(\d+)/)[1], 100 * summary.budget_bound, 1);
    const longest = summary.clients.overall.staleness_ticks.max;
    assertNear(findings.match(/Entities wait up to ([\d.]+)/)[1], longest / 10, 0.01);

    const lost = records("view").find((packet) => packet.lost && packet.tick > 3);
    await scrubTo(page, lost.tick);
    await pick(page, "Witness", lost.witness);
    assert.match((await facts(page))["Sent this tick"], /\(lost\)$/);
    const sent = (await tableRows(page)).filter((row) => / (sent|lost)$/.test(row[2]));
    const ids = (label) =>
      sent
        .filter((row) => row[2] === label)
        .map(([id]) => id)
        .sort();
    assert.deepEqual([ids("Update sent"), ids("Update lost")], [[], lost.update.toSorted()]);

    const packets = records("view", lost.tick);
    const share = packets.filter((packet) => packet.lost).length / packets.length;
    assertNear(await reading(page, "Packets lost", "Lost"), 100 * share, 0.1);
    assert.ok(findings.includes(`${summary.link.packets_lost} of `));
    const bytes = records("view", lost.tick).reduce((sum, packet) => sum + packet.bytes, 0);
    assertNear(await reading(page, "Bytes against the budget", "Mean"), bytes / DANCERS, 0.5);
    const [{ load }] = records("chunks", lost.tick);
    assert.equal(await reading(page, "Chunk loads", "Loads"), String(load.length));
  },
);

pageTest(
  "a stale row says whether its latest packet was lost",
  () => dance("--loss 0.4"),
  async (page, { records }) => {
    await pick(page, "Witness", "d3");
    const labels = new Set();
    for (const tick of [9, 17, 26]) {
      await scrubTo(page, tick);
      const packets = records("view").filter((it) => it.witness === "d3" && it.tick <= tick);
      for (const [id, , label] of await tableRows(page)) {
        if (!label.startsWith("Stale")) continue;
        const latest = packets.findLast((it) => [...it.enter, ...it.update].includes(id));
        assert.equal(label, latest.lost ? "Stale: packet lost" : "Stale");
        labels.add(label);
      }
    }
    assert.equal(labels.size, 2);
  },
);

pageTest(
  "a chart's peak is one tick's, though its points are means",
  () =>
    reportWithEvents(
      words("simulate crowd --entities 9 --ticks 2500 --warmup 0 --chunk-size 9 --max-loads 7"),
    ),
  async (page, { records }) => {
    const most = Math.max(...records("chunks").flatMap((it) => [it.load.length, it.unload.length]));
    const heading = await page.getByRole("heading", { name: "Chunk loads" }).textContent();
    assert.match(heading, new RegExp(`ticks a point · peak ${most}$`));
  },
);

pageTest(
  "cells and a split's decision are those in the events",
  () =>
    reportWithEvents(words("simulate hot-spot --cells 4 --entities 800 --ticks 6 --no-reshape")),
  async (page, { records, summary }) => {
    const loads = (await tableRows(page)).map((row) => number(row[3]));
    assertNear(String(Math.max(...loads)), summary.starting_load, 0.0051);
    const opening = await mapImage(page);
    assert.equal(await reading(page, "Load by cell", "Busiest"), "–");
    assert.equal(await page.locator(".playhead:visible").count(), 0);

    await scrubTo(page, 0);
    assert.notEqual(await mapImage(page), opening);
    const [{ cells, decisions }] = records("cells", 0);
    const counts = (await tableRows(page)).map((row) => [number(row[1]), number(row[2])]);
    assert.deepEqual(
      counts,
      cells.map(({ entities, ghosts }) => [entities, ghosts]),
    );

    const move = decisions.find(({ grows }) => grows);
    await pick(page, "Split", move.split);
    const shown = await facts(page);
    assert.ok(shown["Side that grew"].toLowerCase().startsWith(move.grows));
    assertNear(shown.Position.slice(4), move.to, 0.5);
    assertNear(shown["Entity limit"].slice(4), move.entity_limit, 0.5);

    await scrubTo(page, 5);
    assert.equal((await facts(page))["What held it"], "The load is within tolerance");
    assert.equal(await page.getByRole("heading", { name: /^Last move/ }).count(), 1);
  },
);

pageTest(
  "a reshape shows its reason while it waits for chunks, and once it is made",
  () => {
    const world = "--cells 4 --entities 1200 --witnesses 0 --ticks 60";
    return reportWithEvents(words(`simulate road ${world} --hold-cells --chunk-size 1000`));
  },
  async (page, { records }) => {
    const waiting = records("cells").find((it) => it.reshape?.held_by === "chunk_limit");
    const made = records("cells").find((it) => it.reshape?.held_by === null);
    const panel = page.locator("#panel");
    assert.match(await page.locator("#findings").textContent(), /The tree is reshaped/);
    await scrubTo(page, waiting.tick);
    assert.ok((await panel.textContent()).includes(waiting.reshape.explanation));

    await panel.getByRole("button", { name: String(made.tick), exact: true }).click();
    await untilTick(page, made.tick);
    assert.ok((await panel.textContent()).includes(made.reshape.explanation));
    assert.equal((await facts(page))["New splits"], String(made.reshape.cells - 1));
    await pick(page, "Split", records("cells", made.tick + 1)[0].decisions.at(-1).split);
    assert.equal((await facts(page))["Made by a reshape"], `On tick ${made.tick}`);

    await scrubTo(page, waiting.tick);
    await pick(page, "Split", made.reshape.split);
    await scrubTo(page, made.tick);
    assert.match(await panel.textContent(), /^Split \d+It is not in the tree.*are reshaped/);
  },
);

pageTest(
  "a split that waits for chunks shows its chunk limit",
  () => {
    const flags = "--cells 2 --entities 400 --ticks 40 --hold-cells --chunk-size 500 --max-loads 9";
    return reportWithEvents(words(`simulate hot-spot ${flags}`));
  },
  async (page, { records }) => {
    const { tick, decisions } = records("cells").find(
      (it) => it.decisions[0].constraint === "chunk_limit",
    );
    await scrubTo(page, tick);
    await pick(page, "Split", 0);
    const shown = await facts(page);
    assertNear(shown["Chunk limit"].slice(4), decisions[0].chunk_limit, 0.5);
    assert.match(shown["What held it"], /^The chunks beyond are not loaded/);

    await pick(page, "Cell", 0);
    const [x0, y0, x1, y1] = records("cells", tick)[0].cells[0].interest.map(Math.round);
    assert.equal((await facts(page)).Wanted, `x ${x0} to ${x1}, y ${y0} to ${y1}`);
  },
  { colorScheme: "dark" },
);

pageTest(
  "a large run is sampled, says so, and plays to its end",
  () => report(words("simulate open-world --witnesses 500 --ticks 100 --warmup 0")),
  async (page, { file }) => {
    assert.ok(statSync(file).size < 20e6);
    assert.match(
      await page.locator("#sampling").textContent(),
      /^Sampled: .*12\s% of the entities/,
    );
    await page.getByLabel("Speed").selectOption("4");
    await page.getByRole("button", { name: "Play" }).click();
    await untilTick(page, 99);
    assert.match((await facts(page)).Entities, /^100,000 \(1[12],\d+ drawn\)$/);
  },
);

for (const flags of [
  "--ticks 0 --warmup 2 --cells 2",
  "--ticks 1 --warmup 0 --witnesses 0",
  "--ticks 2500 --radius 0 --budget 0 --cells 2",
]) {
  pageTest(
    `a run with ${flags} has a sound page`,
    () => report(words(`simulate crowd --entities 5 ${flags}`)),
    async (page) => {
      await page.locator(".plot").first().click();
      assert.doesNotMatch(await page.locator("body").innerText(), /NaN|undefined|null|∞|-1\b/);
    },
  );
}
