//! What the engine is told of a group's entities, witnesses and events.

use worldcell::{
    Entity, EntityId, GameEvent, GroupId, Result, Viewpoint, Witness, WitnessId, World,
};

use super::Scenario;
use super::group::Group;
use crate::frame::{Spawn, View};

fn mask(layers: &[u32]) -> u32 {
    layers.iter().fold(0, |mask, layer| mask | 1 << layer)
}

fn party_of(spawn: &Spawn) -> Option<GroupId> {
    Some(GroupId(u64::from(spawn.group) << 32 | u64::from(spawn.party?)))
}

impl Scenario {
    /// Spawns an entity under its group's rules, but for the tie to its carrier.
    pub(crate) fn spawn_entity(&self, spawn: &Spawn, world: &mut World) -> Result<EntityId> {
        let group = self.group(spawn.group);
        let mut entity = Entity::at(spawn.x, spawn.y)
            .height(spawn.z)
            .key(spawn.key)
            .update_bytes(spawn.update_bytes)
            .enter_bytes(spawn.enter_bytes)
            .load(spawn.load)
            .appeal_radius(group.appeal)
            .required_layers(mask(&group.required_layers))
            .retained(group.retained);
        entity = group.range.into_iter().fold(entity, Entity::range);
        entity = group.layers.as_deref().map(mask).into_iter().fold(entity, Entity::layers);
        for (level, &[update_bytes, enter_bytes]) in (1..).zip(&group.detail_bytes) {
            entity = entity.detail_bytes(level, update_bytes, enter_bytes);
        }
        if let Some(place) = spawn.curve {
            let curve = world.curve_by_name(&self.curves[usize::from(place)].name);
            entity = entity.curve(curve.expect("the world is one of this scenario"));
        }
        let entity = world.spawn(entity)?;
        if group.always_visible {
            world.set_always_visible(entity, true)?;
        }
        if let Some(party) = party_of(spawn) {
            world.set_visible_to_group(entity, party, true)?;
        }
        Ok(entity)
    }

    /// The witness of a spawn that has this view.
    pub(crate) fn witness(&self, spawn: &Spawn, view: View, entity: EntityId) -> Witness {
        let group = self.group(spawn.group);
        let mut witness = Witness::on(entity)
            .radius(view.radius)
            .hysteresis(view.hysteresis)
            .budget_bytes(view.budget_bytes)
            .height_scale(self.height_scale_of(group))
            .sees_own_entity(group.sees_own_entity)
            .early_updates(group.early_updates);
        witness = group.max_entities.into_iter().fold(witness, Witness::max_entities);
        witness = group.max_retained.into_iter().fold(witness, Witness::max_retained);
        witness = group.longest_wait_ticks.into_iter().fold(witness, Witness::longest_wait_ticks);
        group.witness_layers.as_deref().map(mask).into_iter().fold(witness, Witness::layers)
    }

    /// Gives a new witness its party and its viewpoints.
    pub(crate) fn equip(&self, spawn: &Spawn, witness: WitnessId, world: &mut World) -> Result<()> {
        if let Some(party) = party_of(spawn) {
            world.set_group_member(witness, party, true)?;
        }
        let ([dx, dy], entity) = (spawn.facing, world.entity_of(witness)?);
        for (index, settings) in (0..).zip(self.viewpoints_of(self.group(spawn.group))) {
            let viewpoint = settings.at.map_or(Viewpoint::on(entity), Viewpoint::at);
            let viewpoint = viewpoint.radius(settings.radius).boost(settings.boost);
            let narrowed = settings.cone.map(|degrees| viewpoint.cone([dx, dy, 0.0], degrees));
            world.set_viewpoint(witness, index, narrowed.or(Some(viewpoint)))?;
        }
        Ok(())
    }

    /// Points a witness's cones another way.
    pub(crate) fn aim(
        &self,
        group: &Group,
        [dx, dy]: [f32; 2],
        witness: WitnessId,
        world: &mut World,
    ) -> Result<()> {
        for (index, _) in (0..).zip(self.viewpoints_of(group)).filter(|it| it.1.cone.is_some()) {
            world.set_viewpoint_directions(index, &[witness], &[[dx, dy, 0.0]])?;
        }
        Ok(())
    }

    /// An event of the group with this number, which is also its id, and its size.
    pub(crate) fn event(&self, group: u16, entity: EntityId) -> Option<(GameEvent, u32)> {
        let events = self.group(group).events.as_ref()?;
        let event = GameEvent::on(entity).id(group.into()).radius(events.radius);
        let event = event.reliable(events.reliable);
        let event = events.lifetime_ticks.into_iter().fold(event, GameEvent::lifetime_ticks);
        let event = events.layers.as_deref().map(mask).into_iter().fold(event, GameEvent::layers);
        Some((event, events.bytes))
    }
}
