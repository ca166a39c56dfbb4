//! Entities, witnesses, the inbox, the tick's output and errors.

use std::sync::Arc;
use std::time::Duration;

use worldcell::partition::{self, Controller, Map};
use worldcell::streaming::{self, Anchor, Chunk, EventKind};
use worldcell::{
    CellId, Command, Config, Entity, EntityId, Error, Executor, InboxFull, Item, Offload, Rect,
    Rejection, Result, Simd, SpaceId, TickOutput, TickStats, Witness, WitnessId, World, limits,
};

const NOW: Duration = Duration::ZERO;

#[test]
fn entities_have_handles_and_keys() -> Result<()> {
    let mut world = World::new(Config::default().space(SpaceId(7)).reserve(16, 2, 32))?;
    assert_eq!(world.space(), SpaceId(7));
    let named = world.spawn(Entity::at(1.0, 2.0).key(5))?;
    let unnamed = world.spawn(Entity::at(0.0, 0.0))?;
    assert_eq!((world.key(named)?, world.key(unnamed)? >> 63), (5, 1));
    assert_eq!((world.entity_by_key(5), world.entity_count()), (Some(named), 2));
    assert_eq!(EntityId::from_bits(named.to_bits()), named);
    assert_ne!(named.index(), unnamed.index());

    world.set_position(named, 3.0, 4.0)?;
    assert_eq!(world.position(named)?, (3.0, 4.0));
    world.teleport(named, -3.0, 900.0)?;
    assert_eq!(world.position(named)?, (-3.0, 900.0));

    world.despawn(named)?;
    let heir = world.spawn(Entity::at(0.0, 0.0).key(5))?;
    world.despawn(unnamed)?;
    assert!(world.contains(heir) && !world.contains(named));
    assert!(world.entities().eq([heir]));
    Ok(())
}

#[test]
fn a_witness_belongs_to_one_entity() -> Result<()> {
    let mut world = World::new(Config::new())?;
    let player = world.spawn(Entity::at(0.0, 0.0))?;
    let witness = world.add_witness(Witness::on(player))?;
    assert!(world.add_witness(Witness::on(player)).is_err());
    assert_eq!((world.witness_of(player)?, world.entity_of(witness)?), (Some(witness), player));
    assert!(world.witnesses().eq([witness]));
    assert_eq!(WitnessId::from_bits(witness.to_bits()).index(), witness.index());

    world.remove_witness(witness)?;
    assert_eq!((world.witness_of(player)?, world.witness_count()), (None, 0));
    Ok(())
}

#[test]
fn every_executor_and_instruction_set_gives_the_same_output() -> Result<()> {
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let ways = [
        (Executor::serial(), 1, Simd::portable()),
        (Executor::default(), 1, Simd::default()),
        (Executor::with_threads(2)?, 2, Simd::detect()),
        (Executor::with_pool(pool), 3, Simd::detect()),
    ];
    assert_eq!(Simd::portable().name(), "portable");
    let mut results = Vec::new();
    for (executor, threads, simd) in ways {
        assert_eq!(executor.threads(), threads);
        let mut world = World::new(Config::new().executor(executor).simd(simd))?;
        for key in 0..10 {
            let entity = world.spawn(Entity::at(key as f32, 0.0).key(key))?;
            world.add_witness(Witness::on(entity))?;
        }
        let mut output = TickOutput::default();
        world.tick(NOW, &mut output)?;
        assert!(world.pair_memory_bytes() > 0);
        assert_eq!((output.stats().packets, output.packets_from(4).count()), (10, 6));
        let enters = output.packets().flat_map(|packet| packet.enters());
        results.push(enters.map(Item::key).collect::<Vec<_>>());
    }
    assert!(results.iter().all(|keys| keys.len() == 90 && *keys == results[0]));
    Ok(())
}

