//! Entity state, in columns indexed by slot.

use rustc_hash::FxHashMap;
use worldcell_kernels::Record;

use crate::base::error::{Error, Result};
use crate::base::handle::{Slots, run_of};
use crate::base::ids::EntityId;
use crate::base::limits::MAX_ENTITIES;
use crate::seating::{Seat, Seating};

/// Bits of [`Entities::flags`]. The top two become the top two of a [`Record`]'s state.
pub(crate) mod flag {
    /// Changed, spawned or despawned since the last tick.
    pub(crate) const CHANGED: u8 = 1 << 7;
    /// Who may see it has changed since the last tick.
    pub(crate) const REVIEW: u8 = 1 << 6;
    /// Has a parent, so it is reviewed in every tick.
    pub(crate) const CHILD: u8 = 1 << 5;
    /// A read-only copy of an entity that another cell owns.
    pub(crate) const GHOST: u8 = 1 << 4;
    /// Its curve or update size has changed since the last tick.
    pub(crate) const RESTYLED: u8 = 1 << 3;
    /// The flags that a tick clears.
    pub(crate) const NEWS: u8 = CHANGED | REVIEW | RESTYLED;
}

/// The `x` of a slot without an entity, which is out of every range.
pub(crate) const NOWHERE: f32 = f32::INFINITY;

/// Hosts tend to list entities in the order they spawned, and this many in a row vectorize.
const RUN_ENTITIES: usize = 16;

/// Both names of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) key: u64,
    pub(crate) id: EntityId,
}

/// What a new entity starts with, already checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) key: u64,
    pub(crate) x: f32,
    pub(crate) y: f32,
    pub(crate) update_bytes: u16,
    pub(crate) enter_bytes: u32,
    pub(crate) load: f32,
    pub(crate) layers: u32,
    pub(crate) kind: u16,
    pub(crate) own_curve: Option<u16>,
    /// The curve in effect.
    pub(crate) curve: u16,
}

#[derive(Debug, Default)]
pub(crate) struct Entities {
    pub(crate) slots: Slots<EntityId>,
    pub(crate) seating: Seating,
    /// A despawned entity keeps its identity until the tick that sends its leaves is over.
    pub(crate) identities: Vec<Identity>,
    pub(crate) xs: Vec<f32>,
    pub(crate) ys: Vec<f32>,
    pub(crate) flags: Vec<u8>,
    /// As [`Record::traits`]: the curve in effect and the size of an update.
    pub(crate) traits: Vec<u32>,
    pub(crate) enter_bytes: Vec<u32>,
    pub(crate) loads: Vec<f32>,
    pub(crate) layers: Vec<u32>,
    pub(crate) kinds: Vec<u16>,
    pub(crate) own_curves: Vec<Option<u16>>,
    /// Counts changes to anything but the position, wrapping.
    pub(crate) revisions: Vec<u32>,
    slot_by_key: FxHashMap<u64, u32>,
    /// Slots filled since the last tick.
    pub(crate) spawned: Vec<u32>,
    /// Slots emptied since the last tick. Pairs still name them, so they are not yet free.
    pub(crate) despawned: Vec<u32>,
}

/// Writes a slot that is either in a column or just past its end.
pub(crate) fn put<T>(column: &mut Vec<T>, slot: usize, value: T) {
    match column.get_mut(slot) {
        Some(place) => *place = value,
        None => column.push(value),
    }
}

pub(crate) const fn pack_traits(curve: u16, update_bytes: u16) -> u32 {
    (update_bytes as u32) << 16 | curve as u32
}

#[inline]
pub(crate) const fn curve_of(traits: u32) -> u16 {
    traits as u16
}

#[inline]
pub(crate) const fn update_bytes_of(traits: u32) -> u16 {
    (traits >> 16) as u16
}

#[inline]
fn news_of_move(from: (f32, f32), to: (f32, f32)) -> u8 {
    u8::from((from.0 != to.0) | (from.1 != to.1)) * flag::CHANGED
}

impl Entities {
    pub(crate) fn reserve(&mut self, entities: usize) {
        self.seating.reserve(entities);
        self.identities.reserve(entities);
        self.xs.reserve(entities);
        self.ys.reserve(entities);
        self.flags.reserve(entities);
        self.traits.reserve(entities);
        self.enter_bytes.reserve(entities);
        self.loads.reserve(entities);
        self.layers.reserve(entities);
        self.kinds.reserve(entities);
        self.own_curves.reserve(entities);
        self.revisions.reserve(entities);
        self.slot_by_key.reserve(entities);
    }

    pub(crate) fn insert(&mut self, row: Row) -> Result<EntityId> {
        if self.slot_by_key.contains_key(&row.key) {
            return Err(Error::Duplicate { kind: "key", id: row.key });
        }
        let id = self.slots.insert("entities", MAX_ENTITIES)?;
        let slot = id.index();
        self.seating.admit(slot);
        put(&mut self.identities, slot, Identity { key: row.key, id });
        put(&mut self.xs, slot, row.x);
        put(&mut self.ys, slot, row.y);
        put(&mut self.flags, slot, flag::CHANGED);
        put(&mut self.traits, slot, pack_traits(row.curve, row.update_bytes));
        put(&mut self.enter_bytes, slot, row.enter_bytes);
        put(&mut self.loads, slot, row.load);
        put(&mut self.layers, slot, row.layers);
        put(&mut self.kinds, slot, row.kind);
        put(&mut self.own_curves, slot, row.own_curve);
        put(&mut self.revisions, slot, 0);
        self.slot_by_key.insert(row.key, slot as u32);
        self.spawned.push(slot as u32);
        Ok(id)
    }

