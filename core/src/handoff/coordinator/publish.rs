//! Moves eras on, and keeps every cell supplied with the roster and the map.

use super::contact::Standing;
use super::{Coordinator, CoordinatorEvent};
use crate::base::ids::CellId;
use crate::handoff::roster::{ERAS_TO_SETTLE, Edition, has_area};
use crate::handoff::wire::CoordinatorRecord;

impl Coordinator {
    pub(super) fn advance_era(&mut self) {
        let era = self.roster.era;
        if self.recovery.is_some()
            || self.now - self.era_started_at < self.config.resend_after
            || !self.every_cell(|contact| contact.heartbeat.finished_era >= era)
        {
            return;
        }
        self.era_started_at = self.now;
        self.clock.era = self.clock.era.max(era + 1);
        // Every cell now has a roster without them, so no later coordinator can want these.
        for (cell, _) in self.departed.extract_if(.., |&mut (_, left_in)| left_in < era) {
            self.events.push_back(CoordinatorEvent::CheckpointObsolete { cell });
        }
        if self.clock.era >= self.recovered_in_era + ERAS_TO_SETTLE {
            self.departed.extend(self.roster.dead.drain(..).map(|cell| (CellId(cell), era)));
            self.remains.clear();
        }
        if self.roster.dead.is_empty() {
            self.roster.unsettled_from = (self.clock.era + 1).saturating_sub(ERAS_TO_SETTLE);
        }
    }

    pub(super) fn publish(&mut self) {
        if self.is_reconciling() {
            return;
        }
        let map = self.controller.map();
        let is_map_new = self.published_version.replace(map.version()) != Some(map.version());
        // A cell can have heard of an era from a predecessor whose last roster was lost.
        let is_era_new = self.roster.era < self.clock.era;
        if std::mem::take(&mut self.is_roster_stale) | is_map_new | is_era_new {
            (self.roster.era, self.roster.epoch) = (self.clock.era, self.clock.epoch);
            self.roster.edition =
                Edition { term: self.term, number: self.roster.edition.number + 1 };
            self.is_telling_due = true;
        }
        if is_map_new {
            (self.map_bytes, self.map_edition) = (map.to_bytes(), self.roster.edition);
            self.controller.update_ranges();
        }
        if std::mem::take(&mut self.is_telling_due) {
            self.tell_cells();
        }
        self.ask_for_orphans();
    }

    fn tell_cells(&mut self) {
        for (&cell, contact) in &mut self.contacts {
            if contact.standing != Standing::Seated {
                continue;
            }
            if has_area(self.controller.map(), cell) || contact.had_area {
                contact.area_era = self.clock.era;
            }
            contact.had_area = has_area(self.controller.map(), cell);
            let told = contact.told_edition.replace(self.roster.edition);
            if told != Some(self.roster.edition) {
                let map = (told < Some(self.map_edition)).then_some(&self.map_bytes[..]);
                contact.link.push(&CoordinatorRecord::Roster(self.roster.clone(), map));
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
