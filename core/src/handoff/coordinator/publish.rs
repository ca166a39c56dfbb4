//! Moves eras on, and keeps every cell supplied with the cluster state and the map.

use super::contact::Admission;
use super::event::CoordinatorEvent;
use super::state::Coordinator;
use crate::base::ids::CellId;
use crate::handoff::era::{ERAS_TO_SETTLE, has_area};
use crate::handoff::wire::{CoordinatorRecord, Edition, VERSIONS};

impl Coordinator {
    pub(super) fn advance_era(&mut self) {
        let era = self.cluster.era;
        if self.recovery.is_some()
            || self.now - self.era_started_at < self.config.resend_after
            || !self.every_cell(|contact| contact.heartbeat.finished_era >= era)
        {
            return;
        }
        self.era_started_at = self.now;
        self.clock.era = self.clock.era.max(era + 1);
        // Every cell now has a cluster state without them, so no later coordinator can want these.
        for (cell, _) in self.departed.extract_if(.., |&mut (_, left_in)| left_in < era) {
            self.events.push_back(CoordinatorEvent::CheckpointObsolete { cell });
        }
        if self.clock.era >= self.recovered_in_era + ERAS_TO_SETTLE {
            self.departed.extend(self.cluster.dead.drain(..).map(|cell| (CellId(cell), era)));
            self.dead.clear();
        }
        if self.cluster.dead.is_empty() {
            self.cluster.unsettled_from = (self.clock.era + 1).saturating_sub(ERAS_TO_SETTLE);
        }
    }

    pub(super) fn publish(&mut self) {
        if self.is_reconciling() {
            return;
        }
        let map = self.controller.map();
        let is_map_new = self.published_version.replace(map.version()) != Some(map.version());
        // A cell can have heard of an era from a predecessor whose last cluster state was lost.
        let is_era_new = self.cluster.era < self.clock.era;
        if std::mem::take(&mut self.is_state_stale) | is_map_new | is_era_new {
            (self.cluster.era, self.cluster.epoch) = (self.clock.era, self.clock.epoch);
            self.cluster.edition =
                Edition { term: self.term, number: self.cluster.edition.number + 1 };
            self.is_telling_due = true;
        }
        if is_map_new {
            (self.map_bytes, self.map_edition) = (map.to_bytes(), self.cluster.edition);
            self.controller.update_ranges();
        }
        if std::mem::take(&mut self.is_telling_due) {
            self.tell_cells();
        }
        self.ask_for_orphans();
    }

    fn tell_cells(&mut self) {
        let admitted =
            || self.contacts.iter().filter(|(_, it)| it.admission == Admission::Admitted);
        let mut versions = Vec::new();
        if admitted().any(|(_, it)| it.version >= 2 && it.told_admissions != self.admissions) {
            versions.extend(admitted().map(|(cell, contact)| (cell.0, contact.version)));
        }
        for (&cell, contact) in &mut self.contacts {
            if contact.admission != Admission::Admitted {
                continue;
            }
            if has_area(self.controller.map(), cell) || contact.had_area {
                contact.area_era = self.clock.era;
            }
            contact.had_area = has_area(self.controller.map(), cell);
            let told = contact.told_edition.replace(self.cluster.edition);
            if told != Some(self.cluster.edition) {
                let map = (told < Some(self.map_edition)).then_some(&self.map_bytes[..]);
                contact.link.push(&CoordinatorRecord::ClusterState(self.cluster.clone(), map));
            }
            if contact.version >= 2 && contact.told_admissions != self.admissions {
                contact.told_admissions = self.admissions;
                contact.link.push_extension(VERSIONS, &versions);
            }
            if self.config.hold_chunks
                && let Ok(bounds) = self.controller.load_bounds(cell)
                && contact.told_interest.replace(bounds.interest) != Some(bounds.interest)
            {
                contact.link.push(&CoordinatorRecord::Interest(bounds.interest));
            }
        }
    }
}
