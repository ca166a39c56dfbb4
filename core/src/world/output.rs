//! Everything that a tick produces, in a buffer that the host owns.

use super::World;
use super::inbox::Rejection;
use super::packet::Packet;
use super::stats::TickStats;
use crate::base::ids::WitnessId;
use crate::base::offload::Offload;
use crate::entities::Identity;
use crate::partition::Plan;
use crate::priority::{Header, Outbox};
use crate::seating::SEATS_PER_JOB;
use crate::streaming;

/// Batches are kept equally roomy only up to this many items, lest one huge packet size them all.
const MOST_SHARED_ROOM: usize = 1 << 14;

/// A packet's header and address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parcel {
    pub(crate) witness: WitnessId,
    pub(crate) key: u64,
    pub(crate) header: Header,
}

/// The output of a run of witnesses, which one thread writes.
#[derive(Clone, Debug, Default)]
#[repr(align(128))]
pub(crate) struct Batch {
    pub(crate) parcels: Vec<Parcel>,
    pub(crate) outbox: Outbox,
    pub(crate) stats: TickStats,
    pub(crate) largest_view: usize,
    packets_before: usize,
}

/// The results of one tick. Pass the same one to every tick, so that its memory is used again.
///
/// It borrows nothing from the world and is `Sync`, so many threads can serialize its packets
/// while another goes on calling the world.
#[derive(Clone, Debug, Default)]
pub struct TickOutput {
    tick_number: u64,
    batches: Vec<Batch>,
    /// Items name entities by seat. This copy of the world's identities turns them into keys.
    pub(crate) identities: Vec<Identity>,
    /// The world and tick that `identities` is a copy from.
    pub(crate) source: (u64, u64),
    room: usize,
    stats: TickStats,
    pub(crate) rejections: Vec<Rejection>,
    pub(crate) chunks: streaming::Output,
    pub(crate) plan: Plan,
    pub(crate) has_plan: bool,
    pub(crate) offloads: Vec<Offload>,
}

impl TickOutput {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of the tick that filled it; 0 if none has.
    pub fn tick_number(&self) -> u64 {
        self.tick_number
    }

    /// One packet for each witness that is sent anything. Their order is the same on any number
    /// of threads, but changes from tick to tick.
    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> + Clone + Send {
        self.packets_from(0)
    }

    /// As `packets().skip(first)` without the walk, so that each thread can take a range of them.
    /// [`TickStats::packets`] is their number.
    pub fn packets_from(&self, first: usize) -> impl Iterator<Item = Packet<'_>> + Clone + Send {
        let is_before = |batch: &Batch| batch.packets_before + batch.parcels.len() <= first;
        self.batches[self.batches.partition_point(is_before)..].iter().flat_map(move |batch| {
            batch.parcels[first.saturating_sub(batch.packets_before)..].iter().map(move |parcel| {
                Packet { output: self, parcel, contents: batch.outbox.contents(&parcel.header) }
            })
        })
    }

    /// Chunk loads, saves and unloads for the host to start and then answer.
    pub fn chunk_requests(&self) -> &[streaming::Request] {
        self.chunks.requests()
    }

    /// What has happened to chunks since the last tick.
    pub fn chunk_events(&self) -> &[streaming::Event] {
        self.chunks.events()
    }

    /// The balancing plan that this tick applied, in a world with logical cells.
    pub fn plan(&self) -> Option<&Plan> {
        self.has_plan.then_some(&self.plan)
    }

    /// The entities that this tick gave to other logical cells.
    pub fn offloads(&self) -> &[Offload] {
        &self.offloads
    }

    /// The tick's counts.
    pub fn stats(&self) -> &TickStats {
        &self.stats
    }

    /// The commands from the inbox that were refused, in order.
    pub fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    /// Empties it for a new tick.
    pub(crate) fn start(&mut self, tick_number: u64) {
        self.tick_number = tick_number;
        self.stats = TickStats::default();
        self.rejections.clear();
        self.chunks.clear();
        self.has_plan = false;
        self.offloads.clear();
        self.clear_batches();
    }

    fn clear_batches(&mut self) {
        for batch in &mut self.batches {
            batch.parcels.clear();
            batch.outbox.clear();
            (batch.stats, batch.largest_view, batch.packets_before) = (TickStats::default(), 0, 0);
        }
    }

    pub(crate) fn count_commands(&mut self, commands: usize) {
        self.stats.commands = commands;
    }

    /// Makes it ready for the second half of a tick.
    pub(crate) fn prepare(&mut self, world: &World, batches: usize, is_reseated: bool) {
        if self.tick_number != world.tick_number || self.stats.witnesses > 0 {
            self.start(world.tick_number);
        }
        self.batches.resize_with(batches, Batch::default);
        for batch in &mut self.batches {
            batch.parcels.reserve(64);
            batch.outbox.items.reserve(self.room);
            batch.outbox.leaves.reserve(self.room / 4);
        }
        let entities = &world.entities;
        let is_current = self.source == (world.serial, world.tick_number - 1) && !is_reseated;
        self.identities.truncate(entities.identities.len());
        self.identities.extend_from_slice(&entities.identities[self.identities.len()..]);
        if is_current {
            for slot in entities.spawned.iter().map(|&slot| slot as usize) {
                self.identities[entities.seat(slot).index()] = entities.identities[slot];
            }
        } else {
            world.executor.for_each_chunk(
                &mut self.identities,
                SEATS_PER_JOB,
                |first, identities| {
                    for (identity, &slot) in
                        identities.iter_mut().zip(&entities.seating.slots[first..])
                    {
                        *identity = entities.identities[slot as usize];
                    }
                },
            );
        }
        self.source = (world.serial, world.tick_number);
    }

    pub(crate) fn batches_mut(&mut self) -> &mut [Batch] {
        &mut self.batches
    }

    pub(crate) fn sum_up(&mut self, world: &World) {
        (self.stats.entities, self.stats.witnesses) = (world.entity_count(), world.witness_count());
        for batch in &mut self.batches {
            batch.packets_before = self.stats.packets;
            self.stats.add_batch(&batch.stats);
            let needed = batch.outbox.items.len().max(batch.outbox.leaves.len() * 4);
            if needed + needed / 8 > self.room {
                self.room = (needed + needed / 2).min(MOST_SHARED_ROOM);
            }
        }
    }

    pub(crate) fn largest_view(&self) -> usize {
        self.batches.iter().map(|batch| batch.largest_view).max().unwrap_or(0)
    }
}
