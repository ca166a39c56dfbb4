//! A game that calls all of `worldcell-replica` 0.2, and opens what that release sent and stored.

use std::path::Path;
use std::time::Duration;

use worldcell::handoff::{self, Coordinator, Event, Node};
use worldcell::partition::{self, Map};
use worldcell::{
    Cell, CellId, Config, Entity, EntityId, GameEvent, GroupId, Host, Rect, SpaceId, TickOutput,
    Witness, World,
};
use worldcell_replica::{
    Audience, Change, Client, Datagram, Error, Field, FieldValue, Kind, MIN_BUDGET_BYTES, Mirror,
    Replicated, Result, Schema, Server, Value, replicated,
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Mood(bool);

impl FieldValue for Mood {
    fn to_value(&self) -> Value<'_> {
        Value::Bool(self.0)
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        bool::from_value(value).map(Self)
    }
}

replicated! {
    #[derive(Clone, Debug, Default, PartialEq)]
    struct Ship {
        at: [f32; 3] = Field::position_3d(0.125).extrapolate(20),
        heading: f32 = Field::angle(8).detail(1),
        mood: Mood = Field::bool(),
        hull: i16 = Field::integer(-5, 900),
        fuel: f32 = Field::float(-1.0, 8.0, 0.25).audience(Audience::Group),
        target: Option<u64> = Field::reference().audience(Audience::Everyone),
        name: String = Field::bytes(1000),
        cargo: Vec<u8> = Field::bytes(40).audience(Audience::Owner),
    }
}

fn schema() -> Result<Schema> {
    Schema::new().with::<Ship>()?.with_kind(Kind::new("buoy").field("at", Field::position(0.5)))
}

fn flagship() -> Ship {
    Ship {
        at: [-20.0, 1.5, 3.0],
        heading: std::f32::consts::PI,
        mood: Mood(true),
        hull: 700,
        fuel: 2.25,
        target: Some(2),
        name: "Long Serpent ".repeat(20),
        cargo: vec![1, 2, 3],
    }
}

fn sample(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/0.2/replica");
    std::fs::read(folder.join(name)).unwrap()
}

/// Each run of bytes in a sample follows a byte that has its length.
fn runs(name: &str) -> Vec<Vec<u8>> {
    let mut bytes = sample(name).into_iter();
    std::iter::from_fn(|| bytes.next().map(|len| bytes.by_ref().take(len.into()).collect()))
        .collect()
}

/// Plays a game that needs every kind of record, and gives the datagrams that were not lost.
fn play() -> Result<Vec<Vec<u8>>> {
    let schema = schema()?;
    let (mut world, mut output) = (World::new(Config::new())?, TickOutput::new());
    let (mut server, mut client) = (Server::new(&schema, &mut world)?, Client::new(&schema));
    let me = server.spawn(&mut world, 1, &Ship { hull: 1, ..flagship() })?;
    let witness = server.connect(&mut world, Witness::on(me).sees_own_entity(true))?;
    server.set_budget_bytes(witness, 5 * MIN_BUDGET_BYTES.clamp(12, 40))?;
    server.set_owner(&mut world, me, Some(1))?;
    server.set_group(&mut world, me, Some(GroupId(4)))?;
    server.set_group_member(&mut world, witness, GroupId(4), true)?;
    let mut others = Vec::new();
    for key in 2..42 {
        others.push(server.spawn(&mut world, key, &Ship::default())?);
    }
    let buoy = world.spawn(Entity::at(4.0, 4.5).key(99))?;
    server.insert(&mut world, buoy, schema.kind("buoy").unwrap())?;
    world.set_retained(others[1], true)?;

    let mut sent = Vec::new();
    for tick in 0..160_u16 {
        let sway = |key: u16| [f32::from(key), f32::from((tick * key % 23).pow(2) % 23), 0.0];
        match tick {
            ..61 => server.set_column(
                &mut world,
                &others,
                0,
                &Vec::from_iter((2..6).cycle().take(40).map(sway)),
            )?,
            70 => server.emit(&mut world, GameEvent::on(me).id(17).reliable(true), b"ahoy")?,
            65 => server.set_field(&mut world, others[1], 0, Value::Position([70.0, 0.0, 0.0]))?,
            80 => world.set_radius(witness, 80.0)?,
            90 => world.despawn(others[2])?,
            100 => server.set(&mut world, me, &flagship())?,
            _ => {}
        }
        if tick % 2 == 0 {
            server.tick(&mut world, Duration::ZERO, &mut output)?;
        } else {
            server.commit(&mut world)?;
            world.tick(Duration::ZERO, &mut output)?;
            server.encode(&mut world, &output)?;
        }
        let datagrams: Vec<Datagram> = server.datagrams().filter(|_| tick % 7 != 3).collect();
        for datagram in datagrams {
            assert_eq!((datagram.witness(), datagram.witness_key()), (witness, 1));
            assert!(datagram.items() <= 42 && client.receive(datagram.bytes())?);
            sent.push(datagram.bytes().to_vec());
        }
        server.receive(&mut world, witness, client.acknowledgement())?;
        assert!(server.refusals().is_empty());
    }
    assert_eq!((server.kind(buoy), server.get(&world, me)?), (Some(1), flagship()));
    assert_eq!(server.field(&world, me, schema.field(0, "hull").unwrap())?, Value::Integer(700));
    let refused = server.set_field(&mut world, me, 3, Value::Integer(901));
    assert!(matches!(refused, Err(Error::Value { .. })));
    Ok(sent)
}

