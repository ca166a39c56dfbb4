//! Brings back what dead cells owned, without doubling what they had handed away.
//!
//! For each key, the record with the highest epoch tells its fate. It is restored only if that
//! record is in a dead cell's checkpoint, or is a handoff to a dead cell. A recovery keeps no state
//! that matters, so it simply starts again when another cell dies or the coordinator is replaced.

use std::collections::{BTreeMap, BTreeSet};

use super::contact::{Contact, Note, Standing};
use super::{Coordinator, CoordinatorEvent};
use crate::base::error::{Error, Result};
use crate::base::ids::CellId;
use crate::handoff::checkpoint::{CHECKPOINT, Contents};
use crate::handoff::wire::{CoordinatorRecord, Dismissal, MESSAGE, Packed, Stamp};

/// More epochs than a cell can have used without any other hearing of it.
const EPOCH_LEAP: u64 = 1 << 32;

/// What a dead cell left.
#[derive(Debug, Default)]
pub(super) struct Remains {
    pub(super) notes: BTreeMap<u64, Note>,
    checkpoint: Fetch,
}

impl Remains {
    fn contents(&self) -> Option<&Contents> {
        if let Fetch::Answered(contents) = &self.checkpoint { contents.as_deref() } else { None }
    }
}

#[derive(Debug, Default)]
enum Fetch {
    #[default]
    NotAsked,
    Asked,
    Answered(Option<Box<Contents>>),
}

/// Each step ends when every cell has answered a `Sync`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    /// Cells fence the dead off, and hand in their handoffs to them.
    Fence,
    /// Cells say which of the candidates they can account for.
    Query,
    /// The rest go to their new owners.
    Restore { restored: u64, lost: u64 },
}

/// A key that may need a new owner.
#[derive(Debug, Default)]
struct Candidate {
    /// The epoch, and whether this is the owner's copy, which is later than the sender's.
    rank: (u64, bool),
    /// `None` if only its spawn is known.
    parcel: Option<Packed>,
}

#[derive(Debug)]
pub(super) struct Recovery {
    step: Step,
    /// By sender, living cells' handoffs to dead ones, each with its era.
    orphans: BTreeMap<CellId, Vec<(u64, Packed)>>,
    candidates: BTreeMap<u64, Candidate>,
}

impl Recovery {
    fn offer(&mut self, parcel: &Packed, is_owners: bool) -> Result<()> {
        let image = parcel.open(MESSAGE)?.image;
        let (best, rank) =
            (self.candidates.entry(image.key).or_default(), (image.epoch, is_owners));
        if best.parcel.is_none() || best.rank < rank {
            *best = Candidate { rank, parcel: Some(parcel.clone()) };
        }
        Ok(())
    }

    fn account_for(&mut self, key: u64, epoch: u64) {
        if self.candidates.get(&key).is_some_and(|candidate| candidate.rank.0 <= epoch) {
            self.candidates.remove(&key);
        }
    }
}

impl Coordinator {
    /// Answers [`CoordinatorEvent::CheckpointWanted`] with the cell's latest checkpoint, or with
    /// `None` if it never stored one.
    ///
    /// Bytes that are truncated, corrupt, of a newer version or of another cell are refused, and
    /// the recovery goes on waiting.
    pub fn provide_checkpoint(&mut self, cell: CellId, bytes: Option<&[u8]>) -> Result<()> {
        let Some(Remains { checkpoint: fetch @ Fetch::Asked, .. }) = self.remains.get_mut(&cell)
        else {
            return Err(Error::conflict(format!("no checkpoint of cell {cell} is wanted")));
        };
        let contents = bytes.map(Contents::read).transpose()?;
        if let Some(Contents { space, cell: owner, .. }) = contents
            && (space, owner) != (self.address.space.0, cell.0)
        {
            return Err(CHECKPOINT.corrupt(format!("it belongs to cell {owner} of space {space}")));
        }
        *fetch = Fetch::Answered(contents.map(Box::new));
        self.bury_strangers();
        Ok(())
    }

    /// A checkpoint that knows a later roster than this coordinator took over. There is one if the
    /// saved state was stale and every cell that knew better has died.
    fn better_informed(&self) -> Option<&Contents> {
        let is_better = |it: &&Contents| {
            it.roster.edition > self.inherited && it.roster.edition.term != self.term
        };
        let checkpoints = self.remains.values().filter_map(Remains::contents);
        checkpoints.filter(is_better).max_by_key(|contents| contents.roster.edition)
    }

    /// Their leases ran out while this coordinator was reconciling, or they would have greeted it.
    fn bury_strangers(&mut self) {
        let is_stranger = |&cell: &CellId| {
            !self.map().contains(cell)
                && !self.remains.contains_key(&cell)
                && self.dismissed.get(&cell) != Some(&Dismissal::Retired)
        };
        let named = self.better_informed().into_iter().flat_map(Contents::named_cells).map(CellId);
        let strangers: BTreeSet<_> = named.filter(is_stranger).collect();
        strangers.into_iter().for_each(|cell| self.declare_dead(cell));
    }

    pub(super) fn start_recovery(&mut self) {
        self.remains.retain(|cell, _| self.roster.dead.contains(&cell.0));
        for cell in self.roster.dead.iter().map(|&cell| CellId(cell)) {
            let fetch = &mut self.remains.entry(cell).or_default().checkpoint;
            if self.config.checkpoint_every.is_none() {
                *fetch = Fetch::Answered(None);
            } else if matches!(fetch, Fetch::NotAsked) {
                *fetch = Fetch::Asked;
                self.events.push_back(CoordinatorEvent::CheckpointWanted { cell });
            }
        }
        let (orphans, candidates) = Default::default();
        self.recovery = Some(Recovery { step: Step::Fence, orphans, candidates });
        (self.roster.is_recovering, self.is_roster_stale) = (true, true);
        self.is_fencing_due = true;
    }

