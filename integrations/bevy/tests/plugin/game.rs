//! A server, its clients, and the links between them.

use std::collections::{BTreeMap, VecDeque};

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::bytes::Bytes;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::backend::channels::ServerChannel;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};
use worldcell_bevy::{Interest, Tracked, Witness, WorldcellPlugin};

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Health(pub(crate) u8);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shield(pub(crate) u8);

/// Replicated only beside [`Unmasked`].
#[derive(Component, Serialize, Deserialize)]
pub(crate) struct Face;

#[derive(Component)]
pub(crate) struct Unmasked;

/// Hides an entity's [`Shield`] from clients that do not have this component too.
#[derive(Component)]
#[component(immutable)]
pub(crate) struct Guild;

impl VisibilityFilter for Guild {
    type ClientComponent = Self;
    type Scope = SingleComponent<Shield>;

    fn is_visible(&self, _: Entity, own: Option<&Self>) -> bool {
        own.is_some()
    }
}

#[derive(Serialize, Deserialize)]
struct Translation([f32; 3]);

impl From<Transform> for Translation {
    fn from(transform: Transform) -> Self {
        Self(transform.translation.into())
    }
}

impl From<Translation> for Transform {
    fn from(translation: Translation) -> Self {
        Self::from_translation(translation.0.into())
    }
}

/// Upper bounds for a moving entity with a [`Health`].
pub(crate) const SIZES: Tracked = Tracked::new().update_bytes(17).enter_bytes(20);

pub(crate) type State = (Vec3, Option<Health>, Option<Shield>);

fn state(entity: EntityRef) -> State {
    let position = entity.get::<Transform>().unwrap().translation;
    (position, entity.get().copied(), entity.get().copied())
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Link {
    /// The share of mutation messages that are lost. The other channels are reliable.
    pub(crate) loss: f64,
    /// Ticks, each way.
    pub(crate) delay: u64,
    /// Further ticks for a mutation message, at most.
    pub(crate) jitter: u64,
}

pub(crate) struct Peer {
    app: App,
    /// Its entity on the server.
    pub(crate) entity: Entity,
    /// What the server sent it in each tick.
    pub(crate) bytes: Vec<usize>,
    down: Vec<(u64, usize, Bytes)>,
    up: VecDeque<(u64, usize, Bytes)>,
}

impl Peer {
    /// What it holds, by the server's entities.
    pub(crate) fn mirror(&self) -> BTreeMap<Entity, State> {
        let map = self.app.world().resource::<ServerEntityMap>().to_client();
        map.iter().map(|(&theirs, &own)| (theirs, state(self.app.world().entity(own)))).collect()
    }
}

pub(crate) struct Game {
    pub(crate) server: App,
    pub(crate) peers: Vec<Peer>,
    pub(crate) link: Link,
    pub(crate) rng: Pcg64,
    now: u64,
}

fn app(set_up: impl FnOnce(&mut App)) -> App {
    let mut app = App::new();
    let replicon = RepliconPlugins.set(ServerPlugin::new(PostUpdate));
    app.add_plugins((MinimalPlugins, StatesPlugin, replicon));
    set_up(&mut app);
    app.replicate_as::<Transform, Translation>()
        .replicate::<Health>()
        .replicate::<Shield>()
        .replicate_filtered::<Face, With<Unmasked>>()
        .add_visibility_filter::<Guild>()
        .finish();
    app
}

impl Game {
    pub(crate) fn new() -> Self {
        Self::with(|server| _ = server.add_plugins(WorldcellPlugin::default()))
    }

    pub(crate) fn with(set_up: impl FnOnce(&mut App)) -> Self {
        let (server, rng) = (app(set_up), Pcg64::seed_from_u64(0));
        Self { server, peers: Vec::new(), link: default(), rng, now: 0 }
    }

    /// Connects a client, which has no witness yet.
    pub(crate) fn connect(&mut self) -> Entity {
        let mut app = app(|_| {});
        self.server.connect_client(&mut app);
        let entity = **app.world().resource::<TestClientEntity>();
        self.peers.push(Peer { app, entity, bytes: vec![], down: vec![], up: default() });
        entity
    }

    /// Connects a client that sees from an unreplicated entity at the origin.
    pub(crate) fn watch(&mut self) -> Entity {
        let (client, camera) = (self.connect(), self.world().spawn(Transform::default()).id());
        self.edit(client).insert(Witness::on(camera)).id()
    }

    pub(crate) fn spawn(&mut self, x: f32, z: f32) -> Entity {
        self.world().spawn((Replicated, SIZES, Transform::from_xyz(x, 0.0, z), Health(100))).id()
    }

    pub(crate) fn spawn_within(&mut self, reach: f32) -> Entity {
        let [x, z] = [(); 2].map(|()| self.rng.random_range(-reach..reach));
        self.spawn(x, z)
    }

    pub(crate) fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    pub(crate) fn interest(&self) -> &Interest {
        self.server.world().resource()
    }

    pub(crate) fn edit(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world().entity_mut(entity)
    }

    pub(crate) fn witness(&mut self, client: Entity) -> Mut<'_, Witness> {
        self.world().get_mut(client).unwrap()
    }

    pub(crate) fn shift(&mut self, entity: Entity, step: Vec3) {
        self.world().get_mut::<Transform>(entity).unwrap().translation += step;
    }

    pub(crate) fn state(&self, entity: Entity) -> State {
        state(self.server.world().entity(entity))
    }

    /// Checks that a client holds exactly these entities, as the server has them.
    #[track_caller]
    pub(crate) fn assert_mirrors(&self, peer: usize, entities: &[Entity]) {
        let expected = entities.iter().map(|&entity| (entity, self.state(entity))).collect();
        assert_eq!(self.peers[peer].mirror(), expected);
    }

    pub(crate) fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.tick());
    }

    pub(crate) fn tick(&mut self) {
        self.now += 1;
        self.server.update();
        let (now, Link { loss, delay, jitter }) = (self.now, self.link);
        let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
        self.peers.iter_mut().for_each(|peer| peer.bytes.push(0));
        for (client, channel, message) in messages.drain_sent() {
            let peer = self.peers.iter_mut().find(|peer| peer.entity == client).unwrap();
            *peer.bytes.last_mut().unwrap() += message.len();
            if channel != usize::from(ServerChannel::Mutations) {
                peer.down.push((now + delay, channel, message));
            } else if !self.rng.random_bool(loss) {
                peer.down.push((now + delay + self.rng.random_range(0..=jitter), channel, message));
            }
        }
        for peer in &mut self.peers {
            let mut own = peer.app.world_mut().resource_mut::<ClientMessages>();
            for (_, channel, message) in peer.down.extract_if(.., |it| it.0 <= now) {
                own.insert_received(channel, message);
            }
            peer.app.update();
            let mut own = peer.app.world_mut().resource_mut::<ClientMessages>();
            peer.up.extend(own.drain_sent().map(|(channel, it)| (now + delay, channel, it)));
            while let Some((_, channel, message)) = peer.up.pop_front_if(|it| it.0 <= now) {
                messages.insert_received(peer.entity, channel, message);
            }
        }
    }
}
