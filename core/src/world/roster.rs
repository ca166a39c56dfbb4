//! Every witness's state, kept so that neighbours in the world are neighbours in memory.

use rustc_hash::FxHashMap;

use crate::base::error::{Error, Result};
use crate::base::handle::Slots;
use crate::base::ids::WitnessId;
use crate::base::limits::MAX_WITNESSES;
use crate::entities::{Entities, put};
use crate::pairs::Pairs;
use crate::priority::Schedule;
use crate::visibility::Sight;

/// Witnesses drift apart slowly, and a stale order costs only some cache misses.
const TICKS_BETWEEN_SORTS: u32 = 64;

#[derive(Debug)]
pub(crate) struct WitnessState {
    pub(crate) id: WitnessId,
    /// Its entity's key.
    pub(crate) key: u64,
    /// Its client has or has been sent everything, so it can sleep while nothing near it changes.
    pub(crate) is_settled: bool,
    pub(crate) sight: Sight,
    pub(crate) pairs: Pairs,
    pub(crate) schedule: Schedule,
}

#[derive(Debug, Default)]
pub(crate) struct Roster {
    slots: Slots<WitnessId>,
    /// For each witness's slot, its index in `states`.
    indices: Vec<u32>,
    by_entity: FxHashMap<u32, WitnessId>,
    pub(crate) states: Vec<WitnessState>,
    pub(crate) total_budget_bytes: u64,
    /// A radius that most witnesses are at or below, as of the last sort.
    pub(crate) typical_radius: f32,
    changes_since_sort: usize,
    ticks_since_sort: u32,
    order: Vec<u64>,
}

impl Roster {
    pub(crate) fn reserve(&mut self, witnesses: usize) {
        self.indices.reserve(witnesses);
        self.by_entity.reserve(witnesses);
        self.states.reserve(witnesses);
        self.order.reserve(witnesses);
    }

    pub(crate) fn insert(
        &mut self,
        entity: usize,
        key: u64,
        state: impl FnOnce(WitnessId) -> WitnessState,
    ) -> Result<WitnessId> {
        if self.on_entity(entity).is_some() {
            return Err(Error::conflict(format!("entity {key} already has a witness")));
        }
        let id = self.slots.insert("witnesses", MAX_WITNESSES)?;
        let state = state(id);
        put(&mut self.indices, id.index(), self.states.len() as u32);
        self.by_entity.insert(entity as u32, id);
        self.total_budget_bytes += u64::from(state.schedule.budget_bytes);
        if self.states.len() == self.states.capacity() {
            // A state is large enough that doubling would show in a world of small views.
            self.states.reserve_exact(self.states.len() / 8 + 16);
        }
        self.states.push(state);
        self.changes_since_sort += 1;
        Ok(id)
    }

    pub(crate) fn remove(&mut self, id: WitnessId) -> Result<WitnessState> {
        let index = self.indices[self.slots.remove(id)?];
        let state = self.states.swap_remove(index as usize);
        if let Some(moved) = self.states.get(index as usize) {
            self.indices[moved.id.index()] = index;
        }
        self.by_entity.remove(&state.sight.slot);
        self.total_budget_bytes -= u64::from(state.schedule.budget_bytes);
        Ok(state)
    }

    pub(crate) fn on_entity(&self, entity: usize) -> Option<WitnessId> {
        self.by_entity.get(&(entity as u32)).copied()
    }

    pub(crate) fn get(&self, id: WitnessId) -> Result<&WitnessState> {
        Ok(&self.states[self.indices[self.slots.resolve(id)?] as usize])
    }

    /// For a change, which the witness must be awake in the next tick to act on.
    #[inline]
    pub(crate) fn wake(&mut self, id: WitnessId) -> Result<&mut WitnessState> {
        let state = &mut self.states[self.indices[self.slots.resolve(id)?] as usize];
        state.is_settled = false;
        Ok(state)
    }

    pub(crate) fn set_budget_bytes(&mut self, id: WitnessId, budget_bytes: u32) -> Result<()> {
        let before = std::mem::replace(&mut self.wake(id)?.schedule.budget_bytes, budget_bytes);
        self.total_budget_bytes =
            self.total_budget_bytes + u64::from(budget_bytes) - u64::from(before);
        Ok(())
    }

    /// Now and then, sorts the witnesses along a Z-order curve. Each then finds in cache most of
    /// the entities that the one before it read.
    pub(crate) fn keep_sorted(&mut self, entities: &Entities) {
        self.ticks_since_sort += 1;
        let is_due = self.ticks_since_sort >= TICKS_BETWEEN_SORTS
            || self.changes_since_sort > self.states.len() / 8;
        if !is_due || self.states.is_empty() {
            return;
        }
        (self.ticks_since_sort, self.changes_since_sort) = (0, 0);

        // The bits of a float that is not negative sort as it does.
        self.order.clear();
        self.order
            .extend(self.states.iter().map(|state| u64::from(state.sight.radius.abs().to_bits())));
        let upper_quartile = *self.order.select_nth_unstable(self.states.len() * 3 / 4).1;
        self.typical_radius = f32::from_bits(upper_quartile as u32);

        let scale = 4.0 / self.typical_radius.max(0.01);
        let spread = |coordinate: f32| spread_bits(((coordinate * scale) as i64 + 0x5555) as u16);
        for (index, (entry, state)) in self.order.iter_mut().zip(&self.states).enumerate() {
            let slot = state.sight.slot as usize;
            *entry = u64::from(spread(entities.xs[slot]) | spread(entities.ys[slot]) << 1) << 32
                | index as u64;
        }
        self.order.sort_unstable();
        for (index, &entry) in self.order.iter().enumerate() {
            self.indices[self.states[entry as u32 as usize].id.index()] = index as u32;
        }
        for index in 0..self.states.len() {
            // Each swap puts one witness in its final place.
            while let home = self.indices[self.states[index].id.index()] as usize
                && home != index
            {
                self.states.swap(index, home);
            }
        }
    }
}

/// Puts a zero between every two bits.
fn spread_bits(bits: u16) -> u32 {
    let steps = [(8, 0x00FF_00FF), (4, 0x0F0F_0F0F), (2, 0x3333_3333), (1, 0x5555_5555)];
    steps.iter().fold(bits.into(), |bits: u32, (shift, mask)| (bits | bits << shift) & mask)
}
