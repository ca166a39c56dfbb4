//! The coordinator's dealings with one cell: admitting it, renewing its lease, hearing its reports.

use super::contact::{Admission, Note};
use super::event::CoordinatorEvent;
use super::state::Coordinator;
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::base::limits::MAX_ENTITIES;
use crate::handoff::era::ERAS_TO_SETTLE;
use crate::handoff::node::Dismissal;
use crate::handoff::wire::{
    CellRecord, ClusterState, CoordinatorRecord, MESSAGE, Offer, Record, SPAWN_NOTE, VERSIONS,
};
use crate::partition::{Controller, Map, Report};

impl Coordinator {
    pub(super) fn hear(&mut self, cell: CellId, record: Record<CellRecord>) -> Result<()> {
        let (record, spawned_at) = match record {
            Record::Plain(record) => (record, 0),
            Record::Extension(extension) if extension.is(SPAWN_NOTE) => {
                let (key, epoch, after) = MESSAGE.read(extension.value)?;
                (CellRecord::Note { key, despawned_at: None, after }, epoch)
            }
            Record::Extension(extension) => return MESSAGE.skip(extension),
        };
        // An earlier record of the frame may have had the cell dismissed.
        let Some(contact) = self.contacts.get_mut(&cell) else { return Ok(()) };
        match record {
            CellRecord::Report(offer) if contact.admission == Admission::Unknown => {
                let Offer { newest_version } = MESSAGE.read(offer)?;
                contact.version = newest_version.clamp(1, self.config.protocol_version);
                // It acts on its old lease meanwhile, and its notes of spawns need their epochs.
                if contact.version >= 2 && self.reconciled_at.is_some() {
                    contact.link.push_extension(VERSIONS, &vec![(cell.0, contact.version)]);
                }
            }
            CellRecord::Hello { settings, known } if contact.admission == Admission::Unknown => {
                contact.admission =
                    if known.is_some() { Admission::Returning } else { Admission::New };
                if settings != self.config.shared() {
                    self.turn_away(cell, Dismissal::SettingsDiffer);
                } else if !self.is_reconciling() {
                    self.admit(cell);
                } else if let Some((cluster, map)) = known {
                    self.adopt_if_newer(cluster, &map)?;
                }
            }
            CellRecord::Heartbeat(heartbeat) if contact.admission != Admission::Unknown => {
                if heartbeat.stored_checkpoint > contact.heartbeat.stored_checkpoint {
                    let stored = heartbeat.stored_checkpoint;
                    contact.notes.retain(|_, note| note.after_checkpoint >= stored);
                }
                contact.heartbeat = heartbeat;
                self.renew_lease(cell);
            }
            CellRecord::Report(bytes) if contact.admission == Admission::Admitted => {
                self.on_report(cell, Report::from_bytes(bytes)?)?;
            }
            CellRecord::Note { key, despawned_at, after } if contact.notes.len() < MAX_ENTITIES => {
                contact
                    .notes
                    .insert(key, Note { despawned_at, spawned_at, after_checkpoint: after });
            }
            CellRecord::Synced(number) => contact.synced = number,
            CellRecord::Orphan { era, saved } => self.on_orphan(cell, era, saved)?,
            CellRecord::Evidence { key, epoch } => self.on_evidence(key, epoch),
            _ => {}
        }
        Ok(())
    }

    /// A cell may know a cluster state that was published after this coordinator's state was saved.
    fn adopt_if_newer(&mut self, cluster: ClusterState, map: &[u8]) -> Result<()> {
        if cluster.edition > self.cluster.edition {
            let clock = cluster.clock(MESSAGE)?;
            let map = Map::from_bytes(map)?;
            if map.space() != self.address.space {
                return Err(MESSAGE.corrupt("its map is of another space"));
            }
            self.controller = Controller::new(map, self.config.partition.clone())?;
            self.clock.catch_up(clock);
            self.cluster = cluster;
        }
        Ok(())
    }

    /// Gives a cell that has greeted its place in the map, or turns it away.
    pub(super) fn admit(&mut self, cell: CellId) {
        let Some(contact) = self.contacts.get_mut(&cell) else { return };
        let is_awaited = self.cluster.awaited.contains(&cell.0);
        let is_taken = self.controller.map().contains(cell) || self.cluster.dead.contains(&cell.0);
        let refusal = match contact.admission {
            Admission::Unknown | Admission::Admitted => return,
            Admission::Returning if is_awaited => return self.give_up_on(cell),
            Admission::Returning if self.controller.map().contains(cell) => None,
            Admission::Returning => Some(Dismissal::Dead),
            Admission::New if is_awaited => None,
            Admission::New if is_taken => Some(Dismissal::IdInUse),
            Admission::New => self.controller.add_cell(cell).err().map(|_| Dismissal::SpaceFull),
        };
        if let Some(dismissal) = refusal {
            return self.turn_away(cell, dismissal);
        }
        if contact.admission == Admission::New {
            self.events.push_back(CoordinatorEvent::Joined { cell });
        }
        (contact.admission, contact.area_era) = (Admission::Admitted, self.clock.era);
        self.cluster.awaited.retain(|&awaited| awaited != cell.0);
        self.absent.remove(&cell);
        self.admissions += 1;
        // It must hear of the dead, and be asked about their entities, like every other cell.
        if self.recovery.is_some() {
            self.start_recovery();
        }
        self.is_state_stale |= is_awaited;
        self.is_telling_due = true;
    }

    /// For a cell that knows of more than this coordinator has taken over, such as the death of one
    /// that is back in the map. It is too late to learn that, so it ends like any that greets late.
    fn give_up_on(&mut self, cell: CellId) {
        self.dismiss(cell, Dismissal::Dead);
        // Its lease may have just been extended.
        self.absent.insert(cell, self.now.saturating_add(self.config.death_time()));
    }

    /// Dismisses a process without touching the map: if its id is there, that cell stays absent.
    fn turn_away(&mut self, cell: CellId, dismissal: Dismissal) {
        self.contacts.remove(&cell);
        if !self.cluster.awaited.contains(&cell.0) {
            self.remember_dismissal(cell, dismissal);
        }
        self.notices.insert(cell, Some(dismissal));
    }

    /// The lease runs from when the cell asked, on its clock, and the deadline from now, on this one.
    pub(super) fn renew_lease(&mut self, cell: CellId) {
        // A cell must know the cluster state that it acts under.
        self.publish();
        let is_extension = self.is_reconciling();
        let Some(contact) = self.contacts.get_mut(&cell) else { return };
        let until = contact.heartbeat.sent_at.saturating_add(self.config.lease);
        contact.link.push(&CoordinatorRecord::Lease { until, is_extension });
        contact.deadline = self.now.saturating_add(self.config.death_time());
        let asks = contact.heartbeat.wants_to_retire && contact.admission == Admission::Admitted;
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
