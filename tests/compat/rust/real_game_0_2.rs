//! Release 0.2: heights, ranges, viewpoints, attachment, retention, events and queries.

use std::time::Duration;

use worldcell::{
    Command, Config, Curve, Delivery, Entity, EntityId, EventItem, Executor, GameEvent, Item,
    Reason, Result, TickOutput, Viewpoint, Volume, Witness, WitnessId, World, limits,
};

fn view(world: &mut World, witness: WitnessId) -> Result<Vec<u64>> {
    world.tick(Duration::ZERO, &mut TickOutput::new())?;
    let mut keys =
        world.view(witness)?.map(|entity| world.key(entity)).collect::<Result<Vec<_>>>()?;
    keys.sort_unstable();
    Ok(keys)
}

#[test]
fn a_tower_a_scope_and_a_horse() -> Result<()> {
    let mut world = World::new(Config::new())?;
    let player = world.spawn(Entity::at(0.0, 0.0).key(1))?;
    let settings =
        Witness::on(player).layers(1).height_scale(10.0).sees_own_entity(true).max_entities(9);
    let witness = world.add_witness(settings)?;
    let upstairs = world.spawn(Entity::at(0.0, 0.0).key(2).height(40.0))?;
    let coin = world.spawn(Entity::at(50.0, 0.0).key(3).range(30.0).kind(1))?;
    let rogue = world.spawn(Entity::at(5.0, 0.0).key(4).required_layers(2))?;
    let rider = world.spawn(Entity::at(-150.0, 0.0).key(5).appeal_radius(100.0))?;
    let horse = world.spawn(Entity::at(-150.0, 0.0).key(6))?;
    let target = world.spawn(Entity::at(0.0, 900.0).key(7))?;
    world.attach(rider, horse)?;
    assert!(world.is_attached(rider)?);
    let scope = Viewpoint::on(player)
        .radius(1000.0)
        .boost(2.0)
        .cone([1.0, 0.0, 0.0], 10.0)
        .cone_hysteresis(2.0);
    world.set_viewpoint(witness, 7, Some(scope))?;
    assert_eq!(world.viewpoint(witness, 7)?, Some(scope));
    world.set_viewpoint_directions(7, &[witness], &[[0.0, 1.0, 0.0]])?;
    assert_eq!(view(&mut world, witness)?, [1, 5, 6, 7]);
    let reasons =
        [player, rogue, horse, target].map(|it| world.explain(witness, it).unwrap().reason);
    assert_eq!(
        reasons,
        [Reason::Own, Reason::MissingLayer, Reason::Attached, Reason::Viewpoint(7)]
    );

    world.set_viewpoint(witness, 7, Some(Viewpoint::at([0.0, 900.0, 0.0])))?;
    world.set_viewpoint_points(7, &[witness], &[[5000.0; 3]])?;
    world.set_heights(&[upstairs], &[20.0])?;
    world.set_height(upstairs, 15.0)?;
    world.set_height_scale(witness, 1.0)?;
    world.set_range(coin, None)?;
    world.set_kind_range(1, Some(60.0))?;
    world.set_required_layers(rogue, 0)?;
    world.set_sees_own_entity(witness, false)?;
    assert_eq!(view(&mut world, witness)?, [2, 3, 4, 5, 6]);
    world.set_max_entities(witness, Some(1))?;
    assert_eq!(view(&mut world, witness)?, [4]);
    assert!(world.explain(witness, coin)?.capped);
    world.move_witness(witness, coin)?;
    assert_eq!((world.entity_of(witness)?, world.height(upstairs)?), (coin, 15.0));

    let (mut found, mut viewers): (Vec<EntityId>, Vec<WitnessId>) = (Vec::new(), Vec::new());
    for volume in [
        Volume::sphere([0.0, 890.0, 0.0], 10.0),
        Volume::cuboid([-1.0, 100.0, -1.0], [1.0, 1000.0, 1.0]),
        Volume::cone([0.0, 100.0, 0.0], [0.0, 1.0, 0.0], 5.0, 1000.0),
    ] {
        world.find_within(volume, 1, &mut found)?;
        assert_eq!(found, [target]);
    }
    world.find_nearest([0.0; 3], 2, 1, &mut found)?;
    world.find_viewers(rogue, &mut viewers)?;
    assert_eq!((found, viewers), (vec![player, rogue], vec![witness]));
    Ok(())
}

