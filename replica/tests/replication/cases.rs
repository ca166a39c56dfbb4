//! Single features in one world.

use rand::Rng;
use worldcell::{GameEvent, PairVisibility};
use worldcell_replica::{Client, Error, Field, Kind, Schema, Server, Value};

use crate::game::{Rock, Thing, noise, thing};
use crate::link::{BAD, Faults};
use crate::rig::Rig;

const ME: u64 = 1;
const ROUND_TRIP_OF_SIX: Faults = Faults { loss: 0.0, repeats: 0.0, latency: 3, jitter: 0 };

fn rig(faults: Faults, budget: u32) -> Rig {
    let mut rig = Rig::new(0, faults);
    rig.join(ME, thing(0.0, 0.0), budget);
    rig.run(20);
    rig
}

fn bytes_sent(rig: &Rig) -> usize {
    rig.players[&ME].sent.iter().map(Vec::len).sum()
}

/// Whether any of a player's datagrams has these bytes, at any bit offset.
fn was_sent(rig: &Rig, player: u64, needle: &[u8]) -> bool {
    rig.players[&player].sent.iter().any(|datagram| {
        (0..8).any(|shift| {
            let padded = [datagram, &[0][..]].concat();
            let shifted = padded
                .windows(2)
                .map(|pair| (u16::from_le_bytes([pair[0], pair[1]]) >> shift) as u8);
            Vec::from_iter(shifted).windows(needle.len()).any(|window| window == needle)
        })
    })
}

fn mill(rig: &mut Rig, keys: std::ops::Range<u64>) {
    for key in keys {
        let [dx, dy] = [(); 2].map(|()| rig.dice.random_range(-40..=40) as f32 / 64.0);
        let health = rig.dice.random_range(-50..=1000);
        rig.edit(key, |truth| {
            let [x, y, z] = truth.thing.at;
            (truth.thing.at, truth.thing.health) = ([x + dx, y + dy, z], health);
        });
    }
}

#[test]
fn every_mirror_equals_the_truth_after_loss_repeats_and_reordering() {
    let mut rig = rig(BAD, 200);
    (2..100).for_each(|key| rig.spawn(key, thing(key as f32 - 50.0, 5.0)));
    for _ in 0..100 {
        mill(&mut rig, 1..100);
        rig.step();
    }
    assert!(rig.fault().is_some(), "the check cannot fail");
    rig.converge();
    assert!(rig.players[&ME].client.len() > 80);
}

#[test]
fn a_flag_that_goes_on_and_off_within_a_round_trip_ends_off() {
    let mut rig = rig(ROUND_TRIP_OF_SIX, 200);
    let mut seen = Vec::new();
    for tick in 0..20 {
        rig.edit(ME, |truth| truth.thing.is_lit = tick == 0);
        rig.faults.loss = if tick == 1 { 1.0 } else { 0.0 };
        rig.step();
        seen.push(rig.seen(ME, ME).unwrap().is_lit);
    }
    seen.dedup();
    assert_eq!(seen, [false, true, false]);
}

#[test]
fn an_arrow_is_seen_to_move_before_its_enter_is_acknowledged() {
    let mut rig = rig(ROUND_TRIP_OF_SIX, 200);
    rig.spawn(2, thing(1.0, 0.0));
    let mut seen = Vec::new();
    for tick in 1..=10 {
        rig.step();
        seen.extend(rig.seen(ME, 2).map(|arrow| arrow.at[0]));
        rig.edit(2, |truth| truth.thing.at[0] = (1 + tick * tick / 4 + tick) as f32);
    }
    // All three were sent before the first answer could arrive.
    assert_eq!(seen[..3], [1.0, 2.0, 4.0]);
    rig.despawn(2);
    rig.converge();
}

#[test]
fn only_the_owner_is_sent_an_inventory_and_a_new_owner_gets_it_whole() {
    for len in [20, 3000] {
        let mut rig = rig(BAD, 400);
        rig.join(2, thing(1.0, 0.0), 400);
        rig.join(3, thing(2.0, 0.0), 400);
        let (old, new) = (noise(1, len), noise(2, len));
        rig.spawn(4, Thing { purse: old.clone(), ..thing(3.0, 0.0) });
        rig.edit(4, |truth| truth.owner = Some(ME));
        rig.converge();
        assert_eq!(
            [1, 2, 3].map(|player| was_sent(&rig, player, &old[..12])),
            [true, false, false]
        );

        rig.edit(4, |truth| truth.owner = Some(2));
        rig.converge();
        assert_eq!([1, 2].map(|player| rig.seen(player, 4).unwrap().purse), [vec![], old]);

        let others = |rig: &Rig| [1, 3].map(|player| rig.players[&player].sent.len());
        let before = others(&rig);
        rig.edit(4, |truth| truth.thing.purse = new.clone());
        rig.converge();
        assert_eq!(others(&rig), before, "the others learn that something has changed");
    }
}