    /// Follows the roster that names the dead. Many deaths in one tick share one round.
    pub(super) fn ask_for_orphans(&mut self) {
        if std::mem::take(&mut self.is_fencing_due) && self.recovery.is_some() {
            self.seated().for_each(|contact| contact.link.push(&CoordinatorRecord::ListOrphans));
            self.sync();
        }
    }

    fn seated(&mut self) -> impl Iterator<Item = &mut Contact> {
        self.contacts.values_mut().filter(|contact| contact.standing == Standing::Seated)
    }

    fn sync(&mut self) {
        self.sync_number += 1;
        let record = CoordinatorRecord::Sync(self.sync_number);
        self.seated().for_each(|contact| contact.link.push(&record));
    }

    pub(super) fn on_orphan(&mut self, sender: CellId, era: u64, parcel: Packed) -> Result<()> {
        parcel.open(MESSAGE)?;
        if let Some(recovery) = self.recovery.as_mut().filter(|it| it.step == Step::Fence) {
            recovery.orphans.entry(sender).or_default().push((era, parcel));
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
        let is_asked = |remains: &Remains| matches!(remains.checkpoint, Fetch::Asked);
        let is_ready = !self.is_fencing_due
            && !self.remains.values().any(is_asked)
            && self.every_cell(|contact| contact.synced == self.sync_number);
        let Some(mut recovery) = self.recovery.take_if(|_| is_ready) else { return Ok(()) };
        recovery.step = match recovery.step {
            Step::Fence => self.query(&mut recovery)?,
            Step::Query => self.restore_candidates(&mut recovery)?,
            Step::Restore { restored, lost } => {
                self.events.push_back(CoordinatorEvent::Recovered { restored, lost });
                (self.roster.is_recovering, self.is_roster_stale) = (false, true);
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
        copies: &[(u64, Packed)],
        recovery: &mut Recovery,
    ) -> Result<()> {
        let checkpoints = self.remains.values().filter_map(Remains::contents);
        let unsettled_from = checkpoints
            .filter(|contents| contents.named_cells().any(|cell| cell == sender.0))
            .map(|contents| contents.roster.unsettled_from)
            .fold(self.roster.unsettled_from, u64::max);
        let mut unsettled = copies.iter().filter(|(era, _)| *era >= unsettled_from);
        unsettled.try_for_each(|(_, parcel)| recovery.offer(parcel, false))
    }

    /// Offers what the dead cells left or were sent, less what they knew to have despawned.
    fn gather(&self, recovery: &mut Recovery) -> Result<()> {
        for (sender, copies) in std::mem::take(&mut recovery.orphans) {
            self.offer_copies(sender, &copies, recovery)?;
        }
        let better = self.better_informed();
        let is_obsolete = |contents: &Contents| {
            better.is_some_and(|better| {
                contents.roster.edition < better.roster.edition
                    && better.named_cells().all(|cell| cell != contents.cell)
            })
        };
        let mut despawned = Vec::new();
        for remains in self.remains.values() {
            for (&key, note) in &remains.notes {
                match note.despawned_at {
                    Some(epoch) => despawned.push((key, epoch)),
                    None => _ = recovery.candidates.entry(key).or_default(),
                }
            }
            let Some(contents) = remains.contents().filter(|it| !is_obsolete(it)) else { continue };
            despawned.extend(&contents.despawned);
            contents.owned.iter().try_for_each(|parcel| recovery.offer(parcel, true))?;
            self.offer_copies(CellId(contents.cell), &contents.sent, recovery)?;
        }
        despawned.into_iter().for_each(|(key, epoch)| recovery.account_for(key, epoch));
        Ok(())
    }

    fn query(&mut self, recovery: &mut Recovery) -> Result<Step> {
        self.gather(recovery)?;
        for contents in self.remains.values().filter_map(Remains::contents) {
            self.clock.catch_up(contents.clock);
        }
        // Every cell hears of the leap with the queries, so no later recovery can repeat its epoch.
        self.clock.epoch += EPOCH_LEAP;
        self.is_roster_stale = true;
        for contact in self.seated() {
            for &key in recovery.candidates.keys() {
                contact.link.push_listed(&CoordinatorRecord::Query { key });
            }
        }
        Ok(Step::Query)
    }

    fn restore_candidates(&mut self, recovery: &mut Recovery) -> Result<Step> {
        let (mut restored, mut lost, epoch) = (0, 0, self.clock.next_epoch());
        for (key, Candidate { parcel, .. }) in std::mem::take(&mut recovery.candidates) {
            let Some(parcel) = parcel else {
                self.events.push_back(CoordinatorEvent::Lost { key });
                self.remains.values_mut().for_each(|remains| _ = remains.notes.remove(&key));
                lost += 1;
                continue;
            };
            let mut parcel = parcel.open(MESSAGE)?;
            (parcel.image.epoch, parcel.image.stamp) = (epoch, Stamp::new(epoch));
            let owner = self.map().cell_at(parcel.image.x, parcel.image.y);
            if let Some(contact) = self.contacts.get_mut(&owner) {
                contact.link.push_listed(&CoordinatorRecord::Restore(parcel.pack()));
                restored += 1;
            }
        }
        Ok(Step::Restore { restored, lost })
    }
}
