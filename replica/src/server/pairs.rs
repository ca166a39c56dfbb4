//! What one client holds of each entity, under the small id by which the wire names it.

use std::collections::VecDeque;
use std::hint::black_box;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use worldcell::EntityId;

use super::rows::{NOBODY, Standing};
use super::stream::Flight;
use crate::wire::{MAX_ID_BITS, Motion, Tag};

/// In a set of fields: whether the client owns the entity.
pub(super) const OWNERSHIP: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    Free,
    Shown,
    /// Out of view, but the client keeps its copy.
    Kept,
    /// Its id is free once the client has answered its leave.
    Leaving,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Pair {
    #[serde(skip, default = "nobody")]
    pub(super) entity: EntityId,
    pub(super) key: u64,
    /// The fields of which the client has, as of the base, the values of `round`.
    pub(super) known: u64,
    #[serde(skip)]
    pub(super) round: u64,
    /// The client's motion as of the base, and the low bits of its tick.
    pub(super) motion: Motion,
    pub(super) motion_tick: u32,
    /// The last datagram that named it.
    pub(super) last_number: u32,
    pub(super) kind: u16,
    pub(super) stage: Stage,
    /// As of the base, the client has the entity; and does not show it.
    pub(super) is_held: bool,
    pub(super) is_hidden: bool,
    pub(super) has_errand: bool,
    pub(super) standing: Standing,
    pub(super) detail: u8,
    /// The field to start with, if not all fit.
    pub(super) cursor: u8,
}

fn nobody() -> EntityId {
    NOBODY
}

/// A record in flight, and what its arrival will mean for its pair.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Sent {
    pub(super) id: u32,
    pub(super) tag: Tag,
    /// The world will not offer it again if it is lost.
    pub(super) is_errand: bool,
    pub(super) motion: Motion,
    #[serde(skip)]
    pub(super) known: u64,
}

/// A reference that went as `None`, since the client did not see its target.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Unresolved {
    target: u64,
    id: u32,
    field: u8,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pairs {
    pub(super) by_id: Vec<Pair>,
    /// Those that are shown or kept.
    #[serde(skip)]
    ids: FxHashMap<u64, u32>,
    /// No lower id is free.
    #[serde(skip)]
    first_free: usize,
    pub(super) sent: VecDeque<Sent>,
    /// Pairs that need a record, whatever the world offers.
    pub(super) errands: VecDeque<u32>,
    unresolved: Vec<Unresolved>,
}

impl Pairs {
    #[inline]
    pub(super) fn id(&self, key: u64) -> Option<u32> {
        self.ids.get(&key).copied()
    }

    /// Brings a pair into the cache.
    #[inline]
    pub(super) fn fetch(&self, id: u32) {
        self.by_id.get(id as usize).map(|pair| black_box(*pair));
    }

    pub(super) fn shown(&self, key: u64) -> Option<&Pair> {
        Some(&self.by_id[self.id(key)? as usize]).filter(|pair| pair.stage == Stage::Shown)
    }

    /// Gives an entity the lowest free id, if there is one. Its client has every default.
    pub(super) fn add(&mut self, entity: EntityId, key: u64, kind: u16) -> Option<u32> {
        let is_taken = |pair: &&Pair| pair.stage != Stage::Free;
        let id =
            self.first_free + self.by_id[self.first_free..].iter().take_while(is_taken).count();
        let pair = Pair {
            entity,
            key,
            known: u64::MAX,
            round: 0,
            motion: Motion::default(),
            motion_tick: 0,
            last_number: 0,
            kind,
            stage: Stage::Shown,
            is_held: false,
            is_hidden: false,
            has_errand: false,
            standing: Standing::default(),
            detail: 0,
            cursor: 0,
        };
        match self.by_id.get_mut(id) {
            Some(free) => *free = pair,
            None if id >> MAX_ID_BITS == 0 => self.by_id.push(pair),
            None => return None,
        }
        self.first_free = id + 1;
        self.ids.insert(key, id as u32);
        Some(id as u32)
    }

