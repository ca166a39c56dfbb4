//! The game: creatures that wander, get hurt, die and are born. Replace it with yours.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell::{Entity, EntityId, World};

use crate::wire::{HISTORY_TICKS, State};

/// The world is a square of this many metres each way from the origin.
pub(crate) const HALF_SIDE: f32 = 100.0;
const CREATURES: usize = 1500;

/// Typical sizes, for worldcell to plan packets with. They need not be exact.
const UPDATE_BYTES: u32 = 7;
const ENTER_BYTES: u32 = 9;

pub(crate) struct Game {
    /// By key, which is also an entity's name on the wire.
    beings: BTreeMap<u64, Being>,
    next_key: u64,
    dice: Pcg32,
}

struct Being {
    entity: EntityId,
    health: u8,
    /// `None` for a player, whom a client moves.
    walker: Option<Walker>,
    /// Its state in each recent tick, at the tick's number modulo the length.
    history: [State; HISTORY_TICKS as usize],
}

impl Game {
    pub(crate) fn new(world: &mut World) -> worldcell::Result<Self> {
        let mut game = Self { beings: BTreeMap::new(), next_key: 0, dice: Pcg32::seed_from_u64(0) };
        (0..CREATURES).try_for_each(|_| game.spawn_creature(world))?;
        Ok(game)
    }

    pub(crate) fn spawn(
        &mut self,
        world: &mut World,
        [x, y]: [f32; 2],
        walker: Option<Walker>,
    ) -> worldcell::Result<EntityId> {
        let entity = world.spawn(
            Entity::at(x, y).key(self.next_key).update_bytes(UPDATE_BYTES).enter_bytes(ENTER_BYTES),
        )?;
        let being = Being { entity, health: 100, walker, history: Default::default() };
        self.beings.insert(self.next_key, being);
        self.next_key += 1;
        Ok(entity)
    }

    fn spawn_creature(&mut self, world: &mut World) -> worldcell::Result<()> {
        let walker = Walker::anywhere(&mut self.dice);
        self.spawn(world, walker.position, Some(walker)).map(drop)
    }

    /// worldcell sends the leaves, and removes the entity's witness if it has one.
    pub(crate) fn despawn(&mut self, world: &mut World, entity: EntityId) -> worldcell::Result<()> {
        self.beings.remove(&world.key(entity)?);
        world.despawn(entity)
    }

    pub(crate) fn play(&mut self, world: &mut World) -> worldcell::Result<()> {
        let mut dead = Vec::new();
        for being in self.beings.values_mut() {
            let Some(walker) = &mut being.walker else { continue };
            let [x, y] = walker.step();
            world.set_position(being.entity, x, y)?;

            if self.dice.random_bool(0.02) {
                being.health = being.health.saturating_sub(self.dice.random_range(1..60));
                // worldcell sees movement for itself, and must be told of any other change.
                world.mark_changed(being.entity)?;
            }
            if being.health == 0 {
                dead.push(being.entity);
            }
        }
        for entity in dead {
            self.despawn(world, entity)?;
            self.spawn_creature(world)?;
        }
        Ok(())
    }

    /// Takes down everyone's state after a tick, when the players' moves are in too.
    pub(crate) fn remember(&mut self, world: &World, tick: u64) -> worldcell::Result<()> {
        for being in self.beings.values_mut() {
            let (x, y) = world.position(being.entity)?;
            being.history[(tick % HISTORY_TICKS) as usize] =
                State { x_cm: (x * 100.0) as i32, y_cm: (y * 100.0) as i32, health: being.health };
        }
        Ok(())
    }

    /// A living entity's state in one of the last [`HISTORY_TICKS`] ticks.
    pub(crate) fn state(&self, key: u64, tick: u64) -> State {
        self.beings[&key].history[(tick % HISTORY_TICKS) as usize]
    }
}

/// Walks in a straight line and turns at the walls.
#[derive(Clone, Copy)]
pub(crate) struct Walker {
    pub(crate) position: [f32; 2],
    velocity: [f32; 2],
}

impl Walker {
    pub(crate) fn anywhere(dice: &mut Pcg32) -> Self {
        let mut pair = |most: f32| [(); 2].map(|()| dice.random_range(-most..most));
        Self { position: pair(HALF_SIDE), velocity: pair(0.25) }
    }

    pub(crate) fn step(&mut self) -> [f32; 2] {
        for (position, velocity) in self.position.iter_mut().zip(&mut self.velocity) {
            if (*position + *velocity).abs() > HALF_SIDE {
                *velocity = -*velocity;
            }
            *position += *velocity;
        }
        self.position
    }
}
