//! Who sees whom, what is sent first, and what happens to lost packets.

use std::time::Duration;

use worldcell::{
    Config, Curve, CurveId, Delivery, Entity, EntityId, Explanation, GroupId, Item, Packet,
    PairVisibility, Reason, Result, TickOutput, Witness, WitnessId, World,
};

/// A world with one player at the origin, who sees 100 units.
struct Stage {
    world: World,
    output: TickOutput,
    player: EntityId,
    witness: WitnessId,
}

impl Stage {
    fn new(config: Config, witness: fn(Witness) -> Witness) -> Result<Self> {
        let mut world = World::new(config)?;
        let player = world.spawn(Entity::at(0.0, 0.0))?;
        let witness = world.add_witness(witness(Witness::on(player)))?;
        Ok(Self { world, output: TickOutput::new(), player, witness })
    }

    fn spawn_at(&mut self, x: f32) -> Result<EntityId> {
        self.world.spawn(Entity::at(x, 0.0))
    }

    fn tick(&mut self) -> Result<Option<Packet<'_>>> {
        self.world.tick(Duration::ZERO, &mut self.output)?;
        Ok(self.output.packets().next())
    }

    fn enters(&mut self) -> Result<Vec<EntityId>> {
        Ok(self.tick()?.iter().flat_map(Packet::enters).map(Item::entity).collect())
    }

    fn updates(&mut self) -> Result<Vec<Item>> {
        Ok(self.tick()?.iter().flat_map(Packet::updates).collect())
    }

    fn explain(&self, entity: EntityId) -> Result<Explanation> {
        self.world.explain(self.witness, entity)
    }

    #[track_caller]
    fn expect(&mut self, entity: EntityId, reason: Reason) -> Result<()> {
        self.tick()?;
        let why = self.explain(entity)?;
        assert_eq!((why.reason, why.in_view), (reason, reason.is_visible()));
        assert!(!why.to_string().is_empty() && !reason.to_string().is_empty());
        assert_eq!(self.world.view(self.witness)?.any(|seen| seen == entity), why.in_view);
        assert_eq!(self.world.viewers(entity)?.any(|viewer| viewer == self.witness), why.in_view);
        Ok(())
    }
}

#[test]
fn distance_decides_with_hysteresis() -> Result<()> {
    let mut stage = Stage::new(Config::new(), |it| it.radius(50.0).hysteresis(10.0))?;
    let (witness, wolf) = (stage.witness, stage.spawn_at(50.0)?);
    stage.expect(stage.player, Reason::OwnEntity)?;
    stage.expect(wolf, Reason::InRange)?;
    stage.world.set_position(wolf, 60.0, 0.0)?;
    stage.expect(wolf, Reason::WithinHysteresis)?;
    stage.world.set_hysteresis(witness, 5.0)?;
    stage.expect(wolf, Reason::OutOfRange)?;
    stage.world.set_radius(witness, 60.0)?;
    stage.expect(wolf, Reason::InRange)
}

#[test]
fn other_reasons_show_and_hide() -> Result<()> {
    let mut stage = Stage::new(Config::new(), |it| it.layers(0b01))?;
    let witness = stage.witness;
    let tower = stage.world.spawn(Entity::at(500.0, 0.0).layers(0b10))?;
    stage.world.set_appeal_radius(tower, 400.0)?;
    stage.expect(tower, Reason::OtherLayer)?;
    stage.world.set_witness_layers(witness, 0b11)?;
    stage.expect(tower, Reason::Appeal)?;

    stage.world.set_appeal_radius(tower, 0.0)?;
    stage.world.set_always_visible(tower, true)?;
    stage.expect(tower, Reason::AlwaysVisible)?;
    stage.world.set_always_visible(tower, false)?;
    stage.world.set_group_member(witness, GroupId(3), true)?;
    stage.world.set_visible_to_group(tower, GroupId(3), true)?;
    stage.expect(tower, Reason::Group(GroupId(3)))?;

    stage.world.set_layers(tower, 0b100)?;
    stage.world.set_pair_visibility(witness, tower, PairVisibility::Always)?;
    stage.expect(tower, Reason::AlwaysVisibleToWitness)?;
    stage.world.set_pair_visibility(witness, tower, PairVisibility::Hidden)?;
    stage.expect(tower, Reason::Hidden)?;
    stage.world.set_pair_visibility(witness, tower, PairVisibility::Normal)?;
    stage.expect(tower, Reason::OtherLayer)?;

    let flag = stage.spawn_at(1.0)?;
    stage.world.set_parent(flag, Some(tower))?;
    assert_eq!(stage.world.parent(flag)?, Some(tower));
    stage.expect(flag, Reason::ParentUnseen)?;
    stage.world.set_parent(flag, None)?;
    stage.expect(flag, Reason::InRange)
}

#[test]
fn each_layer_works_alone() -> Result<()> {
    let mut stage = Stage::new(Config::new().updates(false), |it| it)?;
    let (near, far) = (stage.spawn_at(2.0)?, stage.spawn_at(400.0)?);
    assert_eq!(stage.enters()?, [near]);
    stage.world.mark_changed(near)?;
    assert!(stage.tick()?.is_none());

    stage.world.set_view(stage.witness, Some(&[far]))?;
    stage.expect(far, Reason::Listed)?;
    stage.expect(near, Reason::Unlisted)?;
    stage.world.set_view(stage.witness, None)?;
    stage.expect(near, Reason::InRange)
}

