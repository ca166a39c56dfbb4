//! worldcell-replica's server and clients. Acknowledgements are lost as often as datagrams.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use cpu_time::ProcessTime;

use worldcell::{Config, Entity, EntityId, TickOutput, Witness, WitnessId, World};
use worldcell_replica::{Client, Field, Kind, MIN_BUDGET_BYTES, Schema, Server, Value};
use worldcell_sim::Link;

use crate::recordings::{Contender, Positions, Recording, Score};

const EXTRAPOLATION_TICKS: u32 = 60;

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) link: Link,
    /// With `false`, entities have the default curve.
    pub(crate) is_by_error: bool,
}

struct Replica<'a> {
    recording: &'a Recording,
    settings: Settings,
    budget_bytes: u32,
    schema: Schema,
    world: World,
    server: Server,
    output: TickOutput,
    entities: BTreeMap<u64, EntityId>,
    clients: BTreeMap<u64, (WitnessId, Client)>,
    /// Each has its tick of arrival and its client's key.
    datagrams: VecDeque<(u64, u64, Vec<u8>)>,
    answers: VecDeque<(u64, u64, Vec<u8>)>,
}

pub(crate) fn score(recording: &Recording, settings: Settings, budget_bytes: u32) -> Score {
    let position = Field::position(recording.precision()).extrapolate(EXTRAPOLATION_TICKS);
    let schema = Schema::new().with_kind(Kind::new("walker").field("position", position)).unwrap();
    let mut world = World::new(Config::new()).unwrap();
    recording.judge(Replica {
        recording,
        settings,
        budget_bytes,
        server: Server::new(&schema, &mut world).unwrap(),
        schema,
        world,
        output: TickOutput::new(),
        entities: BTreeMap::new(),
        clients: BTreeMap::new(),
        datagrams: VecDeque::new(),
        answers: VecDeque::new(),
    })
}

/// The least budget, up to `most`, with which it is as accurate as the reference, and its score.
pub(crate) fn cheapest(
    recording: &Recording,
    settings: Settings,
    reference: &Score,
    most: u32,
) -> (u32, Score) {
    let (mut too_little, mut enough) =
        (MIN_BUDGET_BYTES - 1, (most, score(recording, settings, most)));
    while enough.1.matches(reference) && enough.0 - too_little > 1 + enough.0 / 40 {
        let budget = too_little.midpoint(enough.0);
        match score(recording, settings, budget) {
            score if score.matches(reference) => enough = (budget, score),
            _ => too_little = budget,
        }
    }
    enough
}

impl Replica<'_> {
    fn spawn(&mut self, key: u64, [x, y]: [f32; 2]) {
        let Self { recording, world, server, .. } = self;
        let entity = world.spawn(Entity::at(x, y).key(key)).unwrap();
        server.insert(world, entity, 0).unwrap();
        if !self.settings.is_by_error {
            world.set_curve(entity, None).unwrap();
        }
        self.entities.insert(key, entity);
        if recording.has_client(key) {
            let witness =
                Witness::on(entity).radius(recording.radius).hysteresis(recording.hysteresis());
            let witness = server.connect(world, witness.budget_bytes(self.budget_bytes)).unwrap();
            self.clients.insert(key, (witness, Client::new(&self.schema)));
        }
    }
}

impl Contender for Replica<'_> {
    fn tick(&mut self, tick: u64, positions: &Positions) -> (usize, Duration) {
        let (link, started) = (self.settings.link, ProcessTime::now());
        while let Some((_, key, bytes)) = self.answers.pop_front_if(|answer| answer.0 < tick) {
            if let Some(&(witness, _)) = self.clients.get(&key) {
                self.server.receive(&mut self.world, witness, &bytes).unwrap();
            }
        }
        for (key, entity) in self.entities.extract_if(.., |key, _| !positions.contains_key(key)) {
            self.world.despawn(entity).unwrap();
            self.clients.remove(&key);
        }
        for (&key, &[x, y]) in positions {
            match self.entities.get(&key) {
                Some(&entity) => self.world.set_position(entity, x, y).unwrap(),
                None => self.spawn(key, [x, y]),
            }
        }
        self.server.tick(&mut self.world, Duration::ZERO, &mut self.output).unwrap();
        let time = started.elapsed();

        let (arrival, mut bytes) = (tick + u64::from(link.latency_ticks), 0);
        for datagram in self.server.datagrams() {
            assert!(datagram.bytes().len() <= self.budget_bytes as usize);
            bytes += datagram.bytes().len();
            if !link.loses(datagram.witness_key(), tick) {
                self.datagrams.push_back((
                    arrival,
                    datagram.witness_key(),
                    datagram.bytes().into(),
                ));
            }
        }
        while let Some((_, key, datagram)) =
            self.datagrams.pop_front_if(|datagram| datagram.0 <= tick)
        {
            self.clients.get_mut(&key).map(|(_, client)| client.receive(&datagram).unwrap());
        }
        let answering = self.clients.iter().filter(|&(&key, _)| !link.loses(!key, tick));
        self.answers.extend(
            answering.map(|(&key, (_, client))| (arrival, key, client.acknowledgement().into())),
        );
        (bytes, time)
    }

    fn beliefs(&mut self, tick: u64, each: &mut dyn FnMut(u64, [f32; 2])) {
        for mirror in self.clients.values().flat_map(|(_, client)| client.entities()) {
            let Some(Value::Position([x, y, _])) = mirror.field_at(0, tick as f64) else {
                unreachable!()
            };
            each(mirror.key(), [x, y]);
        }
    }
}
