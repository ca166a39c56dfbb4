//! Mistakes of the game, and bytes that are not what they should be.

use rand::Rng;
use worldcell::{Entity, Witness};
use worldcell_replica::{Audience, Client, Error, Field, Kind, Schema, Value, replicated};

use crate::game::{Rock, Thing, noise, schema, thing};
use crate::link::Faults;
use crate::rig::Rig;

const ME: u64 = 1;

#[track_caller]
fn assert_says<T>(result: Result<T, Error>, words: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn an_impossible_field_is_refused_by_name() {
    for (field, words) in [
        (Field::position(0.0), "precision"),
        (Field::float(0.0, 1.0, f32::NAN), "precision"),
        (Field::float(f32::NAN, 1.0, 0.1), "2^31 steps"),
        (Field::float(0.0, 1e9, 0.01), "2^31 steps"),
        (Field::integer(2, 1), "min is above"),
        (Field::angle(0), "1 to 24 bits"),
        (Field::bool().detail(4), "detail level"),
        (Field::bool().extrapolate(3), "only a position"),
        (Field::position(1.0).extrapolate(128), "127 ticks"),
        (Field::position(1.0).audience(Audience::Owner), "everyone"),
        (Field::bytes(usize::MAX), "512 KiB"),
    ] {
        let refusal = Schema::new().with_kind(Kind::new("ship").field("hull", field));
        assert_says(refusal.clone(), "ship.hull: ");
        assert_says(refusal, words);
    }
    let two =
        |name, field| Schema::new().with_kind(Kind::new("k").field("a", field).field(name, field));
    assert_says(two("a", Field::bool()), "another field");
    assert_says(two("b", Field::position(1.0)), "one position");
    let wide = (0..64).fold(Kind::new("k"), |kind, at| kind.field(&at.to_string(), Field::bool()));
    assert_says(Schema::new().with_kind(wide), "63 fields");
    assert_says(schema().with::<Rock>(), "another kind");

    replicated! {
        struct Narrow { is_fine: bool = Field::bool(), level: u8 = Field::integer(0, 256) }
        struct Mixed { level: f32 = Field::bool() }
    }
    assert_says(Schema::new().with::<Narrow>(), "Narrow.level: its type");
    assert_says(Schema::new().with::<Mixed>(), "Mixed.level: its type");
}

#[test]
fn a_bad_call_names_its_cause_and_changes_nothing() {
    let mut rig = Rig::new(0, Faults::default());
    rig.join(ME, thing(0.0, 0.0), 200);
    rig.spawn(2, thing(1.0, 0.0));
    rig.with(ME, |server, world, me| {
        let (other, plain) =
            (world.entity_by_key(2).unwrap(), world.spawn(Entity::at(1e3, 0.0).key(9)).unwrap());
        assert_says(
            server.set(world, me, &Thing { health: 1001, ..thing(5.0, 5.0) }),
            "Thing.health is Integer(1001), but must be an integer from -50 to 1000",
        );
        assert_says(
            server.set(world, me, &Thing { is_lit: true, ..thing(f32::NAN, 0.0) }),
            "Thing.at",
        );
        assert_says(
            server.set(world, me, &Thing { purse: vec![0; 5001], ..thing(5.0, 5.0) }),
            "5001 bytes",
        );
        assert_says(server.set(world, me, &Rock::default()), "entity 1 is a Thing");
        assert_says(server.set(world, plain, &Rock::default()), "entity 9 is not replicated");
        assert_says(server.set_field(world, me, 0, Value::Float(1.0)), "must be a bool");
        assert_says(server.set_field(world, me, 99, Value::Bool(true)), "Thing has no field 99");
        assert_says(server.set_column(world, &[me, other], 3, &[5, 5000]), "Thing.health");
        assert_says(server.set_column(world, &[me, other], 3, &[5]), "1 values for 2 entities");
        assert_says(server.spawn(world, 3, &Thing { sway: 5.0, ..thing(1.0, 1.0) }), "Thing.sway");
        assert_says(server.spawn(world, 2, &thing(1.0, 1.0)), "already in use");
        assert_says(server.insert(world, me, 0), "replicated already");
        assert_says(server.insert(world, plain, 2), "no kind 2");
        assert_says(server.connect(world, Witness::on(plain).budget_bytes(11)), "the budget is 11");
        assert_eq!((world.entity_count(), world.witness_count()), (3, 1));
        world.despawn(plain).unwrap();
        assert_says(server.get::<Rock>(world, plain), "stale");
        assert_eq!(server.get(world, me), Ok(thing(0.0, 0.0)));
    });
    rig.converge();
}

#[test]
fn a_client_with_another_schema_or_version_gets_a_clear_error() {
    let mut rig = Rig::new(0, Faults::default());
    rig.join(ME, thing(0.0, 0.0), 200);
    rig.step();
    let mut opening = rig.players[&ME].sent[0].clone();
    let other = Schema::new().with::<Rock>().and_then(Schema::with::<Thing>).unwrap();
    assert_says(
        Client::new(&other).receive(&opening),
        &format!("fingerprint {:08x}", schema().fingerprint()),
    );
    opening[0] += 2;
    assert_says(Client::new(&schema()).receive(&opening), "version 2");
}

#[test]
fn damaged_bytes_give_a_result_or_an_error_that_changes_nothing() {
    let mut rig = Rig::new(0, Faults::default());
    rig.join(ME, thing(0.0, 0.0), 120);
    let (mut refused, mut applied) = (0, 0);
    for tick in 0..60 {
        rig.spawn(
            tick + 2,
            Thing { name: noise(tick, tick as usize), target: Some(tick), ..thing(3.0, 3.0) },
        );
        rig.edit(tick / 2 + 1, |truth| truth.thing.at[0] += 1.0);
        rig.despawn(tick / 3 + 2);
        let before = rig.players[&ME].client.clone();
        rig.step();
        for _ in 0..100 {
            let (mut client, mut bytes) =
                (before.clone(), rig.players[&ME].sent.last().unwrap().clone());
            let at = rig.dice.random_range(0..bytes.len());
            if rig.dice.random_bool(0.2) {
                bytes.truncate(at)
            } else {
                bytes[at] ^= 1 << rig.dice.random_range(0..8)
            }
            let result = client.receive(&bytes);
            let state = |client: &Client| {
                format!("{:?} {:?}", Vec::from_iter(client.entities()), client.acknowledgement())
            };
            assert!(result == Ok(true) || state(&client) == state(&before));
            assert!(
                client
                    .entities()
                    .all(|mirror| mirror.get::<Thing>().is_some() || mirror.kind() == 1)
            );
            (refused, applied) =
                (refused + u32::from(result.is_err()), applied + u32::from(result == Ok(true)));
        }
    }
    assert!(refused > 500 && applied > 500);

    let witness = rig.sites[0].witness(ME).unwrap();
    let (server, world) = rig.sites[0].parts();
    assert_says(server.receive(world, witness, &[]), "end early");
    assert_says(server.receive(world, witness, &[2, 1, 0]), "version 2");
    assert_says(server.receive(world, witness, &[1, 1, 0, 1]), "go on after");
    rig.converge();
}
