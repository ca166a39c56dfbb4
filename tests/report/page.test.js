// Uses reports as a reader would, and checks what they show against `--events` and `--json`.

import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { launch, open, pick, report, reportWithEvents } from "./support.js";
import { scratch, scrubTo, untilTick } from "./support.js";

const browser = await launch();
after(() => browser.close());

const words = (line) => line.split(" ");
const number = (text) => Number(text.replaceAll(",", ""));
const assertNear = (shown, exact, tolerance) =>
  assert.ok(Math.abs(number(shown) - exact) <= tolerance, `${shown} is not ${exact}`);

/** A test of one run's page, which must raise no error and ask for no other file. */
function pageTest(name, makeRun, check, options) {
  test(name, async () => {
    const run = makeRun();
    const { page, problems } = await open(browser, run.file, options);
    assert.deepEqual(problems, []);
    await check(page, run);
    await untilDrawn(page);
    assert.deepEqual(problems, []);
    await page.close();
  });
}

/** The panel's facts, by their terms. */
const facts = async (page) => Object.fromEntries(await cellsOf(page.locator("#panel .facts div")));
const tableRows = (page) => cellsOf(page.locator("#panel table").first().locator("tbody tr"));
const cellsOf = (rows) =>
  rows.evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));

const reading = (page, chart, line) =>
  page
    .locator(".chart", { has: page.getByRole("heading", { name: chart }) })
    .locator("li", { hasText: new RegExp(`^${line}`) })
    .locator(".reading")
    .textContent();

const untilDrawn = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

async function mapImage(page) {
  await untilDrawn(page);
  return page.locator("#map").evaluate((map) => map.toDataURL());
}

const DANCERS = 40;
const TICKS = 30;

/** Every dancer moves on every tick, so an entity is stale from the tick after it was sent. */
function dance(flags) {
  const rows = Array.from({ length: DANCERS * TICKS }, (_, row) => {
    const [tick, id] = [Math.floor(row / DANCERS), row % DANCERS];
    const angle = id + (tick * (1 + (id % 5))) / 30;
    return [tick, `d${id}`, Math.cos(angle) * (10 + id), Math.sin(angle) * (50 - id)].join();
  });
  const trace = join(scratch, "dance.csv");
  writeFileSync(trace, ["time,id,x,y", ...rows].join("\n"));
  return reportWithEvents(["replay", trace, ...words(`--radius 35 --budget 150 ${flags}`.trim())]);
}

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
    assertNear(findings.match(/binds for (?:over )?(\d+)/)[1], 100 * summary.budget_bound, 1);
    const longest = summary.clients.by_distance.at(-1).staleness_ticks.max;
    assertNear(findings.match(/Far entities wait up to ([\d.]+)/)[1], longest / 10, 0.01);

    const lost = records("view").find((packet) => packet.lost && packet.tick > 3);
    await scrubTo(page, lost.tick);
    await pick(page, "Witness", lost.witness);
    assert.match((await facts(page))["Sent this tick"], /\(lost\)$/);
    const bytes = records("view", lost.tick).reduce((sum, packet) => sum + packet.bytes, 0);
    assertNear(await reading(page, "Bytes against the budget", "Mean"), bytes / DANCERS, 0.5);
    const [{ load }] = records("chunks", lost.tick);
    assert.equal(await reading(page, "Chunk loads", "Loads"), String(load.length));
  },
);

pageTest(
  "cells and a split's decision are those in the events",
  () => reportWithEvents(words("simulate hot-spot --cells 4 --entities 800 --ticks 6")),
  async (page, { records, summary }) => {
    const loads = (await tableRows(page)).map((row) => number(row[3]));
    assertNear(String(Math.max(...loads)), summary.starting_load, 0.0051);
    const opening = await mapImage(page);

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
  "the keyboard alone plays, steps, pans, zooms and picks",
  () => dance(""),
  async (page) => {
    const { keyboard } = page;
    async function tabTo(id) {
      for (let presses = 0; presses < 40; presses++) {
        await keyboard.press("Tab");
        if ((await page.evaluate(() => document.activeElement.id)) === id) return;
      }
      assert.fail(`Tab does not reach #${id}`);
    }
    await keyboard.type("...,");
    await untilTick(page, 2);

    await tabTo("map");
    const images = [await mapImage(page)];
    for (const key of ["+", "ArrowLeft", "0"]) {
      await keyboard.press(key);
      images.push(await mapImage(page));
    }
    assert.deepEqual(
      images.map((image) => images.indexOf(image)),
      [0, 1, 2, 0],
    );

    const heading = page.locator("#panel h2");
    await tabTo("pick-witness");
    await keyboard.press("ArrowDown");
    assert.equal(await heading.textContent(), "Witness d0");
    await keyboard.press("Escape");
    assert.equal(await heading.textContent(), "The world on tick 2");

    await tabTo("scrubber");
    await keyboard.press("ArrowRight");
    await untilTick(page, 3);
    await keyboard.press("Space");
    await untilTick(page, TICKS - 1);
    await page.getByRole("button", { name: "Play" }).waitFor();
  },
);

const IDS = ["<img src=x onerror=alert(1)>", "</script><!--", "&amp; `${1}`"];

pageTest(
  "ids and file names stay text, and the pointer picks, pans and zooms",
  () => {
    const trace = join(scratch, "<marquee>&lt;.csv");
    const rows = IDS.map((id, index) => `0,"${id}",${index},${index}`);
    writeFileSync(trace, ["time,id,x,y", ...rows].join("\n"));
    return report(["replay", trace, "--radius", "9"]);
  },
  async (page) => {
    assert.equal(await page.locator("h1").textContent(), "<marquee>&lt;.csv");
    const map = page.locator("#map");
    const whole = await mapImage(page);
    // The second entity is in the middle of the world.
    await map.click();
    assert.equal(await page.locator("#panel h2").textContent(), `Witness ${IDS[1]}`);
    assert.deepEqual((await tableRows(page)).map(([id]) => id).sort(), [IDS[2], IDS[0]]);
    assert.equal(await page.locator("img, marquee").count(), 0);

    const picked = await mapImage(page);
    await map.dragTo(map, { targetPosition: { x: 50, y: 50 } });
    const panned = await mapImage(page);
    assert.equal(new Set([whole, picked, panned]).size, 3);
    const scale = await page.locator("#scale").textContent();
    await page.mouse.wheel(0, -800);
    await page.waitForFunction(
      (old) => document.getElementById("scale").textContent !== old,
      scale,
    );
  },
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
