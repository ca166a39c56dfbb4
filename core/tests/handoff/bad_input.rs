use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::handoff::{Checkpoint, Coordinator, Dismissal, Node, Status};
use worldcell::limits::MAX_PAYLOAD_BYTES;
use worldcell::{Cell, CellId, Entity, GroupId, TickOutput, Witness, World, handoff, partition};

use crate::space::*;

#[test]
fn a_ghost_distance_below_radius_hysteresis_and_margin_is_refused() {
    let witness = |entity, hysteresis| Witness::on(entity).radius(90.0).hysteresis(hysteresis);
    let mut lone = world();
    let entity = lone.spawn(Entity::at(0.0, 0.0).key(1)).unwrap();
    lone.add_witness(witness(entity, 5.1)).unwrap();
    let error = Cell::new(lone, CellId(0), config()).unwrap_err();
    assert!(error.to_string().contains("ghost distance"), "{error}");

    let mut cell = Cell::new(world(), CellId(0), config()).unwrap();
    let world = cell.world_mut();
    let entity = world.spawn(Entity::at(0.0, 0.0)).unwrap();
    assert!(world.add_witness(witness(entity, 5.1)).is_err());
    let witness = world.add_witness(witness(entity, 5.0)).unwrap();
    assert!(world.set_radius(witness, 90.1).is_err());
}

#[test]
fn bad_settings_are_named() {
    for (config, name) in [
        (config().keep_margin(f32::NAN), "keep margin"),
        (config().lease(Duration::ZERO), "lease"),
        (config().lease(Duration::MAX), "lease"),
        (config().resend_after(Duration::from_secs(1)), "4 times the resend time"),
        (config().checkpoint_every(Some(Duration::ZERO)), "checkpoint period"),
        (config().max_message_bytes(255), "max_message_bytes"),
        (config().max_queue_bytes(usize::MAX), "bytes in a queue"),
        (handoff::Config::new(partition::Config::new().ghost_distance(-1.0)), "ghost"),
    ] {
        let errors = [
            Cell::new(world(), CellId(0), config.clone()).err(),
            Coordinator::new(map(1), config, 0).err(),
        ];
        assert!(
            errors.iter().all(|it| it.as_ref().unwrap().to_string().contains(name)),
            "{errors:?}"
        );
    }
    assert!(Cell::new(world(), CellId(0), config().hold_chunks(true)).is_err());
}

#[test]
fn calls_out_of_turn_or_over_a_limit_are_refused() {
    let mut space = Space::new(2, config());
    let (entity, now) = (space.spawn(0, 7, -500.0, 0.0), space.now);
    let (cell, output) = (space.cell(0), &mut TickOutput::new());
    for (outcome, cause) in [
        (cell.hand_off(entity), "not due to leave"),
        (cell.set_payload(entity, &vec![0; MAX_PAYLOAD_BYTES + 1]), "over the limit"),
        (cell.set_measured_load(Some(f32::NAN)), "NaN"),
        (cell.checkpoint_stored(99), "no checkpoint 99"),
        (cell.finish_tick(output), "without begin_tick"),
        (cell.begin_tick(now - TICK, output), "time went backwards"),
        (cell.world_mut().despawn(entity).and(cell.send(entity, b"")), "stale"),
    ] {
        assert!(outcome.as_ref().unwrap_err().to_string().contains(cause), "{outcome:?}");
    }
}

#[test]
fn a_process_with_other_settings_or_a_used_id_is_dismissed() {
    let mut space = Space::new(2, config());
    space.start(2, handoff::Config::new(partition::Config::new()));
    space.hosts[1].is_running = false;
    space.start(1, config());
    let streaming = worldcell::Config::new().streaming(worldcell::streaming::Config::new());
    let holder = Cell::new(World::new(streaming).unwrap(), CellId(3), config().hold_chunks(true));
    space.host(holder.unwrap());
    space.run(3);
    assert_eq!(space.cell(4).status(), Status::Dismissed(Dismissal::SettingsDiffer));
    assert_eq!(space.cell(2).status(), Status::Dismissed(Dismissal::SettingsDiffer));
    assert_eq!(space.cell(3).status(), Status::Dismissed(Dismissal::IdInUse));
    assert_eq!(space.coordinator.map(), &map(2));
}

