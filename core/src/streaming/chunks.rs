//! The state columns, and how claims on a chunk change its state.

use std::time::Duration;

use super::footprint::Footprint;
use super::grid::Chunk;
use super::order::Band;
use super::output::Ticket;
use super::pages::{self, Pages, Slot};
use super::queues::{QueueId, Queues};

/// Where a chunk is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkState {
    /// Not loaded, and not asked for.
    Absent,
    /// Waiting for its turn to load.
    Queued,
    /// The host is loading it.
    Loading,
    /// Its last load failed or timed out, and will be tried again.
    Failed,
    /// Ready for use.
    Loaded,
    /// Ready for use, and the host is saving it.
    Saving,
    /// The host is unloading it.
    Unloading,
}

impl ChunkState {
    const COUNT: usize = Self::Unloading as usize + 1;

    pub(super) fn is_loaded(self) -> bool {
        matches!(self, Self::Loaded | Self::Saving)
    }
}

/// What a footprint asks of the chunks under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    /// Stay, if loaded.
    Keep,
    /// Load and stay, for an anchor.
    Want,
    /// Load and stay, for a region.
    Hold,
}

/// What is known of a chunk's requests. Only starting or finishing one reads most of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    pub(super) dirty: bool,
    /// Marked dirty since its last request started.
    pub(super) dirtied_meanwhile: bool,
    /// Claimed since its last save or unload started.
    pub(super) kept_meanwhile: bool,
    /// Being saved in place: by autosave or save-all, and not in order to unload.
    pub(super) is_saving_in_place: bool,
    /// Failures in a row, up to the last level of back-off.
    pub(super) failures: u8,
    /// The band of its last load.
    pub(super) band: Band,
}

impl Progress {
    pub(super) const NEW: Self = Self {
        dirty: false,
        dirtied_meanwhile: false,
        kept_meanwhile: false,
        is_saving_in_place: false,
        failures: 0,
        band: Band::Normal,
    };
}

#[derive(Debug)]
pub(super) struct Chunks {
    pub(super) pages: Pages,
    /// The way to a load or an unload.
    pub(super) queues: Queues,
    /// The way to a save in place, for dirty chunks. It is a set of its own so that such a save
    /// neither shortens nor restarts the unload delay. It grows only when a chunk is marked dirty.
    pub(super) saves: Queues,
    states: Vec<ChunkState>,
    /// The number of claims of each kind.
    claims: [Vec<u32>; 3],
    pub(super) progress: Vec<Progress>,
    /// The request in flight, if the state says that there is one.
    pub(super) tickets: Vec<Ticket>,
    /// The number of chunks in each state but `Absent`.
    counts: [usize; ChunkState::COUNT],
}

impl Chunks {
    pub(super) fn new(max_chunks: usize) -> Self {
        Self {
            pages: Pages::new(max_chunks),
            queues: Queues::new(),
            saves: Queues::new(),
            states: Vec::new(),
            claims: Default::default(),
            progress: Vec::new(),
            tickets: Vec::new(),
            counts: [0; ChunkState::COUNT],
        }
    }

    #[inline]
    pub(super) fn state(&self, slot: Slot) -> ChunkState {
        self.states[slot]
    }

    /// The slot of a chunk, if its state passes a test that `Absent` fails.
    #[inline]
    pub(super) fn find(&self, chunk: Chunk, test: impl Fn(ChunkState) -> bool) -> Option<Slot> {
        self.pages.find(chunk).filter(|&slot| test(self.states[slot]))
    }

    pub(super) fn count(&self, state: ChunkState) -> usize {
        self.counts[state as usize]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Chunk, ChunkState)> {
        let present = self.states.iter().enumerate().filter(|(_, s)| **s != ChunkState::Absent);
        present.map(|(slot, &state)| (self.pages.chunk(slot), state))
    }

    #[inline]
    pub(super) fn has(&self, claim: Claim, slot: Slot) -> bool {
        self.claims[claim as usize][slot] > 0
    }

    #[inline]
    pub(super) fn is_needed(&self, slot: Slot) -> bool {
        self.has(Claim::Want, slot) || self.has(Claim::Hold, slot)
    }

    #[inline]
    pub(super) fn is_kept(&self, slot: Slot) -> bool {
        self.has(Claim::Keep, slot) || self.is_needed(slot)
    }

    /// Starts the waits that were entered since the last call.
    pub(super) fn stamp(&mut self, now: Duration) {
        self.queues.stamp(now);
        self.saves.stamp(now);
    }

    /// Makes the chunks that have waited out one level of back-off due again.
    pub(super) fn end_back_off(&mut self, level: u8, wait: Duration, now: Duration) {
        let next = |slot: Slot| match self.states[slot].is_loaded() {
            true => QueueId::DUE,
            false => QueueId::RETRY,
        };
        self.queues.advance(QueueId::back_off(level), wait, now, next);
        self.saves.advance(QueueId::back_off(level), wait, now, |_| QueueId::DUE);
    }

