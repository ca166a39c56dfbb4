//! Brings back what dead cells owned, without doubling what they had handed away.
//!
//! For each key, the record with the highest epoch tells its fate. It is restored only if that
//! record is in a dead cell's checkpoint, or is a handoff to a dead cell. A recovery keeps no state
//! that matters, so it simply starts again when another cell dies or the coordinator is replaced.

use std::collections::BTreeSet;

use super::contact::{Admission, Contact};
use super::dead::{Candidate, DeadCell, Fetch, Recovery, Step};
use super::event::CoordinatorEvent;
use super::state::Coordinator;
use crate::base::error::{Error, Result};
use crate::base::ids::CellId;
use crate::handoff::checkpoint::{CHECKPOINT, Contents};
use crate::handoff::era::EPOCH_LEAP;
use crate::handoff::node::Dismissal;
use crate::handoff::wire::{CheckpointHead, CoordinatorRecord, EncodedEntity, MESSAGE};

impl Coordinator {
    /// Answers [`CoordinatorEvent::CheckpointWanted`] with the cell's latest checkpoint, or with
    /// `None` if it never stored one.
    ///
    /// Bytes that are truncated, corrupt, of a newer version or of another cell are refused, and
    /// the recovery goes on waiting.
    pub fn provide_checkpoint(&mut self, cell: CellId, bytes: Option<&[u8]>) -> Result<()> {
        let Some(DeadCell { checkpoint: fetch @ Fetch::Asked, .. }) = self.dead.get_mut(&cell)
        else {
            return Err(Error::conflict(format!("no checkpoint of cell {cell} is wanted")));
        };
        let contents = bytes.map(Contents::read).transpose()?;
        if let Some(Contents { head: CheckpointHead { space, cell: owner, .. }, .. }) = contents
            && (space, owner) != (self.address.space.0, cell.0)
        {
            return Err(CHECKPOINT.corrupt(format!("it belongs to cell {owner} of space {space}")));
        }
        *fetch = Fetch::Answered(contents.map(Box::new));
        self.declare_unknown_cells_dead();
        Ok(())
    }

    /// A checkpoint that knows a later cluster state than this coordinator took over. There is one if the
    /// saved state was stale and every cell that knew better has died.
    fn better_informed(&self) -> Option<&Contents> {
        let is_better = |it: &&Contents| {
            it.head.cluster.edition > self.inherited && it.head.cluster.edition.term != self.term
        };
        let checkpoints = self.dead.values().filter_map(DeadCell::contents);
        checkpoints.filter(is_better).max_by_key(|contents| contents.head.cluster.edition)
    }

    /// For cells that only a better informed checkpoint names. Their leases ran out
    /// while this coordinator was reconciling, or they would have greeted it.
    fn declare_unknown_cells_dead(&mut self) {
        let is_stranger = |&cell: &CellId| {
            !self.map().contains(cell)
                && !self.dead.contains_key(&cell)
                && self.dismissed.get(&cell) != Some(&Dismissal::Retired)
        };
        let named = self.better_informed().into_iter().flat_map(Contents::named_cells).map(CellId);
        let strangers: BTreeSet<_> = named.filter(is_stranger).collect();
        strangers.into_iter().for_each(|cell| self.declare_dead(cell));
    }

    pub(super) fn start_recovery(&mut self) {
        self.dead.retain(|cell, _| self.cluster.dead.contains(&cell.0));
        for cell in self.cluster.dead.iter().map(|&cell| CellId(cell)) {
            let fetch = &mut self.dead.entry(cell).or_default().checkpoint;
            if self.config.checkpoint_every.is_none() {
                *fetch = Fetch::Answered(None);
            } else if matches!(fetch, Fetch::NotAsked) {
                *fetch = Fetch::Asked;
                self.events.push_back(CoordinatorEvent::CheckpointWanted { cell });
            }
        }
        let (orphans, candidates) = Default::default();
        self.recovery = Some(Recovery { step: Step::Fence, orphans, candidates });
        (self.cluster.is_recovering, self.is_state_stale) = (true, true);
        self.is_fencing_due = true;
    }

    /// Follows the cluster state that names the dead. Many deaths in one tick share one round.
    pub(super) fn ask_for_orphans(&mut self) {
        if std::mem::take(&mut self.is_fencing_due) && self.recovery.is_some() {
            self.admitted().for_each(|contact| contact.link.push(&CoordinatorRecord::ListOrphans));
            self.sync();
        }
    }

    fn admitted(&mut self) -> impl Iterator<Item = &mut Contact> {
        self.contacts.values_mut().filter(|contact| contact.admission == Admission::Admitted)
    }

    fn sync(&mut self) {
        self.sync_number += 1;
        let record = CoordinatorRecord::Sync(self.sync_number);
        self.admitted().for_each(|contact| contact.link.push(&record));
    }

    pub(super) fn on_orphan(
        &mut self,
        sender: CellId,
        era: u64,
        saved: EncodedEntity,
    ) -> Result<()> {
        saved.open(MESSAGE)?;
        if let Some(recovery) = self.recovery.as_mut().filter(|it| it.step == Step::Fence) {
            recovery.orphans.entry(sender).or_default().push((era, saved));
        }
        Ok(())
    }

    /// Answers to an abandoned round come before the cell's next `Synced`, so during the fence.
    pub(super) fn on_evidence(&mut self, key: u64, epoch: u64) {
        if let Some(recovery) = self.recovery.as_mut().filter(|it| it.step == Step::Query) {
            recovery.account_for(key, epoch);
        }
    }

