// What is said of the whole run: its name, findings, settings and sampling.

import { hasCells, lastTick, run } from "report/data.js";
import { byId, element, terms, tinted, userText } from "report/dom.js";
import { findings } from "report/findings.js";
import { counted, figure, percent } from "report/format.js";

const { summary, setup } = run;

function outline() {
  const warmup = summary.warmup > 0 ? ` after ${figure(summary.warmup)} of warm-up` : "";
  return [
    `${counted(summary.ticks, "tick")} at ${figure(summary.tick_rate)} Hz${warmup}`,
    counted(summary.entities, "entity", "entities"),
    counted(summary.witnesses, "witness", "witnesses"),
    counted(summary.cells ?? 1, "cell"),
  ].join(" · ");
}

/** @param {string} text Its flags are set as code, which never breaks at a hyphen. */
const withFlags = (text) =>
  text
    .split(/(--[a-z][a-z-]*)/)
    .map((part, index) => (index % 2 ? element("code", "", part) : part));

/** @param {Finding} finding */
function findingCard({ headline, detail, advice }) {
  const badge = tinted(element("span", "badge", advice ? "!" : "✓"), advice ? "orange" : "green");
  badge.role = "img";
  badge.ariaLabel = advice ? "Worth a look" : "Fine";
  const card = element("li", "card finding", badge, element("strong", "", headline));
  if (detail) card.append(element("p", "quiet", detail));
  if (advice) card.append(element("p", "advice", ...withFlags(advice)));
  return card;
}

function settings() {
  const { link, chunks } = summary;
  const updateBytes = [...new Set(setup.update_bytes)].join("–");
  return terms({
    Radius: String(summary.radius),
    Hysteresis: String(summary.hysteresis),
    Cone: setup.cone && `${setup.cone[0]}° to ${setup.cone[1]}`,
    "Height scale": setup.height_scale !== 1 && String(setup.height_scale),
    Budget: `${figure(summary.budget)} B`,
    Curve: setup.curve.join(" to "),
    Window: String(setup.window),
    Update: `${updateBytes} B`,
    Enter: `${setup.enter_bytes} B`,
    Leave: `${setup.leave_bytes} B`,
    Loss: link && percent(link.loss),
    Latency: link && counted(link.latency_ticks, "tick"),
    "Ghost distance": hasCells && figure(summary.ghost_distance ?? 0),
    "Entity load": hasCells && figure(summary.entity_load ?? 0),
    "Balance every": hasCells && counted(setup.balance_every, "tick"),
    "Chunk size": chunks && `${chunks.size}${setup.holds_cells ? ", held by cells" : ""}`,
    Seed: setup.seed,
  });
}

function samplingNote() {
  const share = run.sampling.entity_share;
  const [kept, followed] = [run.snapshot_ticks.length, run.witnesses.length];
  const parts = [
    share < 1 && `draws ${percent(share)} of the entities`,
    kept <= lastTick && `has ${figure(kept)} of ${figure(lastTick + 1)} ticks`,
    followed < summary.witnesses &&
      `follows ${figure(followed)} of ${figure(summary.witnesses)} witnesses`,
  ].filter((part) => part !== false);
  if (parts.length === 0) return "Every entity and every tick is on the map.";
  const { measured } = summary.clients;
  const clients =
    measured < summary.witnesses ? `, but staleness is from ${counted(measured, "client")}` : "";
  const shown = new Intl.ListFormat("en-GB").format(parts);
  return `Sampled: the map ${shown}. The charts count everything${clients}.`;
}

export function showHeader() {
  document.title = `${summary.name} · worldcell report`;
  byId("name", HTMLElement).replaceChildren(userText(summary.name));
  byId("outline", HTMLElement).append(outline());
  byId("findings", HTMLElement).append(...findings().map(findingCard));
  byId("settings", HTMLElement).append(...settings());
  byId("sampling", HTMLElement).append(samplingNote());
  const engine = `worldcell ${setup.version} · ${summary.simd} · ${counted(summary.threads, "thread")}`;
  byId("provenance", HTMLElement).append(`${engine} · digest ${summary.digest}`);
  // The map takes the rest of the first screen.
  const header = byId("header", HTMLElement);
  const measure = () =>
    document.body.style.setProperty("--header-height", `${header.offsetHeight}px`);
  measure();
  addEventListener("resize", measure);
}
