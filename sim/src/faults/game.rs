//! The true record of the game: every entity's path, and every setting that a host has made.
//!
//! Payloads carry indices into this record. So a check can tell which state a ghost shows, and
//! which rules a restored witness must have, without asking the code under test.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::PairVisibility;

use super::events::Emitted;
use super::setup::BOUNDS;
use crate::model::visibility::{Eye, Point, Sight, Traits, offset};

/// One entity from its spawn to its despawn, as an index. A key may have several in turn.
pub(super) type LifeId = usize;

/// The host's state of one entity, which travels as its payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Payload {
    pub(super) life: LifeId,
    /// The ticks for which some cell has run it.
    pub(super) age: usize,
    /// An index into [`Game::settings`]. It is the entity's ghost payload too.
    pub(super) settings: usize,
    /// An index into [`Game::witnesses`].
    pub(super) witness: Option<usize>,
}

impl Payload {
    pub(super) fn to_bytes(self) -> Vec<u8> {
        let numbers = [self.life, self.age, self.settings].into_iter().chain(self.witness);
        numbers.flat_map(|number| (number as u32).to_le_bytes()).collect()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let number = |at: usize| read_index(bytes.get(4 * at..4 * at + 4)?);
        Some(Self { life: number(0)?, age: number(1)?, settings: number(2)?, witness: number(3) })
    }
}

pub(super) fn read_index(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(bytes.try_into().ok()?) as usize)
}

/// An entity's settings, from one change to the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) life: LifeId,
    pub(super) traits: Traits,
    /// The parent, and the serial of the link.
    pub(super) parent: Option<(LifeId, u64)>,
    pub(super) is_attached: bool,
}

/// A witness's settings, from one change to the next.
#[derive(Clone, Debug)]
pub(super) struct WitnessSettings {
    /// An index into the clients.
    pub(super) client: usize,
    pub(super) sight: Sight,
    pub(super) pairs: BTreeMap<LifeId, PairVisibility>,
    pub(super) listed: Option<BTreeSet<LifeId>>,
    /// By index, each with the entity that it is on.
    pub(super) viewpoints: BTreeMap<usize, (Option<LifeId>, Eye)>,
}

impl WitnessSettings {
    pub(super) fn new(client: usize, sight: Sight) -> Self {
        Self { client, sight, pairs: BTreeMap::new(), listed: None, viewpoints: BTreeMap::new() }
    }

    /// The entities that its pair rules and its list name.
    pub(super) fn named(&self) -> impl Iterator<Item = LifeId> {
        self.pairs.keys().chain(self.listed.iter().flatten()).copied()
    }

    /// The entities that its viewpoints are on.
    pub(super) fn followed(&self) -> impl Iterator<Item = LifeId> {
        self.viewpoints.values().filter_map(|&(on, _)| on)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) at: Point,
    pub(super) velocity: Point,
    pub(super) is_jump: bool,
}

#[derive(Debug)]
pub(super) struct Life {
    pub(super) key: u64,
    /// One of sixteen directions; from 16 on it stands still.
    heading: u16,
    /// It is never at one point twice, so a position tells how old a ghost is.
    pub(super) path: Vec<Step>,
    /// Stays set if a restore undoes the despawn. Rules that name it may then have ended or not.
    pub(super) was_despawned: bool,
    /// Its epoch when it despawned.
    pub(super) last_epoch: u64,
    /// A death may have undone or cut off the steps before this one.
    pub(super) disturbed_before: usize,
    /// Whether no living cell has it, because its last owner died.
    pub(super) is_ownerless: bool,
    /// Whether a cell has ever said that it cleared its parent.
    pub(super) was_parent_cleared: bool,
    /// The serials of the links that it has had and lost, even if a restore has brought one back.
    pub(super) ended_links: Vec<u64>,
    /// Every parent that it has had.
    pub(super) parents: Vec<LifeId>,
}

#[derive(Debug)]
pub(super) struct Game {
    pub(super) population: usize,
    /// Where entities gather, so that splits keep moving.
    spot: Point,
    pub(super) lives: Vec<Life>,
    lives_by_key: Vec<Vec<LifeId>>,
    pub(super) settings: Vec<Settings>,
    pub(super) witnesses: Vec<WitnessSettings>,
    /// By id.
    pub(super) events: Vec<Emitted>,
    /// The child and parent that were linked last.
    pub(super) latest_link: Option<(LifeId, LifeId)>,
}

