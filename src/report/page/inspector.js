// The pickers, and the panel that describes what is picked.

import { cellPanel } from "report/cell-panel.js";
import { lastTick, run } from "report/data.js";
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

/** @type {(kind: Choice["kind"], options: [id: number, label: string][]) => void} */
function showPicker(kind, options) {
  const picker = byId(`pick-${kind}`, HTMLSelectElement);
  picker.append(new Option("None", ""), ...options.map(([id, text]) => new Option(text, `${id}`)));
  picker.parentElement?.toggleAttribute("hidden", options.length === 0);
  picker.addEventListener("change", () => {
    choose(picker.value === "" ? null : { kind, id: Number(picker.value) });
  });
  subscribe(() => {
    const value = String(chosenId(kind) ?? "");
    if (picker.value !== value) picker.value = value;
  });
}

function panel() {
  const witness = run.witnesses.find(({ key }) => key === chosenId("witness"));
  const [split, cell] = [chosenSplit(), chosenCell()];
  if (witness) return witnessPanel(witness, chosenView());
  if (split) return splitPanel(split);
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

export function showInspector() {
  const { splits, cells } = state.snapshot;
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const witnesses = run.witnesses.filter((witness) => firstSnapshotOf(witness) >= 0);
  witnesses.sort((a, b) => byName(a.id, b.id));
  showPicker(
    "witness",
    witnesses.map((witness) => [witness.key, labelOf(witness)]),
  );
  showPicker("split", numbered(splits));
  showPicker("cell", numbered(cells.length > 1 ? cells : []));
  subscribe(() => byId("panel", HTMLElement).replaceChildren(...panel()));
}