#[test]
fn group_fields_follow_the_membership() {
    let mut rig = rig(BAD, 200);
    rig.spawn(2, Thing { orders: 77, ..thing(3.0, 0.0) });
    rig.edit(2, |truth| truth.group = Some(5));
    for (member, orders) in [(false, 0), (true, 77), (false, 0)] {
        rig.set_member(ME, 5, member);
        rig.converge();
        assert_eq!(rig.seen(ME, 2).unwrap().orders, orders);
    }
}

#[test]
fn a_reference_is_unresolved_and_untold_until_its_target_comes_into_view() {
    const FAR: u64 = 0x1234_5678_9abc_def0;
    let mut rig = rig(Faults::default(), 200);
    rig.spawn(FAR, thing(90.0, 0.0));
    rig.spawn(2, Thing { target: Some(FAR), ..thing(3.0, 0.0) });
    rig.converge();
    assert_eq!(rig.seen(ME, 2).unwrap().target, None);
    let code = &(FAR + 1).to_le_bytes()[..7];
    assert!(!was_sent(&rig, ME, code));

    for (x, target) in [(30.0, Some(FAR)), (90.0, None), (30.0, Some(FAR))] {
        rig.edit(FAR, |truth| truth.thing.at[0] = x);
        rig.step();
        assert_eq!(rig.seen(ME, 2).unwrap().target, target);
    }
    assert!(was_sent(&rig, ME, code));
}

#[test]
fn a_hidden_entity_leaves_no_trace_in_any_datagram() {
    let datagrams = |has_spy: bool| {
        let mut rig = rig(Faults::default(), 200);
        let witness = rig.sites[0].witness(ME).unwrap();
        if has_spy {
            rig.spawn(3, thing(1.0, 1.0));
            rig.with(3, |_, world, spy| {
                world.set_pair_visibility(witness, spy, PairVisibility::Hidden).unwrap()
            });
        }
        rig.spawn(2, Thing { target: Some(if has_spy { 3 } else { 99 }), ..thing(3.0, 0.0) });
        rig.run(5);
        rig.despawn(3);
        rig.converge();
        rig.players.remove(&ME).unwrap().sent
    };
    assert_eq!(datagrams(true), datagrams(false));
}

#[test]
fn a_field_of_100_kb_arrives_in_parts_while_the_rest_keep_flowing() {
    for (faults, most_ticks) in [(Faults::default(), 95), (BAD, 400)] {
        let mut rig = rig(faults, 1200);
        let name = noise(0, 100_000);
        rig.spawn(2, Thing { name: name.clone(), ..thing(3.0, 0.0) });
        let mut healths = Vec::new();
        while rig.seen(ME, 2).is_none_or(|seen| seen.name.is_empty()) {
            assert!(healths.len() < most_ticks);
            rig.edit(ME, |truth| truth.thing.health += 1);
            rig.step();
            healths.push(rig.seen(ME, ME).unwrap().health);
        }
        assert_eq!(rig.seen(ME, 2).unwrap().name, name);
        let ticks = healths.len();
        healths.dedup();
        assert!(healths.len() >= if faults.loss == 0.0 { ticks } else { ticks / 3 });
        rig.converge();
    }
}

#[test]
fn a_long_value_that_always_changes_still_arrives() {
    let mut rig = rig(ROUND_TRIP_OF_SIX, 300);
    let mut names = Vec::new();
    for tick in 0..100 {
        rig.edit(ME, |truth| truth.thing.name = noise(tick, 2000));
        rig.step();
        names.push(rig.seen(ME, ME).unwrap().name);
    }
    names.dedup();
    assert!(
        names.len() > 4
            && names[1..].iter().all(|name| (0..100).any(|tick| noise(tick, 2000) == *name))
    );
    rig.converge();
}

