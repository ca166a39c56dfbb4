//! Packets as they are stored: a header each, over lists that a batch of witnesses shares.

use std::sync::Arc;

use worldcell_kernels::{Bounds, Buffer, Mirror, PAGE_LANES};

use crate::base::ids::{EntityId, WitnessId};
use crate::entities::Identity;
use crate::entities::index::{Seat, Seats};
use crate::interest::delivery::event::EmittedEvent;
use crate::interest::delivery::leave::Leave;
use crate::interest::settings::WitnessSettings;
use crate::interest::stats::TickStats;

/// Witnesses that share an output buffer, and that one thread takes at a time.
pub(crate) const BATCH_WITNESSES: usize = 64;

/// Batches are kept equally roomy only up to this many items, lest one huge packet size them all.
const MOST_SHARED_ROOM: usize = 1 << 14;

/// An item's seat, under its detail level and flags.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Word(u32);

impl Word {
    const LEVEL_SHIFT: u32 = 27;
    const NO_BASELINE: u32 = 1 << 29;
    const RETURN: u32 = 1 << 30;
    const AGAIN: u32 = 1 << 31;

    #[inline]
    pub(crate) fn new(seat: Seat) -> Self {
        Self(seat.0)
    }

    #[inline]
    pub(crate) fn at_level(self, level: u8, has_baseline: bool) -> Self {
        Self(
            self.0
                | u32::from(level) << Self::LEVEL_SHIFT
                | (u32::from(!has_baseline) * Self::NO_BASELINE),
        )
    }

    /// An enter that shows a retained copy, or one that was lost before.
    #[inline]
    pub(crate) fn entering(self, is_return: bool, is_again: bool) -> Self {
        Self(self.0 | (u32::from(is_return) * Self::RETURN) | (u32::from(is_again) * Self::AGAIN))
    }

    #[inline]
    pub(crate) fn seat(self) -> Seat {
        Seat(self.0 & ((1 << Self::LEVEL_SHIFT) - 1))
    }

    #[inline]
    pub(crate) fn level(self) -> u8 {
        (self.0 >> Self::LEVEL_SHIFT & 3) as u8
    }

    #[inline]
    pub(crate) fn has_baseline(self) -> bool {
        self.0 & Self::NO_BASELINE == 0
    }

    #[inline]
    pub(crate) fn is_return(self) -> bool {
        self.0 & Self::RETURN != 0
    }

    pub(crate) fn is_again(self) -> bool {
        self.0 & Self::AGAIN != 0
    }
}

/// The rest of an enter or an update: its baseline, and what it takes to undo it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    /// The pair's lane, until the witness's next turn.
    pub(crate) lane: u32,
    /// How far sending moved the pair's anchor.
    pub(crate) step: i32,
    /// How long it had waited.
    pub(crate) wait: i16,
    /// Ticks since the state that the client holds. It saturates.
    pub(crate) baseline_age: i16,
}

/// How far each of a batch's lists is filled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ends {
    pub(crate) leaves: u32,
    pub(crate) items: u32,
    pub(crate) events: u32,
    pub(crate) mirrors: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) witness: WitnessId,
    pub(crate) key: u64,
    pub(crate) number: u64,
    pub(crate) session: u32,
    pub(crate) bytes: u32,
    /// The witness's clock before this packet.
    pub(crate) clock: i32,
    /// Where its contents start. Its updates are chosen first, and so stored before its enters.
    pub(crate) start: Ends,
    pub(crate) leaves: u32,
    pub(crate) enters: u32,
    pub(crate) updates: u32,
    pub(crate) events: u32,
}

/// Some enters or updates. Most readers need only the words, which are kept apart for that reason.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Items<'a> {
    words: &'a [Word],
    sent: &'a [Sent],
}

impl<'a> Items<'a> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = (Word, &'a Sent)> + Clone {
        self.words.iter().copied().zip(self.sent)
    }
}

/// One packet's contents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contents<'a> {
    pub(crate) leaves: &'a [Leave],
    pub(crate) enters: Items<'a>,
    pub(crate) updates: Items<'a>,
    pub(crate) events: &'a [Arc<EmittedEvent>],
}

impl Contents<'_> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.leaves.len() + self.enters.len() + self.updates.len() + self.events.len()
    }

    /// All but the first `count` items.
    pub(crate) fn after(self, mut count: usize) -> Self {
        fn skip<'a, T>(items: &'a [T], count: &mut usize) -> &'a [T] {
            let skipped = items.len().min(*count);
            *count -= skipped;
            &items[skipped..]
        }
        fn skip_items<'a>(Items { words, sent }: Items<'a>, count: &mut usize) -> Items<'a> {
            Items { words: skip(words, &mut count.clone()), sent: skip(sent, count) }
        }
        let count = &mut count;
        Self {
            leaves: skip(self.leaves, count),
            enters: skip_items(self.enters, count),
            updates: skip_items(self.updates, count),
            events: skip(self.events, count),
        }
    }
}

/// Where a batch's witnesses are, and how far they see.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) centres: Bounds,
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
}

impl Default for Extent {
    fn default() -> Self {
        Self { centres: Bounds::EMPTY, radius: 0.0, hysteresis: 0.0 }
    }
}

impl Extent {
    #[inline]
    pub(crate) fn include(&mut self, [x, y, _]: [f32; 3], settings: &WitnessSettings) {
        self.centres = self.centres.union(Bounds::at(x, y));
        (self.radius, self.hysteresis) =
            (self.radius.max(settings.radius), self.hysteresis.max(settings.hysteresis));
    }
}