    /// Frees a pair's key for another entity.
    pub(super) fn retire(&mut self, id: u32) {
        let pair = &mut self.by_id[id as usize];
        pair.stage = Stage::Leaving;
        self.ids.remove(&pair.key);
        self.unresolved.retain(|reference| reference.id != id);
    }

    /// Frees the id of a retired pair.
    pub(super) fn free(&mut self, id: u32) {
        self.by_id[id as usize].stage = Stage::Free;
        while self.by_id.pop_if(|pair| pair.stage == Stage::Free).is_some() {}
        self.first_free = self.first_free.min(id as usize).min(self.by_id.len());
    }

    pub(super) fn add_errand(&mut self, id: u32) {
        if !std::mem::replace(&mut self.by_id[id as usize].has_errand, true) {
            self.errands.push_back(id);
        }
    }

    /// Takes it that the client does not have these fields, whatever it answers.
    pub(super) fn forget(&mut self, id: u32, fields: u64, base: u32) {
        let pair = &mut self.by_id[id as usize];
        pair.known &= !fields;
        if pair.last_number > base {
            self.sent
                .iter_mut()
                .filter(|sent| sent.id == id)
                .for_each(|sent| sent.known &= !fields);
        }
    }

    /// The code to send for a reference: 0 until the client sees its target.
    pub(super) fn resolve(&mut self, id: u32, field: usize, code: u64) -> u64 {
        let field = field as u8;
        self.unresolved.retain(|reference| (reference.id, reference.field) != (id, field));
        match code.checked_sub(1) {
            Some(target) if self.shown(target).is_none() => {
                self.unresolved.push(Unresolved { target, id, field });
                0
            }
            _ => code,
        }
    }

    /// Has the references to an entity that just came into view sent again.
    pub(super) fn reveal(&mut self, key: u64, base: u32) {
        while let Some(at) = self.unresolved.iter().position(|reference| reference.target == key) {
            let Unresolved { id, field, .. } = self.unresolved.swap_remove(at);
            self.forget(id, 1 << field, base);
            self.add_errand(id);
        }
    }

    /// Acts on the answer to the oldest flight.
    pub(super) fn settle(&mut self, flight: &Flight) {
        self.sent.iter().take(flight.states as usize).for_each(|sent| self.fetch(sent.id));
        for _ in 0..flight.states {
            let Some(sent) = self.sent.pop_front() else { break };
            let Some(pair) = self.by_id.get_mut(sent.id as usize) else { continue };
            match sent.tag {
                _ if !flight.arrived && sent.is_errand => self.add_errand(sent.id),
                _ if !flight.arrived => {}
                Tag::Leave if pair.stage == Stage::Leaving => self.free(sent.id),
                Tag::Leave | Tag::Hide => pair.is_hidden = true,
                tag => {
                    (pair.is_held, pair.is_hidden) = (true, false);
                    if tag != Tag::Fields {
                        (pair.motion, pair.motion_tick) = (sent.motion, flight.context.tick as u32);
                    }
                    if flight.round != 0 {
                        (pair.known, pair.round) = (sent.known, flight.round);
                    }
                }
            }
        }
    }

    /// Rebuilds what does not travel, and says whether the rest makes sense.
    pub(super) fn revive(&mut self, kinds: usize) -> bool {
        let is_named = |pair: &Pair| matches!(pair.stage, Stage::Shown | Stage::Kept);
        let named = || self.by_id.iter().zip(0..).filter(|(pair, _)| is_named(pair));
        self.ids = named().map(|(pair, id)| (pair.key, id)).collect();
        let names = |id: u32| self.by_id.get(id as usize).is_some_and(is_named);
        self.by_id.len() <= 1 << MAX_ID_BITS
            && self.ids.len() == named().count()
            && self.by_id.iter().all(|pair| usize::from(pair.kind) < kinds && pair.detail < 4)
            && self.unresolved.iter().all(|reference| names(reference.id) && reference.field < 63)
    }
}