#[test]
fn a_jump_of_50_km_in_a_world_of_200_is_right_to_the_precision() {
    let mut rig = rig(ROUND_TRIP_OF_SIX, 200);
    let (server, world) = rig.sites[0].parts();
    let rock = server.spawn(world, 2, &Rock::default()).unwrap();
    world.set_always_visible(rock, true).unwrap();
    for at in [[50_000.01, 0.02], [99_999.99, -100_000.0], [-100_000.0, 12_345.678], [0.126, 0.0]] {
        rig.with(2, |server, world, rock| server.set(world, rock, &Rock { at }).unwrap());
        rig.run(4);
        let seen = rig.players[&ME].client.entity(2).unwrap().get::<Rock>().unwrap().at;
        for (seen, at) in seen.into_iter().zip(at) {
            assert!((seen - at).abs() <= 0.005 + at.abs() * f32::EPSILON / 2.0, "{seen} for {at}");
        }
    }
}

#[test]
fn a_teleport_is_not_taken_for_a_velocity() {
    let mut rig = rig(Faults::default(), 200);
    rig.edit(ME, |truth| truth.thing.at[0] = 50_000.0);
    rig.step();
    let client = &rig.players[&ME].client;
    assert_eq!(
        client.entity(ME).unwrap().at::<Thing>(client.tick() as f64 + 5.0).unwrap().at[0],
        50_000.0
    );
}

#[test]
fn a_fine_field_is_sent_only_once_its_entity_is_near() {
    let mut rig = rig(Faults::default(), 200);
    rig.spawn(2, Thing { sway: 1.25, ..thing(40.0, 0.0) });
    rig.converge();
    assert_eq!(rig.seen(ME, 2).unwrap().sway, 0.0);
    rig.edit(ME, |truth| truth.thing.at[0] = 35.0);
    rig.converge();
    assert_eq!(rig.seen(ME, 2).unwrap().sway, 1.25);
}

#[test]
fn a_change_within_the_precision_costs_nothing() {
    let mut rig = rig(Faults::default(), 200);
    let before = bytes_sent(&rig);
    for tick in 0..20 {
        let jitter = (tick % 2) as f32 / 1000.0;
        let state = Thing { sway: jitter, heading: jitter, ..thing(jitter, 0.0) };
        rig.with(ME, |server, world, me| server.set(world, me, &state).unwrap());
        rig.step();
    }
    assert_eq!(bytes_sent(&rig), before);
}

#[test]
fn retained_entities_come_back_cheaply_with_what_has_changed() {
    let mut rig = rig(Faults::default(), 1200);
    for key in 2..200 {
        rig.spawn(key, Thing { name: noise(key, 16), ..thing(key as f32 / 8.0, 30.0) });
        rig.with(key, |_, world, prop| world.set_retained(prop, true).unwrap());
    }
    rig.converge();
    let first_visit = bytes_sent(&rig);
    rig.edit(ME, |truth| truth.thing.at[1] = -90.0);
    rig.converge();
    assert_eq!(rig.players[&ME].client.len(), 1);
    rig.edit(2, |truth| truth.thing.health = 9);
    rig.despawn(3);
    rig.converge();
    let before = bytes_sent(&rig);
    rig.edit(ME, |truth| truth.thing.at[1] = 0.0);
    rig.converge();
    assert!(bytes_sent(&rig) - before < first_visit / 4);
}

#[test]
fn reliable_events_arrive_once_each_though_updates_fill_the_budget() {
    let mut rig = rig(Faults { loss: 0.1, ..BAD }, 100);
    (2..100).for_each(|key| rig.spawn(key, thing(key as f32 / 4.0, 5.0)));
    rig.converge();
    let sent = Vec::from_iter((0..300).map(|id| (id, noise(id, id as usize % 9))));
    for (id, payload) in &sent {
        mill(&mut rig, 2..100);
        let event = GameEvent::at([0.0; 3]).radius(10.0).id(*id).reliable(true).lifetime_ticks(500);
        rig.with(ME, |server, world, _| server.emit(world, event, payload).unwrap());
        rig.step();
    }
    assert!(rig.players[&ME].events.len() > 280, "events wait behind the updates");
    rig.converge();
    let events = &mut rig.players.get_mut(&ME).unwrap().events;
    events.sort();
    assert_eq!(*events, sent);
}

#[test]
fn an_event_larger_than_a_datagram_is_refused_and_blocks_nothing() {
    let mut rig = rig(Faults::default(), 100);
    for len in [100, 3] {
        let event = GameEvent::at([0.0; 3]).radius(10.0).id(len).reliable(true);
        rig.with(ME, |server, world, _| {
            server.emit(world, event, &noise(0, len as usize)).unwrap()
        });
    }
    rig.step();
    assert!(matches!(
        rig.sites[0].server.refusals(),
        [(_, Error::Budget { needed_bytes: 101.., budget_bytes: 100, .. })]
    ));
    rig.converge();
    assert_eq!(rig.players[&ME].events, [(3, noise(0, 3))]);
}

