//! The entities of the conventional design for a real game's world, and their grids.

use std::slice;

use rustc_hash::FxHashMap;
use worldcell_sim::{Frame, Scenario};

use super::entities::{new_positions, slot, typical_reach};
use super::hash_grid::HashGrid;

/// In place of a party's or a family's number.
pub const NONE: u16 = 0;
const DEAD: u32 = u32::MAX;

/// Half of a cache line.
#[derive(Clone, Copy, Default)]
pub struct Entity {
    pub at: [f32; 3],
    pub key: u32,
    pub changed_tick: u32,
    pub curve: u16,
    pub party: u16,
    pub family: u16,
    pub update_bytes: u8,
    pub enter_bytes: u8,
    pub group: u8,
    pub class: u8,
}

impl Entity {
    pub fn ground(&self) -> [f32; 2] {
        [self.at[0], self.at[1]]
    }
}

/// The entities of one range and appeal that either move or do not.
pub struct Class {
    pub range: f32,
    pub appeal: f32,
    pub grid: HashGrid<[f32; 3]>,
    is_still: bool,
    members: Vec<u32>,
    has_changed: bool,
}

impl Class {
    /// The distance at which a viewpoint of this radius starts to see them.
    pub fn reach(&self, radius: f32) -> f32 {
        (radius + self.appeal).min(self.range)
    }
}

pub struct GameEntities {
    pub scenario: Scenario,
    /// By index, like `facings`.
    pub all: Vec<Entity>,
    pub facings: Vec<[f32; 2]>,
    /// Counts frames, from 1.
    pub tick: u32,
    pub classes: Vec<Class>,
    /// The indices of each one's members, a family's root first. Number 0 is empty.
    pub parties: Vec<Vec<u32>>,
    families: Vec<Vec<u32>>,
    class_of_group: Vec<u8>,
    party_numbers: FxHashMap<(u16, u32), u16>,
}

impl GameEntities {
    pub fn new(scenario: &Scenario) -> Self {
        let mut classes: Vec<Class> = Vec::new();
        let class_of_group = Vec::from_iter(scenario.groups.iter().map(|group| {
            let (range, appeal) = (group.range.unwrap_or(f32::INFINITY), group.appeal);
            let is_still = group.speed == 0.0;
            let is_alike =
                |it: &Class| (it.range, it.appeal, it.is_still) == (range, appeal, is_still);
            classes.iter().position(is_alike).unwrap_or_else(|| {
                // Half of the reach, as for a dense world: each class here has dozens in a view.
                let grid = HashGrid::new((typical_reach(scenario) + appeal).min(range) / 2.0);
                let members = Vec::new();
                classes.push(Class { range, appeal, grid, is_still, members, has_changed: true });
                classes.len() - 1
            }) as u8
        }));
        Self {
            scenario: scenario.clone(),
            all: Vec::new(),
            facings: Vec::new(),
            tick: 0,
            classes,
            parties: vec![Vec::new()],
            families: vec![Vec::new()],
            class_of_group,
            party_numbers: FxHashMap::default(),
        }
    }

    /// A scenario gives a freed index to a like entity at once, so the lists of members are made
    /// on the first tick and hold for good.
    pub fn apply(&mut self, frame: &Frame) {
        self.tick += 1;
        for despawn in &frame.despawns {
            self.all[despawn.index as usize].key = DEAD;
        }
        for spawn in &frame.spawns {
            let class = self.class_of_group[usize::from(spawn.group)];
            let entity = slot(&mut self.all, spawn.index);
            *entity = Entity {
                at: [spawn.x, spawn.y, spawn.z],
                key: spawn.key.try_into().unwrap(),
                changed_tick: self.tick,
                curve: spawn.curve.map_or(0, |curve| curve + 1),
                update_bytes: spawn.update_bytes.try_into().unwrap(),
                enter_bytes: spawn.enter_bytes.try_into().unwrap(),
                group: spawn.group.try_into().unwrap(),
                class,
                ..*entity
            };
            self.classes[usize::from(class)].has_changed = true;
            if spawn.view.is_some() {
                *slot(&mut self.facings, spawn.index) = spawn.facing;
            }
        }
        if self.tick == 1 {
            self.list_members(frame);
        }
        for (index, x, y) in new_positions(frame) {
            self.move_to(index, [x, y, self.all[index as usize].at[2]]);
        }
        for &(index, z) in &frame.heights {
            let [x, y] = self.all[index as usize].ground();
            self.move_to(index, [x, y, z]);
        }
        for turn in &frame.turns {
            self.facings[turn.index as usize] = turn.facing;
        }
    }

    pub fn refill_grids(&mut self) {
        for class in self.classes.iter_mut().filter(|class| class.has_changed) {
            class.grid.refill(class.members.iter().map(|&at| (at, self.all[at as usize].at)));
            class.has_changed = false;
        }
    }

    /// The members of an entity's attached family, or else the entity alone.
    pub fn family_of<'a>(&'a self, index: &'a u32) -> &'a [u32] {
        match self.all[*index as usize].family {
            NONE => slice::from_ref(index),
            family => self.family(family),
        }
    }

    pub fn family(&self, number: u16) -> &[u32] {
        &self.families[usize::from(number)]
    }

    fn move_to(&mut self, index: u32, at: [f32; 3]) {
        let entity = &mut self.all[index as usize];
        if entity.at != at {
            (entity.at, entity.changed_tick) = (at, self.tick);
            self.classes[usize::from(entity.class)].has_changed = true;
        }
    }

    fn list_members(&mut self, frame: &Frame) {
        for spawn in &frame.spawns {
            let index = spawn.index as usize;
            self.classes[usize::from(self.all[index].class)].members.push(spawn.index);
            if let Some(party) = spawn.party {
                let next = self.parties.len().try_into().unwrap();
                let number = *self.party_numbers.entry((spawn.group, party)).or_insert(next);
                slot(&mut self.parties, number.into()).push(spawn.index);
                self.all[index].party = number;
            }
            if let Some(root) = spawn.carrier {
                if self.all[root as usize].family == NONE {
                    self.all[root as usize].family = self.families.len().try_into().unwrap();
                    self.families.push(vec![root]);
                }
                self.all[index].family = self.all[root as usize].family;
                self.families[usize::from(self.all[index].family)].push(spawn.index);
            }
        }
    }
}