/// Gives the last acknowledgement.
fn watch(datagrams: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut client = Client::new(&schema()?);
    assert!(client.is_empty());
    let (mut events, mut gone) = (Vec::new(), Vec::new());
    for datagram in datagrams {
        assert!(client.receive(datagram)?);
        for change in client.changes() {
            match change {
                Change::Spawned { key, .. } => assert!(client.entity(key).is_some()),
                Change::Changed { fields, .. } => assert!(fields < 1 << 8),
                Change::Despawned { key, .. } => gone.push(key),
                Change::Event { id, payload, .. } => events.push((id, payload.to_vec())),
                _ => {}
            }
        }
    }
    assert_eq!((events, gone), (vec![(17, b"ahoy".to_vec())], vec![3, 4]));
    assert_eq!((client.len(), client.entities().count()), (40, 40));
    let now = client.advance(0.5);
    let me: Mirror = client.entity(1).unwrap();
    assert!(me.is_owned() && (me.key(), me.kind()) == (1, 0) && me.tick() <= client.tick());
    assert_eq!((me.get(), me.at(now + 200.0)), (Some(flagship()), Some(flagship())));
    assert_eq!(client.entity(2).unwrap().field(0), Some(Value::Position([2.0, 2.0, 0.0])));
    assert_eq!(client.entity(99).unwrap().field_at(0, now), Some(Value::Position([4.0, 4.5, 0.0])));
    Ok(client.acknowledgement().to_vec())
}

#[test]
fn a_game_is_replicated() -> Result<()> {
    assert_eq!(Ship::from_values(flagship().values()), Some(flagship()));
    assert!(matches!(schema()?.with_kind(Ship::kind()), Err(Error::Schema { .. })));
    watch(&play()?).map(drop)
}

#[test]
fn the_datagrams_of_0_2_are_read_and_answered() -> Result<()> {
    let datagrams = runs("datagrams.bin");
    assert_eq!(watch(&datagrams)?, sample("acknowledgement.bin"));
    let refused = Client::new(&Schema::new()).receive(&datagrams[0]);
    assert!(
        matches!(refused, Err(Error::Fingerprint { theirs, .. }) if theirs == schema()?.fingerprint())
    );
    Ok(())
}

struct Logbook;

impl Host for Logbook {
    fn save(&mut self, _: EntityId, _: u64, payload: &mut Vec<u8>) {
        payload.extend(b"log");
    }

    fn handle(&mut self, _: &mut Cell, _: Event) {}
}

