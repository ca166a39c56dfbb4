//! What a space must look like once nothing moves and nothing fails.

use std::collections::BTreeMap;
use std::fmt;

use worldcell::handoff::Status;

use super::events;
use super::game::has_anchor;
use super::host::Host;
use super::promise::{Breach, Checked, Promise, ensure};
use super::scene::{Scene, Snapshot};
use super::setup::{Feature, GHOST_DISTANCE, OFFLOAD_MARGIN};
use super::shared::Shared;
use super::space::Space;
use crate::model::visibility::{Subject, family_root};

/// Absorbs the rounding of distances.
const SLACK: f32 = 0.01;

fn expect(holds: bool, detail: fmt::Arguments) -> Checked {
    ensure(holds, Promise::Convergence, detail)
}

pub(super) fn check(space: &Space) -> Checked {
    let (coordinator, shared) = (&space.coordinator_host.coordinator, &space.shared);
    let is_settled = !space.coordinator_host.machine.has_crashed() && coordinator.is_settled();
    expect(is_settled, format_args!("the coordinator is not settled"))?;
    let (map, living) = (coordinator.map(), space.hosts.iter().filter(|host| host.is_alive()));
    let is_map_right = living.clone().map(|host| host.cell.id()).eq(map.cells());
    expect(is_map_right, format_args!("the map's cells are not the living ones"))?;

    // Every entity as its owner has it.
    let (mut snapshots, mut owners) = (Vec::new(), Vec::new());
    for host in living.clone() {
        let (cell, id) = (&host.cell, host.cell.id());
        let is_current = cell.status() == Status::Active && cell.map() == Some(map);
        expect(is_current, format_args!("cell {id} lacks a lease or the map"))?;
        expect(!map.is_retiring(id), format_args!("cell {id} is still retiring"))?;
        for (entity, key) in cell.owned() {
            let (world, mut root) = (cell.world(), entity);
            while world.is_attached(root)? {
                root = world.parent(root)?.unwrap_or(root);
            }
            expect(cell.owner(root)? == id, format_args!("{key} is not with its family"))?;
            let (x, y) = world.position(root)?;
            let target = map.offload_target(id, x, y, OFFLOAD_MARGIN);
            expect(target.is_none(), format_args!("{key} belongs in {target:?}, not {id}"))?;
            snapshots.push(Snapshot::take(cell, entity, &shared.game)?);
            owners.push(host);
        }
    }
    let scene = Scene::new(snapshots, &shared.game, Promise::Convergence)?;
    let has_lost_events = shared.counts.deaths > 0
        || space.hosts.iter().any(|host| host.cell.stats().game_events_dropped > 0);
    for host in living {
        if !has_lost_events {
            events::check_all_arrived(host, shared)?;
        }
        check_ghosts(host, &scene, &owners, shared)?;
        check_mirrors(host, &scene, shared)?;
        if shared.has(Feature::Chunks) {
            check_chunks(host)?;
        }
    }
    Ok(())
}

