//! A small game: players and wolves on streamed ground, with clients on a link that loses packets.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use worldcell::streaming::{self, Anchor, Chunk, Request, RequestKind};
use worldcell::{
    Command, Config, Delivery, Entity, EntityId, Executor, Inbox, Item, Packet, Result, TickOutput,
    Witness, WitnessId, World,
};

const PLAYERS: u64 = 4;
const WOLVES: u64 = 60;
const RADIUS: f32 = 100.0;
const BUDGET_BYTES: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Creature {
    x: f32,
    y: f32,
    health: u32,
}

struct Datagram {
    player: u64,
    number: u64,
    leaves: Vec<u64>,
    enters: Vec<(u64, Creature)>,
    updates: Vec<(u64, Creature)>,
}

struct Client {
    witness: WitnessId,
    known: BTreeMap<u64, Creature>,
}

impl Client {
    fn receive(&mut self, datagram: Datagram, inbox: &Inbox) {
        for key in &datagram.leaves {
            self.known.remove(key);
        }
        self.known.extend(datagram.enters);
        for (key, creature) in datagram.updates {
            *self.known.get_mut(&key).expect("an update follows its enter") = creature;
        }
        inbox.push(Command::acknowledge(self.witness, datagram.number)).unwrap();
    }
}

struct Server {
    world: World,
    output: TickOutput,
    creatures: BTreeMap<u64, (EntityId, Creature)>,
    ground: BTreeSet<Chunk>,
}

impl Server {
    fn new() -> Result<Self> {
        let chunks = streaming::Config::new().chunk_size(64.0).loads_per_tick(16);
        let config = Config::new()
            .executor(Executor::with_threads(2)?)
            .streaming(chunks)
            .ack_timeout_ticks(4);
        let mut world = World::new(config)?;
        let mut creatures = BTreeMap::new();
        for key in 0..PLAYERS + WOLVES {
            let (x, y) = (((key + 4) * 37 % 300) as f32, ((key + 4) * 53 % 200) as f32);
            let entity = world.spawn(Entity::at(x, y).key(key).enter_bytes(20).update_bytes(12))?;
            creatures.insert(key, (entity, Creature { x, y, health: 100 }));
        }
        Ok(Self { world, output: TickOutput::new(), creatures, ground: BTreeSet::new() })
    }

    fn connect(&mut self, player: u64) -> Result<Client> {
        let (entity, _) = self.creatures[&player];
        self.world.add_anchor(entity, Anchor::new())?;
        let witness = Witness::on(entity)
            .radius(RADIUS)
            .budget_bytes(BUDGET_BYTES)
            .delivery(Delivery::Acknowledged);
        Ok(Client { witness: self.world.add_witness(witness)?, known: BTreeMap::new() })
    }

    /// Everyone walks, and one wolf is wounded, to die of its second wound.
    fn play(&mut self, tick: u64) -> Result<()> {
        let (mut entities, mut xs, mut ys) = (Vec::new(), Vec::new(), Vec::new());
        for (key, (entity, creature)) in &mut self.creatures {
            creature.x += (key % 5) as f32 / 2.0 - 1.0;
            creature.y += (key % 3) as f32 - 1.0;
            entities.push(*entity);
            xs.push(creature.x);
            ys.push(creature.y);
        }
        self.world.set_positions(&entities, &xs, &ys)?;

        let prey = PLAYERS + tick % 40;
        let (entity, wolf) = self.creatures.get_mut(&prey).unwrap();
        wolf.health -= 50;
        if wolf.health > 0 {
            return self.world.mark_changed(*entity);
        }
        self.world.despawn(*entity)?;
        self.creatures.remove(&prey);
        Ok(())
    }

    fn tick(&mut self, tick: u64) -> Result<Vec<Datagram>> {
        self.world.tick(Duration::from_millis(100 * tick), &mut self.output)?;
        assert_eq!(self.output.rejections(), []);
        let (requests, inbox) = (self.output.chunk_requests(), self.world.inbox());
        thread::scope(|scope| {
            scope.spawn(|| load(requests, &mut self.ground, &inbox));
        });
        Ok(self.output.packets().map(|packet| self.serialize(&packet)).collect())
    }

    fn serialize(&self, packet: &Packet<'_>) -> Datagram {
        assert!(packet.bytes() <= BUDGET_BYTES);
        let state = |item: Item| (item.key(), self.creatures[&item.key()].1);
        Datagram {
            player: packet.witness_key(),
            number: packet.number(),
            leaves: packet.leaves().map(Item::key).collect(),
            enters: packet.enters().map(state).collect(),
            updates: packet.updates().map(state).collect(),
        }
    }

    fn truth_for(&self, player: u64) -> BTreeMap<u64, Creature> {
        let (_, me) = self.creatures[&player];
        let near = |it: &Creature| (it.x - me.x).powi(2) + (it.y - me.y).powi(2) <= RADIUS * RADIUS;
        let all = self.creatures.iter().map(|(&key, &(_, creature))| (key, creature));
        all.filter(|(key, creature)| *key != player && near(creature)).collect()
    }
}

fn load(requests: &[Request], ground: &mut BTreeSet<Chunk>, inbox: &Inbox) {
    for request in requests {
        match request.kind() {
            RequestKind::Load => assert!(ground.insert(request.chunk())),
            RequestKind::Unload => assert!(ground.remove(&request.chunk())),
            _ => {}
        }
        inbox.push(Command::complete_chunk(request.done())).unwrap();
    }
}

#[test]
fn clients_end_up_with_the_truth_and_players_on_loaded_ground() -> Result<()> {
    let mut server = Server::new()?;
    let inbox = server.world.inbox();
    let mut clients = (0..PLAYERS).map(|key| server.connect(key)).collect::<Result<Vec<_>>>()?;

    for tick in 0..160 {
        if tick < 60 {
            server.play(tick)?;
        }
        for datagram in server.tick(tick)? {
            let lost = tick < 80 && (tick + datagram.player) % 4 == 0;
            if !lost {
                clients[datagram.player as usize].receive(datagram, &inbox);
            }
        }
    }

    for (player, client) in (0..).zip(&clients) {
        assert!(!client.known.is_empty());
        assert_eq!(client.known, server.truth_for(player));
        let (_, me) = server.creatures[&player];
        assert!(server.ground.contains(&server.world.streamer()?.chunk_at(me.x, me.y)?));
    }
    assert_eq!(server.output.packets().count(), 0, "a still world sends nothing");
    Ok(())
}
