//! What cannot wait for the tick: replicon shows a new entity to every client unless it is hidden,
//! and a system may spawn one just before replicon sends.

use bevy::ecs::component::ComponentId;
use bevy::prelude::*;
use bevy_replicon::prelude::{PriorityMap, ReplicatePriority, Replicated};
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::shared::replication::rules::ReplicationRules;
use bevy_replicon::shared::replication::rules::filter::FilterRule;
use worldcell::Delivery;

use crate::client::Client;
use crate::components::{Tracked, Witness};
use crate::input::Rejected;
use crate::interest::{Interest, Record};

/// In no layer until the next tick has given it its position.
const UNPLACED: worldcell::Entity = worldcell::Entity::at(0.0, 0.0).layers(0);

pub(crate) fn track(
    added: On<Add, Tracked>,
    mut interest: ResMut<Interest>,
    mut clients: Query<&mut ClientVisibility>,
    mut rejections: MessageWriter<Rejected>,
) {
    let entity = added.entity;
    for mut visibility in &mut clients {
        visibility.set(entity, interest.bit, false);
    }
    match interest.world.spawn(UNPLACED.key(entity.to_bits())) {
        Ok(id) => {
            let record = Record { id, settings: None, parent: None, is_rejected: false };
            interest.entities.insert(entity, record);
        }
        Err(error) => Rejected::report(entity, error, &mut rejections),
    }
}

/// Shows the entity even if it is despawning: replicon sends no despawn for one that was hidden
/// in the same tick, and keeps the bit of one whose replication was paused.
pub(crate) fn untrack(
    removed: On<Remove, Tracked>,
    mut interest: ResMut<Interest>,
    mut clients: Query<&mut ClientVisibility>,
    mut commands: Commands,
) -> Result {
    let entity = removed.entity;
    for mut visibility in &mut clients {
        visibility.set(entity, interest.bit, true);
    }
    for client in interest.clients.values_mut() {
        client.view.remove(&entity);
    }
    commands.entity(entity).try_remove::<ReplicatePriority>();
    if let Some(record) = interest.entities.remove(&entity) {
        interest.world.despawn(record.id)?;
    }
    Ok(())
}

pub(crate) fn hide_all_from_new_client(
    added: On<Add, ClientVisibility>,
    interest: Res<Interest>,
    mut clients: Query<&mut ClientVisibility>,
) -> Result {
    let mut visibility = clients.get_mut(added.entity)?;
    interest.entities.keys().for_each(|&entity| visibility.set(entity, interest.bit, false));
    Ok(())
}

pub(crate) fn add_witness(
    added: On<Add, Witness>,
    mut interest: ResMut<Interest>,
    mut rejections: MessageWriter<Rejected>,
) {
    let Interest { world, clients, .. } = &mut *interest;
    let client = world.spawn(UNPLACED).and_then(|camera| {
        let witness = worldcell::Witness::on(camera).layers(0).budget_bytes(0);
        // Replicon itself holds an update back until its entity has arrived.
        let witness = witness.delivery(Delivery::Acknowledged).early_updates(true);
        Ok(Client::new(world.add_witness(witness)?, camera))
    });
    match client {
        Ok(client) => _ = clients.insert(added.entity, client),
        Err(error) => Rejected::report(added.entity, error, &mut rejections),
    }
}

pub(crate) fn remove_witness(
    removed: On<Remove, Witness>,
    mut interest: ResMut<Interest>,
    mut clients: Query<(&mut ClientVisibility, &mut PriorityMap)>,
) -> Result {
    let Some(mut client) = interest.clients.remove(&removed.entity) else { return Ok(()) };
    if let Ok((mut visibility, mut priorities)) = clients.get_mut(removed.entity) {
        client.withdraw_offers(&mut priorities);
        client.view.keys().for_each(|&entity| visibility.set(entity, interest.bit, false));
    }
    Ok(interest.world.despawn(client.camera)?)
}

/// Watches every component that can start or end the replication of one.
pub(crate) fn watch_insertions_and_removals(world: &mut World) {
    fn add_filter(filter: &FilterRule, ids: &mut Vec<ComponentId>) {
        match filter {
            FilterRule::With(id) | FilterRule::Without(id) => ids.push(*id),
            FilterRule::Or(filters) => filters.iter().for_each(|it| add_filter(it, ids)),
        }
    }
    let mut ids = vec![world.register_component::<Replicated>()];
    for rule in world.resource::<ReplicationRules>().iter() {
        ids.extend(rule.components.iter().map(|component| component.id));
        rule.filters.iter().for_each(|filter| add_filter(filter, &mut ids));
    }
    ids.sort_unstable();
    ids.dedup();
    world.spawn(Observer::new(offer_at_once::<Add>).with_components(ids.clone()));
    world.spawn(Observer::new(offer_at_once::<Remove>).with_components(ids));
}

/// When replicon sends an insertion or a removal, it counts all the entity's earlier changes as
/// delivered. Those that were waiting for their turn must go with it, or they never would.
fn offer_at_once<E: EntityEvent>(
    event: On<E>,
    mut interest: ResMut<Interest>,
    mut priorities: Query<&mut PriorityMap>,
) -> Result {
    let entity = event.event_target();
    let Some(id) = interest.entity(entity) else { return Ok(()) };
    for (&owner, client) in &mut interest.clients {
        if client.view.contains_key(&entity) {
            client.offer(entity, &mut *priorities.get_mut(owner)?);
        }
    }
    // If replicon has no insertion to send after all, the offer travels unreliably.
    Ok(interest.world.mark_changed(id)?)
}