#[test]
fn damaged_and_misdirected_messages_are_counted_and_change_nothing() {
    let mut space = Space::new(2, config());
    space.spawn(0, 7, -10.0, 0.0);
    space.cuts = vec![(node(0), node(1))];
    space.run(1);
    let (.., bytes) =
        space.messages.iter().find(|it| (it.0, it.1) == (node(0), node(1))).unwrap().clone();
    let now = space.now;
    assert!(space.coordinator.handle_message(now, &bytes).is_err());
    let error = space.cell(0).handle_message(now, &bytes).unwrap_err();
    assert!(error.to_string().contains("for cell 1"), "{error}");

    let cell = space.cell(1);
    for at in 0..bytes.len() {
        assert!(cell.handle_message(now, &bytes[..at]).is_err());
        assert!(
            cell.handle_message(now, &[&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat())
                .is_err()
        );
    }
    assert_eq!((cell.stats().messages_refused, cell.stats().ghosts), (2 * bytes.len() as u64, 0));
    cell.handle_message(now, &bytes).unwrap();
    assert_eq!(cell.stats().ghosts, 1);
}

/// Changes a few bytes and mends the checksum, so that the damage gets past the envelope.
fn forge(bytes: &[u8], rng: &mut Pcg64) -> Vec<u8> {
    let mut body = bytes[HEADER_BYTES..].to_vec();
    for _ in 0..rng.random_range(1..4) {
        let at = rng.random_range(0..body.len());
        match rng.random_range(0..4) {
            0 => _ = body.splice(at..=at, [0xff; 9].into_iter().chain([1])),
            1 => body[at] = rng.random(),
            _ => body[at] = rng.random_range(0..10),
        }
    }
    with_body(bytes, &body)
}

#[test]
fn well_formed_lies_never_panic() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..600 {
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut space = Space::new(2, config());
        let [eye, child, parent] = [1, 2, 3].map(|key| space.spawn(0, key, -10.0, 0.0));
        let world = space.cell(0).world_mut();
        world.add_witness(Witness::on(eye).radius(50.0)).unwrap();
        world.set_parent(child, Some(parent)).unwrap();
        world.set_visible_to_group(child, GroupId(1), true).unwrap();
        space.run(1);
        space.cuts =
            vec![(node(0), node(1)), (node(0), Node::Coordinator), (Node::Coordinator, node(1))];
        space.walk(1, 10.0, 0.0);

        let Space { hosts, coordinator, messages, now, .. } = &mut space;
        let Host { cell, output, .. } = &mut hosts[1];
        let mut outcomes = Vec::new();
        for (_, to, bytes) in messages.iter().filter(|message| message.1 != node(0)) {
            let bytes = forge(bytes, &mut rng);
            outcomes.push(match to {
                Node::Coordinator => coordinator.handle_message(*now, &bytes),
                Node::Cell(_) => cell.handle_message(*now, &bytes),
            });
        }
        for now in (1..4).map(|ticks| *now + TICK * ticks) {
            coordinator.tick(now).and(coordinator.balance()).unwrap();
            cell.begin_tick(now, output).unwrap();
            while cell
                .poll_transmit(&mut Vec::new())
                .or(coordinator.poll_transmit(&mut Vec::new()))
                .is_some()
            {}
            cell.finish_tick(output).unwrap();
        }
        outcomes
            .push(Checkpoint::from_bytes(&forge(cell.checkpoint().as_bytes(), &mut rng)).map(drop));
        outcomes.push(
            Coordinator::restore(&forge(&coordinator.save(), &mut rng), config(), 2).map(drop),
        );
        accepted += outcomes.iter().filter(|outcome| outcome.is_ok()).count();
        refused += outcomes.iter().filter(|outcome| outcome.is_err()).count();
    }
    assert!(accepted > 600 && refused > 600, "{accepted} accepted, {refused} refused");
}