#[test]
fn the_most_particular_curve_applies() -> Result<()> {
    let steep = Curve::new(1.0, 101.0)?.range(500.0)?;
    assert_eq!((steep.delta(100.0, 250.0), Curve::default().delta(100.0, 100.0)), (21.0, 5.0));
    assert!(Curve::new(0.0, 0.0)?.is_coincident() && Curve::new(0.0, 1.0).is_err());

    let mut stage = Stage::new(Config::new().default_curve(Curve::new(2.0, 4.0)?), |it| it)?;
    let witness = stage.witness;
    let scenery = stage.world.add_curve("scenery", steep)?;
    let vehicle = stage.world.add_curve("vehicle", Curve::COINCIDENT)?;
    assert_eq!((scenery, stage.world.curve_by_name("vehicle")), (CurveId(1), Some(vehicle)));
    let tree = stage.world.spawn(Entity::at(50.0, 0.0).kind(2).curve(vehicle))?;
    stage.world.set_pair_curve(witness, tree, Some(CurveId::DEFAULT))?;
    stage.world.set_kind_curve(2, scenery)?;
    stage.world.set_pair_boost(witness, tree, 2.0)?;
    stage.tick()?;

    let Explanation { confirmed, distance, curve, boost, delta, wait_ticks, detail, .. } =
        stage.explain(tree)?;
    assert_eq!((distance, curve, boost, delta), (50.0, CurveId::DEFAULT, 2.0, 1.5));
    assert_eq!((confirmed, wait_ticks, detail), (true, 0, Some(0)));
    stage.world.set_pair_curve(witness, tree, None)?;
    assert_eq!(stage.explain(tree)?.curve, vehicle);
    stage.world.set_curve(tree, None)?;
    assert_eq!(stage.explain(tree)?.curve, scenery);
    Ok(())
}

#[test]
fn the_window_sets_the_rate_and_the_longest_wait_bounds_it() -> Result<()> {
    let config = Config::new().default_curve(Curve::new(10.0, 10.0)?).window(1.0);
    let mut stage = Stage::new(config, |it| it.longest_wait_ticks(2))?;
    let wolf = stage.spawn_at(10.0)?;
    stage.tick()?;
    let updates_in_100_ticks = |stage: &mut Stage| -> Result<usize> {
        let mut updates = 0;
        for _ in 0..100 {
            stage.world.mark_changed(wolf)?;
            updates += stage.updates()?.len();
        }
        Ok(updates)
    };
    assert!(updates_in_100_ticks(&mut stage)? >= 49);
    stage.world.set_longest_wait_ticks(stage.witness, None)?;
    assert!((9..=11).contains(&updates_in_100_ticks(&mut stage)?));
    Ok(())
}

#[test]
fn what_does_not_fit_waits() -> Result<()> {
    let mut stage = Stage::new(Config::new().enter_share(0.75), |it| it.budget_bytes(64))?;
    let [third, first, second] = [30.0, 10.0, 20.0].map(|x| stage.spawn_at(x).unwrap());
    assert_eq!(stage.enters()?, [first]);
    assert_eq!((stage.output.stats().deferred, stage.output.stats().deferring_witnesses), (2, 1));

    stage.world.set_budget_bytes(stage.witness, 128)?;
    assert_eq!(stage.enters()?, [second, third]);
    stage.world.report_sent(&stage.output.packets().next().unwrap(), 1)?;
    assert_eq!(stage.enters()?, [third]);
    Ok(())
}

#[test]
fn past_the_cap_on_pairs_the_nearest_stay() -> Result<()> {
    let mut stage = Stage::new(Config::new().max_pairs(2), |it| it)?;
    let [_, first, second] = [30.0, 10.0, 20.0].map(|x| stage.spawn_at(x).unwrap());
    assert_eq!(stage.enters()?, [first, second]);
    assert_eq!(stage.output.stats().capped_witnesses, 1);
    Ok(())
}

#[test]
fn a_lost_update_is_sent_again_from_its_baseline() -> Result<()> {
    assert_eq!(Delivery::default(), Delivery::Reliable);
    let mut stage = Stage::new(Config::new(), |it| it.delivery(Delivery::Acknowledged))?;
    let (witness, door) = (stage.witness, stage.spawn_at(10.0)?);
    stage.tick()?;
    assert!(!stage.explain(door)?.confirmed);
    stage.world.acknowledge(witness, 0)?;
    stage.world.mark_changed(door)?;
    assert_eq!(stage.updates()?.len(), 1);
    stage.world.report_lost(witness, 1)?;
    assert_eq!(stage.updates()?[0].baseline(), Some(1));
    assert_eq!(stage.output.stats().lost_packets, 1);

    stage.world.reset_witness(witness)?;
    assert_eq!(stage.enters()?, [door]);
    Ok(())
}

#[test]
fn coming_closer_brings_a_whole_update_in_finer_detail() -> Result<()> {
    let mut stage = Stage::new(Config::new().detail_levels(&[30.0, 60.0], 5.0), |it| it)?;
    let statue = stage.spawn_at(90.0)?;
    assert!(stage.tick()?.unwrap().enters().map(Item::detail).eq([2]));
    stage.world.set_position(stage.player, 70.0, 0.0)?;
    let update = stage.updates()?[0];
    assert_eq!((update.entity(), update.detail(), update.baseline()), (statue, 0, None));
    Ok(())
}
