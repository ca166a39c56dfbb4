// Runs the command, and opens what it wrote in Chromium.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const target = process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../target");
const command = resolve(process.env.WORLDCELL ?? join(target, "debug/worldcell"));

export const scratch = mkdtempSync(join(tmpdir(), "worldcell-report-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** Runs the command with `--report`. */
export function report(args) {
  const file = join(mkdtempSync(join(scratch, "run-")), "report.html");
  const summary = JSON.parse(execFileSync(command, [...args, "--json", "--report", file]));
  return { file, summary };
}

/** The same with `--events`, whose records `records(kind, tick)` gives. */
export function reportWithEvents(args) {
  const log = join(mkdtempSync(join(scratch, "events-")), "events.jsonl");
  const run = report([...args, "--events", log]);
  const events = readFileSync(log, "utf8").trimEnd().split("\n").map(JSON.parse);
  const records = (kind, tick) =>
    events.filter((event) => event.kind === kind && (tick === undefined || event.tick === tick));
  return { ...run, records };
}

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("put chromium on the PATH, or name a browser in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Opens a report offline. `problems` collects console errors and requests beyond the file. */
export async function open(browser, file, options = {}) {
  const viewport = { width: 1440, height: 960 };
  const page = await browser.newPage({ viewport, offline: true, ...options });
  page.setDefaultTimeout(120_000);
  const url = pathToFileURL(file).href;
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => {
    if (request.url() !== url && !request.url().startsWith("data:")) problems.push(request.url());
  });
  await page.goto(url);
  await page.locator(".chart, #failure:not([hidden])").first().waitFor();
  return { page, problems };
}

export const untilTick = (page, tick) =>
  page.locator(`#scrubber[aria-valuetext="Tick ${tick}"]`).waitFor();

/** For a report that has every tick. */
export async function scrubTo(page, tick) {
  await page.getByRole("slider", { name: "Tick" }).fill(String(tick));
  await untilTick(page, tick);
}

export const pick = (page, kind, label) =>
  page.getByRole("combobox", { name: kind }).selectOption({ label: String(label) });
