//! Ticks the world, hands its packets to replicon, and follows what replicon makes of them.

use std::mem;

use bevy::ecs::entity::EntityHashMap;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy_replicon::prelude::{PriorityMap, ServerMessages};
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::shared::backend::channels::{ClientChannel, ServerChannel};
use worldcell::{Item, WitnessId};

use crate::interest::{Interest, Record};

/// How many messages were waiting for the backend before replicon sent this tick's.
#[derive(Resource, Default)]
pub(crate) struct EarlierMessages(usize);

pub(crate) fn read_acknowledgements(
    mut interest: ResMut<Interest>,
    messages: Res<ServerMessages>,
) -> Result {
    let Interest { world, output, clients, .. } = &mut *interest;
    for (sender, numbers) in messages.iter_received(ClientChannel::MutationAcks) {
        let Some(client) = clients.get_mut(&sender) else { continue };
        for packet in client.flights.answer(numbers, output.tick_number()) {
            world.acknowledge(client.witness, packet)?;
        }
    }
    Ok(())
}

pub(crate) fn tick(mut interest: ResMut<Interest>, time: Res<Time<Real>>) -> Result {
    let Interest { world, output, clients, .. } = &mut *interest;
    for client in clients.values_mut() {
        for packet in client.flights.take_lost(output.tick_number()) {
            world.report_lost(client.witness, packet)?;
        }
        world.set_budget_bytes(client.witness, client.budget.allowance())?;
    }
    Ok(world.tick(time.elapsed(), output)?)
}

pub(crate) fn apply_packets(
    mut interest: ResMut<Interest>,
    mut replicon: Query<(&mut ClientVisibility, &mut PriorityMap)>,
    mut owners: Local<HashMap<WitnessId, Entity>>,
) {
    let Interest { output, bit, entities, clients, .. } = &mut *interest;
    owners.clear();
    owners.extend(clients.iter().map(|(&owner, client)| (client.witness, owner)));
    for packet in output.packets() {
        let Some(&owner) = owners.get(&packet.witness()) else { continue };
        let (Some(client), Ok((mut visibility, mut priorities))) =
            (clients.get_mut(&owner), replicon.get_mut(owner))
        else {
            continue;
        };
        client.packet = Some((packet.number(), packet.bytes()));
        for entity in packet.leaves().filter_map(|item| tracked(entities, item)) {
            visibility.set(entity, *bit, false);
            client.view.remove(&entity);
        }
        // An enter that is sent again finds the entity there, and must bring it up to date.
        for entity in packet.enters().filter_map(|item| tracked(entities, item)) {
            visibility.set(entity, *bit, true);
            client.view.entry(entity).or_insert(visibility.get(entity));
            client.offer(entity, &mut priorities);
        }
        for entity in packet.updates().filter_map(|item| tracked(entities, item)) {
            client.offer(entity, &mut priorities);
        }
    }
}

/// `None` after a despawn, which replicon sends by itself.
fn tracked(entities: &EntityHashMap<Record>, item: Item) -> Option<Entity> {
    let entity = Entity::try_from_bits(item.key())?;
    (entities.get(&entity)?.id == item.entity()).then_some(entity)
}

/// A visibility filter that lifts is an insertion for that client, or ends a pause in its updates.
/// Either way the entity's waiting changes must go.
pub(crate) fn follow_filters(
    mut interest: ResMut<Interest>,
    mut replicon: Query<(Entity, &ClientVisibility, &mut PriorityMap)>,
    mut changed: Local<Vec<Entity>>,
) -> Result {
    let Interest { world, entities, clients, .. } = &mut *interest;
    for (owner, visibility, mut priorities) in &mut replicon {
        let Some(client) = clients.get_mut(&owner) else { continue };
        changed.extend(client.view.iter_mut().filter_map(|(&entity, filters)| {
            (mem::replace(filters, visibility.get(entity)) != *filters).then_some(entity)
        }));
        for entity in changed.drain(..) {
            client.offer(entity, &mut priorities);
            world.mark_changed(entities[&entity].id)?;
        }
    }
    Ok(())
}

pub(crate) fn count_messages(messages: Res<ServerMessages>, mut earlier: ResMut<EarlierMessages>) {
    earlier.0 = messages.iter_sent().len();
}

pub(crate) fn read_sent_messages(
    mut interest: ResMut<Interest>,
    messages: Res<ServerMessages>,
    earlier: Res<EarlierMessages>,
    mut replicon: Query<(Entity, &mut PriorityMap)>,
) -> Result {
    let Interest { world, output, clients, .. } = &mut *interest;
    for (receiver, channel, message) in messages.iter_sent().skip(earlier.0) {
        let Some(client) = clients.get_mut(&receiver) else { continue };
        let is_mutation = channel == usize::from(ServerChannel::Mutations);
        if is_mutation || channel == usize::from(ServerChannel::Updates) {
            client.sent_bytes += message.len() as u64;
        }
        if is_mutation && let Some((packet, _)) = client.packet {
            client.flights.record(message, packet, output.tick_number());
        }
    }
    for (owner, mut priorities) in &mut replicon {
        let Some(client) = clients.get_mut(&owner) else { continue };
        client.withdraw_offers(&mut priorities);
        let packet = client.packet.take();
        let planned = packet.map_or(0, |(_, bytes)| bytes);
        client.budget.charge(planned, mem::take(&mut client.sent_bytes));
        if let Some((packet, _)) = packet.filter(|&(it, _)| !client.flights.is_awaiting(it)) {
            world.acknowledge(client.witness, packet)?;
        }
    }
    Ok(())
}
