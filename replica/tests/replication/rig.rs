//! A game, its servers and its clients in virtual time. The game keeps its own truth, and every
//! datagram is checked as it arrives.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rand::SeedableRng;
use rand_pcg::Pcg32;
use worldcell::handoff::{self, Coordinator, CoordinatorEvent, Event, Node};
use worldcell::partition::{self, Map};
use worldcell::{
    Cell, CellId, Config, EntityId, GroupId, Host, Offload, Rect, SpaceId, TickOutput, Witness,
    World,
};
use worldcell_replica::{Change, Client, Server};

use crate::game::{Thing, schema};
use crate::link::{Faults, Link};
use crate::site::{Place, Site};

pub(crate) const RADIUS: f32 = 50.0;
/// Within this, a pair is at the finest detail level.
pub(crate) const NEAR: f32 = 20.0;
const GHOST_LAG_TICKS: u64 = 10;

#[derive(Clone, Debug)]
pub(crate) struct Truth {
    pub(crate) thing: Thing,
    pub(crate) owner: Option<u64>,
    pub(crate) group: Option<u64>,
    /// The groups of the client on it.
    pub(crate) memberships: BTreeSet<u64>,
}

pub(crate) struct Player {
    pub(crate) client: Client,
    pub(crate) budget: u32,
    /// What a game would have that went only by the changes.
    pub(crate) shadow: BTreeMap<u64, Option<Thing>>,
    pub(crate) events: Vec<(u64, Vec<u8>)>,
    pub(crate) spawns: usize,
    unsure_until: usize,
    /// Every datagram that was sent to it.
    pub(crate) sent: Vec<Vec<u8>>,
    /// The purses and orders that it has ever had a right to.
    secrets: BTreeSet<Vec<u8>>,
}

#[derive(Default, Debug)]
pub(crate) struct Counts {
    pub(crate) client_handoffs: usize,
    pub(crate) restores: usize,
    pub(crate) refusals: usize,
}

pub(crate) struct Rig {
    pub(crate) sites: Vec<Site>,
    pub(crate) truth: BTreeMap<u64, Truth>,
    pub(crate) players: BTreeMap<u64, Player>,
    pub(crate) faults: Faults,
    pub(crate) cell_faults: Faults,
    pub(crate) dice: Pcg32,
    pub(crate) tick: u64,
    pub(crate) counts: Counts,
    pub(crate) down: Link<(u64, Vec<u8>)>,
    up: Link<(u64, Vec<u8>)>,
    between: Link<(Node, Vec<u8>)>,
    coordinator: Option<Coordinator>,
    checkpoints: BTreeMap<CellId, Vec<u8>>,
    /// What a payload's `extra` indexes.
    saved: Vec<Truth>,
    /// Recent ticks, each with a group and orders that it had then.
    orders: Vec<(u64, u64, i64)>,
    /// Odd seeds go through `Server::host`, and even ones make the calls themselves.
    uses_host: bool,
}

/// The game's side of the cells. A restore takes its truth back to the checkpoint's.
struct Keeper<'a> {
    truth: &'a mut BTreeMap<u64, Truth>,
    saved: &'a mut Vec<Truth>,
    counts: &'a mut Counts,
    players: &'a BTreeMap<u64, Player>,
}

impl Keeper<'_> {
    fn extra(&mut self, key: u64) -> [u8; size_of::<usize>()] {
        self.saved.push(self.truth[&key].clone());
        (self.saved.len() - 1).to_le_bytes()
    }

    fn hear(&mut self, event: &Event, extra: &[u8]) {
        if let Event::Arrived { key, .. } | Event::Restored { key, .. } = *event {
            self.counts.restores += usize::from(matches!(event, Event::Restored { .. }));
            let saved = &self.saved[usize::from_le_bytes(extra.try_into().unwrap())];
            self.truth.insert(key, saved.clone());
        }
    }
}

impl Host for Keeper<'_> {
    fn save(&mut self, _: EntityId, key: u64, payload: &mut Vec<u8>) {
        payload.extend(self.extra(key));
    }

    fn handed_off(&mut self, _: EntityId, key: u64) {
        self.counts.client_handoffs += usize::from(self.players.contains_key(&key));
    }

    fn handle(&mut self, cell: &mut Cell, event: Event) {
        if let Event::Arrived { entity, .. } | Event::Restored { entity, .. } = event {
            self.hear(&event, cell.payload(entity).unwrap());
        }
    }
}

pub(crate) fn config() -> Config {
    Config::new().detail_levels(&[NEAR], 2.0)
}

impl Rig {
    pub(crate) fn new(seed: u64, faults: Faults) -> Self {
        Self::with_config(seed, faults, config())
    }

