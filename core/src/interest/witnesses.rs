//! Every witness's state, kept so that neighbours in the world are neighbours in memory.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::settings::WitnessSettings;
use super::visibility::sight::Sight;
use super::witness::WitnessState;
use crate::base::error::{Error, Result};
use crate::base::handle::Slots;
use crate::base::ids::{GroupId, WitnessId};
use crate::base::limits::MAX_WITNESSES;
use crate::entities::{Entities, Identity, put, toggle_group};

/// Witnesses drift apart slowly, and a stale order costs only some cache misses.
const TICKS_BETWEEN_SORTS: u32 = 64;

/// The share of them that may be far out of place.
const MOST_JUMPED: f32 = 0.06;

type WitnessList = IndexSet<WitnessId, FxBuildHasher>;

#[derive(Debug, Default)]
pub(super) struct Witnesses {
    slots: Slots<WitnessId>,
    /// For each witness's slot, its index in `states`.
    indices: Vec<u32>,
    by_entity: FxHashMap<u32, WitnessId>,
    pub(super) states: Vec<WitnessState>,
    pub(super) members: FxHashMap<GroupId, WitnessList>,
    /// Those whose views may hold what is neither near the last tick's place of their batch nor of
    /// their groups, if only because of a call since that tick.
    pub(super) far_sighted: WitnessList,
    pub(super) total_budget_bytes: u64,
    /// A radius that most witnesses are at or below, as of the last sort.
    pub(super) typical_radius: f32,
    changes_since_sort: usize,
    jumped_since_sort: f32,
    ticks_since_sort: u32,
    order: Vec<u64>,
}

impl Witnesses {
    pub(super) fn reserve(&mut self, witnesses: usize) {
        self.indices.reserve(witnesses);
        self.by_entity.reserve(witnesses);
        self.states.reserve(witnesses);
        self.order.reserve(witnesses);
    }

    fn check_free(&self, entity: Identity) -> Result<()> {
        match self.on_entity(entity.id.index()) {
            Some(_) => Err(Error::conflict(format!("entity {} already has a witness", entity.key))),
            None => Ok(()),
        }
    }

    pub(super) fn insert(
        &mut self,
        entity: Identity,
        settings: WitnessSettings,
        tick: u64,
    ) -> Result<WitnessId> {
        self.check_free(entity)?;
        let id = self.slots.insert("witnesses", MAX_WITNESSES)?;
        put(&mut self.indices, id.index(), self.states.len() as u32);
        self.by_entity.insert(entity.id.index() as u32, id);
        self.total_budget_bytes += u64::from(settings.budget_bytes);
        if self.states.len() == self.states.capacity() {
            // A state is large enough that doubling would show in a world of small views.
            self.states.reserve_exact(self.states.len() / 16 + 16);
        }
        self.states.push(WitnessState::new(id, entity, settings, tick));
        self.changes_since_sort += 1;
        Ok(id)
    }

    pub(super) fn remove(&mut self, id: WitnessId) -> Result<WitnessState> {
        let index = self.indices[self.slots.remove(id)?];
        let state = self.states.swap_remove(index as usize);
        if let Some(moved) = self.states.get(index as usize) {
            self.indices[moved.id.index()] = index;
            self.far_sighted.insert(moved.id);
        }
        self.by_entity.remove(&state.slot);
        self.far_sighted.swap_remove(&id);
        state
            .sight
            .iter()
            .flat_map(|sight| &sight.groups)
            .for_each(|&group| self.list(id, group, false));
        self.total_budget_bytes -= u64::from(state.settings.budget_bytes);
        Ok(state)
    }

    #[inline]
    pub(super) fn on_entity(&self, entity: usize) -> Option<WitnessId> {
        self.by_entity.get(&(entity as u32)).copied()
    }

    #[inline]
    pub(super) fn get(&self, id: WitnessId) -> Result<&WitnessState> {
        Ok(&self.states[self.indices[self.slots.resolve(id)?] as usize])
    }

    /// For a change, which the witness must be awake in the next tick to act on.
    #[inline]
    pub(super) fn wake(&mut self, id: WitnessId) -> Result<&mut WitnessState> {
        let state = &mut self.states[self.indices[self.slots.resolve(id)?] as usize];
        state.is_settled = false;
        Ok(state)
    }