impl Game {
    pub(super) fn new(rng: &mut Pcg64) -> Self {
        let (lives, lives_by_key, settings, witnesses, events) = Default::default();
        let (population, spot) = (rng.random_range(20..50), anywhere(rng));
        Self {
            population,
            spot,
            lives,
            lives_by_key,
            settings,
            witnesses,
            events,
            latest_link: None,
        }
    }

    pub(super) fn move_spot(&mut self, rng: &mut Pcg64) {
        self.spot = anywhere(rng);
    }

    pub(super) fn destination(&self, rng: &mut Pcg64) -> Point {
        if rng.random_bool(0.3) { anywhere(rng) } else { near(self.spot, 90.0, rng) }
    }

    /// The lowest key that was never used.
    pub(super) fn new_key(&self) -> u64 {
        self.lives_by_key.len() as u64
    }

    /// Oldest first.
    pub(super) fn lives_of(&self, key: u64) -> &[LifeId] {
        self.lives_by_key.get(key as usize).map_or(&[], Vec::as_slice)
    }

    pub(super) fn spawn(&mut self, key: u64, at: Point, rng: &mut Pcg64) -> LifeId {
        if key == self.new_key() {
            self.lives_by_key.push(Vec::new());
        }
        self.lives_by_key[key as usize].push(self.lives.len());
        self.lives.push(Life {
            key,
            heading: rng.random_range(0..20),
            path: vec![Step { at, velocity: [0.0; 3], is_jump: false }],
            was_despawned: false,
            last_epoch: 0,
            disturbed_before: 0,
            is_ownerless: false,
            was_parent_cleared: false,
            ended_links: Vec::new(),
            parents: Vec::new(),
        });
        self.lives.len() - 1
    }

    /// Runs an entity for a tick, and gives its step if it takes one.
    pub(super) fn advance(
        &mut self,
        life: LifeId,
        from: Point,
        (may_climb, has_velocity): (bool, bool),
        rng: &mut Pcg64,
    ) -> Option<Step> {
        let is_jump = rng.random_ratio(1, 60);
        let at = match self.lives[life].heading {
            _ if is_jump => {
                let [x, y, _] = self.destination(rng);
                [x, y, if may_climb && rng.random() { rng.random_range(0.0..60.0) } else { 0.0 }]
            }
            16.. => return None,
            heading => {
                // Basic arithmetic only, so that a seed runs the same on every machine.
                let step = |quarter: u16| f32::from(quarter % 4) * 2.0 - 3.0;
                near([from[0] + step(heading), from[1] + step(heading / 4), from[2]], 0.5, rng)
            }
        };
        let velocity = if has_velocity && !is_jump { offset(from, at) } else { [0.0; 3] };
        let step = Step { at, velocity, is_jump };
        self.lives[life].path.push(step);
        Some(step)
    }

    /// It takes its key back, which ends any later entity that had it.
    pub(super) fn restore(&mut self, life: LifeId) {
        self.disturb(life);
        let bearers = &self.lives_by_key[self.lives[life].key as usize];
        for &later in bearers.iter().filter(|&&it| it > life) {
            self.lives[later].was_despawned = true;
        }
    }

    pub(super) fn disturb(&mut self, life: LifeId) {
        self.lives[life].disturbed_before = self.lives[life].path.len();
    }

    /// Whether the link from a child to a parent may have been cut with good reason: the parent
    /// despawned, or some cell may have seen the link as part of a cycle.
    pub(super) fn may_be_cut(&self, child: LifeId, parent: LifeId) -> bool {
        let (mut ancestors, mut next) = (vec![parent], 0);
        while let Some(&life) = ancestors.get(next) {
            for above in &self.lives[life].parents {
                if !ancestors.contains(above) {
                    ancestors.push(*above);
                }
            }
            next += 1;
        }
        self.lives[parent].was_despawned || ancestors.contains(&child)
    }
}

/// Whether an entity has an anchor, in a run with chunks.
pub(super) fn has_anchor(life: LifeId) -> bool {
    life.is_multiple_of(4)
}

pub(super) fn near([x, y, z]: Point, reach: f32, rng: &mut Pcg64) -> Point {
    [x + rng.random_range(-reach..reach), y + rng.random_range(-reach..reach), z]
}

fn anywhere(rng: &mut Pcg64) -> Point {
    let x = rng.random_range(BOUNDS.min_x..BOUNDS.max_x);
    [x, rng.random_range(BOUNDS.min_y..BOUNDS.max_y), 0.0]
}
