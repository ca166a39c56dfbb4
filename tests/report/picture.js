// Redraws docs/report.png from the default world. WORLDCELL names the build to use.
// It needs pngquant.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { launch, open, pick, report, scrubTo } from "./support.js";

const browser = await launch();
const viewport = { width: 1520, height: 900 };
const { page } = await open(browser, report(["simulate"]).file, { viewport });
await scrubTo(page, 200);
await pick(page, "Split", 0);
await page.locator("h1").click();
const { y, height } = await page.locator(".chart").first().boundingBox();
const clip = { x: 0, y: 0, width: viewport.width, height: y + height + 10 };
const path = join(import.meta.dirname, "../../docs/report.png");
await page.screenshot({ path, clip, fullPage: true });
await browser.close();
execFileSync("pngquant", ["--force", "--nofs", "--output", path, path]);