    /// The chunks that are dirty: those that wait for a save, and those in one.
    pub(super) fn dirty_count(&self) -> usize {
        let waiting: usize = QueueId::before_save().map(|queue| self.saves.len(queue)).sum();
        waiting + self.count(ChunkState::Saving)
    }

    pub(super) fn mark_dirty(&mut self, slot: Slot) {
        self.progress[slot].dirtied_meanwhile = true;
        if !std::mem::replace(&mut self.progress[slot].dirty, true) {
            self.saves.grow(self.states.len());
            self.saves.push_back(QueueId::IDLE, slot);
        }
    }

    /// Starts or ends a save in place. The chunk keeps its place in `queues`.
    pub(super) fn set_saving_in_place(&mut self, slot: Slot, is_saving: bool) {
        let state = if is_saving { ChunkState::Saving } else { ChunkState::Loaded };
        self.counts[std::mem::replace(&mut self.states[slot], state) as usize] -= 1;
        self.counts[state as usize] += 1;
        self.progress[slot].is_saving_in_place = is_saving;
    }

    /// The state as far as claims go, to which a save in place makes no difference.
    fn state_for_claims(&self, slot: Slot) -> ChunkState {
        match self.states[slot] {
            ChunkState::Saving if self.progress[slot].is_saving_in_place => ChunkState::Loaded,
            state => state,
        }
    }

    /// Changes a chunk's state, and takes it out of the queue that it was in.
    pub(super) fn set_state(&mut self, slot: Slot, state: ChunkState) {
        let old = std::mem::replace(&mut self.states[slot], state);
        self.queues.remove(slot);
        self.pages.set_loaded(slot, state.is_loaded());
        if state == ChunkState::Absent {
            self.progress[slot] = Progress::NEW;
        } else {
            self.counts[state as usize] += 1;
            self.pages.retain(slot);
        }
        if old != ChunkState::Absent {
            self.counts[old as usize] -= 1;
            self.pages.release(slot);
        }
    }

    /// A chunk's slot, on a new page if need be. The caller has checked the room.
    #[inline]
    pub(super) fn track(&mut self, chunk: Chunk) -> Slot {
        self.pages.find(chunk).unwrap_or_else(|| self.open_page(chunk))
    }

    fn open_page(&mut self, chunk: Chunk) -> Slot {
        let slot = self.pages.open(chunk);
        let slots = self.pages.slot_count();
        self.queues.grow(slots);
        self.states.resize(slots, ChunkState::Absent);
        self.claims.iter_mut().for_each(|column| column.resize(slots, 0));
        self.progress.resize(slots, Progress::NEW);
        self.tickets.resize(slots, Ticket::from_bits(0));
        slot
    }

    /// Claims the chunks of `new` that `old` lacks, and tells `first_claim` of each that had no
    /// such claim before. The caller has checked the room.
    #[inline]
    pub(super) fn claim(
        &mut self,
        claim: Claim,
        new: Footprint,
        old: Footprint,
        mut first_claim: impl FnMut(Slot),
    ) {
        self.each_slot_outside(new, old, |chunks, slot| {
            let count = &mut chunks.claims[claim as usize][slot];
            *count += 1;
            if *count == 1 {
                chunks.gain(claim, slot);
                first_claim(slot);
            }
        });
    }

    /// Gives up the chunks of `old` that `new` lacks.
    #[inline]
    pub(super) fn unclaim(&mut self, claim: Claim, old: Footprint, new: Footprint) {
        self.each_slot_outside(old, new, |chunks, slot| {
            let count = &mut chunks.claims[claim as usize][slot];
            *count -= 1;
            if *count == 0 {
                chunks.lose(claim, slot);
            }
        });
    }

    #[inline]
    fn each_slot_outside(
        &mut self,
        footprint: Footprint,
        other: Footprint,
        mut visit: impl FnMut(&mut Self, Slot),
    ) {
        footprint.each_span_outside(other, |y, span| {
            for (x, len) in pages::runs(span) {
                let first = self.track(Chunk::new(x, y));
                (first..first + len).for_each(|slot| visit(self, slot));
            }
        });
    }

    fn gain(&mut self, claim: Claim, slot: Slot) {
        self.pages.retain(slot);
        match self.state_for_claims(slot) {
            ChunkState::Absent if claim != Claim::Keep => self.set_state(slot, ChunkState::Queued),
            ChunkState::Loaded => self.queues.remove(slot),
            ChunkState::Saving | ChunkState::Unloading => self.progress[slot].kept_meanwhile = true,
            _ => {}
        }
    }

    fn lose(&mut self, claim: Claim, slot: Slot) {
        match self.state_for_claims(slot) {
            ChunkState::Queued | ChunkState::Failed if !self.is_needed(slot) => {
                self.set_state(slot, ChunkState::Absent);
            }
            ChunkState::Queued if claim == Claim::Hold => self.queues.remove(slot),
            ChunkState::Loaded if !self.is_kept(slot) => self.queues.push_back(QueueId::IDLE, slot),
            _ => {}
        }
        self.pages.release(slot);
    }
}