/// The western cell hands the flagship east, with this payload in place of its own if there is one.
/// Gives the payload for a checkpoint, and the one for a handoff.
fn cross(payload: Option<Vec<u8>>) -> Result<[Vec<u8>; 2]> {
    let config = handoff::Config::new(partition::Config::new().ghost_distance(60.0));
    let map = Map::new(SpaceId(0), Rect::new(-100.0, -100.0, 100.0, 100.0), 2)?;
    let (mut coordinator, mut cells) = (Coordinator::new(map, config.clone(), 1)?, Vec::new());
    for id in [0, 1] {
        let mut world = World::new(Config::new())?;
        let server = Server::new(&schema()?, &mut world)?;
        cells.push((server, Cell::new(world, CellId(id), config.clone())?));
    }
    let (server, cell) = &mut cells[0];
    let me = server.spawn(cell.world_mut(), 1, &flagship())?;
    server.spawn(cell.world_mut(), 2, &Ship { hull: 9, ..Ship::default() })?;
    server.connect(cell.world_mut(), Witness::on(me).radius(50.0).sees_own_entity(true))?;

    let (mut client, mut output) = (Client::new(&schema()?), TickOutput::new());
    let (mut saved, mut extras, mut bytes) = ([vec![], vec![]], Vec::new(), Vec::new());
    for tick in 0..80 {
        let (now, mut mail) = (Duration::from_millis(100) * tick, Vec::new());
        for (server, cell) in &mut cells {
            while let Some(event) = cell.poll_event() {
                extras.extend(server.handle_event(cell, &event)?);
            }
            if let Some(witness) = Vec::from_iter(cell.world().witnesses()).pop() {
                server.receive(cell.world_mut(), witness, client.acknowledgement())?;
            }
            if (tick, cell.id()) == (20, CellId(0)) {
                cell.world_mut().set_position(me, 30.0, 1.5)?;
                server.save(cell, me, b"log")?;
                saved[0] = cell.payload(me)?.to_vec();
                server.host(&mut Logbook).save_for_handoff(me, 1, &mut saved[1]);
            }
            server.commit_cell(cell)?;
            cell.begin_tick(now, &mut output)?;
            while let Some(offload) = cell.poll_offload() {
                match &payload {
                    _ if offload.key != 1 => {}
                    None => server.hand_off(cell, me, b"log")?,
                    Some(payload) => {
                        cell.set_payload(me, payload)?;
                        cell.hand_off(me)?;
                        server.host(&mut Logbook).handed_off(me, 1);
                    }
                }
            }
            cell.finish_tick(&mut output)?;
            server.encode(cell.world_mut(), &output)?;
            server
                .datagrams()
                .try_for_each(|datagram| client.receive(datagram.bytes()).map(drop))?;
            mail.extend(std::iter::from_fn(|| {
                Some((cell.poll_transmit(&mut bytes)?, bytes.clone()))
            }));
        }
        coordinator.tick(now)?;
        mail.extend(std::iter::from_fn(|| {
            Some((coordinator.poll_transmit(&mut bytes)?, bytes.clone()))
        }));
        for (to, message) in mail {
            match to {
                Node::Cell(id) => cells[id.0 as usize].1.handle_message(now, &message)?,
                _ => coordinator.handle_message(now, &message)?,
            }
        }
    }
    assert_eq!((&extras[..], cells[1].1.world().witness_count()), (&b"log"[..], 1));
    let moved = Ship { at: [30.0, 1.5, 3.0], fuel: 0.0, ..flagship() };
    assert_eq!(client.entity(1).unwrap().get(), Some(moved));
    assert_eq!(client.entity(2).unwrap().get::<Ship>().unwrap().hull, 9);
    Ok(saved)
}

#[test]
fn a_client_is_handed_over_also_with_the_payloads_of_0_2() -> Result<()> {
    let payloads =
        [None, Some(sample("checkpoint-payload.bin")), Some(sample("handoff-payload.bin"))];
    payloads.into_iter().try_for_each(|payload| cross(payload).map(drop))
}