    pub(crate) fn with_config(seed: u64, faults: Faults, config: Config) -> Self {
        let mut world = World::new(config).unwrap();
        let server = Server::new(&schema(), &mut world).unwrap();
        Self {
            sites: vec![Site {
                server,
                place: Place::Alone(world.into()),
                output: TickOutput::new(),
            }],
            truth: BTreeMap::new(),
            players: BTreeMap::new(),
            faults,
            cell_faults: Faults::default(),
            dice: Pcg32::seed_from_u64(seed),
            tick: 0,
            counts: Counts::default(),
            down: Link(Vec::new()),
            up: Link(Vec::new()),
            between: Link(Vec::new()),
            coordinator: None,
            checkpoints: BTreeMap::new(),
            saved: Vec::new(),
            orders: Vec::new(),
            uses_host: seed % 2 == 1,
        }
    }

    /// Cells over ±100. Of two, cell 0 has x < 0. Their worlds' tick numbers differ.
    pub(crate) fn in_cells(seed: u64, faults: Faults, cells: u32) -> Self {
        let settings = handoff::Config::new(partition::Config::new().ghost_distance(80.0));
        let map =
            Map::new(SpaceId(0), Rect::new(-100.0, -100.0, 100.0, 100.0), cells as usize).unwrap();
        let site = |id| {
            let (mut world, mut output) = (World::new(config()).unwrap(), TickOutput::new());
            (0..id * 37).for_each(|_| world.tick(Duration::ZERO, &mut output).unwrap());
            let server = Server::new(&schema(), &mut world).unwrap();
            let cell = Cell::new(world, CellId(id), settings.clone()).unwrap();
            Site { server, place: Place::Cell(cell.into()), output }
        };
        let (sites, coordinator) =
            ((0..cells).map(site).collect(), Coordinator::new(map, settings.clone(), 1));
        let mut rig =
            Self { sites, coordinator: Some(coordinator.unwrap()), ..Self::new(seed, faults) };
        rig.run(6);
        rig
    }

    /// Acts on an entity where it is owned. Nobody owns one that is being handed over.
    pub(crate) fn with<T>(
        &mut self,
        key: u64,
        act: impl FnOnce(&mut Server, &mut World, EntityId) -> T,
    ) -> Option<T> {
        let (entity, site) =
            self.sites.iter_mut().find_map(|site| Some((site.owned(key)?, site)))?;
        let (server, world) = site.parts();
        Some(act(server, world, entity))
    }

    pub(crate) fn spawn(&mut self, key: u64, thing: Thing) {
        let site = usize::from(thing.at[0] >= 0.0).min(self.sites.len() - 1);
        let (server, world) = self.sites[site].parts();
        server.spawn(world, key, &thing).unwrap();
        self.truth.insert(
            key,
            Truth { thing, owner: Some(key), group: None, memberships: BTreeSet::new() },
        );
    }

    pub(crate) fn despawn(&mut self, key: u64) -> bool {
        let is_done = self.with(key, |_, world, entity| world.despawn(entity).unwrap()).is_some();
        is_done && self.truth.remove(&key).is_some()
    }

    pub(crate) fn edit(&mut self, key: u64, change: impl FnOnce(&mut Truth)) {
        let Some(mut truth) = self.truth.get(&key).cloned() else { return };
        change(&mut truth);
        let written = self.with(key, |server, world, entity| {
            server.set(world, entity, &truth.thing).unwrap();
            server.set_owner(world, entity, truth.owner).unwrap();
            server.set_group(world, entity, truth.group.map(GroupId)).unwrap();
        });
        written.map(|()| self.truth.insert(key, truth));
    }

    pub(crate) fn set_member(&mut self, key: u64, group: u64, member: bool) {
        let written = self.with(key, |server, world, entity| {
            let witness = world.witness_of(entity).unwrap().unwrap();
            server.set_group_member(world, witness, GroupId(group), member).unwrap();
        });
        if written.is_some() {
            let groups = &mut self.truth.get_mut(&key).unwrap().memberships;
            _ = if member { groups.insert(group) } else { groups.remove(&group) };
        }
    }

    pub(crate) fn join(&mut self, key: u64, thing: Thing, budget: u32) {
        self.spawn(key, thing);
        self.connect(key, budget);
        let (client, shadow, secrets) = (Client::new(&schema()), BTreeMap::new(), BTreeSet::new());
        let player = Player {
            client,
            budget,
            shadow,
            events: Vec::new(),
            spawns: 0,
            unsure_until: 0,
            sent: Vec::new(),
            secrets,
        };
        self.players.insert(key, player);
    }

    pub(crate) fn connect(&mut self, key: u64, budget: u32) {
        let connected = self.with(key, |server, world, entity| {
            let witness = Witness::on(entity).radius(RADIUS).hysteresis(2.0).sees_own_entity(true);
            server.connect(world, witness.budget_bytes(budget)).unwrap()
        });
        connected.unwrap();
    }

