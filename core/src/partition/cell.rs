//! What the controller remembers of each cell.

use arrayvec::ArrayVec;

use super::config::Config;
use super::map::Map;
use super::patch;
use super::report::Report;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;

/// What a cell has loaded, and what it should have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LoadBounds {
    /// The cell's rectangle in the map.
    pub logical: Rect,
    /// What it needs now: `logical` plus the ghost margin, clipped to the space.
    pub required: Rect,
    /// What it should hold loaded: `required` plus a look-ahead to where the last applied plan
    /// wanted its splits to go, and to its rectangle in a reshape that waits for chunks.
    pub interest: Rect,
    /// What it last reported as wholly loaded, if it reports chunks.
    pub loaded: Option<Rect>,
    /// The ghost distance.
    pub ghost_margin: f32,
}

/// Load that a cell still runs but that lies in other cells, by the cell that will get it.
pub(super) type Outgoing = ArrayVec<(CellId, f32), 16>;

#[derive(Clone, Debug, Default)]
pub(super) struct CellState {
    pub(super) report: Option<Report>,
    /// The summed load, or the running average of the measured one. `apply` shifts it.
    pub(super) load: f64,
    /// Whether `load` is an average of measurements of the cell's present area.
    pub(super) is_smoothed: bool,
    pub(super) outgoing: Outgoing,
    /// The sum of the load that other cells have yet to hand to this one.
    pub(super) incoming: f64,
    /// Where the last plan wanted the cell's edges.
    pub(super) target: Option<Rect>,
    /// Its rectangle in a reshape that waits for chunks.
    pub(super) preload: Option<Rect>,
    /// The first version of the map from which the cell is known to have had no area.
    /// It is 0 if the cell never had any.
    pub(super) empty_since: Option<u64>,
    pub(super) bounds: LoadBounds,
}

impl CellState {
    pub(super) fn is_ready(&self) -> bool {
        self.report.as_ref().is_some_and(Report::is_ready)
    }

    pub(super) fn loaded(&self) -> Option<Rect> {
        self.report.as_ref()?.loaded()
    }

    pub(super) fn unloaded_area(&self) -> f64 {
        self.report.as_ref().map_or(0.0, |report| report.header.unloaded_area)
    }

    /// Whether the cell has seen that it has no area, and has handed everything over.
    pub(super) fn is_drained(&self) -> bool {
        let Some(since) = self.empty_since else { return false };
        self.report.as_ref().map_or(since == 0, |report| {
            let is_idle = report.entity_count() == 0 && report.header.pending_handoffs == 0;
            is_idle && report.map_version() >= since
        })
    }

    /// Takes a report. Measured load counts for the cell in which the load lies, not the one
    /// that runs it; otherwise slow handoffs would undo the shift that `apply` made.
    pub(super) fn take_report(&mut self, report: &Report, outgoing: Outgoing, smoothing: f32) {
        let leaving: f32 = outgoing.iter().map(|&(_, load)| load).sum();
        let sample = (f64::from(report.load() - leaving) + self.incoming).max(0.0);
        self.load = match (report.header.is_measured, self.is_smoothed) {
            (true, true) => self.load + f64::from(smoothing) * (sample - self.load),
            (true, false) => sample,
            (false, _) => report.load().into(),
        };
        self.is_smoothed = report.header.is_measured;
        self.outgoing = outgoing;
        self.report.get_or_insert_default().copy_from(report);
    }

    pub(super) fn update_bounds(&mut self, logical: Rect, map: &Map, config: &Config) {
        let with_margin = |rect: Rect| required(rect, map, config);
        let reach = logical.grown(config.look_ahead_distance());
        let ahead = self.target.map_or(logical, |target| target.clipped(reach).hull(logical));
        // The new splits follow the load while the chunks arrive, so half a chunk more is held.
        let ahead = self.preload.map_or(ahead, |it| it.grown(config.chunk_size / 2.0).hull(ahead));
        self.bounds = LoadBounds {
            logical,
            required: with_margin(logical),
            interest: with_margin(ahead),
            loaded: self.loaded(),
            ghost_margin: config.ghost_distance,
        };
        self.empty_since =
            if logical.has_area() { None } else { self.empty_since.or(Some(map.version())) };
    }
}

/// What a cell with this rectangle needs loaded.
pub(super) fn required(logical: Rect, map: &Map, config: &Config) -> Rect {
    logical.grown(config.ghost_distance).clipped(map.bounds())
}

/// The load that a report's cell, whose node is `own`, has yet to hand over.
pub(super) fn outgoing(report: &Report, map: &Map, own: usize, margin: f32) -> Outgoing {
    let mut outgoing = Outgoing::new();
    patch::locate(&report.patches, map, own, margin, |at, part| {
        let Some(leaf) = map.nodes()[at].leaf().filter(|_| at != own) else { return };
        let load = part.load * report.load();
        if let Some((_, sum)) = outgoing.iter_mut().find(|(cell, _)| *cell == leaf.id) {
            *sum += load;
        } else if !outgoing.is_full() {
            outgoing.push((leaf.id, load));
        }
    });
    outgoing
}
