//! Adding up what a running space reports.

use std::collections::BTreeMap;
use std::time::Instant;

use worldcell_sim::Recorder;

use super::messages::{Overview, Progress};

/// Measurements from the end of the warm-up to the scenario's last tick.
#[derive(Default)]
pub(super) struct Tally {
    /// When its first and its latest tick were heard of.
    pub(super) span: Option<(Instant, Instant)>,
    has_ended: bool,
    pub(super) ticks: u64,
    pub(super) ghosts: u64,
    pub(super) visible_pairs: u64,
    pub(super) ghost_updates: u64,
    pub(super) bytes_sent: u64,
    pub(super) tick_micros: Recorder,
    pub(super) handoff_micros: Recorder,
    /// By coordinator: the cells that died under it, and the entities lost.
    pub(super) losses: BTreeMap<u64, (u64, u64)>,
}

impl Tally {
    pub(super) fn add_overview(&mut self, overview: &Overview) {
        self.losses.insert(overview.coordinator, (overview.died, overview.lost));
    }

    pub(super) fn add_tick<'a>(
        &mut self,
        cells: impl Iterator<Item = &'a Progress>,
        is_last: bool,
    ) {
        let now = Instant::now();
        self.span = Some((self.span.map_or(now, |(start, _)| start), now));
        self.has_ended = is_last;
        self.ticks += 1;
        for cell in cells {
            self.ghosts = self.ghosts.saturating_add(cell.ghosts as u64);
            self.visible_pairs = self.visible_pairs.saturating_add(cell.visible_pairs);
        }
    }

    pub(super) fn add_progress(&mut self, now: &Progress, before: Option<&Progress>) {
        if self.span.is_none() || self.has_ended {
            return;
        }
        self.tick_micros.record(now.tick_micros);
        now.handoff_micros.iter().for_each(|&micros| self.handoff_micros.record(micros));
        let since =
            |total: fn(&Progress) -> u64| total(now).saturating_sub(before.map_or(0, total));
        self.ghost_updates = self.ghost_updates.saturating_add(since(|it| it.ghost_updates));
        self.bytes_sent = self.bytes_sent.saturating_add(since(|it| it.bytes_sent));
    }
}