/// The output of a run of witnesses, which one thread writes.
#[derive(Clone, Debug, Default)]
#[repr(align(128))]
pub(crate) struct Batch {
    pub(crate) headers: Vec<Header>,
    pub(crate) leaves: Vec<Leave>,
    /// These two have an entry for each enter and update.
    pub(crate) words: Buffer<Word>,
    pub(crate) items: Buffer<Sent>,
    pub(crate) events: Vec<Arc<EmittedEvent>>,
    /// For each update of a witness that has mirrors, the one that it replaced.
    pub(crate) mirrors: Vec<Option<Mirror>>,
    /// The tick's events that may reach these witnesses.
    pub(crate) audible: Vec<u32>,
    /// The pairs that each would have without a cap.
    pub(crate) demands: Vec<u32>,

    pub(crate) stats: TickStats,
    pub(crate) extent: Extent,
    /// The pairs and blocks of the witnesses that had a turn, and the largest of their sheets.
    pub(crate) pairs_visited: usize,
    pub(crate) blocks_visited: usize,
    pub(crate) most_pages: usize,
    pub(super) packets_before: usize,
}

impl Batch {
    #[inline]
    pub(crate) fn ends(&self) -> Ends {
        let (leaves, items) = (self.leaves.len() as u32, self.items.len() as u32);
        Ends { leaves, items, events: self.events.len() as u32, mirrors: self.mirrors.len() as u32 }
    }

    #[inline]
    fn items(&self, first: u32, count: u32) -> Items<'_> {
        let range = first as usize..first as usize + count as usize;
        Items { words: &self.words[range.clone()], sent: &self.items[range] }
    }

    #[inline]
    pub(crate) fn contents(&self, header: &Header) -> Contents<'_> {
        Contents {
            leaves: &self.leaves[header.start.leaves as usize..][..header.leaves as usize],
            enters: self.items(header.start.items + header.updates, header.enters),
            updates: self.items(header.start.items, header.updates),
            events: &self.events[header.start.events as usize..][..header.events as usize],
        }
    }

    fn clear(&mut self) {
        self.headers.clear();
        self.leaves.clear();
        self.words.clear();
        self.items.clear();
        self.events.clear();
        self.mirrors.clear();
        (self.stats, self.extent) = Default::default();
        (self.pairs_visited, self.blocks_visited, self.most_pages, self.packets_before) =
            (0, 0, 0, 0);
    }
}

/// One tick's packets. They borrow nothing from the world.
#[derive(Clone, Debug, Default)]
pub(crate) struct Packets {
    pub(crate) batches: Vec<Batch>,
    /// Items name entities by seat. These copies of the index's identities turn them into keys
    /// and handles.
    pub(super) keys: Vec<u64>,
    pub(super) ids: Vec<EntityId>,
    /// The world and tick that they are from.
    pub(crate) source: (u64, u64),
    /// The items, leaves and events that each batch has room for.
    room: [usize; 3],
}

impl Packets {
    pub(crate) fn clear(&mut self) {
        self.batches.iter_mut().for_each(Batch::clear);
    }

    /// Makes ready for the turns of a tick.
    pub(crate) fn prepare(&mut self, source: (u64, u64), witnesses: usize, seats: &Seats) {
        self.batches.resize_with(witnesses.div_ceil(BATCH_WITNESSES), Batch::default);
        let [items, leaves, events] = self.room;
        for batch in &mut self.batches {
            batch.headers.reserve(BATCH_WITNESSES);
            batch.words.reserve(items);
            batch.items.reserve(items);
            batch.leaves.reserve(leaves);
            batch.events.reserve(events);
            batch.mirrors.reserve(if seats.needs.tolerances { items } else { 0 });
        }
        let copied_at = if self.source.0 == source.0 { self.source.1 } else { 0 };
        self.keys.resize(seats.identities.len(), 0);
        self.ids.resize(seats.identities.len(), Identity::absent(0).id);
        let copies = self
            .keys
            .as_chunks_mut::<PAGE_LANES>()
            .0
            .iter_mut()
            .zip(self.ids.as_chunks_mut::<PAGE_LANES>().0);
        let originals = seats.identities.as_chunks::<PAGE_LANES>().0.iter().zip(&seats.filled_at);
        for ((keys, ids), (identities, _)) in
            copies.zip(originals).filter(|(_, it)| *it.1 > copied_at)
        {
            for ((key, id), identity) in keys.iter_mut().zip(ids).zip(identities) {
                (*key, *id) = (identity.key, identity.id);
            }
        }
        self.source = source;
    }

    /// Adds the batches' counts to `stats`, and notes how much room they needed.
    pub(crate) fn sum_up(&mut self, stats: &mut TickStats) {
        for batch in &mut self.batches {
            batch.packets_before = stats.packets;
            stats.add_batch(&batch.stats);
            let needed = [
                batch.items.len(),
                batch.leaves.len().max(batch.items.len() / 4),
                batch.events.len(),
            ];
            for (room, needed) in self
                .room
                .iter_mut()
                .zip(needed)
                .filter(|(room, needed)| needed + needed / 8 > **room)
            {
                *room = (needed + needed / 2).min(MOST_SHARED_ROOM);
            }
        }
    }
}
