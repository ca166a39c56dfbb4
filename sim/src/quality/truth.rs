//! Where every entity really is, and since when each state that was sent has been out of date.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Frame;

/// An entity as it was once sent. Everyone who got this state shares it, so that the entity's
/// next change can date them all at once, packets still on their way included.
#[derive(Debug)]
pub(super) struct State {
    pub(super) key: u64,
    pub(super) index: u32,
    pub(super) position: [f32; 3],
    outdated_on: Cell<Option<u64>>,
}

/// One entity, as a client that decodes and extrapolates shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shown {
    /// The entity's key.
    pub key: u64,
    /// Where the client draws it now.
    pub position: [f32; 3],
    /// The ticks since its newest state was sent.
    pub age_ticks: u64,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    /// `None` while the index is free.
    key: Option<u64>,
    position: [f32; 3],
    changed_on: u64,
    /// The present state, if it has been sent.
    sent: Option<Rc<State>>,
}

#[derive(Debug, Default)]
pub(super) struct Truth {
    tick: u64,
    slots: Vec<Slot>,
    indices: FxHashMap<u64, u32>,
}

impl Truth {
    pub(super) fn advance(&mut self, frame: &Frame) {
        self.tick += 1;
        for despawn in &frame.despawns {
            self.outdate(despawn.index).key = None;
            self.indices.remove(&despawn.key);
        }
        for spawn in &frame.spawns {
            let index = spawn.index as usize;
            self.slots.resize(self.slots.len().max(index + 1), Slot::default());
            self.slots[index] = Slot {
                key: Some(spawn.key),
                position: [spawn.x, spawn.y, spawn.z],
                changed_on: self.tick,
                sent: None,
            };
            self.indices.insert(spawn.key, spawn.index);
        }
        let teleports = frame.teleports.iter().map(|jump| (jump.index, jump.x, jump.y));
        for (index, x, y) in teleports.chain(frame.moves.iter()) {
            self.move_to(index, [x, y, self.slots[index as usize].position[2]]);
        }
        for &(index, z) in &frame.heights {
            let [x, y, _] = self.slots[index as usize].position;
            self.move_to(index, [x, y, z]);
        }
    }

    /// The present state of a living entity.
    pub(super) fn state(&mut self, key: u64) -> Option<Rc<State>> {
        let index = *self.indices.get(&key)?;
        let Slot { position, ref mut sent, .. } = self.slots[index as usize];
        let fresh = || Rc::new(State { key, index, position, outdated_on: Cell::new(None) });
        Some(Rc::clone(sent.get_or_insert_with(fresh)))
    }

    /// Dates a shown position, given what the client showed a tick before.
    pub(super) fn judge(&self, shown: Shown, before: Option<&State>, tolerance: f32) -> State {
        let Shown { key, position, age_ticks } = shown;
        let (index, sent_on) = (self.indices.get(&key), self.tick.saturating_sub(age_ticks));
        let is_wrong = index.map(|&index| &self.slots[index as usize]).is_none_or(|slot| {
            slot.changed_on > sent_on && apart(slot.position, position) > tolerance
        });
        let wrong_since = before.map_or(0, |it| it.outdated_on.get().unwrap_or(self.tick));
        let outdated_on = Cell::new(is_wrong.then(|| wrong_since.max(sent_on + 1).min(self.tick)));
        // An entity that has despawned is at no index, and any other's key differs.
        State { key, index: index.copied().unwrap_or(0), position, outdated_on }
    }

    pub(super) fn position(&self, index: u32, key: u64) -> Option<[f32; 3]> {
        let slot = &self.slots[index as usize];
        (slot.key == Some(key)).then_some(slot.position)
    }

    pub(super) fn staleness(&self, state: &State) -> u64 {
        state.outdated_on.get().map_or(0, |tick| self.tick - tick + 1)
    }

    fn move_to(&mut self, index: u32, position: [f32; 3]) {
        if self.slots[index as usize].position != position {
            self.outdate(index).position = position;
        }
    }

    fn outdate(&mut self, index: u32) -> &mut Slot {
        let slot = &mut self.slots[index as usize];
        slot.changed_on = self.tick;
        if let Some(state) = slot.sent.take() {
            state.outdated_on.set(Some(self.tick));
        }
        slot
    }
}

pub(super) fn apart(from: [f32; 3], to: [f32; 3]) -> f32 {
    let [dx, dy, dz] = [0, 1, 2].map(|axis| to[axis] - from[axis]);
    (dx * dx + dy * dy + dz * dz).sqrt()
}
