//! The settings of a space's controller and scanners.

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_CELLS, MAX_DISTANCE, MAX_ENTITY_LOAD};

/// How a space is balanced. [`Controller::new`](super::Controller::new) and
/// [`Scanner::new`](super::Scanner::new) check it.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Config {
    pub(crate) ghost_distance: f32,
    pub(crate) ghost_load: f32,
    pub(crate) offload_margin: f32,
    pub(super) smoothing: f32,
    pub(super) tolerance: f32,
    pub(super) safety_bound: f32,
    pub(super) max_shed: Option<f32>,
    pub(super) fixed_splits: bool,
    pub(super) chunk_limit: bool,
    pub(super) chunk_size: f32,
    look_ahead: Option<f32>,
    pub(super) balance_unloaded: bool,
    pub(super) elastic: Option<Elastic>,
    pub(super) reshaping: Option<Reshaping>,
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

impl Config {
    /// The defaults: splits balance themselves, and the number of cells is left to the host.
    pub const fn new() -> Self {
        Self {
            ghost_distance: 500.0,
            ghost_load: 0.0,
            offload_margin: 1.0,
            smoothing: 0.05,
            tolerance: 0.05,
            safety_bound: 0.85,
            max_shed: None,
            fixed_splits: false,
            chunk_limit: true,
            chunk_size: 512.0,
            look_ahead: None,
            balance_unloaded: false,
            elastic: None,
            reshaping: None,
        }
    }

    /// How far past its borders a cell sees, and so needs chunks. Default 500.
    pub fn ghost_distance(self, ghost_distance: f32) -> Self {
        Self { ghost_distance, ..self }
    }

    /// What each ghost adds to a cell's summed load. Default 0.
    pub fn ghost_load(self, ghost_load: f32) -> Self {
        Self { ghost_load, ..self }
    }

    /// How far past a border an entity goes before it is offloaded. Default 1.
    pub fn offload_margin(self, offload_margin: f32) -> Self {
        Self { offload_margin, ..self }
    }

    /// The weight of each new measured load in the running average; 1 is no smoothing.
    /// Default 0.05.
    pub fn smoothing(self, smoothing: f32) -> Self {
        Self { smoothing, ..self }
    }

    /// Splits rest while the busiest cell is within this fraction of the mean. Default 0.05.
    pub fn tolerance(self, tolerance: f32) -> Self {
        Self { tolerance, ..self }
    }

    /// No round raises a cell's predicted load above this, or 1.1 × the mean if that is higher.
    /// Default 0.85.
    pub fn safety_bound(self, safety_bound: f32) -> Self {
        Self { safety_bound, ..self }
    }

    /// The most load that one cell sheds in a round. By default there is no cap.
    pub fn max_shed(self, load: f32) -> Self {
        Self { max_shed: Some(load), ..self }
    }

    /// Treats every split as pinned, so that only an operator moves it. Default off.
    pub fn fixed_splits(self, fixed_splits: bool) -> Self {
        Self { fixed_splits, ..self }
    }

    /// Whether a cell that reports its chunks grows only where they are loaded. Default on.
    pub fn chunk_limit(self, chunk_limit: bool) -> Self {
        Self { chunk_limit, ..self }
    }

    /// The side of a chunk: the step of [`Self::balance_unloaded`]. Default 512.
    pub fn chunk_size(self, chunk_size: f32) -> Self {
        Self { chunk_size, ..self }
    }

    /// How far a cell loads ahead of a split that wants to move. Default: two chunks, or the
    /// ghost distance if that is more.
    pub fn look_ahead(self, distance: f32) -> Self {
        Self { look_ahead: Some(distance), ..self }
    }

    /// Whether, while chunks are missing, splits move to even out the unloaded area. The chunk
    /// limit does not bind these steps, and a round in which none helps evens out load. Default off.
    pub fn balance_unloaded(self, balance_unloaded: bool) -> Self {
        Self { balance_unloaded, ..self }
    }

