// The page on small screens and in both themes, and its legend.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { dance, pageTest } from "./reader.js";
import { pick, report, scratch, scrubTo } from "./support.js";

const everything = () => dance("--cells 4 --chunk-size 20 --hold-cells --loss 0.2");
const boxOf = (page, selector) => page.locator(selector).first().boundingBox();

pageTest(
  "at 320 px an id takes one line, the list shows its whole label, and nothing overflows",
  () => {
    const rows = [0, 1, 2].flatMap((tick) =>
      [0, 1, 2].slice(0, tick + 1).map((id) => `${tick},soldier_${id},${id * 1000.5 + tick},0`),
    );
    const trace = join(scratch, "squad.csv");
    writeFileSync(trace, ["tick,id,x,y", ...rows].join("\n"));
    return report(["replay", trace, "--radius", "9000", "--cells", "2"]);
  },
  async (page) => {
    const list = page.locator("#pick-witness");
    await list.selectOption({ index: 3 });
    await scrubTo(page, 2);
    assert.ok((await boxOf(page, "#panel td bdi")).height < 20);
    const [room, needed] = await list.evaluate((it) => {
      const pen = Object.assign(document.createElement("canvas").getContext("2d"), {
        font: `${getComputedStyle(it).fontSize} ${getComputedStyle(it).fontFamily}`,
      });
      return [it.clientWidth - 36, pen.measureText(it.selectedOptions[0].text).width];
    });
    assert.ok(room >= needed, `${needed} px of text in ${room}`);
    for (const selector of ["html", "#panel"]) {
      assert.ok(await page.locator(selector).evaluate((it) => it.scrollWidth <= it.clientWidth));
    }
  },
  { viewport: { width: 320, height: 640 } },
);

pageTest(
  "at 1366 × 650 the map, its legend and the timeline are in sight together",
  everything,
  async (page) => {
    await pick(page, "Witness", "d3");
    for (const scrolls of [false, true]) {
      if (scrolls) await page.locator(".timeline").evaluate((it) => it.scrollIntoView());
      const [timeline, map] = [await boxOf(page, ".timeline"), await boxOf(page, ".map")];
      assert.ok(timeline.y + timeline.height <= map.y);
      assert.ok(!scrolls || map.y + map.height <= 650);
    }
    const queue = page.locator(".chart", { hasText: "Chunk queues" }).locator(".plot .trace");
    assert.ok(await queue.evaluateAll((lines) => lines.every((it) => it.getBBox().y >= 0)));
  },
  { viewport: { width: 1366, height: 650 } },
);

/** Each entry of the map's legend, with the best contrast of its swatch against the card. */
const swatches = (page) =>
  page.locator("#legend li").evaluateAll((entries) => {
    const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
    const card = getComputedStyle(document.querySelector(".map"))
      .backgroundColor.match(/\d+/g)
      .map(Number);
    return entries.map((entry) => {
      const canvas = entry.querySelector("canvas");
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      let best = 1;
      for (let at = 0; at < data.length; at += 4) {
        const seen = card.map(
          (under, it) => under + ((data[at + it] - under) * data[at + 3]) / 255,
        );
        const ratio = (luminance(seen) + 0.05) / (luminance(card) + 0.05);
        best = Math.max(best, ratio, 1 / ratio);
      }
      return [entry.textContent, best];
    });
  });

const PICKS = [
  ["Cell", 0, ["Picked cell", "Load above 1", "Wholly loaded"]],
  ["Split", 0, ["Its move", "The area that it divides", "Chunk limit"]],
  ["Witness", "d3", ["Ticks stale", "Not in its view", "Latest packet lost"]],
];

for (const colorScheme of ["light", "dark"]) {
  pageTest(
    `the ${colorScheme} legend explains each pick, at a contrast of 3 or more`,
    everything,
    async (page) => {
      assert.ok(
        await page.evaluate(
          (it) => matchMedia(`(prefers-color-scheme: ${it})`).matches,
          colorScheme,
        ),
      );
      for (const [kind, label, expected] of PICKS) {
        await pick(page, kind, label);
        const entries = new Map(await swatches(page));
        assert.deepEqual(
          expected.filter((it) => !entries.has(it)),
          [],
        );
        assert.deepEqual(
          [...entries].filter(([, contrast]) => contrast < 3),
          [],
        );
      }
    },
    { colorScheme },
  );
}
