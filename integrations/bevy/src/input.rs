//! Tells the world what has changed in Bevy since the last tick.

use std::{iter, mem};

use bevy::ecs::archetype::ArchetypeId;
use bevy::ecs::component::ComponentId;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::resource::IsResource;
use bevy::ecs::system::{SystemChangeTick, SystemParam};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy_replicon::prelude::{AuthorizedClient, ReplicationMode};
use bevy_replicon::shared::replication::rules::ReplicationRules;
use worldcell::{EntityId, Error, World};

use crate::client::Client;
use crate::components::{Tracked, Witness};
use crate::interest::{Interest, Record};

/// Enough for a client's own entity to be due in every tick, however full its view.
const OWN_ENTITY_BOOST: f32 = 1000.0;
/// Ends the walk up a hierarchy that has a cycle.
const MAX_ANCESTORS: usize = 256;

/// Which of a [`Transform`]'s axes is the height.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axes {
    /// The ground is x and z, as in Bevy's 3D.
    #[default]
    YUp,
    /// The ground is x and y.
    ZUp,
    /// The ground is x and y, and z is ignored, as in Bevy's 2D.
    Flat,
}

/// The world refused an entity's or a client's position or settings, such as a NaN.
///
/// It is logged too, and comes once until the cause is put right. Meanwhile the last good values
/// hold, and what never had any sees nothing and is not seen.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct Rejected {
    /// The entity that has the [`Tracked`] or the [`Witness`].
    pub entity: Entity,
    /// What is wrong.
    pub error: Error,
}

impl Rejected {
    pub(crate) fn report(entity: Entity, error: Error, messages: &mut MessageWriter<Self>) {
        log::error!("worldcell refused `{entity}`: {error}");
        messages.write(Self { entity, error });
    }
}

fn report_once(
    entity: Entity,
    outcome: Result<(), Error>,
    is_rejected: &mut bool,
    messages: &mut MessageWriter<Rejected>,
) {
    if let (false, Err(error)) = (mem::replace(is_rejected, outcome.is_err()), outcome) {
        Rejected::report(entity, error, messages);
    }
}

/// Works positions out from `Transform`s, since a headless server may never update
/// `GlobalTransform`. Replicon sends disabled entities too.
#[derive(SystemParam)]
pub(crate) struct Positions<'w, 's> {
    axes: Res<'w, Axes>,
    transforms: Query<'w, 's, &'static Transform, Allow<Disabled>>,
    parents: Query<'w, 's, &'static ChildOf, Allow<Disabled>>,
}

impl Positions<'_, '_> {
    fn parent(&self, entity: Entity) -> Option<Entity> {
        self.parents.get(entity).ok().map(ChildOf::parent)
    }

    /// Moves `id` to where `entity` is, and says whether that has a `Transform`.
    fn copy(&self, entity: Entity, world: &mut World, id: EntityId) -> Result<bool, Error> {
        let Ok(own) = self.transforms.get(entity) else { return Ok(false) };
        let ancestors = iter::successors(self.parent(entity), |&parent| self.parent(parent));
        let frames = ancestors.take(MAX_ANCESTORS).map_while(|it| self.transforms.get(it).ok());
        let point = frames.fold(own.translation, |point, frame| frame.transform_point(point));
        let point = match *self.axes {
            Axes::YUp => point.xzy(),
            Axes::ZUp => point,
            Axes::Flat => point.with_z(0.0),
        };
        world.set_position(id, point.x, point.y)?;
        world.set_height(id, point.z)?;
        Ok(true)
    }
}

pub(crate) fn read_entities(
    mut interest: ResMut<Interest>,
    tracked: Query<(Entity, &Tracked), Allow<Disabled>>,
    positions: Positions,
    mut rejections: MessageWriter<Rejected>,
    mut parents: Local<Vec<Option<EntityId>>>,
) -> Result {
    // All old links are cut first, or a child that becomes its parent's parent would make a cycle.
    parents.clear();
    for (entity, _) in &tracked {
        let parent = positions.parent(entity).and_then(|parent| interest.entity(parent));
        let Interest { world, entities, .. } = &mut *interest;
        if let Some(record) = entities.get_mut(&entity)
            && record.parent.take_if(|&mut old| Some(old) != parent).is_some()
        {
            world.set_parent(record.id, None)?;
        }
        parents.push(parent);
    }
    let Interest { world, entities, .. } = &mut *interest;
    for ((entity, settings), &parent) in tracked.iter().zip(&*parents) {
        let Some(record) = entities.get_mut(&entity) else { continue };
        let outcome = positions.copy(entity, world, record.id).and_then(|is_placed| {
            if is_placed { update_entity(world, record, settings, parent) } else { Ok(()) }
        });
        report_once(entity, outcome, &mut record.is_rejected, &mut rejections);
    }
    Ok(())
}

