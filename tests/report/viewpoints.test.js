// Viewpoints and cones: in the panel, and on the map.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { facts, pageTest, untilDrawn, words } from "./reader.js";
import { pick, report, scratch, scrubTo } from "./support.js";

/** Each listed entity's id, with the reason under it if there is one. */
const listed = (page) =>
  page
    .locator("#panel tbody tr")
    .evaluateAll((rows) =>
      rows.map((row) => [...row.querySelectorAll("bdi, .reason")].map((it) => it.textContent)),
    );

/** The map's colour at each of these places in the world; all zero off the canvas. */
async function coloursAt(page, ...places) {
  await untilDrawn(page);
  return page.evaluate(async (places) => {
    const { toScreen } = await import("report/camera.js");
    const pen = document.getElementById("map").getContext("2d");
    return places.map((place) => pen.getImageData(...toScreen(place), 1, 1).data.join());
  }, places);
}

/** A sniper faces north and then west. Three others stand far off, and one is near. */
function sniper(flags) {
  const places = { sniper: [0, 0], near: [5, 0], north: [0, 90], west: [-90, 0], south: [0, -90] };
  const rows = [90, 90, 180, 180].flatMap((facing, tick) =>
    Object.entries(places).map(([id, place]) => [tick, id, ...place, facing].join()),
  );
  const trace = join(scratch, "sniper.csv");
  writeFileSync(trace, ["tick,id,x,y,facing", ...rows].join("\n"));
  const view = "--witnesses 1 --radius 20 --cone 30,100 --facing facing";
  return report(["replay", trace, ...words(`${view} ${flags}`)]);
}

pageTest(
  "a cone is drawn where it points, and what it sees says so",
  () => sniper("--budget 1200"),
  async (page) => {
    await pick(page, "Witness", "sniper");
    for (const [tick, facing, seen] of [
      [1, 90, "north"],
      [3, 180, "west"],
    ]) {
      await scrubTo(page, tick);
      assert.equal((await facts(page))["Viewpoint 0"], `Cone of 30°, facing ${facing}°; range 100`);
      assert.deepEqual(await listed(page), [["near"], [seen, "seen from viewpoint 0"]]);
      const [north, west, south] = await coloursAt(page, [-5, 60], [-60, 5], [-5, -60]);
      assert.deepEqual([north !== south, west !== south], [seen === "north", seen === "west"]);
    }
    assert.match(await page.locator("#legend").textContent(), /Viewpoint or cone/);
  },
);

pageTest(
  "an entity in a cone counts as waiting to enter, and one beside the cone does not",
  () => sniper("--budget 64"),
  async (page) => {
    await pick(page, "Witness", "sniper");
    const shown = await facts(page);
    assert.deepEqual([shown["In view"], shown["Waiting to enter"]], ["1 entity", "1"]);
  },
);

const SPECTATOR = `version = 2
ticks = 4
witnesses = 1
bounds = [0, 0, 2000, 400]
cells = { count = 2, balance_every = 99 }

[[groups]]
entities = 1
area = [100, 200, 101, 201]
speed = 0
viewpoints = [{ at = [1700, 200, 0], radius = 150, boost = 2 }]

[[groups]]
entities = 5
area = [1650, 150, 1750, 180]
speed = 0
`;

pageTest(
  "a viewpoint in another cell is in the frame, with what it sees",
  () => {
    const scenario = join(scratch, "spectator.toml");
    writeFileSync(scenario, SPECTATOR);
    return report(["simulate", scenario]);
  },
  async (page) => {
    await pick(page, "Witness", 0);
    await scrubTo(page, 3);
    assert.equal((await facts(page))["Viewpoint 0"], "Radius 150; at 1700, 200; boost 2");
    const reasons = (await listed(page)).map(([, reason]) => reason);
    assert.deepEqual(reasons, Array(5).fill("seen from viewpoint 0"));
    const [inside, outside] = await coloursAt(page, [1700, 260], [1400, 260]);
    assert.ok(inside !== outside && inside !== "0,0,0,0", inside);
  },
);
