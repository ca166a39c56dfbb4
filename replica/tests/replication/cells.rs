//! Handoffs, ghosts and crashes.

use worldcell::GameEvent;
use worldcell_replica::{Error, Schema, Server};

use crate::game::{Rock, Thing, noise, thing};
use crate::link::{BAD, Faults};
use crate::rig::Rig;
use crate::site::{Place, Site};

const ME: u64 = 1;

fn walk(rig: &mut Rig, key: u64, step: f32, ticks: u32) {
    for _ in 0..ticks {
        rig.edit(key, |truth| truth.thing.at[0] += step);
        rig.step();
    }
}

#[test]
fn a_client_notices_nothing_of_a_handoff() {
    let mut rig = Rig::in_cells(0, Faults { latency: 2, ..Faults::default() }, 2);
    rig.join(ME, Thing { purse: noise(0, 900), ..thing(-20.0, 0.0) }, 300);
    for key in 2..22 {
        rig.spawn(key, Thing { name: noise(key, 500), health: 7, ..thing(key as f32 - 12.0, 5.0) });
    }
    rig.converge();
    let datagrams = rig.players[&ME].sent.len();
    for step in [1.0, -1.0, 1.0] {
        walk(&mut rig, ME, step, 40);
    }
    rig.converge();
    let me = &rig.players[&ME];
    assert_eq!((rig.counts.client_handoffs, me.spawns), (3, 21));
    // The 11,000 bytes of names and purse are not sent again.
    assert!(me.sent[datagrams..].iter().map(Vec::len).sum::<usize>() < 1000);
    rig.edit(ME, |truth| truth.thing.health = 1);
    rig.run(3);
    assert_eq!(rig.players[&ME].client.tick(), rig.sites[0].world().tick_number() - 2);
}

#[test]
fn a_transfer_goes_on_through_handoffs() {
    let mut rig = Rig::in_cells(0, Faults::default(), 2);
    rig.join(ME, thing(-15.0, 0.0), 1200);
    rig.spawn(2, Thing { name: noise(2, 100_000), ..thing(5.0, 5.0) });
    for step in [2.0, -2.0].repeat(3) {
        walk(&mut rig, ME, step, 15);
    }
    rig.converge();
    assert_eq!(rig.counts.client_handoffs, 6);
    assert!(rig.players[&ME].sent.iter().map(Vec::len).sum::<usize>() < 103_000);
}

#[test]
fn a_ghost_has_no_owner_only_field_and_its_owner_gets_that_once_they_share_a_cell() {
    let mut rig = Rig::in_cells(0, BAD, 2);
    let purse = noise(0, 40);
    rig.join(ME, thing(-20.0, 0.0), 300);
    rig.spawn(2, Thing { purse: purse.clone(), health: 7, ..thing(20.0, 0.0) });
    rig.edit(2, |truth| truth.owner = Some(ME));
    rig.converge();
    let Place::Cell(cell) = &rig.sites[0].place else { unreachable!() };
    let (_, payload) = cell.ghost_payload(cell.world().entity_by_key(2).unwrap()).unwrap();
    assert!(!payload.is_empty() && !payload.windows(8).any(|bytes| bytes == &purse[..8]));
    assert_eq!(rig.seen(ME, 2).map(|seen| (seen.health, seen.purse)), Some((7, vec![])));

    walk(&mut rig, 2, -1.0, 40);
    rig.converge();
    assert_eq!(rig.seen(ME, 2).unwrap().purse, purse);
}

#[test]
fn a_mirror_converges_when_its_cell_dies_with_datagrams_on_their_way() {
    for seed in 0..8 {
        let mut rig = Rig::in_cells(seed, BAD, 2);
        rig.join(ME, thing(20.0, 0.0), 300);
        (2..22).for_each(|key| rig.spawn(key, thing(key as f32 * 2.0 - 20.0, 5.0)));
        rig.run(45);
        // The client sees these, but no checkpoint has them.
        (30..35).for_each(|key| rig.spawn(key, thing(30.0, 1.0)));
        walk(&mut rig, ME, 0.5, 8);
        rig.sites.pop();

        // The dead cell's datagrams keep arriving, all through the next session.
        let old = rig.players[&ME].sent.clone();
        for tick in 0..200 {
            rig.down.0.push((0, (ME, old[tick * 7 % old.len()].clone())));
            walk(&mut rig, ME, 1.0 / 64.0 * (tick % 5) as f32, 1);
        }
        rig.converge();
        assert!(
            rig.counts.restores > 0 && rig.seen(ME, 30).is_none() && rig.seen(ME, 21).is_some()
        );
    }
}

#[test]
fn after_a_change_of_schema_the_game_still_gets_its_own_payload() {
    // An odd seed, whose game checks the payload that its host is given.
    let mut rig = Rig::in_cells(1, Faults::default(), 2);
    rig.spawn(2, thing(20.0, 0.0));
    rig.run(45);
    rig.sites.pop();
    let (server, world) = rig.sites[0].parts();
    *server = Server::new(&Schema::new().with::<Rock>().unwrap(), world).unwrap();
    while rig.counts.restores == 0 {
        assert!(rig.tick < 200);
        rig.step();
    }
    let Site { server, place: Place::Cell(cell), .. } = &mut rig.sites[0] else { unreachable!() };
    assert!(matches!(server.commit_cell(cell), Err(Error::Fingerprint { .. })));
    assert_eq!(server.commit_cell(cell), Ok(()));
}

#[test]
fn an_event_reaches_a_client_in_another_cell_once_though_it_is_handed_over() {
    let mut rig = Rig::in_cells(0, Faults { loss: 0.2, latency: 2, ..Faults::default() }, 2);
    rig.join(ME, thing(-20.0, 0.0), 300);
    rig.spawn(2, thing(20.0, 0.0));
    rig.converge();
    for id in 0..80 {
        rig.with(2, |server, world, source| {
            let event = GameEvent::on(source).radius(45.0).id(id).reliable(true);
            server.emit(world, event, &noise(id, 5)).unwrap();
        });
        walk(&mut rig, ME, if id < 40 { 1.0 } else { -1.0 }, 1);
    }
    rig.converge();
    let events = &mut rig.players.get_mut(&ME).unwrap().events;
    events.sort();
    assert_eq!(*events, Vec::from_iter((0..80).map(|id| (id, noise(id, 5)))));
    assert_eq!(rig.counts.client_handoffs, 2);
}