fn check_ghosts(host: &Host, scene: &Scene, owners: &[&Host], shared: &Shared) -> Checked {
    let (cell, id, game) = (&host.cell, host.cell.id(), scene.game);
    let is_within = |&Subject { at: [x, y, _], traits, .. }: &Subject, reach| {
        let reach = reach + traits.appeal_radius;
        cell.map().is_some_and(|map| map.cells_near(x, y, reach).any(|near| near == id))
    };
    let (mut groups, mut named, mut looks_afar) = (0, Vec::new(), false);
    for (_, payload) in host.owned.values() {
        let Some((witness, own)) = payload.witness.zip(scene.index_of(payload.life)) else {
            continue;
        };
        let witness = &game.witnesses[witness];
        groups |= witness.sight.groups;
        named.extend(witness.named().chain(witness.followed()).map(|life| game.lives[life].key));
        named.extend(shared.clients[witness.client].connection.mirror.retained().map(|it| it.0));
        // For a viewpoint or a passenger a cell asks for whole areas, which may hold anything.
        looks_afar |= !witness.viewpoints.is_empty() || scene.subjects[own].is_attached;
    }
    for (index, subject) in scene.subjects.iter().enumerate() {
        let (key, settings) = (scene.key(index), &game.settings[scene.snapshots[index].settings]);
        let is_here = cell.world().entity_by_key(key).is_some();
        let is_needed =
            subject.traits.range.is_none() && is_within(subject, GHOST_DISTANCE - SLACK);
        expect(is_here || !is_needed, format_args!("cell {id} has no ghost of {key}"))?;
        named.extend(settings.parent.filter(|_| is_here).map(|(life, _)| game.lives[life].key));
    }

    for (ghost, key) in cell.ghosts() {
        let copy = Snapshot::take(cell, ghost, game)?;
        let Some(index) = scene.index_of(copy.life) else {
            return Err(Breach(Promise::Convergence, format!("cell {id} has a ghost of no {key}")));
        };
        let (owner, original) = (owners[index], scene.snapshots[index]);
        let is_faithful = copy == original
            && cell.owner(ghost)? == owner.cell.id()
            && cell.ghost_payload(ghost)? == owner.cell.ghost_payload(owner.owned[&key].0)?;
        expect(
            is_faithful,
            format_args!("cell {id}'s ghost of {key} is {copy:?}, not {original:?}"),
        )?;
        let is_of_use = |index: usize| {
            let subject = &scene.subjects[index];
            is_within(subject, 1.1 * GHOST_DISTANCE + OFFLOAD_MARGIN)
                || subject.traits.always_visible
                || subject.traits.groups & groups != 0
                || named.contains(&scene.key(index))
                || owners[index].cell.id() == id
        };
        let root = |index| family_root(&scene.subjects, index);
        let has_use = (0..owners.len()).any(|other| root(other) == root(index) && is_of_use(other))
            || looks_afar;
        expect(has_use, format_args!("cell {id} keeps a far ghost of {key}"))?;
    }
    Ok(())
}

/// Each client holds what one world would show it, in the latest state.
fn check_mirrors(host: &Host, scene: &Scene, shared: &Shared) -> Checked {
    for (&witness_key, (_, payload)) in &host.owned {
        let Some((witness, own)) = payload.witness.zip(scene.index_of(payload.life)) else {
            continue;
        };
        let witness = &shared.game.witnesses[witness];
        let mirror = &shared.clients[witness.client].connection.mirror;
        let mut held: BTreeMap<_, _> = mirror.states().collect();
        let observer = scene.observer(own, witness, held.values().map(|it| it.life as usize));
        let wanted = scene.wanted(&observer, witness, true);
        let mut retained = mirror.retained();
        let dead = retained.find(|(_, state)| scene.index_of(state.life as usize).is_none());
        expect(dead.is_none(), format_args!("{witness_key} retains what is no more: {dead:?}"))?;
        for (index, is_wanted) in wanted.into_iter().enumerate() {
            let (key, truth) = (scene.key(index), scene.snapshots[index].state(scene.game));
            let state = held.remove(&key);
            let is_right =
                state.is_none_or(|state| state == truth) && is_wanted.allows(state.is_some());
            let wanted = (is_wanted, truth);
            expect(
                is_right,
                format_args!("{witness_key} holds {key} as {state:?}, not {wanted:?}"),
            )?;
        }
        expect(held.is_empty(), format_args!("{witness_key} holds what is no more: {held:?}"))?;
    }
    Ok(())
}

fn check_chunks(host: &Host) -> Checked {
    let (id, world) = (host.cell.id(), host.cell.world());
    let (streamer, mut anchors) = (world.streamer()?, 0);
    for (key, &(entity, _)) in host.owned.iter().filter(|(_, it)| has_anchor(it.1.life)) {
        let (x, y) = world.position(entity)?;
        let is_loaded = streamer.is_loaded(streamer.chunk_at(x, y)?);
        expect(is_loaded, format_args!("cell {id} has not loaded the chunk under {key}"))?;
        anchors += 1;
    }
    let actual = streamer.stats().anchors;
    expect(actual == anchors, format_args!("cell {id} has {actual} anchors, not {anchors}"))
}
