//! A bevy_replicon server and its clients, on a perfect link.
//!
//! Positions are quantized to the same precision, and go as varints. Finding who sees whom is the
//! game's job with replicon, and is left out of its time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cpu_time::ProcessTime;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_replicon::shared::replication::visibility::ScopeLifetime;
use serde::{Deserialize, Serialize};

use crate::recordings::{Contender, Positions, Recording};

#[derive(Component, Serialize, Deserialize)]
struct Key(u64);

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Steps([i32; 2]);

struct Player {
    app: App,
    /// On the server.
    entity: Entity,
    hidden: BTreeSet<u64>,
    shown: BTreeSet<u64>,
}

pub(crate) struct Replicon<'a> {
    recording: &'a Recording,
    priority: f32,
    server: App,
    bit: FilterBit,
    entities: BTreeMap<u64, Entity>,
    players: BTreeMap<u64, Player>,
}

fn app() -> App {
    let mut app = App::new();
    let replicon = RepliconPlugins
        .set(ServerPlugin::new(PostUpdate))
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None });
    app.add_plugins((MinimalPlugins, StatesPlugin, replicon))
        .replicate::<Key>()
        .replicate::<Steps>()
        .finish();
    app
}

impl<'a> Replicon<'a> {
    pub(crate) fn new(recording: &'a Recording, priority: f32) -> Self {
        let mut server = app();
        let bit = server.world_mut().resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        server.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        server.update();
        Self {
            recording,
            priority,
            server,
            bit,
            entities: BTreeMap::new(),
            players: BTreeMap::new(),
        }
    }

    fn join(&mut self, key: u64) {
        let mut app = app();
        let entity = self
            .server
            .world_mut()
            .spawn((ConnectedClient { max_size: 1200 }, AuthorizedClient))
            .id();
        app.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        app.update();
        self.players
            .insert(key, Player { app, entity, hidden: BTreeSet::new(), shown: BTreeSet::new() });
    }

    fn update_visibility(&mut self, positions: &Positions) {
        for (own, Player { entity, hidden, shown, .. }) in &mut self.players {
            let mut visibility =
                self.server.world_mut().get_mut::<ClientVisibility>(*entity).unwrap();
            for (key, at) in positions {
                let reach = self.recording.radius
                    + if shown.contains(key) { self.recording.hysteresis() } else { 0.0 };
                let sees = key != own
                    && (at[0] - positions[own][0]).hypot(at[1] - positions[own][1]) <= reach;
                let (to, from) =
                    if sees { (&mut *shown, &mut *hidden) } else { (&mut *hidden, &mut *shown) };
                if to.insert(*key) {
                    from.remove(key);
                    visibility.set(self.entities[key], self.bit, sees);
                }
            }
        }
    }
}

impl Contender for Replicon<'_> {
    fn tick(&mut self, _: u64, positions: &Positions) -> (usize, Duration) {
        for &key in positions.keys() {
            if self.recording.has_client(key) && !self.players.contains_key(&key) {
                self.join(key);
            }
        }
        for (_, player) in self.players.extract_if(.., |key, _| !positions.contains_key(key)) {
            self.server.world_mut().despawn(player.entity);
        }
        let (started, world) = (ProcessTime::now(), self.server.world_mut());
        for (_, entity) in self.entities.extract_if(.., |key, _| !positions.contains_key(key)) {
            world.despawn(entity);
        }
        for (&key, at) in positions {
            let steps = Steps(at.map(|at| (at / self.recording.precision()).round() as i32));
            match self.entities.get(&key) {
                Some(&entity) => _ = world.get_mut::<Steps>(entity).unwrap().set_if_neq(steps),
                None => {
                    _ = self.entities.insert(
                        key,
                        world
                            .spawn((Replicated, ReplicatePriority(self.priority), Key(key), steps))
                            .id(),
                    )
                }
            }
        }
        let writing = started.elapsed();
        self.update_visibility(positions);
        let started = ProcessTime::now();
        self.server.update();
        let time = writing + started.elapsed();

        let mut server_messages = self.server.world_mut().resource_mut::<ServerMessages>();
        let sent = Vec::from_iter(server_messages.drain_sent());
        for Player { app, entity, .. } in self.players.values_mut() {
            for (_, channel, message) in sent.iter().filter(|(to, ..)| to == entity) {
                app.world_mut()
                    .resource_mut::<ClientMessages>()
                    .insert_received(*channel, message.clone());
            }
            app.update();
            for (channel, message) in app.world_mut().resource_mut::<ClientMessages>().drain_sent()
            {
                server_messages.insert_received(*entity, channel, message);
            }
        }
        (sent.iter().map(|(.., message)| message.len()).sum(), time)
    }

    fn beliefs(&mut self, _: u64, each: &mut dyn FnMut(u64, [f32; 2])) {
        for Player { app, .. } in self.players.values_mut() {
            for (key, steps) in app.world_mut().query::<(&Key, &Steps)>().iter(app.world()) {
                each(key.0, steps.0.map(|steps| steps as f32 * self.recording.precision()));
            }
        }
    }
}
