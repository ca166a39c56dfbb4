//! What every source of frames promises.

use std::collections::{BTreeMap, BTreeSet};

use worldcell::limits::MAX_COORDINATE;
use worldcell_sim::Frame;

/// The entities that the frames so far have left alive.
#[derive(Default)]
pub struct Population {
    key_by_index: BTreeMap<u32, u64>,
    keys: BTreeSet<u64>,
}

impl Population {
    pub fn alive(&self) -> usize {
        self.keys.len()
    }

    /// Panics if a world would refuse the frame.
    pub fn apply(&mut self, frame: &Frame) {
        for despawn in &frame.despawns {
            assert_eq!(self.key_by_index.remove(&despawn.index), Some(despawn.key));
            self.keys.remove(&despawn.key);
        }
        for spawn in &frame.spawns {
            assert!(self.key_by_index.insert(spawn.index, spawn.key).is_none(), "{spawn:?}");
            assert!(self.keys.insert(spawn.key), "{spawn:?}");
        }
        let spawns = frame.spawns.iter().map(|spawn| (spawn.index, spawn.x, spawn.y));
        let teleports = frame.teleports.iter().map(|jump| (jump.index, jump.x, jump.y));
        let mut placed = BTreeSet::new();
        for (index, x, y) in spawns.chain(teleports).chain(frame.moves.iter()) {
            assert!(self.key_by_index.contains_key(&index), "{index} is not alive");
            assert!(placed.insert(index), "{index} is placed twice");
            assert!(x.abs() <= MAX_COORDINATE && y.abs() <= MAX_COORDINATE, "({x}, {y})");
        }
    }
}
