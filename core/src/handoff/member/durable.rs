//! Checkpoints, and the notes that tell the coordinator what the last one lacks.

use std::collections::VecDeque;
use std::time::Duration;

use super::outputs::Status;
use super::{Member, transfer};
use crate::base::error::{Error, Result};
use crate::base::limits::MAX_QUEUE_BYTES;
use crate::handoff::checkpoint::{Checkpoint, Contents};
use crate::handoff::store::Store;
use crate::handoff::wire::CellRecord;

/// Checkpoints that the host may be storing at once. Storing an older one has no effect.
const MAX_UNSTORED: usize = 16;

/// A checkpoint that was given to the host.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Taken {
    pub(super) number: u64,
    pub(super) era: u64,
    at: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Checkpoints {
    latest: Taken,
    unstored: VecDeque<Taken>,
    pub(super) stored: Taken,
}

impl Member {
    pub(crate) fn checkpoint_due(&self) -> bool {
        let (Some(period), Status::Active) = (self.config.checkpoint_every, self.status()) else {
            return false;
        };
        let Taken { number, era, at } = self.checkpoints.latest;
        number == 0
            || self.now - at >= period
            || self.session.is_urgent && era < self.session.roster.era
    }

    pub(crate) fn checkpoint(&mut self, store: &impl Store) -> Checkpoint {
        self.scan(store);
        let Checkpoints { latest, unstored, .. } = &mut self.checkpoints;
        *latest = Taken { number: latest.number + 1, era: self.session.roster.era, at: self.now };
        if unstored.len() == MAX_UNSTORED {
            unstored.pop_front();
        }
        unstored.push_back(*latest);
        let owned = self.table.iter().filter(|tracked| tracked.is_owned());
        Checkpoint::new(&Contents {
            space: self.address.space.0,
            cell: self.id.0,
            number: latest.number,
            clock: self.clock,
            roster: self.session.roster.clone(),
            cells: self.peers.0.iter().map(|peer| peer.id.0).chain([self.id.0]).collect(),
            owned: owned.map(|tracked| transfer::pack(tracked, store, &mut self.encoded)).collect(),
            sent: self.ledger.sent.values().map(|sent| (sent.era, sent.parcel.clone())).collect(),
            despawned: self.ledger.despawns().collect(),
        })
    }

    pub(crate) fn checkpoint_stored(&mut self, number: u64) -> Result<()> {
        let Checkpoints { latest, unstored, stored } = &mut self.checkpoints;
        if number == 0 || number > latest.number {
            return Err(Error::Unknown { kind: "checkpoint", id: number });
        }
        while let Some(taken) = unstored.pop_front_if(|taken| taken.number <= number) {
            *stored = taken;
        }
        Ok(())
    }

    /// Lets the coordinator name a lost entity, and not revive a despawned one, should this cell
    /// die before its next checkpoint is stored.
    pub(super) fn note(&mut self, key: u64, despawned_at: Option<u64>) {
        let link = &mut self.session.link;
        let has_room = link.queued_bytes() < MAX_QUEUE_BYTES;
        if has_room && self.config.checkpoint_every.is_some() {
            let after = self.checkpoints.latest.number;
            link.push_listed(&CellRecord::Note { key, despawned_at, after });
        }
    }

    /// A new coordinator has none of the old notes.
    pub(super) fn repeat_notes(&mut self) {
        let owned = self.table.iter().filter(|tracked| tracked.is_owned());
        let alive = owned.map(|tracked| tracked.row.key).chain(self.ledger.sent.keys().copied());
        let despawned = self.ledger.despawns().map(|(key, epoch)| (key, Some(epoch)));
        let notes: Vec<_> = alive.map(|key| (key, None)).chain(despawned).collect();
        for (key, despawned_at) in notes {
            self.note(key, despawned_at);
        }
    }
}
