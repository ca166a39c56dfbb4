//! The reference: 16 bytes an update, 20 an enter and 4 a leave, to clients that hold the last
//! position. It pays for no header, and learns every packet's fate after one round trip.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use cpu_time::ProcessTime;

use worldcell::{Config, Delivery, Entity, EntityId, TickOutput, Witness, WitnessId, World};
use worldcell_sim::Link;

use crate::recordings::{Contender, Positions, Recording, Score};

struct Letter {
    arrival: u64,
    client: u64,
    /// `None` for a leave.
    items: Vec<(u64, Option<[f32; 2]>)>,
}

struct Plain<'a> {
    recording: &'a Recording,
    link: Link,
    budget_bytes: u32,
    world: World,
    output: TickOutput,
    entities: BTreeMap<u64, EntityId>,
    clients: BTreeMap<u64, Positions>,
    letters: VecDeque<Letter>,
    /// When it is known, the packet, and whether that was lost.
    fates: VecDeque<(u64, WitnessId, u64, bool)>,
}

pub(crate) fn score(recording: &Recording, link: Link, budget_bytes: u32) -> Score {
    recording.judge(Plain {
        recording,
        link,
        budget_bytes,
        world: World::new(Config::new().leave_bytes(4)).unwrap(),
        output: TickOutput::new(),
        entities: BTreeMap::new(),
        clients: BTreeMap::new(),
        letters: VecDeque::new(),
        fates: VecDeque::new(),
    })
}

impl Contender for Plain<'_> {
    fn tick(&mut self, tick: u64, positions: &Positions) -> (usize, Duration) {
        let (recording, link, world) = (self.recording, self.link, &mut self.world);
        let started = ProcessTime::now();
        while let Some((_, witness, number, is_lost)) =
            self.fates.pop_front_if(|fate| fate.0 < tick)
        {
            if world.entity_of(witness).is_ok() {
                if is_lost {
                    world.report_lost(witness, number)
                } else {
                    world.acknowledge(witness, number)
                }
                .unwrap();
            }
        }
        for (key, entity) in self.entities.extract_if(.., |key, _| !positions.contains_key(key)) {
            world.despawn(entity).unwrap();
            self.clients.remove(&key);
        }
        for (&key, &[x, y]) in positions {
            if let Some(&entity) = self.entities.get(&key) {
                world.set_position(entity, x, y).unwrap();
                continue;
            }
            let entity =
                world.spawn(Entity::at(x, y).key(key).update_bytes(16).enter_bytes(20)).unwrap();
            self.entities.insert(key, entity);
            if recording.has_client(key) {
                let delivery =
                    if link.loss > 0.0 { Delivery::Acknowledged } else { Delivery::Reliable };
                let witness =
                    Witness::on(entity).radius(recording.radius).hysteresis(recording.hysteresis());
                world
                    .add_witness(witness.budget_bytes(self.budget_bytes).delivery(delivery))
                    .unwrap();
                self.clients.insert(key, Positions::new());
            }
        }
        world.tick(Duration::ZERO, &mut self.output).unwrap();
        let (time, latency, mut bytes) = (started.elapsed(), u64::from(link.latency_ticks), 0);

        for packet in self.output.packets() {
            let (client, is_lost) = (packet.witness_key(), link.loses(packet.witness_key(), tick));
            let states = packet
                .enters()
                .chain(packet.updates())
                .map(|item| (item.key(), Some(positions[&item.key()])));
            let items = packet.leaves().map(|item| (item.key(), None)).chain(states).collect();
            self.letters.extend((!is_lost).then_some(Letter {
                arrival: tick + latency,
                client,
                items,
            }));
            self.fates.push_back((tick + 2 * latency, packet.witness(), packet.number(), is_lost));
            bytes += packet.bytes() as usize;
        }
        while let Some(Letter { client, items, .. }) =
            self.letters.pop_front_if(|letter| letter.arrival <= tick)
        {
            let Some(held) = self.clients.get_mut(&client) else { continue };
            for (key, position) in items {
                _ = match position {
                    Some(position) => held.insert(key, position),
                    None => held.remove(&key),
                };
            }
        }
        (bytes, time)
    }

    fn beliefs(&mut self, _: u64, each: &mut dyn FnMut(u64, [f32; 2])) {
        self.clients.values().flatten().for_each(|(&key, &position)| each(key, position));
    }
}
