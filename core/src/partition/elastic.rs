//! When a space wants another cell or can spare one, and where a new cell goes.

use std::fmt;
use std::mem::{Discriminant, discriminant};

use super::config::Config;
use super::map::{Leaf, Node, Side};
use super::planner::Inputs;
use super::report::Report;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::geometry::Axis;
use crate::base::ids::CellId;
use crate::base::limits::{MAX_CELLS, MAX_SPLIT_DEPTH};

/// When the number of cells should change. The gap between the two loads is the hysteresis.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Elastic {
    min_cells: usize,
    max_cells: usize,
    add_above: f32,
    retire_below: f32,
    patience_rounds: u32,
}

impl Default for Elastic {
    fn default() -> Self {
        Self::new()
    }
}

impl Elastic {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            min_cells: 1,
            max_cells: MAX_CELLS,
            add_above: 0.7,
            retire_below: 0.5,
            patience_rounds: 10,
        }
    }

    /// The fewest cells to run. Default 1.
    pub fn min_cells(self, min_cells: usize) -> Self {
        Self { min_cells, ..self }
    }

    /// The most cells to run, not counting those that are retiring. Default 4,096.
    pub fn max_cells(self, max_cells: usize) -> Self {
        Self { max_cells, ..self }
    }

    /// Cells are wanted while the mean load is above this. Default 0.7.
    pub fn add_above(self, add_above: f32) -> Self {
        Self { add_above, ..self }
    }

    /// A cell can retire if the mean load of the others would stay below this. Default 0.5.
    pub fn retire_below(self, retire_below: f32) -> Self {
        Self { retire_below, ..self }
    }

    /// For how many rounds in a row either must hold before a plan says so. Default 10.
    pub fn patience_rounds(self, patience_rounds: u32) -> Self {
        Self { patience_rounds, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        check::count("cells", self.max_cells, MAX_CELLS)?;
        if !(1..=self.max_cells).contains(&self.min_cells) {
            return Err(Error::invalid("min_cells", self.min_cells as f64, "from 1 to max_cells"));
        }
        let positive = f32::MIN_POSITIVE..=f32::MAX;
        check::within("add_above", self.add_above, positive, "finite and more than 0")?;
        let lower = 0.0..=self.add_above.next_down();
        check::within("retire_below", self.retire_below, lower, "from 0 to below add_above")?;
        Ok(())
    }
}

/// What the host should do about the number of cells. Plans repeat it until the host acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// Start this many processes, and call [`add_cell`](super::Controller::add_cell) for each.
    AddCells(usize),
    /// Call [`retire_cell`](super::Controller::retire_cell), and stop the process once a plan
    /// deletes the cell.
    Retire(CellId),
    /// The load is back: call [`cancel_retirement`](super::Controller::cancel_retirement).
    CancelRetirement(CellId),
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddCells(1) => write!(f, "one more cell is wanted"),
            Self::AddCells(cells) => write!(f, "{cells} more cells are wanted"),
            Self::Retire(cell) => write!(f, "cell {cell} can retire"),
            Self::CancelRetirement(cell) => write!(f, "cell {cell} is wanted again"),
        }
    }
}

/// For how many applied plans in a row the same kind of advice has been due.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Streak(Option<(Discriminant<Advice>, u32)>);

impl Streak {
    fn rounds_with(self, advice: Advice) -> u32 {
        let same = self.0.filter(|&(kind, _)| kind == discriminant(&advice));
        same.map_or(1, |(_, rounds)| rounds.saturating_add(1))
    }

    pub(super) fn is_ripe(self, advice: Advice, config: &Config) -> bool {
        config.elastic.as_ref().is_some_and(|it| self.rounds_with(advice) >= it.patience_rounds)
    }

    pub(super) fn extend(&mut self, advice: Option<Advice>) {
        self.0 = advice.map(|advice| (discriminant(&advice), self.rounds_with(advice)));
    }
}

/// The advice that the present load calls for, before any patience.
pub(super) fn pressure(inputs: Inputs<'_>, total_load: f64) -> Option<Advice> {
    let (map, elastic) = (inputs.map, inputs.config.elastic.as_ref()?);
    let add_above = f64::from(elastic.add_above);
    // More cells cannot help with load on one point, so a point asks for one cell at most.
    let reports =
        inputs.cells.iter().filter_map(|state| Some((state.report.as_ref()?, state.load)));
    let excess = reports.flat_map(|(report, load)| {
        let points = report.patches.iter().filter(|patch| patch.rect.is_point());
        points.map(move |point| (f64::from(point.load) * load - add_above).max(0.0))
    });
    let demand = total_load - excess.sum::<f64>();
    let wanted = (demand / add_above - 1e-3).ceil() as usize;
    let wanted = wanted.clamp(elastic.min_cells, elastic.max_cells);

    let staying = map.cells().filter(|&cell| !map.is_retiring(cell)).count();
    let retiring = map.cells().find(|&cell| map.is_retiring(cell));
    if wanted > staying {
        return Some(retiring.map_or(Advice::AddCells(wanted - staying), Advice::CancelRetirement));
    }
    let is_idle = demand < f64::from(elastic.retire_below) * (staying - 1) as f64;
    let has_spare = staying > elastic.max_cells || (staying > elastic.min_cells && is_idle);
    if has_spare && retiring.is_none() { spare(inputs).map(Advice::Retire) } else { None }
}

