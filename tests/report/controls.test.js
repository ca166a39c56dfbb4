// Keys, pointer and touch.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { TICKS, dance, mapImage, pageTest, tableRows, untilDrawn, words } from "./reader.js";
import { isFirefox, pick, report, scratch, scrubTo, untilTick } from "./support.js";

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
  "the keys work after a pick from a list, and a search in it still does",
  () => dance(""),
  async (page) => {
    await page.getByRole("combobox", { name: "Witness" }).focus();
    await page.keyboard.press("ArrowDown");
    await page.keyboard.type("..");
    await untilTick(page, 2);
    await page.keyboard.press("Space");
    await untilTick(page, TICKS - 1);
    await page.keyboard.type("d20");
    assert.equal(await page.locator("#panel h2").textContent(), "Witness d20");
  },
);

pageTest(
  "the tooltip follows the tick, and a new pick starts at the panel's top",
  () => dance(""),
  async (page) => {
    const panel = page.locator("#panel");
    await pick(page, "Witness", "d3");
    await scrubTo(page, 20);
    assert.ok(await panel.evaluate((it) => ((it.scrollTop = 60), it.scrollTop > 0)));
    await pick(page, "Witness", "d4");
    assert.equal(await panel.evaluate((it) => it.scrollTop), 0);

    await page.keyboard.press("Escape");
    await untilDrawn(page);
    const at = await page.evaluate(async () => {
      const [{ state }, { toScreen }, { eyeOf }] = await Promise.all(
        ["store", "camera", "rows"].map((name) => import(`report/${name}.js`)),
      );
      const outermost = state.snapshot.views.map(eyeOf).sort((a, b) => a[0] - b[0])[0];
      return toScreen(outermost);
    });
    await page.locator("#map").hover({ position: { x: at[0], y: at[1] } });
    const tooltip = page.locator("#tooltip");
    const before = await tooltip.textContent();
    assert.match(before, /^Witness d/);
    await page.keyboard.type(",".repeat(15));
    await untilTick(page, 5);
    await untilDrawn(page);
    assert.notEqual(await tooltip.textContent(), before);
  },
  { viewport: { width: 1366, height: 650 } },
);

pageTest(
  "picking a split that is off the screen shows it",
  () => report(words("simulate hot-spot --cells 4 --entities 200 --ticks 2")),
  async (page) => {
    const middleOfSplit = () =>
      page.evaluate(async () => {
        const [{ chosenSplit }, { camera, toScreen }] = await Promise.all(
          ["store", "camera"].map((name) => import(`report/${name}.js`)),
        );
        const { axis, position, rect } = chosenSplit();
        const middle = { x: (rect[0] + rect[2]) / 2, y: (rect[1] + rect[3]) / 2, [axis]: position };
        const [x, y] = toScreen([middle.x, middle.y]);
        return [x / camera.width, y / camera.height];
      });
    await page.locator("#map").focus();
    await page.keyboard.type("++++++");
    for (let press = 0; press < 30; press++) await page.keyboard.press("ArrowLeft");
    await pick(page, "Split", 0);
    await untilDrawn(page);
    const shares = await middleOfSplit();
    assert.ok(
      shares.every((share) => share > 0 && share < 1),
      `${shares}`,
    );
  },
);

// Only Chromium's own protocol can send a touch that scrolls.
if (!isFirefox) {
  pageTest(
    "a touch that scrolls neither scrubs nor picks, and a tap does",
    () => dance(""),
    async (page) => {
      const session = await page.context().newCDPSession(page);
      const touch = (type, ...touchPoints) =>
        session.send("Input.dispatchTouchEvent", { type, touchPoints });
      const [plot, link] = [page.locator(".plot").first(), page.locator("#panel .link").first()];
      const heading = page.locator("#panel h2");
      for (const target of [page.locator("#map"), link, plot]) {
        await target.evaluate((it) => it.scrollIntoView({ block: "center" }));
        const box = await target.boundingBox();
        const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
        await touch("touchStart", { x, y });
        for (const down of [5, 20, 50, 90]) await touch("touchMove", { x, y: y + down });
        // A rest before the finger lifts leaves the page with no momentum.
        await page.waitForTimeout(200);
        await touch("touchEnd");
        await untilDrawn(page);
        assert.ok((await target.boundingBox()).y > box.y, "the page did not scroll");
        assert.equal(await heading.textContent(), "The world on tick 0");
      }
      await plot.tap({ position: { x: (await plot.boundingBox()).width - 1, y: 30 } });
      await untilTick(page, TICKS - 1);
      await link.tap();
      assert.match(await heading.textContent(), /^Witness d/);
    },
    { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true },
  );
}
