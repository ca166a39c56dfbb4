// Runs the command, and opens what it wrote in Chromium or, with REPORT_BROWSER=firefox, in Firefox.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { chromium, firefox } from "playwright-core";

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
  const events = readFileSync(log, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const records = (kind, tick) =>
    events.filter((event) => event.kind === kind && (tick === undefined || event.tick === tick));
  return { ...run, records };
}

export const isFirefox = process.env.REPORT_BROWSER === "firefox";

/** The browser that the variable names, or else the one on the PATH. */
function findBrowser(variable, names) {
  const folders = process.env.PATH.split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find(existsSync);
  if (!found) throw new Error(`put ${names[0]} on the PATH, or name a browser in ${variable}`);
  return found;
}

/** An ordinary Firefox cannot emulate a theme for one page, so it gets it at its launch. */
export function launch(colorScheme = "light") {
  if (isFirefox) {
    // This channel drives an ordinary Firefox, where the default needs Playwright's own build.
    const executablePath = findBrowser("FIREFOX", ["firefox-esr", "firefox"]);
    const firefoxUserPrefs = {
      "layout.css.prefers-color-scheme.content-override": colorScheme === "dark" ? 0 : 1,
    };
    return firefox.launch({ executablePath, firefoxUserPrefs, channel: "moz-firefox" });
  }
  const executablePath = findBrowser("CHROMIUM", ["chromium"]);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function visit(page, file) {
  await page.goto(pathToFileURL(file).href);
  await page.locator(".chart, #failure:not([hidden])").first().waitFor();
}

/** Opens a report offline. `problems` collects console errors and requests beyond the file. */
export async function open(browser, file, options = {}) {
  const viewport = { width: 1440, height: 960 };
  const page = await browser.newPage({ viewport, offline: true, ...options });
  page.setDefaultTimeout(120_000);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => {
    const isOwn = request.isNavigationRequest() || request.url().startsWith("data:");
    if (!isOwn) problems.push(request.url());
  });
  await visit(page, file);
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
