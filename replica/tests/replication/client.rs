//! Reading states at any time.

use std::f32::consts::TAU;

use worldcell_replica::Change;

use crate::game::{Rock, Thing, thing};
use crate::link::Faults;
use crate::rig::Rig;

const ME: u64 = 1;

fn rig() -> Rig {
    let mut rig = Rig::new(0, Faults::default());
    rig.join(ME, thing(0.0, 0.0), 200);
    rig.run(20);
    rig
}

fn at(rig: &Rig, tick: f64) -> Thing {
    rig.players[&ME].client.entity(ME).unwrap().at(tick).unwrap()
}

#[test]
fn between_two_states_numbers_blend_and_the_rest_switch() {
    let mut rig = rig();
    for (x, heading, sway, health) in [(1.0, TAU * 7.0 / 8.0, 1.0, 10), (4.0, TAU / 8.0, -3.0, 20)]
    {
        rig.edit(ME, |truth| truth.thing = Thing { heading, sway, health, ..thing(x, 0.0) });
        rig.step();
    }
    let Thing { at: [x, ..], heading, sway, health, .. } = at(&rig, 21.75);
    assert_eq!((x, heading, sway, health), (3.25, TAU / 16.0, -2.0, 10));
    assert_eq!((at(&rig, 22.0).health, at(&rig, 5.0).at[0]), (20, 0.0));
    for odd in [f64::NAN, f64::NEG_INFINITY, -1.0] {
        assert_eq!(at(&rig, odd), at(&rig, 0.0));
    }
    assert_eq!(rig.players[&ME].client.entity(ME).unwrap().get::<Rock>(), None);
}

#[test]
fn a_position_is_extrapolated_up_to_its_limit() {
    let mut rig = rig();
    rig.edit(ME, |truth| truth.thing.at = [0.5, 0.0, -0.25]);
    rig.step();
    assert_eq!(at(&rig, 23.5).at, [1.75, 0.0, -0.875]);
    assert_eq!([41.0, 99.0, f64::INFINITY].map(|tick| at(&rig, tick).at[0]), [10.5; 3]);
}

#[test]
fn steady_movement_is_followed_on_few_updates() {
    // Not the client's own entity, whose every change is sent.
    const WALKER: u64 = 2;
    let mut rig = rig();
    rig.join(WALKER, thing(0.0, 0.0), 200);
    rig.run(20);
    let before = rig.players[&ME].sent.len();
    for _ in 0..100 {
        rig.edit(WALKER, |truth| truth.thing.at[0] += 0.25);
        rig.step();
        let seen: Thing =
            rig.players[&ME].client.entity(WALKER).unwrap().at(rig.tick as f64).unwrap();
        assert!((seen.at[0] - rig.truth[&WALKER].thing.at[0]).abs() <= 0.25);
    }
    assert!(rig.players[&ME].sent.len() - before <= 10);
}

#[test]
fn a_change_names_its_fields() {
    let mut rig = rig();
    rig.edit(ME, |truth| (truth.thing.is_lit, truth.thing.health) = (true, 3));
    rig.step();
    let changes = Vec::from_iter(rig.players[&ME].client.changes());
    assert!(
        matches!(changes[..], [Change::Changed { key: ME, fields: 0b1001, .. }]),
        "{changes:?}"
    );
}

#[test]
fn the_clock_follows_a_faster_server_without_going_back() {
    let (mut rig, mut last) = (rig(), 0.0);
    rig.faults = Faults { loss: 0.2, repeats: 0.0, latency: 3, jitter: 2 };
    for tick in 0..300 {
        rig.edit(ME, |truth| truth.thing.is_lit ^= true);
        rig.step();
        let now = rig.players.get_mut(&ME).unwrap().client.advance(0.95);
        assert!(
            tick < 60 || now > last && (now - (rig.tick - 3) as f64).abs() < 1.5,
            "{now} at {}",
            rig.tick
        );
        last = now;
    }
}