fn update_entity(
    world: &mut World,
    record: &mut Record,
    settings: &Tracked,
    parent: Option<EntityId>,
) -> Result<(), Error> {
    let id = record.id;
    if record.parent != parent {
        world.set_parent(id, parent)?;
        record.parent = parent;
    }
    if record.settings.as_ref() != Some(settings) {
        record.settings = None;
        world.set_update_bytes(id, settings.update_bytes)?;
        world.set_enter_bytes(id, settings.enter_bytes)?;
        world.set_appeal_radius(id, settings.appeal_radius)?;
        world.set_range(id, settings.range)?;
        world.set_always_visible(id, settings.always_visible)?;
        world.set_curve(id, settings.curve)?;
        // Last, since it is what first shows the entity.
        world.set_layers(id, settings.layers)?;
        record.settings = Some(*settings);
    }
    Ok(())
}

type TrackedEntities = (With<Tracked>, Without<IsResource>, Allow<Disabled>);

/// Marks the entities of which replicon has a mutation to send.
pub(crate) fn read_changes(
    mut interest: ResMut<Interest>,
    tracked: Query<EntityRef, TrackedEntities>,
    rules: Res<ReplicationRules>,
    ticks: SystemChangeTick,
    mut watched: Local<HashMap<ArchetypeId, Vec<ComponentId>>>,
) -> Result {
    for entity in &tracked {
        let components = watched.entry(entity.archetype().id()).or_insert_with(|| {
            (rules.iter().flat_map(|rule| &rule.components))
                .filter(|it| it.mode != ReplicationMode::Once && entity.contains_id(it.id))
                .map(|component| component.id)
                .collect()
        });
        let mut changes = components.iter().filter_map(|&id| entity.get_change_ticks_by_id(id));
        if changes.any(|change| change.is_changed(ticks.last_run(), ticks.this_run()))
            && let Some(id) = interest.entity(entity.id())
        {
            interest.world.mark_changed(id)?;
        }
    }
    Ok(())
}

pub(crate) fn read_witnesses(
    mut interest: ResMut<Interest>,
    witnesses: Query<(Entity, &Witness), With<AuthorizedClient>>,
    positions: Positions,
    mut rejections: MessageWriter<Rejected>,
) {
    for (entity, settings) in &witnesses {
        let own = interest.entity(settings.entity);
        let Interest { world, clients, .. } = &mut *interest;
        let Some(client) = clients.get_mut(&entity) else { continue };
        let outcome = positions.copy(settings.entity, world, client.camera).and_then(|is_placed| {
            let was_placed = client.settings.is_some();
            if is_placed || was_placed {
                update_witness(world, client, settings, own)
            } else {
                Ok(())
            }
        });
        report_once(entity, outcome, &mut client.is_rejected, &mut rejections);
    }
}

fn update_witness(
    world: &mut World,
    client: &mut Client,
    settings: &Witness,
    own: Option<EntityId>,
) -> Result<(), Error> {
    let witness = client.witness;
    client.budget.bytes = settings.budget_bytes;
    if client.boosted != own {
        if let Some(old) = mem::replace(&mut client.boosted, own).filter(|&it| world.contains(it)) {
            world.set_pair_boost(witness, old, 1.0)?;
        }
        own.map_or(Ok(()), |own| world.set_pair_boost(witness, own, OWN_ENTITY_BOOST))?;
    }
    if client.is_rejected || client.settings.as_ref() != Some(settings) {
        world.set_radius(witness, settings.radius)?;
        world.set_hysteresis(witness, settings.hysteresis)?;
        world.set_height_scale(witness, settings.height_scale)?;
        world.set_max_entities(witness, settings.max_entities)?;
        // Last, since it is what first opens the view.
        world.set_witness_layers(witness, settings.layers)?;
        client.settings = Some(*settings);
    }
    Ok(())
}
