//! The settings of balancing.

use std::mem::offset_of;

use worldcell::partition::{Config, Elastic, Reshaping};

use crate::abi::{Outcome, Record, Settings, init, read_optional, wc_status};
use crate::wc_bool;

/// When the number of cells should change. The gap between the two loads is the hysteresis.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_elastic {
    /// The size of this struct, which `wc_elastic_init` sets.
    pub size: u32,
    /// The fewest cells to run. Default 1.
    pub min_cells: u32,
    /// The most cells to run, not counting those that are retiring. Default 4,096.
    pub max_cells: u32,
    /// Cells are wanted while the mean load is above this. Default 0.7.
    pub add_above: f32,
    /// A cell can retire if the others' mean load would stay below this. Default 0.5.
    pub retire_below: f32,
    /// For how many rounds in a row either must hold before a plan says so. Default 10.
    pub patience_rounds: u32,
}

impl Record for wc_elastic {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_elastic {}

impl Default for wc_elastic {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            min_cells: 1,
            max_cells: 4096,
            add_above: 0.7,
            retire_below: 0.5,
            patience_rounds: 10,
        }
    }
}

impl From<wc_elastic> for Elastic {
    fn from(elastic: wc_elastic) -> Self {
        Self::new()
            .min_cells(elastic.min_cells as usize)
            .max_cells(elastic.max_cells as usize)
            .add_above(elastic.add_above)
            .retire_below(elastic.retire_below)
            .patience_rounds(elastic.patience_rounds)
    }
}

/// When a subtree is worth replacing with one of another shape, to save ghosts.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_reshaping {
    /// The size of this struct, which `wc_reshaping_init` sets.
    pub size: u32,
    /// The least fraction of the subtree's ghosts to save. Default 0.25.
    pub min_saving: f32,
    /// The most extra handoffs to pay for each ghost saved. Default 2.
    pub handoffs_per_ghost: f32,
    /// For how many rounds in a row a shape must be worth it. Default 20.
    pub patience_rounds: u32,
}

impl Record for wc_reshaping {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_reshaping {}

impl Default for wc_reshaping {
    fn default() -> Self {
        let size = size_of::<Self>() as u32;
        Self { size, min_saving: 0.25, handoffs_per_ghost: 2.0, patience_rounds: 20 }
    }
}

impl From<wc_reshaping> for Reshaping {
    fn from(reshaping: wc_reshaping) -> Self {
        Self::new()
            .min_saving(reshaping.min_saving)
            .handoffs_per_ghost(reshaping.handoffs_per_ghost)
            .patience_rounds(reshaping.patience_rounds)
    }
}

/// How a space is balanced.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_partition_config {
    /// The size of this struct, which `wc_partition_config_init` sets.
    pub size: u32,
    /// How far past its borders a cell sees, and so needs chunks. Default 500.
    pub ghost_distance: f32,
    /// What each ghost adds to a cell's summed load. Default 0.
    pub ghost_load: f32,
    /// How far past a border an entity goes before it is offloaded. Default 1.
    pub offload_margin: f32,
    /// The weight of each new measured load in the running average. Default 0.05.
    pub smoothing: f32,
    /// Splits rest while the busiest cell is within this fraction of the mean. Default 0.05.
    pub tolerance: f32,
    /// No round raises a cell's load above this, or 1.1 times the mean if that is higher. Default
    /// 0.85.
    pub safety_bound: f32,
    /// Whether `max_shed` is used. Default false.
    pub has_max_shed: wc_bool,
    /// The most load that one cell sheds in a round.
    pub max_shed: f32,
    /// Whether every split is treated as pinned. Default false.
    pub fixed_splits: wc_bool,
    /// Whether a cell that reports its chunks grows only where they are loaded. Default true.
    pub chunk_limit: wc_bool,
    /// The side of a chunk. Default 512.
    pub chunk_size: f32,
    /// Whether `look_ahead` is used. Default false: two chunks, or the ghost distance if that is
    /// more.
    pub has_look_ahead: wc_bool,
    /// How far a cell loads ahead of a split that wants to move.
    pub look_ahead: f32,
    /// Whether splits move to even out the unloaded area. Default false.
    pub balance_unloaded: wc_bool,
    /// Leave it as it is.
    pub reserved: u32,
    /// Makes plans say when a cell is wanted and when one can retire. Default null.
    pub elastic: *const wc_elastic,
    /// Lets plans replace a subtree with one whose splits pass fewer entities. Default null.
    pub reshaping: *const wc_reshaping,
}

impl Record for wc_partition_config {
    const EARLIER_SIZES: &[usize] = &[offset_of!(Self, reshaping)];
}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_partition_config {}

impl Default for wc_partition_config {
    fn default() -> Self {
        Self {
            size: size_of::<Self>() as u32,
            ghost_distance: 500.0,
            ghost_load: 0.0,
            offload_margin: 1.0,
            smoothing: 0.05,
            tolerance: 0.05,
            safety_bound: 0.85,
            has_max_shed: 0,
            max_shed: 0.0,
            fixed_splits: 0,
            chunk_limit: 1,
            chunk_size: 512.0,
            has_look_ahead: 0,
            look_ahead: 0.0,
            balance_unloaded: 0,
            reserved: 0,
            elastic: std::ptr::null(),
            reshaping: std::ptr::null(),
        }
    }
}

impl wc_partition_config {
    pub(crate) unsafe fn build(self) -> Outcome<Config> {
        let mut config = Config::new()
            .ghost_distance(self.ghost_distance)
            .ghost_load(self.ghost_load)
            .offload_margin(self.offload_margin)
            .smoothing(self.smoothing)
            .tolerance(self.tolerance)
            .safety_bound(self.safety_bound)
            .fixed_splits(self.fixed_splits != 0)
            .chunk_limit(self.chunk_limit != 0)
            .chunk_size(self.chunk_size)
            .balance_unloaded(self.balance_unloaded != 0);
        if self.has_max_shed != 0 {
            config = config.max_shed(self.max_shed);
        }
        if self.has_look_ahead != 0 {
            config = config.look_ahead(self.look_ahead);
        }
        if let Some(elastic) = read_optional(self.elastic)? {
            config = config.elastic(elastic.into());
        }
        if let Some(reshaping) = read_optional(self.reshaping)? {
            config = config.reshaping(reshaping.into());
        }
        Ok(config)
    }
}

/// Fills a `wc_partition_config` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_partition_config_init(
    config: *mut wc_partition_config,
    size: usize,
) -> wc_status {
    init(config, size)
}

/// Fills a `wc_elastic` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_elastic_init(elastic: *mut wc_elastic, size: usize) -> wc_status {
    init(elastic, size)
}

/// Fills a `wc_reshaping` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_reshaping_init(reshaping: *mut wc_reshaping, size: usize) -> wc_status {
    init(reshaping, size)
}

#[cfg(test)]
#[test]
fn the_defaults_are_rusts() {
    // SAFETY: The default's pointer is null.
    assert_eq!(unsafe { wc_partition_config::default().build() }.unwrap(), Config::new());
    assert_eq!(Elastic::from(wc_elastic::default()), Elastic::new());
    assert_eq!(Reshaping::from(wc_reshaping::default()), Reshaping::new());
}