#[test]
fn a_change_between_the_halves_is_sent_and_counted_in_that_tick() -> Result<()> {
    let mut world = World::new(Config::new().leave_bytes(3))?;
    let player = world.spawn(Entity::at(0.0, 0.0))?;
    let leaver = world.spawn(Entity::at(1.0, 0.0).key(1))?;
    let mover = world.spawn(Entity::at(2.0, 0.0))?;
    let witness = world.add_witness(Witness::on(player))?;
    let mut output = TickOutput::new();
    assert_eq!(output.tick_number(), 0);
    world.tick(NOW, &mut output)?;

    world.begin_tick(NOW, &mut output)?;
    world.despawn(leaver)?;
    world.set_update_bytes(mover, 10)?;
    world.mark_changed(mover)?;
    let newcomer = world.spawn(Entity::at(3.0, 0.0))?;
    world.set_enter_bytes(newcomer, 100)?;
    world.finish_tick(&mut output)?;

    assert_eq!((world.tick_number(), output.tick_number()), (2, 2));
    let packet = output.packets().next().unwrap();
    assert_eq!((packet.witness(), packet.number()), (witness, 1));
    assert_eq!((packet.item_count(), packet.bytes()), (3, 113));
    assert!(packet.leaves().map(|item| (item.entity(), item.key())).eq([(leaver, 1)]));
    assert!(packet.enters().map(Item::entity).eq([newcomer]));
    assert!(packet.updates().map(Item::entity).eq([mover]));

    let stats: TickStats = *output.stats();
    assert_eq!((stats.entities, stats.witnesses, stats.witnesses_visited), (3, 1, 1));
    assert_eq!((stats.leaves, stats.enters, stats.updates, stats.bytes), (1, 1, 1, 113));
    assert_eq!((stats.visible_pairs, stats.capped_witnesses, stats.commands), (2, 0, 0));
    assert_eq!((stats.deferred, stats.deferring_witnesses, stats.lost_packets), (0, 0, 0));
    assert_eq!((stats.total_wait_ticks, stats.longest_wait_ticks), (1, 1));
    Ok(())
}

#[test]
fn the_inbox_runs_commands_in_order_and_hands_back_what_it_cannot_take() -> Result<()> {
    let mut world = World::new(Config::new().inbox_commands(11))?;
    let player = world.spawn(Entity::at(0.0, 0.0))?;
    let doomed = world.spawn(Entity::at(0.0, 0.0))?;
    let witness = world.add_witness(Witness::on(player))?;
    let inbox = world.inbox().clone();
    for command in [
        Command::spawn(Entity::at(500.0, 0.0).key(9)),
        Command::teleport(player, 1.0, 1.0),
        Command::set_position(player, 2.0, 2.0),
        Command::mark_changed(player),
        Command::set_radius(witness, 600.0),
        Command::set_budget_bytes(witness, 500),
        Command::acknowledge(witness, 77),
        Command::report_lost(witness, 78),
        Command::reset_witness(witness),
        Command::despawn(doomed),
        Command::despawn(doomed),
    ] {
        inbox.push(command).unwrap();
    }
    let Err(InboxFull(returned)) = inbox.push(Command::reset_witness(witness)) else {
        panic!("the inbox should be full");
    };
    assert_eq!((returned.witness(), returned.entity()), (Some(witness), None));

    let mut output = TickOutput::new();
    world.tick(NOW, &mut output)?;
    assert_eq!((output.stats().commands, world.position(player)?), (11, (2.0, 2.0)));
    assert!(world.view(witness)?.eq(world.entity_by_key(9)));
    let [Rejection { command, error: Error::StaleHandle { .. }, .. }] = output.rejections() else {
        panic!("{:?}", output.rejections());
    };
    assert_eq!((command, command.entity()), (&Command::despawn(doomed), Some(doomed)));
    Ok(())
}