    pub(super) fn set_settings(&mut self, id: WitnessId, settings: WitnessSettings) -> Result<()> {
        let before = std::mem::replace(&mut self.wake(id)?.settings, settings);
        self.total_budget_bytes += u64::from(settings.budget_bytes);
        self.total_budget_bytes -= u64::from(before.budget_bytes);
        Ok(())
    }

    /// Returns the slot of the entity that it was on.
    pub(super) fn set_entity(&mut self, id: WitnessId, entity: Identity) -> Result<usize> {
        let before = self.get(id)?.slot;
        self.check_free(entity)?;
        self.by_entity.remove(&before);
        self.by_entity.insert(entity.id.index() as u32, id);
        self.far_sighted.insert(id);
        let state = self.wake(id)?;
        (state.slot, state.key, state.must_review) = (entity.id.index() as u32, entity.key, true);
        Ok(before as usize)
    }

    /// Changes a witness's rules, and drops them if it has none left.
    pub(super) fn edit_sight<R>(
        &mut self,
        id: WitnessId,
        edit: impl FnOnce(&mut Sight) -> R,
    ) -> Result<R> {
        let state = self.wake(id)?;
        let sight = state.sight.get_or_insert_default();
        let result = edit(sight);
        let reaches_afar = sight.reaches_afar();
        state.sight.take_if(|sight| **sight == Sight::default());
        reaches_afar.then(|| self.far_sighted.insert(id));
        Ok(result)
    }

    pub(super) fn set_member(
        &mut self,
        id: WitnessId,
        group: GroupId,
        is_member: bool,
    ) -> Result<()> {
        if self.edit_sight(id, |sight| toggle_group(&mut sight.groups, group, is_member))?? {
            self.list(id, group, is_member);
            self.far_sighted.insert(id);
        }
        Ok(())
    }

    fn list(&mut self, id: WitnessId, group: GroupId, is_member: bool) {
        let members = self.members.entry(group).or_default();
        if is_member {
            members.insert(id);
        } else if members.swap_remove(&id) && members.is_empty() {
            self.members.remove(&group);
        }
    }

    /// Once every view is up to date, only the rules themselves make a witness far-sighted.
    pub(super) fn end_tick(&mut self) {
        let sight =
            |id: &WitnessId| self.states[self.indices[id.index()] as usize].sight.as_deref();
        self.far_sighted.retain(|id| sight(id).is_some_and(Sight::reaches_afar));
    }

    /// Now and then, sorts the witnesses along a Z-order curve. Each then finds in cache most of
    /// the entities that the one before it read.
    pub(super) fn keep_sorted(&mut self, entities: &Entities) {
        self.ticks_since_sort += 1;
        if self.ticks_since_sort >= TICKS_BETWEEN_SORTS
            || self.changes_since_sort > self.states.len() / 8
        {
            self.sort(entities);
        }
    }

    /// Notes that this share of all entities has jumped, and so about as many of the witnesses.
    pub(super) fn note_jumps(&mut self, share: f32, entities: &Entities) {
        self.jumped_since_sort += share;
        if self.jumped_since_sort > MOST_JUMPED {
            self.sort(entities);
        }
    }

    fn sort(&mut self, entities: &Entities) {
        if self.states.is_empty() {
            return;
        }
        (self.ticks_since_sort, self.changes_since_sort, self.jumped_since_sort) = (0, 0, 0.0);

        // The bits of a float that is not negative sort as it does.
        self.order.clear();
        self.order.extend(
            self.states.iter().map(|state| u64::from(state.settings.radius.abs().to_bits())),
        );
        let upper_quartile = *self.order.select_nth_unstable(self.states.len() * 3 / 4).1;
        self.typical_radius = f32::from_bits(upper_quartile as u32);

        let scale = 4.0 / self.typical_radius.max(0.01);
        let spread = |coordinate: f32| spread_bits(((coordinate * scale) as i64 + 0x5555) as u16);
        for (index, (entry, state)) in self.order.iter_mut().zip(&self.states).enumerate() {
            let slot = state.slot as usize;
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