    /// Makes plans say when a cell is wanted and when one can retire.
    pub fn elastic(self, elastic: Elastic) -> Self {
        Self { elastic: Some(elastic), ..self }
    }

    /// Lets plans replace a subtree with one whose splits pass fewer entities. Default off.
    pub fn reshaping(self, reshaping: Reshaping) -> Self {
        Self { reshaping: Some(reshaping), ..self }
    }

    pub(super) fn look_ahead_distance(&self) -> f32 {
        self.look_ahead.unwrap_or(self.ghost_distance.max(2.0 * self.chunk_size))
    }

    pub(super) fn check(&self) -> Result<()> {
        check::distance("ghost_distance", self.ghost_distance)?;
        check::distance("offload_margin", self.offload_margin)?;
        check::within("ghost_load", self.ghost_load, 0.0..=MAX_ENTITY_LOAD, "from 0 to 1000")?;
        check::non_negative("tolerance", self.tolerance)?;
        let above_zero = |name, value, max, expected| {
            check::within(name, value, f32::MIN_POSITIVE..=max, expected).map(drop)
        };
        above_zero("smoothing", self.smoothing, 1.0, "more than 0, up to 1")?;
        for (name, load) in [("safety_bound", Some(self.safety_bound)), ("max_shed", self.max_shed)]
        {
            load.map_or(Ok(()), |load| above_zero(name, load, f32::MAX, "finite and more than 0"))?;
        }
        for (name, length) in
            [("chunk_size", Some(self.chunk_size)), ("look_ahead", self.look_ahead)]
        {
            let expected = "more than 0, up to 3e7";
            length.map_or(Ok(()), |length| above_zero(name, length, MAX_DISTANCE, expected))?;
        }
        self.reshaping.as_ref().map_or(Ok(()), Reshaping::check)?;
        self.elastic.as_ref().map_or(Ok(()), Elastic::check)
    }
}

/// When the number of cells should change. The gap between the two loads is the hysteresis.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Elastic {
    pub(super) min_cells: usize,
    pub(super) max_cells: usize,
    pub(super) add_above: f32,
    pub(super) retire_below: f32,
    pub(super) patience_rounds: u32,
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

    fn check(&self) -> Result<()> {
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

/// When a subtree is worth replacing with one of another shape, to save ghosts.
///
/// A handoff is *extra* if the same plan would not make it by moving splits alone.
///
/// ```
/// use worldcell::partition::{Config, Reshaping};
///
/// let config = Config::new().ghost_distance(112.0).reshaping(Reshaping::new().min_saving(0.4));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Reshaping {
    pub(super) min_saving: f32,
    pub(super) handoffs_per_ghost: f32,
    pub(super) patience_rounds: u32,
}

impl Default for Reshaping {
    fn default() -> Self {
        Self::new()
    }
}

impl Reshaping {
    /// The defaults.
    pub const fn new() -> Self {
        Self { min_saving: 0.25, handoffs_per_ghost: 2.0, patience_rounds: 20 }
    }

    /// The least fraction of the subtree's ghosts to save. This is the hysteresis. It applies in
    /// full if all the handoffs are extra, and in proportion if fewer are, down to a fifth.
    /// Default 0.25.
    pub fn min_saving(self, min_saving: f32) -> Self {
        Self { min_saving, ..self }
    }

    /// The most extra handoffs to pay for each ghost saved. Default 2.
    pub fn handoffs_per_ghost(self, handoffs_per_ghost: f32) -> Self {
        Self { handoffs_per_ghost, ..self }
    }

    /// For how many rounds in a row a shape must be worth it before it is taken. There is no wait
    /// if at least half its handoffs would be made anyway. Default 20.
    pub fn patience_rounds(self, patience_rounds: u32) -> Self {
        Self { patience_rounds, ..self }
    }

    fn check(&self) -> Result<()> {
        check::fraction("min_saving", self.min_saving)?;
        check::non_negative("handoffs_per_ghost", self.handoffs_per_ghost).map(drop)
    }
}
