//! Entity state, in columns indexed by slot.

use rustc_hash::FxHashMap;

use super::settings::EntitySettings;
use crate::base::error::{Error, Result};
use crate::base::handle::{Slots, run_of};
use crate::base::ids::{CurveId, EntityId};
use crate::base::limits::MAX_ENTITIES;

/// Bits of [`Entities::flags`].
pub(crate) mod flag {
    /// Changed in any way, spawned or despawned since the last tick.
    pub(crate) const CHANGED: u8 = 1 << 7;
    /// The change is more than movement.
    pub(crate) const MARKED: u8 = 1 << 6;
    /// Its position or velocity has changed.
    pub(crate) const MOVED: u8 = 1 << 5;
    /// Its settings or family have changed, or it has spawned or despawned.
    pub(crate) const REVIEW: u8 = 1 << 4;
    /// A read-only copy of an entity that another cell owns.
    pub(crate) const GHOST: u8 = 1 << 3;
    /// Seen by nobody for now, whatever its settings: a child whose parent has not reached this cell.
    pub(crate) const WITHHELD: u8 = 1 << 2;
    /// It is or has been a retained entity, so a client may be keeping a copy.
    pub(crate) const RETAINED: u8 = 1 << 1;
    /// The flags that a tick clears.
    pub(crate) const NEWS: u8 = CHANGED | MARKED | MOVED | REVIEW;
}

/// The `x` of a slot without an entity, which is out of every range.
const NOWHERE: f32 = f32::INFINITY;

/// Hosts tend to list entities in the order they spawned, and this many in a row vectorize.
const RUN_ENTITIES: usize = 16;

/// Both names of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) key: u64,
    pub(crate) id: EntityId,
}

impl Identity {
    /// An entity that is not in this world. Its handle is always stale.
    pub(crate) const fn absent(key: u64) -> Self {
        Self { key, id: EntityId::from_bits(0) }
    }
}

/// What the entities of one kind have, unless they have their own.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KindSettings {
    pub(crate) curve: CurveId,
    pub(crate) range: Option<f32>,
}

#[derive(Debug, Default)]
pub(crate) struct Entities {
    pub(crate) slots: Slots<EntityId>,
    /// A despawned entity keeps its identity until the tick that sends its leaves is over.
    pub(crate) identities: Vec<Identity>,
    pub(crate) xs: Vec<f32>,
    pub(crate) ys: Vec<f32>,
    pub(crate) zs: Vec<f32>,
    pub(crate) flags: Vec<u8>,
    pub(crate) settings: Vec<EntitySettings>,
    /// The settings' loads again, as a column for the load scan.
    pub(crate) loads: Vec<f32>,
    /// Counts changes to anything but the position and velocity, wrapping.
    pub(crate) revisions: Vec<u32>,
    /// Only as long as needed.
    velocities: Vec<[f32; 3]>,
    /// The tick of each [`flag::RETAINED`] entity's last change. Only as long as needed.
    changed_at: Vec<u64>,
    kinds: Vec<KindSettings>,
    slot_by_key: FxHashMap<u64, u32>,
    /// Slots emptied since the last tick. Pairs still name them, so they are not yet free.
    pub(crate) despawned: Vec<u32>,
    /// Some entity has been off the ground.
    pub(crate) has_heights: bool,
}

/// Writes a slot that is either in a column or just past its end.
pub(crate) fn put<T>(column: &mut Vec<T>, slot: usize, value: T) {
    match column.get_mut(slot) {
        Some(place) => *place = value,
        None => column.push(value),
    }
}

/// A place in a column that is only as long as needed.
fn reach<T: Default + Clone>(column: &mut Vec<T>, at: usize) -> &mut T {
    column.resize(column.len().max(at + 1), T::default());
    &mut column[at]
}

#[inline]
fn news_of_move(from: (f32, f32), to: (f32, f32)) -> u8 {
    u8::from((from.0 != to.0) | (from.1 != to.1)) * (flag::CHANGED | flag::MOVED)
}

impl Entities {
    pub(crate) fn reserve(&mut self, entities: usize) {
        self.identities.reserve(entities);
        for column in [&mut self.xs, &mut self.ys, &mut self.zs, &mut self.loads] {
            column.reserve(entities);
        }
        self.flags.reserve(entities);
        self.settings.reserve(entities);
        self.revisions.reserve(entities);
        self.slot_by_key.reserve(entities);
    }

    /// Adds an entity whose position and settings have been checked.
    pub(crate) fn insert(
        &mut self,
        key: u64,
        [x, y, z]: [f32; 3],
        settings: &EntitySettings,
    ) -> Result<EntityId> {
        if self.slot_by_key.contains_key(&key) {
            return Err(Error::Duplicate { kind: "key", id: key });
        }
        let id = self.slots.insert("entities", MAX_ENTITIES)?;
        let slot = id.index();
        put(&mut self.identities, slot, Identity { key, id });
        put(&mut self.xs, slot, x);
        put(&mut self.ys, slot, y);
        put(&mut self.zs, slot, z);
        let retained = u8::from(settings.retained) * flag::RETAINED;
        put(&mut self.flags, slot, flag::CHANGED | flag::REVIEW | retained);
        put(&mut self.settings, slot, *settings);
        put(&mut self.loads, slot, settings.load);
        put(&mut self.revisions, slot, 0);
        self.velocities.get_mut(slot).into_iter().for_each(|velocity| *velocity = [0.0; 3]);
        self.slot_by_key.insert(key, slot as u32);
        self.has_heights |= z != 0.0;
        Ok(id)
    }

