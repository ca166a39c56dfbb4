//! Playing frames into a world.

use worldcell::{Config, Curve, CurveId, Delivery, EntityId, Result, WitnessId, World};

use crate::frame::{Frame, Spawn};
use crate::scenario::{NamedCurve, Scenario};
use crate::spawn::{ALIVE, spawn_in};

/// Applies [`Frame`]s to one [`World`], and remembers the handles behind their indices.
#[derive(Clone, Debug, Default)]
pub struct Feed {
    delivery: Delivery,
    curves: Vec<CurveId>,
    entities: Vec<Option<EntityId>>,
    witnesses: Vec<Option<WitnessId>>,
    moved: Vec<EntityId>,
}

impl Feed {
    /// A feed that has applied nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The delivery mode of the witnesses that it adds. Default reliable.
    pub fn delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// Registers the curves that spawns refer to.
    ///
    /// # Errors
    /// If the world refuses one.
    pub fn add_curves(&mut self, world: &mut World, curves: &[NamedCurve]) -> Result<()> {
        for named in curves {
            self.curves.push(named.add_to(world)?);
        }
        Ok(())
    }

    /// Makes the frame's changes.
    ///
    /// # Errors
    /// If the world refuses one. Those before it have been made.
    ///
    /// # Panics
    /// If the frame names an index that is not alive, or a curve that was not added.
    pub fn apply(&mut self, frame: &Frame, world: &mut World) -> Result<()> {
        for despawn in &frame.despawns {
            world.despawn(self.entities[despawn.index as usize].take().expect(ALIVE))?;
            self.witnesses[despawn.index as usize] = None;
        }
        for spawn in &frame.spawns {
            self.spawn(spawn, world)?;
        }
        for jump in &frame.teleports {
            world.teleport(self.entity(jump.index).expect(ALIVE), jump.x, jump.y)?;
        }
        let handle = |&index: &u32| self.entities[index as usize].expect(ALIVE);
        self.moved.clear();
        self.moved.extend(frame.moves.indices.iter().map(handle));
        world.set_positions(&self.moved, &frame.moves.xs, &frame.moves.ys)
    }

    /// The living entity at this index.
    pub fn entity(&self, index: u32) -> Option<EntityId> {
        *self.entities.get(index as usize)?
    }

    /// The witness of the living entity at this index.
    pub fn witness(&self, index: u32) -> Option<WitnessId> {
        *self.witnesses.get(index as usize)?
    }

    fn spawn(&mut self, spawn: &Spawn, world: &mut World) -> Result<()> {
        let index = spawn.index as usize;
        if self.entities.len() <= index {
            self.entities.resize(index + 1, None);
            self.witnesses.resize(index + 1, None);
        }
        let (entity, witness) = spawn_in(world, spawn, &self.curves, self.delivery)?;
        (self.entities[index], self.witnesses[index]) = (Some(entity), witness);
        Ok(())
    }
}

impl NamedCurve {
    /// Registers it with a world.
    pub fn add_to(&self, world: &mut World) -> Result<CurveId> {
        let curve = Curve::new(self.min, self.max)?;
        world.add_curve(&self.name, self.range.map_or(Ok(curve), |range| curve.range(range))?)
    }
}

impl Scenario {
    /// A world's settings for this scenario's default curve, window and leave size.
    ///
    /// # Errors
    /// If the curve is not a valid one.
    pub fn config(&self) -> Result<Config> {
        let [min, max] = self.interest.curve;
        Ok(Config::new()
            .default_curve(Curve::new(min, max)?)
            .window(self.interest.window)
            .leave_bytes(self.interest.leave_bytes))
    }
}
