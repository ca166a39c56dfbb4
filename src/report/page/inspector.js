// The pickers, and the panel that describes what is picked.

import { cellPanel } from "report/cell-panel.js";
import { hasCells, lastTick, run } from "report/data.js";
import { byId } from "report/dom.js";
import { figure } from "report/format.js";
import { goTo } from "report/player.js";
import { splitPanel } from "report/split-panel.js";
import { chosenCell, chosenId, chosenSplit, chosenView, state } from "report/store.js";
import { subscribe, update } from "report/store.js";
import { witnessPanel } from "report/witness-panel.js";
import { worldPanel } from "report/world-panel.js";

/** @param {Overview["witnesses"][number]} witness Gives -1 if its snapshots were all dropped. */
const firstSnapshotOf = ({ ticks: [first, last] }) =>
  run.snapshot_ticks.findIndex((tick) => first <= tick && tick <= last);

/** @param {Choice | null} choice Goes to a witness that is not there on this tick. */
function choose(choice) {
  update({ choice });
  const witness = run.witnesses.find(({ key }) => key === chosenId("witness"));
  if (witness && !chosenView()) goTo(firstSnapshotOf(witness));
}

/** @type {(kind: Choice["kind"], options: () => [id: number, label: string][]) => void} */
function showPicker(kind, options) {
  const picker = byId(`pick-${kind}`, HTMLSelectElement);
  picker.addEventListener("change", () => {
    choose(picker.value === "" ? null : { kind, id: Number(picker.value) });
  });
  /** @type {string | undefined} */
  let listed;
  subscribe(() => {
    const entries = options();
    const ids = entries.map(([id]) => id).join();
    if (ids !== listed) {
      listed = ids;
      const items = entries.map(([id, text]) => new Option(text, `${id}`));
      picker.replaceChildren(new Option("None", ""), ...items);
      picker.parentElement?.toggleAttribute("hidden", items.length === 0);
    }
    const value = String(chosenId(kind) ?? "");
    if (picker.value !== value) picker.value = value;
  });
}

function panel() {
  const witness = run.witnesses.find(({ key }) => key === chosenId("witness"));
  const [split, cell] = [chosenId("split"), chosenCell()];
  if (witness) return witnessPanel(witness, chosenView());
  if (split !== null) return splitPanel(split, chosenSplit());
  return cell ? cellPanel(cell) : worldPanel();
}

/** @param {Overview["witnesses"][number]} witness */
function labelOf({ id, ticks: [first, last] }) {
  // The mark keeps a right-to-left id from reordering the ticks.
  const span = ` \u200e(ticks ${figure(first)} to ${figure(last)})`;
  return first === 0 && last === lastTick ? id : id + span;
}

/** @type {(items: { id: number }[]) => [number, string][]} */
const numbered = (items) =>
  items
    .map(({ id }) => id)
    .sort((a, b) => a - b)
    .map((id) => [id, String(id)]);

function showPanel() {
  const area = byId("panel", HTMLElement);
  let shownChoice = state.choice;
  // While the run plays, a link would be replaced before a click on it could end.
  let isPressed = false;
  function render() {
    const isNewPick = state.choice !== shownChoice;
    if (isPressed && state.isPlaying && !isNewPick) return;
    area.replaceChildren(...panel());
    if (isNewPick) area.scrollTo(0, 0);
    shownChoice = state.choice;
  }
  area.addEventListener("pointerdown", () => (isPressed = true));
  for (const type of ["click", "pointercancel", "pointerleave"]) {
    area.addEventListener(type, () => (isPressed = false));
  }
  subscribe(render);
}

export function showInspector() {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  /** @type {[number, string][]} */
  const witnesses = run.witnesses
    .filter((witness) => firstSnapshotOf(witness) >= 0)
    .sort((a, b) => byName(a.id, b.id))
    .map((witness) => [witness.key, labelOf(witness)]);
  showPicker("witness", () => witnesses);
  showPicker("split", () => {
    // A picked split stays in the list when a reshape removes it.
    const id = chosenId("split");
    return numbered([...state.snapshot.splits, ...(id === null || chosenSplit() ? [] : [{ id }])]);
  });
  showPicker("cell", () => numbered(hasCells ? state.snapshot.cells : []));
  showPanel();
}