#[test]
fn retained_props_and_events_on_a_lossy_link() -> Result<()> {
    let mut world = World::new(Config::new().return_bytes(3).detail_levels(&[10.0], 0.0))?;
    let (player, mut output) = (world.spawn(Entity::at(0.0, 0.0))?, TickOutput::new());
    let settings = Witness::on(player).delivery(Delivery::Acknowledged).max_retained(8);
    let witness = world.add_witness(settings.early_updates(true).keeps_baselines(true))?;
    let prop = world.spawn(Entity::at(50.0, 0.0).retained(true).detail_bytes(1, 2, 9))?;
    world.set_detail_bytes(prop, 1, Some((2, 20)))?;
    world.set_retained(prop, true)?;
    world.set_max_retained(witness, 9)?;
    world.emit(
        GameEvent::on(prop).radius(60.0).layers(1).bytes(5).id(7).reliable(true).lifetime_ticks(9),
    )?;
    world.emit_with_payload(GameEvent::at([0.0; 3]).bytes(1), b"hi")?;
    world.tick(Duration::ZERO, &mut output)?;
    let packet = output.packets().next().unwrap();
    let events: Vec<EventItem> = packet.events().collect();
    assert_eq!((events[0].id(), events[0].bytes(), events[1].payload()), (7, 5, &b"hi"[..]));
    assert_ne!(events[0].serial(), events[1].serial());
    assert_eq!((packet.bytes(), packet.enters().any(Item::is_own)), (26, false));
    let (stats, session): (_, u32) = (output.stats(), packet.session());
    assert_eq!((stats.events, stats.expired_events, stats.waiting_enters), (2, 0, 0));

    world.acknowledge_window(witness, 0, 0)?;
    world.set_position(player, 500.0, 0.0)?;
    world.tick(Duration::ZERO, &mut output)?;
    assert!(world.explain(witness, prop)?.retained);
    world.inbox().push(Command::acknowledge_window(witness, 1, 1)).unwrap();
    world.inbox().push(Command::set_height(player, 1.0)).unwrap();
    world.set_position(player, 0.0, 0.0)?;
    world.tick(Duration::ZERO, &mut output)?;
    let packet = output.packets().next().unwrap();
    assert_eq!((packet.bytes(), packet.enters().all(Item::is_retained)), (3, true));

    world.reset_witness(witness)?;
    world.mark_all_changed(&[prop])?;
    world.tick(Duration::ZERO, &mut output)?;
    assert_ne!(output.packets().next().unwrap().session(), session);
    Ok(())
}

#[test]
fn priority_by_error_and_the_new_limits() -> Result<()> {
    let mut world = World::new(Config::new().default_curve(Curve::default().by_error(0.1, 20)?))?;
    let (player, walker) = (world.spawn(Entity::at(0.0, 0.0))?, world.spawn(Entity::at(0.0, 0.0))?);
    let (witness, mut output) = (world.add_witness(Witness::on(player))?, TickOutput::new());
    world.set_velocities(&[walker], &[[1.0, 0.0, 0.0]])?;
    for step in 0..5 {
        world.set_position(walker, step as f32, 0.0)?;
        world.tick(Duration::ZERO, &mut output)?;
        assert_eq!(output.stats().updates, 0);
    }
    assert_eq!((world.velocity(walker)?, world.budget_bytes(witness)?), ([1.0, 0.0, 0.0], 1200));
    assert_eq!(Executor::threads(world.executor()), 1);
    let counts = [
        limits::MAX_VIEWPOINTS,
        limits::MAX_RETAINED,
        limits::MAX_EVENTS,
        limits::MAX_EVENT_PAYLOAD_BYTES,
    ];
    assert!(counts.iter().zip([8, 1 << 20, 1 << 16, 65_535]).all(|(&limit, least)| limit >= least));
    world.set_height_scale(witness, limits::MAX_HEIGHT_SCALE)
}
