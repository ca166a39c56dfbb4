//! Turning a frame's spawn into an entity of a world.

use worldcell::{CurveId, Delivery, Entity, EntityId, Result, Witness, WitnessId, World};

use crate::frame::Spawn;

/// A frame that breaks its own rules is a fault in the code that made it, not bad input.
pub(crate) const ALIVE: &str = "a frame names only living entities";

/// Spawns the entity, and its witness if it has a view. `curves` are the scenario's, in order.
pub fn spawn_in(
    world: &mut World,
    spawn: &Spawn,
    curves: &[CurveId],
    delivery: Delivery,
) -> Result<(EntityId, Option<WitnessId>)> {
    let mut entity = Entity::at(spawn.x, spawn.y)
        .key(spawn.key)
        .update_bytes(spawn.update_bytes)
        .enter_bytes(spawn.enter_bytes)
        .load(spawn.load);
    if let Some(curve) = spawn.curve {
        entity = entity.curve(curves[usize::from(curve)]);
    }
    let entity = world.spawn(entity)?;
    let witness = spawn.view.map(|view| {
        let witness = Witness::on(entity).radius(view.radius).hysteresis(view.hysteresis);
        world.add_witness(witness.budget_bytes(view.budget_bytes).delivery(delivery))
    });
    Ok((entity, witness.transpose()?))
}
