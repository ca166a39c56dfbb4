//! What dead cells left, and how far their recovery has got.

use std::collections::BTreeMap;

use super::contact::Note;
use crate::base::error::Result;
use crate::base::ids::CellId;
use crate::handoff::checkpoint::Contents;
use crate::handoff::wire::{EncodedEntity, MESSAGE};

/// What a dead cell left.
#[derive(Debug, Default)]
pub(super) struct DeadCell {
    pub(super) notes: BTreeMap<u64, Note>,
    pub(super) checkpoint: Fetch,
}

impl DeadCell {
    pub(super) fn contents(&self) -> Option<&Contents> {
        if let Fetch::Answered(contents) = &self.checkpoint { contents.as_deref() } else { None }
    }
}

#[derive(Debug, Default)]
pub(super) enum Fetch {
    #[default]
    NotAsked,
    Asked,
    Answered(Option<Box<Contents>>),
}

/// Each step ends when every cell has answered a `Sync`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Cells fence the dead off, and hand in their handoffs to them.
    Fence,
    /// Cells say which of the candidates they can account for.
    Query,
    /// The rest go to their new owners.
    Restore { restored: u64, lost: u64 },
    /// Some entity has a feature that no living cell can hold. A cell that joins starts it again.
    Blocked,
}

/// A key that may need a new owner.
#[derive(Debug, Default)]
pub(super) struct Candidate {
    /// The epoch, and whether this is the owner's copy, which is later than the sender's.
    pub(super) rank: (u64, bool),
    /// `None` if only its spawn is known.
    pub(super) saved: Option<EncodedEntity>,
}

#[derive(Debug)]
pub(super) struct Recovery {
    pub(super) step: Step,
    /// By sender, living cells' handoffs to dead ones, each with its era.
    pub(super) orphans: BTreeMap<CellId, Vec<(u64, EncodedEntity)>>,
    pub(super) candidates: BTreeMap<u64, Candidate>,
}

impl Recovery {
    pub(super) fn offer(&mut self, saved: &EncodedEntity, is_owners: bool) -> Result<()> {
        let state = saved.open(MESSAGE)?.state;
        let (best, rank) =
            (self.candidates.entry(state.key).or_default(), (state.epoch, is_owners));
        if best.rank < rank || best.rank == rank && best.saved.is_none() {
            *best = Candidate { rank, saved: Some(saved.clone()) };
        }
        Ok(())
    }

    /// Notes a spawn, which makes void whatever was saved of the key's earlier entities.
    pub(super) fn offer_spawn(&mut self, key: u64, epoch: u64) {
        let best = self.candidates.entry(key).or_default();
        if best.rank.0 < epoch {
            *best = Candidate { rank: (epoch, false), saved: None };
        }
    }

    pub(super) fn account_for(&mut self, key: u64, epoch: u64) {
        if self.candidates.get(&key).is_some_and(|candidate| candidate.rank.0 <= epoch) {
            self.candidates.remove(&key);
        }
    }
}