    /// What a player's client has of an entity.
    pub(crate) fn seen(&self, player: u64, key: u64) -> Option<Thing> {
        self.players[&player].client.entity(key)?.get()
    }

    pub(crate) fn run(&mut self, ticks: u64) {
        (0..ticks).for_each(|_| self.step());
    }

    pub(crate) fn step(&mut self) {
        self.tick += 1;
        let now = Duration::from_millis(100 * self.tick);
        self.note_rights();
        match &mut self.sites[0] {
            Site { server, place: Place::Alone(world), output } => {
                server.tick(world, now, output).unwrap()
            }
            _ => self.tick_cells(now),
        }
        // A restore may have changed them.
        self.note_rights();
        for site in &self.sites {
            self.counts.refusals += site.server.refusals().len();
            for datagram in site.server.datagrams() {
                let (key, bytes) = (datagram.witness_key(), datagram.bytes().to_vec());
                let player = self.players.get_mut(&key).unwrap();
                assert!(bytes.len() <= player.budget as usize, "{} bytes", bytes.len());
                player.sent.push(bytes.clone());
                self.down.send((key, bytes), self.tick, self.faults, &mut self.dice);
            }
        }
        for (key, bytes) in self.down.receive(self.tick) {
            self.players.get_mut(&key).unwrap().receive(&bytes);
        }
        for (&key, player) in &self.players {
            self.up.send(
                (key, player.client.acknowledgement().to_vec()),
                self.tick,
                self.faults,
                &mut self.dice,
            );
        }
        for (key, bytes) in self.up.receive(self.tick) {
            self.with(key, |server, world, entity| {
                let witness = world.witness_of(entity).unwrap();
                witness.map(|witness| server.receive(world, witness, &bytes).unwrap())
            });
        }
    }

    fn note_rights(&mut self) {
        // A client that joins a group may be sent what a ghost still has, a few ticks after its entity.
        let lag = if self.coordinator.is_some() { GHOST_LAG_TICKS } else { 0 };
        self.orders.retain(|&(tick, ..)| tick + lag >= self.tick);
        let grouped =
            self.truth.values().filter_map(|it| Some((self.tick, it.group?, it.thing.orders)));
        self.orders.extend(grouped);
        for (&key, player) in &mut self.players {
            let memberships = self.truth.get(&key).map(|own| &own.memberships);
            for (_, group, orders) in &self.orders {
                if memberships.is_some_and(|all| all.contains(group)) {
                    player.secrets.insert(orders.to_le_bytes().into());
                }
            }
            for Truth { thing, owner, .. } in self.truth.values() {
                if *owner == Some(key) && !player.secrets.contains(&thing.purse) {
                    player.secrets.insert(thing.purse.clone());
                }
            }
        }
    }

    fn tick_cells(&mut self, now: Duration) {
        let (coordinator, mut bytes) = (self.coordinator.as_mut().unwrap(), Vec::new());
        let (truth, saved, counts) = (&mut self.truth, &mut self.saved, &mut self.counts);
        let keeper = &mut Keeper { truth, saved, counts, players: &self.players };
        for Site { server, place, output } in &mut self.sites {
            let Place::Cell(cell) = place else { unreachable!() };
            server.commit_cell(cell).unwrap();
            cell.begin_tick(now, output).unwrap();
            if self.uses_host {
                cell.hand_off_with(&mut server.host(keeper)).unwrap();
            }
            while let Some(Offload { entity, key, .. }) = cell.poll_offload() {
                server.hand_off(cell, entity, &keeper.extra(key)).unwrap();
                keeper.handed_off(entity, key);
            }
            if cell.checkpoint_due() {
                let checkpoint = if self.uses_host {
                    cell.checkpoint_with(&mut server.host(keeper)).unwrap()
                } else {
                    for (entity, key) in Vec::from_iter(cell.owned()) {
                        server.save(cell, entity, &keeper.extra(key)).unwrap();
                    }
                    cell.checkpoint()
                };
                self.checkpoints.insert(cell.id(), checkpoint.as_bytes().into());
                cell.checkpoint_stored(checkpoint.number()).unwrap();
            }
            while let Some(to) = cell.poll_transmit(&mut bytes) {
                self.between.send((to, bytes.clone()), self.tick, self.cell_faults, &mut self.dice);
            }
        }
        coordinator.tick(now).unwrap();
        while let Some(event) = coordinator.poll_event() {
            if let CoordinatorEvent::CheckpointWanted { cell, .. } = event {
                coordinator
                    .provide_checkpoint(cell, self.checkpoints.get(&cell).map(|bytes| &bytes[..]))
                    .unwrap();
            }
        }
        while let Some(to) = coordinator.poll_transmit(&mut bytes) {
            self.between.send((to, bytes.clone()), self.tick, self.cell_faults, &mut self.dice);
        }
        let messages = self.between.receive(self.tick);
        for (_, bytes) in messages.iter().filter(|(to, _)| *to == Node::Coordinator) {
            coordinator.handle_message(now, bytes).unwrap();
        }
        for Site { server, place, output } in &mut self.sites {
            let Place::Cell(cell) = place else { unreachable!() };
            let node = Node::Cell(cell.id());
            for (_, bytes) in messages.iter().filter(|(to, _)| *to == node) {
                cell.handle_message(now, bytes).unwrap();
            }
            if self.uses_host {
                cell.dispatch_events(&mut server.host(keeper));
            }
            while let Some(event) = cell.poll_event() {
                keeper.hear(&event, &server.handle_event(cell, &event).unwrap());
            }
            cell.finish_tick(output).unwrap();
            server.encode(cell.world_mut(), output).unwrap();
        }
    }