#[test]
fn a_child_never_arrives_before_its_parent() {
    for seed in 0..30 {
        let mut rig = Rig::new(seed, BAD);
        rig.join(ME, thing(0.0, 0.0), 200);
        rig.run(20);
        (2..4).for_each(|key| rig.spawn(key, thing(3.0, 0.0)));
        rig.with(3, |_, world, child| world.set_parent(child, world.entity_by_key(2)).unwrap());
        for _ in 0..20 {
            mill(&mut rig, 3..4);
            rig.step();
            assert!(rig.seen(ME, 3).is_none() || rig.seen(ME, 2).is_some(), "seed {seed}");
        }
        rig.converge();
    }
}

#[test]
fn a_reconnect_needs_no_code_whichever_side_forgot() {
    let mut rig = rig(BAD, 200);
    (2..9).for_each(|key| rig.spawn(key, thing(key as f32, 0.0)));
    rig.converge();
    rig.players.get_mut(&ME).unwrap().restart();
    rig.converge();

    let witness = rig.sites[0].witness(ME).unwrap();
    rig.with(ME, |_, world, _| world.reset_witness(witness).unwrap());
    rig.despawn(2);
    rig.converge();

    rig.with(ME, |_, world, _| world.remove_witness(witness).unwrap());
    rig.despawn(3);
    rig.connect(ME, 200);
    rig.converge();

    // A new process, whose ticks start again.
    rig.sites = Rig::new(0, BAD).sites;
    rig.truth.clear();
    rig.spawn(ME, thing(0.0, 0.0));
    rig.connect(ME, 200);
    rig.converge();
    assert_eq!(rig.players[&ME].client.len(), 1);
}

#[test]
fn a_silent_client_and_a_round_trip_longer_than_the_window_both_recover() {
    for faults in [Faults { loss: 1.0, ..BAD }, Faults { latency: 90, ..BAD }] {
        let mut rig = rig(Faults::default(), 200);
        rig.faults = faults;
        for _ in 0..700 {
            mill(&mut rig, 1..2);
            rig.step();
        }
        let sent = &rig.players[&ME].sent;
        assert!(faults.loss < 1.0 || sent[sent.len() - 100..].iter().all(|probe| probe.len() < 8));
        rig.faults = BAD;
        rig.converge();
    }
}

#[test]
fn a_full_view_fills_its_datagrams() {
    for budget in [40, 120, 600] {
        let mut rig = rig(Faults::default(), budget);
        (2..300).for_each(|key| rig.spawn(key, thing(key as f32 / 10.0, 5.0)));
        for _ in 0..120 {
            mill(&mut rig, 2..300);
            rig.step();
        }
        let sent = &rig.players[&ME].sent;
        let mean = sent[sent.len() - 40..].iter().map(Vec::len).sum::<usize>() as u32 / 40;
        assert!(mean + 10 >= budget, "{mean} of {budget}");
    }
}

#[test]
fn an_entity_larger_than_a_datagram_arrives_in_pieces_though_its_fields_keep_changing() {
    let wide = (0..63).fold(Kind::new("wide"), |kind, at| {
        kind.field(&format!("f{at}"), Field::integer(0, 1 << 30))
    });
    let schema = Schema::new().with_kind(wide).unwrap();
    let (mut world, mut output) =
        (worldcell::World::new(worldcell::Config::new()).unwrap(), Default::default());
    let (mut server, mut client) =
        (Server::new(&schema, &mut world).unwrap(), Client::new(&schema));
    let [camera, entity] =
        [1, 2].map(|key| world.spawn(worldcell::Entity::at(0.0, 0.0).key(key)).unwrap());
    server.insert(&mut world, entity, 0).unwrap();
    let witness =
        server.connect(&mut world, worldcell::Witness::on(camera).budget_bytes(30)).unwrap();
    for tick in 1..=120 {
        for field in 0..63 {
            server.set_field(&mut world, entity, field, Value::Integer(tick.min(80))).unwrap();
        }
        server.tick(&mut world, Default::default(), &mut output).unwrap();
        for datagram in server.datagrams() {
            assert!(datagram.bytes().len() <= 30 && client.receive(datagram.bytes()).unwrap());
        }
        server.receive(&mut world, witness, client.acknowledgement()).unwrap();
        let oldest = if tick < 120 { tick.min(80) - 20 } else { 80 };
        let is_fresh = |field| matches!(client.entity(2).unwrap().field(field), Some(Value::Integer(at)) if at >= oldest);
        assert!(tick < 30 || (0..63).all(is_fresh), "tick {tick}");
    }
}
