//! One-off events.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::*;

use crate::rig::*;

fn heard(rig: &mut Rig) -> Vec<u64> {
    rig.tick();
    rig.packet().iter().flat_map(Packet::events).map(EventItem::id).collect()
}

#[test]
fn an_event_reaches_by_radius_layers_and_viewpoints() {
    let mut rig = Rig::new(Config::new(), |it| it.layers(0b11).height_scale(10.0));
    let spy = rig.spawn(1, 5.0);
    rig.world.set_pair_visibility(rig.witness, spy, PairVisibility::Hidden).unwrap();
    rig.world.set_viewpoint(rig.witness, 0, Some(Viewpoint::at([9000.0, 0.0, 0.0]))).unwrap();
    let events = [
        GameEvent::at([400.0, 0.0, 0.0]).radius(400.0),
        GameEvent::at([400.0, 0.0, 0.0]).radius(399.0),
        GameEvent::at([0.0, 0.0, 11.0]),
        GameEvent::at([0.0; 3]).layers(0b100),
        GameEvent::at([9050.0, 0.0, 0.0]).layers(0b110),
        GameEvent::on(spy),
        GameEvent::on(rig.player),
    ];
    (0..).zip(events).for_each(|(id, event)| rig.world.emit(event.id(id)).unwrap());
    assert_eq!(heard(&mut rig), [0, 4, 6]);
    assert_eq!(heard(&mut rig), []);
}

#[test]
fn events_wait_for_budget_until_their_time_runs_out() {
    let mut rig = Rig::new(Config::new(), |it| it.budget_bytes(100));
    for id in 0..5 {
        let event = GameEvent::at([0.0; 3]).id(id).lifetime_ticks(2);
        rig.world.emit_with_payload(event, &[7; 34]).unwrap();
    }
    assert_eq!(heard(&mut rig), [0, 1]);
    assert!(rig.packet().unwrap().events().all(|event| event.payload() == [7; 34]));
    assert_eq!([heard(&mut rig), heard(&mut rig)], [vec![2, 3], vec![]]);
    assert_eq!(rig.output.stats().expired_events, 1);
}

#[test]
fn a_thousand_reliable_events_are_each_applied_once_under_loss() {
    let mut rig =
        Rig::new(Config::new(), |it| it.delivery(Delivery::Acknowledged).budget_bytes(300));
    let (mut rng, mut serials, mut applied, mut repeats) =
        (Pcg64::seed_from_u64(1), BTreeSet::new(), Vec::new(), 0);
    for tick in 0..300 {
        for id in (5 * tick..5 * tick + 5).filter(|&id| id < 1000) {
            rig.world.emit(GameEvent::at([0.0; 3]).id(id).reliable(true)).unwrap();
        }
        rig.tick();
        let Some(packet) = rig.packet().filter(|_| !rng.random_bool(0.1)) else { continue };
        for event in packet.events() {
            match serials.insert(event.serial()) {
                true => applied.push(event.id()),
                false => repeats += 1,
            }
        }
        if let number = packet.number()
            && !rng.random_bool(0.1)
        {
            rig.world.acknowledge(rig.witness, number).unwrap();
        }
    }
    applied.sort_unstable();
    assert!(applied.into_iter().eq(0..1000));
    assert!((1..300).contains(&repeats), "{repeats}");
}

#[test]
fn a_tick_takes_only_so_many_events() {
    let (mut rig, event) = (Rig::plain(), GameEvent::at([0.0; 3]));
    (0..limits::MAX_EVENTS).for_each(|_| rig.world.emit(event).unwrap());
    assert!(rig.world.emit(event).unwrap_err().to_string().contains("events in one tick"));
    assert_eq!(heard(&mut rig).len(), limits::MAX_EVENTS);
}