#[test]
fn an_anchor_follows_its_entity() -> Result<()> {
    assert!(World::new(Config::new())?.streamer().is_err());
    let chunks = streaming::Config::new().chunk_size(10.0).load_radius(0);
    let mut world = World::new(Config::new().streaming(chunks))?;
    let player = world.spawn(Entity::at(0.0, 0.0))?;
    world.add_anchor(player, Anchor::new().prefetch(false))?;
    world.set_position(player, 25.0, -5.0)?;

    let mut output = TickOutput::new();
    world.tick(NOW, &mut output)?;
    let &[request] = output.chunk_requests() else { panic!("{:?}", output.chunk_requests()) };
    assert!(world.streamer_mut()?.complete(request.done()));
    world.tick(NOW, &mut output)?;
    let events = output.chunk_events().iter().map(|event| (event.chunk(), event.kind()));
    assert!(events.eq([(Chunk::new(2, -1), EventKind::Loaded)]));
    Ok(())
}

#[test]
fn logical_cells_share_out_one_world() -> Result<()> {
    let map = Map::new(SpaceId(0), Rect::new(-1000.0, -1000.0, 1000.0, 1000.0), 2)?;
    let controller = Controller::new(map, partition::Config::new().fixed_splits(true))?;
    let mut world = World::new(Config::new().partition(controller))?;
    let walker = world.spawn(Entity::at(-50.0, 0.0).key(3).load(0.1))?;
    let mut output = TickOutput::new();
    world.tick(NOW, &mut output)?;
    assert_eq!(world.cell_of(walker)?, CellId(0));
    assert!(output.plan().is_none_or(|plan| !plan.moves_splits()));

    let split = world.controller()?.map().splits().next().unwrap();
    world.controller_mut()?.move_split(split.id, -100.0)?;
    world.set_load(walker, 0.25)?;
    world.tick(NOW, &mut output)?;
    let &[Offload { entity, key, from, to, .. }] = output.offloads() else { panic!() };
    assert_eq!((entity, key, from, to), (walker, 3, CellId(0), CellId(1)));
    world.tick(NOW, &mut output)?;
    assert_eq!((world.cell_of(walker)?, world.controller()?.load(CellId(1))?), (CellId(1), 0.25));
    Ok(())
}

#[test]
fn errors_name_their_cause_and_change_nothing() -> Result<()> {
    let mut world = World::new(Config::new())?;
    let entity = world.spawn(Entity::at(1.0, 1.0).key(4))?;
    let gone = world.spawn(Entity::at(0.0, 0.0))?;
    world.despawn(gone)?;
    let (early, late) = (Duration::from_secs(1), Duration::from_secs(2));
    world.tick(late, &mut TickOutput::new())?;

    assert!(matches!(world.set_position(entity, f32::NAN, 0.0),
        Err(Error::InvalidValue { name, value, expected, .. })
            if value.is_nan() && !name.is_empty() && !expected.is_empty()));
    assert!(matches!(world.set_positions(&[entity, gone], &[9.0; 2], &[9.0; 2]),
        Err(Error::StaleHandle { kind: "entity", bits, .. }) if bits == gone.to_bits()));
    assert!(matches!(world.set_positions(&[entity], &[9.0], &[]),
        Err(Error::LengthMismatch { name, expected: 1, found: 0, .. }) if !name.is_empty()));
    assert!(matches!(
        world.spawn(Entity::at(0.0, 0.0).key(4)),
        Err(Error::Duplicate { kind: "key", id: 4, .. })
    ));
    assert!(matches!(world.tick(early, &mut TickOutput::new()),
        Err(Error::TimeWentBackwards { previous, now, .. }) if (previous, now) == (late, early)));
    assert!(matches!(world.set_parent(entity, Some(entity)),
        Err(Error::Conflict { reason, .. }) if !reason.is_empty()));
    assert_eq!((world.position(entity)?, world.entity_count()), ((1.0, 1.0), 1));

    let bounds = Rect::new(0.0, 0.0, 100.0, 100.0);
    assert!(matches!(
        Map::new(SpaceId(0), bounds, 1)?.rect(CellId(8)),
        Err(Error::Unknown { kind: "cell", id: 8, .. })
    ));
    assert!(matches!(Map::new(SpaceId(0), bounds, limits::MAX_CELLS + 1),
        Err(Error::LimitExceeded { what, requested, limit, .. })
            if !what.is_empty() && requested == limit + 1));
    Ok(())
}