    pub(crate) fn remove(&mut self, id: EntityId) -> Result<usize> {
        let slot = self.slots.retire(id)?;
        self.slot_by_key.remove(&self.identities[slot].key);
        self.xs[slot] = NOWHERE;
        self.loads[slot] = 0.0;
        self.flags[slot] = self.flags[slot] & flag::RETAINED | flag::CHANGED | flag::REVIEW;
        self.despawned.push(slot as u32);
        Ok(slot)
    }

    /// Replaces an entity's settings with checked ones.
    pub(crate) fn set_settings(&mut self, slot: usize, settings: &EntitySettings) {
        let before = std::mem::replace(&mut self.settings[slot], *settings);
        self.loads[slot] = settings.load;
        // Hosts set loads in every tick, and no witness minds.
        let matters = EntitySettings { load: settings.load, ..before } != *settings;
        self.revise(slot, u8::from(matters) * flag::REVIEW);
        // Its changes so far have no dates, so no client is known to have the last.
        if settings.retained && self.flags[slot] & flag::RETAINED == 0 {
            self.flags[slot] |= flag::RETAINED | flag::CHANGED | flag::MARKED;
        }
    }

    /// See [`flag::WITHHELD`].
    #[inline]
    pub(crate) fn is_withheld(&self, slot: usize) -> bool {
        self.flags[slot] & flag::WITHHELD != 0
    }

    pub(crate) fn set_withheld(&mut self, slot: usize, is_withheld: bool) {
        if is_withheld != self.is_withheld(slot) {
            self.flags[slot] = self.flags[slot] ^ flag::WITHHELD | flag::REVIEW;
        }
    }

    /// Changes what a kind's entities have, now and later.
    pub(crate) fn edit_kind(&mut self, kind: u16, edit: impl FnOnce(&mut KindSettings)) {
        edit(reach(&mut self.kinds, kind.into()));
        self.review_all(|settings| settings.kind == kind);
    }

    /// Has the next tick look again at the entities whose settings pass a test.
    pub(crate) fn review_all(&mut self, test: impl Fn(&EntitySettings) -> bool) {
        for slot in 0..self.flags.len() {
            if self.is_live(slot) && test(&self.settings[slot]) {
                self.flags[slot] |= flag::REVIEW;
            }
        }
    }

    #[inline]
    fn kind(&self, slot: usize) -> KindSettings {
        self.kinds.get(usize::from(self.settings[slot].kind)).copied().unwrap_or_default()
    }

    /// Its own curve, or else its kind's.
    #[inline]
    pub(crate) fn curve(&self, slot: usize) -> CurveId {
        self.settings[slot].curve.unwrap_or_else(|| self.kind(slot).curve)
    }

    /// Its own range, or else its kind's, or else infinity.
    #[inline]
    pub(crate) fn range(&self, slot: usize) -> f32 {
        self.settings[slot].range.or_else(|| self.kind(slot).range).unwrap_or(f32::INFINITY)
    }

    /// Its appeal and range. Being always visible is having no limit to either.
    #[inline]
    pub(crate) fn reach(&self, slot: usize) -> (f32, f32) {
        match &self.settings[slot] {
            settings if settings.always_visible => (f32::INFINITY, f32::INFINITY),
            settings => (settings.appeal_radius, self.range(slot)),
        }
    }

    /// The layers that it is in, which are none while it is withheld.
    #[inline]
    pub(crate) fn layers(&self, slot: usize) -> u32 {
        if self.is_withheld(slot) { 0 } else { self.settings[slot].layers }
    }

    #[inline]
    pub(crate) fn position(&self, slot: usize) -> [f32; 3] {
        [self.xs[slot], self.ys[slot], self.zs[slot]]
    }

    #[inline]
    pub(crate) fn set_height(&mut self, slot: usize, z: f32) {
        self.flags[slot] |= news_of_move((self.zs[slot], 0.0), (z, 0.0));
        self.zs[slot] = z;
        self.has_heights |= z != 0.0;
    }

    #[inline]
    pub(crate) fn velocity(&self, slot: usize) -> [f32; 3] {
        self.velocities.get(slot).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn set_velocity(&mut self, slot: usize, velocity: [f32; 3]) {
        if velocity != self.velocity(slot) {
            *reach(&mut self.velocities, slot) = velocity;
            self.flags[slot] |= flag::CHANGED | flag::MOVED;
        }
    }

    /// The tick of a retained entity's last change.
    pub(crate) fn changed_at(&self, slot: usize) -> u64 {
        self.changed_at.get(slot).copied().unwrap_or(0)
    }

    /// Notes that this tick is the first to show a change of a retained entity.
    pub(crate) fn date_change(&mut self, slot: usize, tick: u64) {
        *reach(&mut self.changed_at, slot) = tick;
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
    #[inline]
    pub(crate) fn revise(&mut self, slot: usize, flags: u8) {
        self.revisions[slot] = self.revisions[slot].wrapping_add(1);
        self.flags[slot] |= flags;
    }

    #[inline]
    pub(crate) fn slot_of(&self, key: u64) -> Option<usize> {
        self.slot_by_key.get(&key).map(|&slot| slot as usize)
    }

    #[inline]
    pub(crate) fn is_live(&self, slot: usize) -> bool {
        self.xs[slot] != NOWHERE
    }

    #[inline]
    pub(crate) fn is_ghost(&self, slot: usize) -> bool {
        self.flags[slot] & flag::GHOST != 0
    }

    /// Every witness has now seen this tick's changes, and none has a pair with an empty slot.
    /// `runs` are the runs of slots that had news.
    pub(crate) fn end_tick(&mut self, runs: impl Iterator<Item = std::ops::Range<usize>>) {
        for run in runs {
            let end = run.end.min(self.flags.len());
            self.flags[run.start..end].iter_mut().for_each(|flags| *flags &= !flag::NEWS);
        }
        for slot in self.despawned.drain(..) {
            self.slots.recycle(slot as usize);
        }
    }
}
