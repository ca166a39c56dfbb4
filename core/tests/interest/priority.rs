use worldcell::*;

use crate::rig::*;

fn steep_rig(distances: &[f32]) -> (Rig, Vec<EntityId>) {
    let mut rig = Rig::new(steep(), |witness| witness.radius(500.0));
    let entities = (1..).zip(distances).map(|(key, &x)| rig.spawn(key, x)).collect();
    rig.tick();
    (rig, entities)
}

#[test]
fn a_curve_is_a_line_that_levels_off_at_its_range() {
    assert_eq!(
        [0.0, 250.0, 500.0, 700.0].map(|d| Curve::default().delta(d, 500.0)),
        [1.0, 3.0, 5.0, 5.0]
    );
    let curve = Curve::new(1.0, 101.0).unwrap().range(500.0).unwrap();
    assert_eq!([0.0, 20.0, 100.0, 500.0].map(|d| curve.delta(d, 9.0)), [1.0, 5.0, 21.0, 101.0]);
}

#[test]
fn curves_with_one_zero_a_negative_or_nan_are_refused() {
    for (min, max) in [(0.0, 5.0), (5.0, 0.0), (-1.0, 5.0), (1.0, f32::NAN), (1.0, f32::INFINITY)] {
        assert!(matches!(Curve::new(min, max), Err(Error::InvalidValue { .. })), "{min}, {max}");
    }
    assert_eq!(Curve::new(0.0, 0.0), Ok(Curve::COINCIDENT));
}

#[test]
fn with_budget_to_spare_a_pair_is_sent_every_delta_over_window_ticks() {
    let counts = steep_rig(&[0.0, 500.0, 30.0]).0.count_updates(1000);
    assert_eq!(counts[&1], 1000.0);
    assert_near(counts[&2], 50.0, 0.03);
    assert_near(counts[&3], 1000.0 * 5.0 / 7.0, 0.01);
}

#[test]
fn when_the_budget_binds_rates_follow_one_over_delta() {
    let (mut rig, _) = steep_rig(&[0.0, 100.0, 500.0]);
    rig.budget(24);
    let counts = rig.count_updates(10_000);
    for (key, share) in [(1, 94.6), (2, 4.5), (3, 0.9)] {
        assert_near(counts[&key] / 100.0, share, 0.1);
    }
}

#[test]
fn an_idle_pair_costs_nothing_and_banks_no_credit() {
    let (mut rig, _) = steep_rig(&[500.0]);
    assert!((0..500).all(|_| rig.tick() == nothing()));
    assert_eq!(rig.busy_tick().updates, [1]);
    assert_eq!(rig.count_updates(100)[&1], 4.0);
}

#[test]
fn a_pair_that_comes_near_is_due_at_once() {
    let (mut rig, entities) = steep_rig(&[500.0]);
    assert_eq!(rig.busy_tick(), nothing());
    rig.place(entities[0], 1.0);
    assert_eq!(rig.tick().updates, [1]);
}

#[test]
fn a_pair_idle_for_100_000_ticks_behaves_the_same_while_the_clock_turns_over() {
    let run = |idle_ticks: usize| {
        let (mut rig, _) = steep_rig(&[0.0, 100.0, 500.0]);
        (0..idle_ticks).for_each(|_| assert_eq!(rig.tick(), nothing()));
        (0..400).map(|_| rig.busy_tick()).collect::<Vec<_>>()
    };
    // The clock is set back every 26,215 ticks, so the last of these runs straddles that.
    assert_eq!(run(100_000), run(30));
    assert_eq!(run(26_000), run(30));
}

#[test]
fn a_wait_that_outlasts_its_counter_is_still_sent() {
    let (mut rig, _) = steep_rig(&[0.0]);
    rig.budget(0);
    rig.busy_tick();
    (0..70_000).for_each(|_| assert_eq!(rig.tick(), nothing()));
    assert_eq!(rig.output.stats().longest_wait_ticks, 32_767);
    rig.budget(24);
    assert_eq!(rig.tick().updates, [1]);
    assert_eq!(rig.packet().unwrap().updates().next().unwrap().baseline(), None);
}

