// One split, and its latest decision in plain words.

import { run } from "report/data.js";
import { element, facts } from "report/dom.js";
import { coordinate, counted, figure, sum } from "report/format.js";
import { reshapeParts, tickLink } from "report/reshapes.js";
import { state } from "report/store.js";

const LIMITS =
  "The entity limit is where the load would balance. The chunk limit is how far loaded chunks " +
  "let a side grow. A split goes no further than either.";

const SIDES = {
  x: { lower: "Lower (left)", upper: "Upper (right)" },
  y: { lower: "Lower (bottom)", upper: "Upper (top)" },
};

/** @type {(split: Split, side: "lower" | "upper") => string} */
function loadOn({ axis, position, rect: [x0, y0, x1, y1] }, side) {
  const cells = state.snapshot.cells.filter(({ rect }) => {
    const [x, y] = [(rect[0] + rect[2]) / 2, (rect[1] + rect[3]) / 2];
    const isLower = (axis === "x" ? x : y) < position;
    return x0 < x && x < x1 && y0 < y && y < y1 && isLower === (side === "lower");
  });
  if (cells.length === 0) return "No area";
  const load = sum(cells.map((cell) => cell.load));
  return `${counted(cells.length, "cell")}, mean load ${(load / cells.length).toFixed(2)}`;
}

/** @type {(split: Split, decision: Decision) => Node[]} */
function decisionParts({ axis }, decision) {
  const { grows, constraint, constrained_by: cell } = decision;
  /** @param {number | null} position */
  const at = (position) => position !== null && `${axis} = ${coordinate(position)}`;
  const cause = constraint && `${constraint[0].toUpperCase()}${constraint.slice(1)}`;
  const noChunkLimit = run.setup.holds_cells ? "None" : "None without --hold-cells";
  return [
    element("h3", "", `Decision on tick ${figure(decision.tick)}`),
    element("p", "callout", decision.explanation),
    facts({
      Aim: `To ${decision.objective}`,
      "Side that grew": grows ? SIDES[axis][grows] : "Neither",
      Moved: grows && `From ${at(decision.from)} to ${coordinate(decision.to)}`,
      "Entity limit": at(decision.entity_limit) || "Not needed",
      "Chunk limit": at(decision.chunk_limit) || noChunkLimit,
      "What held it": cause ? `${cause}${cell === null ? "" : ` (cell ${cell})`}` : "Nothing",
    }),
    element("p", "note", LIMITS),
  ];
}

/** @param {Decision} move */
const lastMoveParts = ({ tick, explanation }) => [
  element("h3", "", `Last move, on tick ${figure(tick)}`),
  element("p", "callout", explanation),
];

/** @type {(id: number, split: Split | undefined) => Node[]} */
export function splitPanel(id, split) {
  const heading = element("h2", "", `Split ${id}`);
  if (!split) {
    const absent = "It is not in the tree on this tick. A reshape replaces splits with new ones.";
    return [heading, element("p", "callout", absent), ...reshapeParts()];
  }
  const { axis, position, decision, last_move: lastMove, made_on: madeOn } = split;
  return [
    heading,
    facts({
      Position: `${axis} = ${coordinate(position)}`,
      [SIDES[axis].lower]: loadOn(split, "lower"),
      [SIDES[axis].upper]: loadOn(split, "upper"),
      "Made by a reshape": madeOn !== null && element("span", "", "On tick ", tickLink(madeOn)),
    }),
    ...(decision
      ? decisionParts(split, decision)
      : [element("p", "callout", "No round of balancing has looked at it yet.")]),
    ...(lastMove ? lastMoveParts(lastMove) : []),
  ];
}
