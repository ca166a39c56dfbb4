// The timeline: play, pause, step and scrub.

import { OPENING, firstIndex, lastIndex, lastTick, run } from "report/data.js";
import { byId, element } from "report/dom.js";
import { figure, seconds } from "report/format.js";
import { seek, state, subscribe, update } from "report/store.js";

const SNAPSHOTS_A_SECOND = Math.max(2, Math.min(run.summary.tick_rate, 60));

const playButton = byId("play", HTMLButtonElement);
const scrubber = byId("scrubber", HTMLInputElement);
const speed = byId("speed", HTMLSelectElement);
let animation = 0;

/** @type {(since: number, position: number) => void} The position is a fractional index. */
function playFrom(since, position) {
  animation = requestAnimationFrame((now) => {
    // A hidden tab gets no frames, and should come back where it left off.
    const elapsed = Math.max(0, Math.min((now - since) / 1000, 0.25));
    const reached = position + elapsed * SNAPSHOTS_A_SECOND * Number(speed.value);
    seek(Math.floor(reached));
    if (reached < lastIndex) playFrom(now, reached);
    else pause();
  });
}

function pause() {
  cancelAnimationFrame(animation);
  if (state.isPlaying) update({ isPlaying: false });
}

export function togglePlay() {
  if (state.isPlaying) return pause();
  playFrom(performance.now(), state.index < lastIndex ? state.index : firstIndex);
  update({ isPlaying: true });
}

/** @param {number} index */
export function goTo(index) {
  seek(index);
  pause();
}

/** @param {number} snapshots */
export const step = (snapshots) => goTo(state.index + snapshots);

function render() {
  const { tick } = state.snapshot;
  const phase = tick < run.summary.warmup ? "warm-up" : seconds(tick);
  const [time, rest] =
    tick === OPENING
      ? ["Start", "· before balancing"]
      : [`Tick ${figure(tick)}`, `/ ${figure(lastTick)} · ${phase}`];
  playButton.textContent = state.isPlaying ? "Pause" : "Play";
  scrubber.value = String(state.index);
  scrubber.ariaValueText = time;
  byId("clock", HTMLElement).replaceChildren(
    element("strong", "", time),
    element("span", "quiet", ` ${rest}`),
  );
}

export function showPlayer() {
  scrubber.min = String(firstIndex);
  scrubber.max = String(lastIndex);
  scrubber.addEventListener("input", () => goTo(scrubber.valueAsNumber));
  playButton.addEventListener("click", togglePlay);
  byId("back", HTMLButtonElement).addEventListener("click", () => step(-1));
  byId("forward", HTMLButtonElement).addEventListener("click", () => step(1));
  subscribe(render);
}
