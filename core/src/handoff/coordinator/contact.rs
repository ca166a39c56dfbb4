//! The coordinator's dealings with one cell: admitting it, renewing its lease, hearing its reports.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Coordinator, CoordinatorEvent};
use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::base::limits::MAX_ENTITIES;
use crate::handoff::config::Config;
use crate::handoff::link::Link;
use crate::handoff::roster::{ERAS_TO_SETTLE, Edition, Roster};
use crate::handoff::wire::{CellRecord, CoordinatorRecord, Dismissal, Heartbeat, MESSAGE};
use crate::partition::{Controller, Map, Report};

/// A spawn or despawn that the cell's stored checkpoint does not know of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note {
    pub(super) despawned_at: Option<u64>,
    after_checkpoint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// Its greeting has not arrived yet.
    Unknown,
    /// It has never been in a map.
    Newcomer,
    /// It has, under an earlier coordinator.
    Veteran,
    /// It is in this coordinator's map, and gets rosters and leases.
    Seated,
}

#[derive(Debug)]
pub(super) struct Contact {
    pub(super) link: Link,
    pub(super) standing: Standing,
    /// When every lease that it was granted has surely run out.
    pub(super) deadline: Duration,
    pub(super) heartbeat: Heartbeat,
    /// The map version of its latest report.
    pub(super) reported_version: Option<u64>,
    /// The last era in which it had area, so that others could hand entities to it.
    pub(super) area_era: u64,
    pub(super) had_area: bool,
    pub(super) synced: u64,
    pub(super) notes: BTreeMap<u64, Note>,
    pub(super) told_edition: Option<Edition>,
    pub(super) told_interest: Option<Rect>,
}

impl Contact {
    pub(super) fn new(config: &Config, deadline: Duration) -> Self {
        Self {
            link: Link::new(config),
            standing: Standing::Unknown,
            deadline,
            heartbeat: Heartbeat::default(),
            reported_version: None,
            area_era: 0,
            had_area: false,
            synced: 0,
            notes: BTreeMap::new(),
            told_edition: None,
            told_interest: None,
        }
    }
}

impl Coordinator {
    pub(super) fn hear(&mut self, cell: CellId, record: CellRecord) -> Result<()> {
        // An earlier record of the frame may have had the cell dismissed.
        let Some(contact) = self.contacts.get_mut(&cell) else { return Ok(()) };
        match record {
            CellRecord::Hello { settings, known } if contact.standing == Standing::Unknown => {
                contact.standing =
                    if known.is_some() { Standing::Veteran } else { Standing::Newcomer };
                if settings != self.config.shared() {
                    self.turn_away(cell, Dismissal::SettingsDiffer);
                } else if !self.is_reconciling() {
                    self.seat(cell);
                } else if let Some((roster, map)) = known {
                    self.adopt_if_newer(roster, &map)?;
                }
            }
            CellRecord::Heartbeat(heartbeat) if contact.standing != Standing::Unknown => {
                if heartbeat.stored_checkpoint > contact.heartbeat.stored_checkpoint {
                    let stored = heartbeat.stored_checkpoint;
                    contact.notes.retain(|_, note| note.after_checkpoint >= stored);
                }
                contact.heartbeat = heartbeat;
                self.renew_lease(cell);
            }
            CellRecord::Report(bytes) if contact.standing == Standing::Seated => {
                self.on_report(cell, Report::from_bytes(bytes)?)?;
            }
            CellRecord::Note { key, despawned_at, after } if contact.notes.len() < MAX_ENTITIES => {
                contact.notes.insert(key, Note { despawned_at, after_checkpoint: after });
            }
            CellRecord::Synced(number) => contact.synced = number,
            CellRecord::Orphan { era, parcel } => self.on_orphan(cell, era, parcel)?,
            CellRecord::Evidence { key, epoch } => self.on_evidence(key, epoch),
            _ => {}
        }
        Ok(())
    }

