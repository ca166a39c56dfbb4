//! Where the load lies under the present map, and what each subtree can take.

use super::inputs::Inputs;
use crate::base::ids::CellId;
use crate::partition::map::Kind;
use crate::partition::patch::{self, Patch};

/// How far above the mean load the safety bound is at least.
const HEADROOM: f64 = 1.1;

/// A patch, and the node of the cell that has it once the handoffs now due are done.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) patch: Patch,
    pub(super) home: u32,
}

/// Sums over the cells of one subtree.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub(super) load: f64,
    /// The part of `load` that is in no patch, which no split can move.
    pub(super) fixed_load: f64,
    /// The entities whose load it is, if all in a cell weigh the same.
    pub(super) entities: f64,
    pub(super) busiest: f64,
    /// The most load that the safety bound allows.
    pub(super) capacity: f64,
    /// The cells that should carry load: all but those that are retiring or still starting.
    pub(super) working_cells: u32,
    /// Whether a working cell has no area yet.
    pub(super) has_newcomer: bool,
    /// Whether a retiring cell still has area.
    pub(super) has_retiring: bool,
    /// A cell with area that has never reported.
    pub(super) unreported: Option<CellId>,
}

impl Totals {
    fn plus(self, other: Self) -> Self {
        Self {
            load: self.load + other.load,
            fixed_load: self.fixed_load + other.fixed_load,
            entities: self.entities + other.entities,
            busiest: self.busiest.max(other.busiest),
            capacity: self.capacity + other.capacity,
            working_cells: self.working_cells + other.working_cells,
            has_newcomer: self.has_newcomer || other.has_newcomer,
            has_retiring: self.has_retiring || other.has_retiring,
            unreported: self.unreported.or(other.unreported),
        }
    }

    /// How many entities some of its load stands for.
    pub(super) fn entities_in(&self, load: f64) -> f64 {
        if self.load > 0.0 { self.entities * load / self.load } else { 0.0 }
    }

    /// Whether a cell must gain or lose area however even the load is.
    pub(super) fn is_changing(self) -> bool {
        self.has_newcomer || self.has_retiring
    }
}

#[derive(Debug, Default)]
pub(super) struct Loads {
    pub(super) pieces: Vec<Piece>,
    /// One for each node.
    pub(super) totals: Vec<Totals>,
    pub(super) safety_bound: f64,
    /// The load of each working cell if all were even.
    pub(super) fair_load: f64,
}

impl Loads {
    pub(super) fn gather(&mut self, inputs: Inputs<'_>) {
        self.locate_patches(inputs);
        self.match_smoothed_loads(inputs);
        self.sum_subtrees(inputs);
    }

    /// A cell or side with less room than this takes nothing, or its splits would creep.
    pub(super) fn least_room(&self) -> f64 {
        0.01 * self.safety_bound
    }

    /// Load counts where it lies, not where it runs. So a plan made while handoffs are under way,
    /// or from reports of an older map, does not move the same load twice.
    fn locate_patches(&mut self, inputs: Inputs<'_>) {
        let Self { pieces, totals, .. } = self;
        pieces.clear();
        totals.clear();
        totals.resize(inputs.map.nodes().len(), Totals::default());
        for (at, state) in inputs.states() {
            let Some(report) = &state.report else { continue };
            // One measurement of 0 must not erase the shape that the smoothed load is given.
            let load = if state.is_smoothed { report.load().max(1e-6) } else { report.load() };
            let margin = inputs.config.offload_margin;
            patch::locate(&report.patches, inputs.map, at, margin, |home, share| {
                let patch = Patch { load: share.load * load, ..share };
                totals[home].load += f64::from(patch.load);
                totals[home].entities += f64::from(share.load) * report.entity_count() as f64;
                pieces.push(Piece { patch, home: home as u32 });
            });
        }
    }

    fn match_smoothed_loads(&mut self, inputs: Inputs<'_>) {
        if inputs.cells.iter().any(|state| state.is_smoothed) {
            for run in self.pieces.chunk_by_mut(|a, b| a.home == b.home) {
                let (home, found) = (run[0].home as usize, self.totals[run[0].home as usize].load);
                let state = inputs.map.nodes()[home].leaf().map(|leaf| inputs.state(leaf.id));
                let Some(state) = state.filter(|it| it.is_smoothed && found > 0.0) else {
                    continue;
                };
                for Piece { patch, .. } in run {
                    patch.load = (f64::from(patch.load) / found * state.load) as f32;
                }
            }
        }
        for (at, state) in inputs.states() {
            let totals = &mut self.totals[at];
            if state.is_smoothed {
                totals.fixed_load = if totals.load > 0.0 { 0.0 } else { state.load };
                totals.load = state.load;
            } else if let Some(report) = state.report.as_ref().filter(|it| it.patches.is_empty()) {
                totals.fixed_load = report.load().into();
                totals.load += totals.fixed_load;
            }
        }
    }

    fn sum_subtrees(&mut self, inputs: Inputs<'_>) {
        let nodes = inputs.map.nodes();
        let running =
            inputs.states().filter(|&(at, state)| nodes[at].has_area() || state.is_ready());
        let (cells, load) = running
            .fold((0.0, 0.0), |(cells, load), (at, _)| (cells + 1.0, load + self.totals[at].load));
        self.safety_bound = f64::from(inputs.config.safety_bound).max(HEADROOM * load / cells);

        for (at, node) in nodes.iter().enumerate().rev() {
            self.totals[at] = match node.kind {
                Kind::Branch(_) => {
                    let [lower, upper] = inputs.map.children(at);
                    self.totals[lower].plus(self.totals[upper])
                }
                Kind::Leaf(leaf) => {
                    let (state, Totals { load, fixed_load, entities, .. }) =
                        (inputs.state(leaf.id), self.totals[at]);
                    let may_grow = state.is_ready() && !leaf.retiring;
                    Totals {
                        load,
                        fixed_load,
                        entities,
                        busiest: load,
                        capacity: if may_grow { load.max(self.safety_bound) } else { load },
                        working_cells: u32::from(may_grow || (node.has_area() && !leaf.retiring)),
                        has_newcomer: may_grow && !node.has_area(),
                        has_retiring: leaf.retiring && node.has_area(),
                        unreported: (node.has_area() && state.report.is_none()).then_some(leaf.id),
                    }
                }
            };
        }
        self.fair_load = self.totals[0].load / f64::from(self.totals[0].working_cells.max(1));
    }
}

/// Whether a load is over a limit by more than the rounding of its patches.
pub(super) fn exceeds(load: f64, limit: f64) -> bool {
    load > limit * (1.0 + 1e-6)
}

pub(super) fn reserve<T>(items: &mut Vec<T>, capacity: usize) {
    items.reserve(capacity.saturating_sub(items.len()));
}