    pub(super) fn advance_recovery(&mut self) -> Result<()> {
        let is_asked = |dead: &DeadCell| matches!(dead.checkpoint, Fetch::Asked);
        let is_ready = !self.is_fencing_due
            && !self.dead.values().any(is_asked)
            && self.every_cell(|contact| contact.synced == self.sync_number);
        let Some(mut recovery) = self.recovery.take_if(|_| is_ready) else { return Ok(()) };
        recovery.step = match recovery.step {
            Step::Fence => self.query(&mut recovery)?,
            Step::Query => self.restore_candidates(&mut recovery)?,
            Step::Blocked => {
                self.recovery = Some(recovery);
                return Ok(());
            }
            Step::Restore { restored, lost } => {
                self.events.push_back(CoordinatorEvent::Recovered { restored, lost });
                (self.cluster.is_recovering, self.is_state_stale) = (false, true);
                self.recovered_in_era = self.clock.era;
                return Ok(());
            }
        };
        self.recovery = Some(recovery);
        self.sync();
        Ok(())
    }

    /// Offers a sender's copies of its handoffs, but for the settled ones. A dead cell may have
    /// heard that more were settled than the living did, and dropped its record of their despawns.
    fn offer_copies(
        &self,
        sender: CellId,
        copies: &[(u64, EncodedEntity)],
        recovery: &mut Recovery,
    ) -> Result<()> {
        let checkpoints = self.dead.values().filter_map(DeadCell::contents);
        let unsettled_from = checkpoints
            .filter(|contents| contents.named_cells().any(|cell| cell == sender.0))
            .map(|contents| contents.head.cluster.unsettled_from)
            .fold(self.cluster.unsettled_from, u64::max);
        let mut unsettled = copies.iter().filter(|(era, _)| *era >= unsettled_from);
        unsettled.try_for_each(|(_, saved)| recovery.offer(saved, false))
    }

    /// Offers what the dead cells left or were sent, less what they knew to have despawned.
    fn gather(&self, recovery: &mut Recovery) -> Result<()> {
        for (sender, copies) in std::mem::take(&mut recovery.orphans) {
            self.offer_copies(sender, &copies, recovery)?;
        }
        let better = self.better_informed();
        let is_obsolete = |contents: &Contents| {
            better.is_some_and(|better| {
                contents.head.cluster.edition < better.head.cluster.edition
                    && better.named_cells().all(|cell| cell != contents.head.cell)
            })
        };
        let mut despawned = Vec::new();
        for dead in self.dead.values() {
            for (&key, note) in &dead.notes {
                match note.despawned_at {
                    Some(epoch) => despawned.push((key, epoch)),
                    None => recovery.offer_spawn(key, note.spawned_at),
                }
            }
            let Some(contents) = dead.contents().filter(|it| !is_obsolete(it)) else { continue };
            despawned.extend(&contents.tail.despawned);
            contents.owned.iter().try_for_each(|saved| recovery.offer(saved, true))?;
            self.offer_copies(CellId(contents.head.cell), &contents.tail.sent, recovery)?;
        }
        despawned.into_iter().for_each(|(key, epoch)| recovery.account_for(key, epoch));
        Ok(())
    }

    fn query(&mut self, recovery: &mut Recovery) -> Result<Step> {
        self.gather(recovery)?;
        for contents in self.dead.values().filter_map(DeadCell::contents) {
            self.clock.catch_up(contents.head.clock);
        }
        // Every cell hears of the leap with the queries, so no later recovery can repeat its epoch.
        self.clock.epoch += EPOCH_LEAP;
        self.is_state_stale = true;
        for contact in self.admitted() {
            for &key in recovery.candidates.keys() {
                contact.link.push_listed(&CoordinatorRecord::Query { key });
            }
        }
        Ok(Step::Query)
    }

    fn restore_candidates(&mut self, recovery: &mut Recovery) -> Result<Step> {
        let (mut restored, mut lost, epoch) = (0, 0, self.clock.next_epoch());
        let mut is_blocked = false;
        for (key, Candidate { saved, .. }) in std::mem::take(&mut recovery.candidates) {
            let Some(saved) = saved else {
                self.events.push_back(CoordinatorEvent::Lost { key });
                self.dead.values_mut().for_each(|dead| _ = dead.notes.remove(&key));
                lost += 1;
                continue;
            };
            let (state, feature) = (saved.open(MESSAGE)?.state, saved.feature(MESSAGE)?);
            if let Some(heir) = self.heir(self.map().cell_at(state.x, state.y), feature.is_some()) {
                heir.link.push_listed(&CoordinatorRecord::Restore(saved.restored(epoch, MESSAGE)?));
                restored += 1;
            } else if let Some(feature) = feature.map(String::from) {
                self.events.push_back(CoordinatorEvent::Unsupported { key, feature });
                is_blocked = true;
            }
        }
        Ok(if is_blocked { Step::Blocked } else { Step::Restore { restored, lost } })
    }

    /// The cell in whose territory an entity stands or, if that is too old for it, any that is not.
    fn heir(&mut self, local: CellId, needs_version_2: bool) -> Option<&mut Contact> {
        let is_able = |cell: &CellId| {
            self.contacts.get(cell).is_some_and(|it| it.version >= 2 || !needs_version_2)
        };
        let others = self.map().cells().filter(|&cell| !self.map().is_retiring(cell));
        let heir = [local].into_iter().chain(others).find(is_able)?;
        self.contacts.get_mut(&heir)
    }
}