    /// Runs until no datagram has been sent for a while, and then checks every mirror.
    pub(crate) fn converge(&mut self) {
        let sent = |rig: &Self| rig.players.values().map(|player| player.sent.len()).sum::<usize>();
        let is_quiet = (0..100).any(|_| {
            let before = sent(self);
            self.run(50);
            sent(self) == before
        });
        assert!(is_quiet, "the server never falls silent");
        assert_eq!(self.fault(), None);
    }

    /// The first difference between a mirror and the truth.
    pub(crate) fn fault(&self) -> Option<String> {
        self.players.iter().find_map(|(&me, player)| {
            let (site, witness) =
                self.sites.iter().find_map(|site| Some((site, site.witness(me)?))).unwrap();
            let view =
                site.world().view(witness).unwrap().map(|entity| site.world().key(entity).unwrap());
            let (view, held) = (BTreeSet::from_iter(view), player.shadow.keys().copied().collect());
            if view != held {
                return Some(format!("player {me} holds {held:?}, but sees {view:?}"));
            }
            view.iter().find_map(|&key| {
                let (Truth { mut thing, owner, group, .. }, own) =
                    (self.truth.get(&key)?.clone(), &self.truth[&me]);
                let seen = self.seen(me, key).unwrap();
                thing.target = thing.target.filter(|target| view.contains(target));
                if !group.is_some_and(|group| own.memberships.contains(&group)) {
                    thing.orders = 0;
                }
                if owner != Some(me) {
                    thing.purse.clear();
                } else if site.owned(key).is_none() {
                    thing.purse.clone_from(&seen.purse);
                }
                if (0..3).map(|axis| (thing.at[axis] - own.thing.at[axis]).powi(2)).sum::<f32>()
                    >= NEAR * NEAR
                {
                    thing.sway = seen.sway;
                }
                let is_right = seen == thing
                    && player.client.entity(key).unwrap().is_owned() == (owner == Some(me));
                (!is_right).then(|| {
                    format!("player {me} has {key} as {seen:?}, not {thing:?} of {owner:?}")
                })
            })
        })
    }
}

impl Player {
    pub(crate) fn restart(&mut self) {
        self.unsure_until = self.sent.len() + 40;
        (self.client, self.shadow) = (Client::new(&schema()), BTreeMap::new());
    }

    fn receive(&mut self, bytes: &[u8]) {
        // A client that has just restarted may be handed datagrams that build on its forerunner's.
        let received = self.client.receive(bytes);
        assert!(received.is_ok() || self.sent.len() < self.unsure_until, "{received:?}");
        for change in self.client.changes() {
            let state = |key| self.client.entity(key).and_then(|mirror| mirror.get::<Thing>());
            match change {
                Change::Spawned { key, .. } => {
                    self.spawns += 1;
                    assert!(self.shadow.insert(key, state(key)).is_none());
                }
                Change::Changed { key, .. } => {
                    assert!(self.shadow.insert(key, state(key)).is_some())
                }
                Change::Despawned { key, .. } => assert!(self.shadow.remove(&key).is_some()),
                Change::Event { id, payload, .. } => self.events.push((id, payload.into())),
                _ => unreachable!(),
            }
        }
        assert_eq!(self.client.len(), self.shadow.len());
        for mirror in self.client.entities() {
            let (Some(thing), Some(shadow)) = (mirror.get::<Thing>(), &self.shadow[&mirror.key()])
            else {
                continue;
            };
            assert!(
                thing.purse.is_empty() || self.secrets.contains(&thing.purse),
                "a purse has leaked"
            );
            assert!(
                thing.orders == 0 || self.secrets.contains(&thing.orders.to_le_bytes()[..]),
                "orders have leaked"
            );
            // A reference follows its target's coming and going, and a position its velocity.
            assert_eq!(
                *shadow,
                Thing { target: shadow.target, at: shadow.at, ..thing },
                "a change was not reported"
            );
        }
    }
}