    /// A cell may know a roster that was published after this coordinator's state was saved.
    fn adopt_if_newer(&mut self, roster: Roster, map: &[u8]) -> Result<()> {
        if roster.edition > self.roster.edition {
            let clock = roster.clock(MESSAGE)?;
            let map = Map::from_bytes(map)?;
            if map.space() != self.address.space {
                return Err(MESSAGE.corrupt("its map is of another space"));
            }
            self.controller = Controller::new(map, self.config.partition.clone())?;
            self.clock.catch_up(clock);
            self.roster = roster;
        }
        Ok(())
    }

    /// Gives a cell that has greeted its place in the map, or turns it away.
    pub(super) fn seat(&mut self, cell: CellId) {
        let Some(contact) = self.contacts.get_mut(&cell) else { return };
        let is_awaited = self.roster.awaited.contains(&cell.0);
        let is_taken = self.controller.map().contains(cell) || self.roster.dead.contains(&cell.0);
        let refusal = match contact.standing {
            Standing::Unknown | Standing::Seated => return,
            Standing::Veteran if self.controller.map().contains(cell) => None,
            Standing::Veteran => Some(Dismissal::Dead),
            Standing::Newcomer if is_awaited => None,
            Standing::Newcomer if is_taken => Some(Dismissal::IdInUse),
            Standing::Newcomer => {
                self.controller.add_cell(cell).err().map(|_| Dismissal::SpaceFull)
            }
        };
        if let Some(dismissal) = refusal {
            return self.turn_away(cell, dismissal);
        }
        if contact.standing == Standing::Newcomer {
            self.events.push_back(CoordinatorEvent::Joined { cell });
        }
        (contact.standing, contact.area_era) = (Standing::Seated, self.clock.era);
        self.roster.awaited.retain(|&awaited| awaited != cell.0);
        self.absent.remove(&cell);
        // It must hear of the dead, and be asked about their entities, like every other cell.
        if self.recovery.is_some() {
            self.start_recovery();
        }
        self.is_roster_stale |= is_awaited;
        self.is_telling_due = true;
    }

    /// Dismisses a process without touching the map: if its id is there, that cell stays absent.
    fn turn_away(&mut self, cell: CellId, dismissal: Dismissal) {
        self.contacts.remove(&cell);
        if !self.roster.awaited.contains(&cell.0) {
            self.remember_dismissal(cell, dismissal);
        }
        self.notices.insert(cell, Some(dismissal));
    }

    /// The lease runs from when the cell asked, on its clock, and the deadline from now, on this one.
    pub(super) fn renew_lease(&mut self, cell: CellId) {
        // A cell must know the roster that it acts under.
        self.publish();
        let is_extension = self.is_reconciling();
        let Some(contact) = self.contacts.get_mut(&cell) else { return };
        let until = contact.heartbeat.sent_at.saturating_add(self.config.lease);
        contact.link.push(&CoordinatorRecord::Lease { until, is_extension });
        contact.deadline = self.now.saturating_add(self.config.death_time());
        let asks = contact.heartbeat.wants_to_retire && contact.standing == Standing::Seated;
        if asks && !self.map().is_retiring(cell) {
            // The last cell is refused, and keeps asking until another has joined.
            self.controller.retire_cell(cell).ok();
        }
    }

    fn on_report(&mut self, cell: CellId, mut report: Report) -> Result<()> {
        let Some(contact) = self.contacts.get_mut(&cell) else { return Ok(()) };
        if report.cell() != cell {
            return Err(MESSAGE.corrupt("it holds another cell's report"));
        }
        // Versions of an earlier coordinator's maps say nothing about this one's.
        if contact.heartbeat.edition.term != self.term {
            return Ok(());
        }
        // Until then, a cell with an old map may still be handing something to this one.
        if contact.heartbeat.finished_era < contact.area_era + ERAS_TO_SETTLE {
            report.set_pending_handoffs(1);
        }
        self.controller.report(&report)?;
        contact.reported_version = Some(report.map_version());
        Ok(())
    }
}
