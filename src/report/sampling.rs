//! How much of a run fits in a page.

use std::borrow::Cow;

use serde::Serialize;

use crate::json::Id;
use crate::session::Session;

/// The most that packed snapshots may take. In Base64, with the rest of the page, it is under 20 MB.
pub(super) const LIMIT_BYTES: usize = 13_500_000;
/// What the sample is planned to take. Sizes are estimates, hence the room up to the limit.
const PLANNED_BYTES: u64 = 11_000_000;

const MAX_SNAPSHOTS: u64 = 1_000;
const DOTS_IN_ALL: u64 = 1_200_000;
/// Fewer would hide a world's shape, so ticks are skipped instead.
const MIN_DOTS: u64 = 4_000;
/// More would not draw smoothly.
const MAX_DOTS: u64 = 20_000;
const MAX_VIEW_ROWS: u64 = 40_000;
/// The most entities listed for one witness.
pub(super) const MAX_ROWS: usize = 2_000;
const MAX_ID_CHARS: usize = 80;

// Packed sizes: a position; an entity in one view; its id and position, which all views share.
const DOT_BYTES: u64 = 4;
const ROW_BYTES: u64 = 2;
const SEEN_BYTES: u64 = 7;

#[derive(Debug, Serialize)]
pub(super) struct Sampling {
    pub(super) grid: Grid,
    /// The share of entities that the map draws.
    entity_share: f64,
    #[serde(skip)]
    pub(super) snapshots: u64,
    /// Entities in the followed witnesses' views, summed over one snapshot.
    #[serde(skip)]
    pub(super) view_rows: usize,
}

impl Sampling {
    pub(super) fn for_session(session: &Session) -> Self {
        let settings = &session.settings;
        let entities = match &session.trace {
            Some(trace) => trace.peak_entities() as u64,
            None => settings.scenario.entities().into(),
        };
        let bounds = settings.bounds;
        let side = (bounds.max_x - bounds.min_x).max(bounds.max_y - bounds.min_y);
        Self::new(entities, session.total_ticks(), Grid::new(side, settings.radius()))
    }

    fn new(entities: u64, ticks: u64, grid: Grid) -> Self {
        let entities = entities.max(1);
        let affordable = (DOTS_IN_ALL / entities.min(MIN_DOTS)).min(MAX_SNAPSHOTS);
        let snapshots = ticks.div_ceil(ticks.div_ceil(affordable).max(1)).max(1);
        let dots = (DOTS_IN_ALL / snapshots).min(MAX_DOTS).min(entities);

        // In a small world the views overlap; in a large one each row is another entity.
        let view_bytes = PLANNED_BYTES / snapshots - dots * DOT_BYTES;
        let overlapping = view_bytes.saturating_sub(entities * SEEN_BYTES) / ROW_BYTES;
        let apart = view_bytes / (ROW_BYTES + SEEN_BYTES);
        let view_rows = overlapping.max(apart).min(MAX_VIEW_ROWS) as usize;
        Self { grid, entity_share: dots as f64 / entities as f64, snapshots, view_rows }
    }

    /// It depends on the key alone, so dots do not flicker from tick to tick.
    pub(super) fn draws(&self, key: u64) -> bool {
        scatter(key) as f64 <= self.entity_share * u64::MAX as f64
    }
}

/// Spreads consecutive keys evenly over all of `u64`, in golden-ratio steps.
pub(super) fn scatter(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Positions are stored as whole multiples of a power of ten.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Grid {
    steps_per_unit: f64,
}

impl Grid {
    /// Fine enough for the whole world, and for one view, to fill a screen.
    fn new(side: f32, radius: f32) -> Self {
        let (side, radius) = (f64::from(side), f64::from(radius));
        let step = (side / 2_000.0).min(radius / 100.0).max(side / 1e8).max(1e-30);
        Self { steps_per_unit: 10_f64.powi(-step.log10().floor() as i32) }
    }

    pub(super) fn steps(self, length: f32) -> i64 {
        (f64::from(length) * self.steps_per_unit).round() as i64
    }

    pub(super) fn round(self, length: f32) -> f32 {
        (self.steps(length) as f64 / self.steps_per_unit) as f32
    }
}

/// A trace's ids may be of any length, and every snapshot repeats them.
pub(super) fn clipped_id(session: &Session, key: u64) -> Cow<'_, str> {
    match session.id(key) {
        Id::Generated(key) => key.to_string().into(),
        Id::Recorded(id) => match id.char_indices().nth(MAX_ID_CHARS) {
            Some((end, _)) => format!("{}…", &id[..end]).into(),
            None => id.into(),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(entities: u64, ticks: u64) -> (u64, usize) {
        let sampling = Sampling::new(entities, ticks, Grid::new(1.0, 1.0));
        (sampling.snapshots, (0..entities).filter(|&key| sampling.draws(key)).count())
    }

    #[test]
    fn a_small_run_is_kept_whole() {
        assert_eq!(drawn(1_200, 1_000), (1_000, 1_200));
        assert_eq!(drawn(20_000, 60), (60, 20_000));
        assert_eq!(drawn(0, 0), (1, 0));
    }

    #[test]
    fn a_large_run_loses_entities_first_and_then_ticks() {
        for (ticks, snapshots, dots) in [(100, 100, 12_000), (100_000_000, 300, 4_000)] {
            let found = drawn(100_000, ticks);
            assert!(found.0 == snapshots && found.1.abs_diff(dots) < 10, "{found:?}");
        }
    }

    #[test]
    fn the_grid_suits_the_scale_of_the_world() {
        assert_eq!(Grid::new(8_000.0, 100.0).round(-2_731.445_3), -2_731.0);
        assert_eq!(Grid::new(12.0, 3.0).round(1.234_56), 1.235);
        assert_eq!(Grid::new(2e7, 0.0).steps(1e7), 100_000_000);
    }
}