#[test]
fn the_curve_is_the_pairs_else_the_entitys_else_the_kinds_else_the_default() {
    let mut rig = Rig::plain();
    let entity = rig.world.spawn(Entity::at(1.0, 0.0).key(1).kind(7)).unwrap();
    let [of_kind, own, of_pair] = [("kind", 10.0), ("own", 20.0), ("pair", 50.0)]
        .map(|(name, delta)| rig.world.add_curve(name, Curve::new(delta, delta).unwrap()).unwrap());
    assert_eq!(rig.world.curve_by_name("own"), Some(own));
    rig.tick();
    let expect = |rig: &mut Rig, curve: CurveId, updates: f64| {
        assert_eq!(rig.world.explain(rig.witness, entity).unwrap().curve, curve);
        assert_near(rig.count_updates(1000)[&1], updates, 0.02);
    };
    expect(&mut rig, CurveId::DEFAULT, 1000.0);
    rig.world.set_kind_curve(7, of_kind).unwrap();
    expect(&mut rig, of_kind, 500.0);
    rig.world.set_curve(entity, Some(own)).unwrap();
    expect(&mut rig, own, 250.0);
    rig.world.set_pair_curve(rig.witness, entity, Some(of_pair)).unwrap();
    expect(&mut rig, of_pair, 100.0);
    rig.world.set_pair_curve(rig.witness, entity, None).unwrap();
    rig.world.set_curve(entity, None).unwrap();
    expect(&mut rig, of_kind, 500.0);
}

#[test]
fn a_coincident_pair_enters_first_at_the_finest_detail_with_the_smallest_delta() {
    let mut rig = Rig::new(steep().detail_levels(&[10.0], 0.0), |witness| witness.radius(500.0));
    let coincident = rig.world.add_curve("scope", Curve::COINCIDENT).unwrap();
    rig.world.add_curve("eager", Curve::new(0.5, 9.0).unwrap()).unwrap();
    rig.spawn(1, 50.0);
    let target = rig.world.spawn(Entity::at(500.0, 0.0).key(2).curve(coincident)).unwrap();
    assert_eq!(rig.tick().enters, [2, 1]);
    assert_eq!(rig.packet().unwrap().enters().map(Item::detail).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(rig.count_updates(100)[&2], 100.0);
    let explained = rig.world.explain(rig.witness, target).unwrap();
    assert_eq!((explained.delta, explained.detail), (0.5, Some(0)));
}

#[test]
fn a_boost_multiplies_one_pairs_rate() {
    let (mut rig, entities) = steep_rig(&[500.0, 500.0]);
    rig.world.set_pair_boost(rig.witness, entities[1], 4.0).unwrap();
    let counts = rig.count_updates(2000);
    assert_near(counts[&2], 4.0 * counts[&1], 0.02);
}

#[test]
fn a_longest_wait_bounds_a_far_entitys_wait_in_a_crowd() {
    let longest_gap = |longest_wait| {
        let (mut rig, _) = steep_rig(&[[500.0].as_slice(), &[10.0; 500]].concat());
        rig.budget(22 * 24);
        rig.world.set_longest_wait_ticks(rig.witness, longest_wait).unwrap();
        let was_sent: Vec<bool> = (0..1000).map(|_| rig.busy_tick().updates.contains(&1)).collect();
        was_sent.split(|&sent| sent).map(|gap| gap.len() + 1).max().unwrap()
    };
    assert_eq!(longest_gap(Some(50)), 50);
    assert!(longest_gap(None) > 400);
}

#[test]
fn detail_levels_have_hysteresis_and_a_finer_one_causes_a_full_update() {
    let mut rig =
        Rig::new(Config::new().detail_levels(&[100.0], 10.0), |witness| witness.radius(200.0));
    let entity = rig.spawn(1, 0.0);
    let steps = [120.0, 99.0, 105.0, 110.0, 111.0].map(|distance| {
        rig.place(rig.player, distance);
        rig.tick();
        let item = rig.packet().and_then(|packet| packet.enters().chain(packet.updates()).next());
        (
            rig.world.explain(rig.witness, entity).unwrap().detail.unwrap(),
            item.map(|item| (item.detail(), item.baseline())),
        )
    });
    assert_eq!(
        steps,
        [(1, Some((1, None))), (0, Some((0, None))), (0, None), (0, None), (1, None)]
    );
}