/// The cell that is cheapest to lose: one without area, or else the lightest of the deepest, which
/// keeps the tree shallow. A cell behind a pinned split could never finish.
fn spare(inputs: Inputs<'_>) -> Option<CellId> {
    let nodes = inputs.map.nodes();
    let is_free =
        |node: &Node| node.branch().is_some_and(|it| !it.pinned) && !inputs.config.fixed_splits;
    let free_splits = (0..nodes.len()).filter(|&at| is_free(&nodes[at]));
    let children = free_splits.flat_map(|at| inputs.map.children(at)).map(|at| &nodes[at]);
    let cost = |(leaf, node): &(Leaf, &Node)| {
        (node.has_area(), MAX_SPLIT_DEPTH - node.depth, inputs.state(leaf.id).load.to_bits())
    };
    children.filter_map(|node| Some((node.leaf()?, node))).min_by_key(cost).map(|(leaf, _)| leaf.id)
}

/// Where a new cell goes: beside which node, across which axis, and on which side.
///
/// The walk from the root follows the load per cell. Where that is about even it takes the side
/// with fewer cells, so that cells added together spread out and the tree stays shallow.
pub(super) fn site(inputs: Inputs<'_>) -> (usize, Axis, Side) {
    let (map, nodes) = (inputs.map, inputs.map.nodes());
    let census = |at| {
        let staying = map.leaves_under(at).filter(|(leaf, _)| !leaf.retiring);
        staying.fold((0.0, 0.0), |(cells, load), (leaf, _)| {
            (cells + 1.0, load + inputs.state(leaf.id).load)
        })
    };
    let (mut at, mut donor) = (0, 0);
    // How often cells that are still starting will halve the donor's load on each axis.
    let mut halvings = [0, 0];
    while let Some(branch) = nodes[at].branch() {
        let children = map.children(at);
        let [(lower_cells, lower_load), (upper_cells, upper_load)] = children.map(census);
        let (lower, upper) = (lower_load * upper_cells, upper_load * lower_cells);
        let is_settled = children.iter().all(|&child| nodes[child].has_area());
        let is_upper = if lower_cells == 0.0 || upper_cells == 0.0 {
            lower_cells == 0.0
        } else if lower_cells == upper_cells
            || (is_settled && lower.max(upper) > 1.2 * lower.min(upper))
        {
            upper > lower
        } else {
            upper_cells < lower_cells
        };
        at = children[usize::from(is_upper)];
        donor = if nodes[at].has_area() { at } else { donor };
        halvings[branch.axis as usize] += i32::from(!is_settled);
    }
    if nodes[at].depth >= MAX_SPLIT_DEPTH {
        let leaves = map.leaves().iter().map(|&(_, at)| at);
        at = leaves.min_by_key(|&at| nodes[at].depth).unwrap_or(at);
    }

    let states = map.leaves_under(donor).map(|(leaf, _)| inputs.state(leaf.id));
    let report = states.max_by(|a, b| a.load.total_cmp(&b.load)).and_then(|it| it.report.as_ref());
    let rect = nodes[donor].rect;
    let [x, y] = [Axis::X, Axis::Y].map(|axis| {
        let (min, max) = rect.span(axis);
        let (mean, spread) = spread(report, axis).unwrap_or((min.midpoint(max), max - min));
        let side = if mean < min.midpoint(max) { Side::Lower } else { Side::Upper };
        (spread * 0.5f32.powi(halvings[axis as usize]), (at, axis, side))
    });
    if x.0 >= y.0 { x.1 } else { y.1 }
}

/// The mean of a report's load on one axis, and its mean distance from there.
fn spread(report: Option<&Report>, axis: Axis) -> Option<(f32, f32)> {
    let patches = &report.filter(|report| !report.patches.is_empty())?.patches;
    let centres = patches.iter().map(|patch| {
        let (min, max) = patch.rect.span(axis);
        (min.midpoint(max), patch.load)
    });
    let mean: f32 = centres.clone().map(|(centre, share)| centre * share).sum();
    Some((mean, centres.map(|(centre, share)| (centre - mean).abs() * share).sum()))
}