    pub(crate) fn remove(&mut self, id: EntityId) -> Result<usize> {
        let slot = self.slots.retire(id)?;
        self.slot_by_key.remove(&self.identities[slot].key);
        self.xs[slot] = NOWHERE;
        self.loads[slot] = 0.0;
        self.flags[slot] = flag::CHANGED;
        self.despawned.push(slot as u32);
        Ok(slot)
    }

    /// Sets the checked positions of live entities. Each is a change only if it differs.
    #[inline]
    pub(crate) fn move_all(&mut self, entities: &[EntityId], xs: &[f32], ys: &[f32]) {
        let (runs, rest) = entities.as_chunks::<RUN_ENTITIES>();
        let ((x_runs, rest_xs), (y_runs, rest_ys)) = (xs.as_chunks(), ys.as_chunks());
        for (entities, (xs, ys)) in runs.iter().zip(x_runs.iter().zip(y_runs)) {
            match run_of(entities) {
                Some(slots) => self.move_run(slots.start, xs, ys),
                None => self.move_each(entities, xs, ys),
            }
        }
        self.move_each(rest, rest_xs, rest_ys);
    }

    #[inline]
    fn move_run(&mut self, first: usize, xs: &[f32; RUN_ENTITIES], ys: &[f32; RUN_ENTITIES]) {
        let (own_xs, own_ys) =
            (&mut self.xs[first..][..RUN_ENTITIES], &mut self.ys[first..][..RUN_ENTITIES]);
        let news: [u8; RUN_ENTITIES] =
            std::array::from_fn(|at| news_of_move((own_xs[at], own_ys[at]), (xs[at], ys[at])));
        own_xs.copy_from_slice(xs);
        own_ys.copy_from_slice(ys);
        self.flags[first..][..RUN_ENTITIES]
            .iter_mut()
            .zip(news)
            .for_each(|(flags, news)| *flags |= news);
    }

    #[inline]
    fn move_each(&mut self, entities: &[EntityId], xs: &[f32], ys: &[f32]) {
        let slots = self.flags.len();
        let (own_xs, own_ys, flags) =
            (&mut self.xs[..slots], &mut self.ys[..slots], &mut self.flags[..]);
        for (entity, (&x, &y)) in entities.iter().zip(xs.iter().zip(ys)) {
            let slot = entity.index();
            flags[slot] |= news_of_move((own_xs[slot], own_ys[slot]), (x, y));
            (own_xs[slot], own_ys[slot]) = (x, y);
        }
    }

    /// Whether every handle is live, and none names a ghost.
    pub(crate) fn are_all_owned(&self, entities: &[EntityId]) -> bool {
        let is_owned =
            |&entity: &EntityId| self.slots.contains(entity) && !self.is_ghost(entity.index());
        let (runs, rest) = entities.as_chunks::<RUN_ENTITIES>();
        rest.iter().all(is_owned)
            && runs.iter().all(|run| match self.slots.resolve_run(run) {
                Some(slots) => {
                    self.flags[slots].iter().fold(0, |all, one| all | one) & flag::GHOST == 0
                }
                None => run.iter().all(is_owned),
            })
    }

    /// Notes a change to something other than the position, and raises these flags.
    pub(crate) fn revise(&mut self, slot: usize, flags: u8) {
        self.revisions[slot] = self.revisions[slot].wrapping_add(1);
        self.flags[slot] |= flags;
    }

    pub(crate) fn slot_of(&self, key: u64) -> Option<usize> {
        self.slot_by_key.get(&key).map(|&slot| slot as usize)
    }

    pub(crate) fn is_live(&self, slot: usize) -> bool {
        self.xs[slot] != NOWHERE
    }

    pub(crate) fn is_ghost(&self, slot: usize) -> bool {
        self.flags[slot] & flag::GHOST != 0
    }

    #[inline]
    pub(crate) fn seat(&self, slot: usize) -> Seat {
        self.seating.seat(slot)
    }

    #[inline]
    pub(crate) fn slot(&self, seat: Seat) -> usize {
        self.seating.slot(seat)
    }

    /// The number of slots with news since the last tick.
    pub(crate) fn count_news(&self) -> usize {
        // Summing bytes in short runs vectorizes.
        let in_run =
            |run: &[u8]| run.iter().map(|flags| u8::from(flags & flag::NEWS != 0)).sum::<u8>();
        self.flags.chunks(128).map(|run| usize::from(in_run(run))).sum()
    }

    /// Writes the records of the seats from `first` on, as yet without their places.
    pub(crate) fn write_records(&self, first: usize, records: &mut [Record]) {
        let len = self.flags.len();
        let (xs, ys, flags, traits) =
            (&self.xs[..len], &self.ys[..len], &*self.flags, &self.traits[..len]);
        for (record, &slot) in records.iter_mut().zip(&self.seating.slots[first..]) {
            let slot = slot as usize;
            let news =
                flags[slot] & (flag::CHANGED | flag::REVIEW) | (flags[slot] & flag::CHILD) << 1;
            let state = u32::from(news) << 24 | Record::VACANT.state;
            *record = Record { x: xs[slot], y: ys[slot], state, traits: traits[slot] };
        }
    }

    /// Every witness has now seen this tick's changes, and none has a pair with an empty slot.
    pub(crate) fn end_tick(&mut self) {
        self.flags.iter_mut().for_each(|flags| *flags &= !flag::NEWS);
        self.spawned.clear();
        for slot in self.despawned.drain(..) {
            self.slots.recycle(slot as usize);
        }
    }
}
