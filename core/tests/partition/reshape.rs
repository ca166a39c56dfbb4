//! Reshaping the tree: the road test, the hot spot, and each rule that holds a reshape back.

use rand::Rng;
use worldcell::partition::{Config, Constraint, Controller, Plan, Report, Reshape, Reshaping};
use worldcell::{CellId, Rect};

use crate::space::{BOUNDS, Space, covers};

const GHOST_DISTANCE: f32 = 112.0;
const SPOT: Rect = Rect::new(2500.0, 2500.0, 3500.0, 3500.0);

fn fixed_axes() -> Config {
    Config::new().ghost_distance(GHOST_DISTANCE)
}

fn reshaping() -> Config {
    fixed_axes().reshaping(Reshaping::new())
}

fn done(plan: &Plan) -> Option<Reshape> {
    plan.reshape().filter(|reshape| reshape.held_by.is_none())
}

/// Four cells balanced with fixed axes, whose root split runs along the road, under new settings.
fn settled_on_a_road(config: Config) -> Space {
    let mut space = Space::road(4, 0.0, fixed_axes());
    (0..5).for_each(|_| drop(space.round()));
    space.controller = Controller::new(space.map().clone(), config).unwrap();
    space
}

#[test]
fn a_road_has_few_ghosts_after_one_round_whichever_way_it_runs() {
    for degrees in (0..360).step_by(15) {
        let mut space = Space::road(16, degrees as f32, reshaping());
        let plan = space.round();
        let ghosts = space.ghosts(GHOST_DISTANCE);
        println!("{degrees} degrees: {ghosts} ghosts, {} handoffs", space.handoffs);
        assert!(ghosts <= 5000 && space.imbalance() <= 1.05, "{plan}");
        assert!(degrees % 90 != 0 || space.handoffs < 9300);
    }
}

#[test]
fn by_default_the_tree_keeps_its_shape() {
    let mut space = Space::road(16, 0.0, fixed_axes());
    assert!((0..30).all(|_| space.round().reshape().is_none()));
    assert!(space.ghosts(GHOST_DISTANCE) > 18_000);
}

#[test]
fn the_plan_gives_its_reason_and_its_estimates_are_close() {
    let (mut plain, mut space) =
        (Space::road(16, 0.0, fixed_axes()), Space::road(16, 0.0, reshaping()));
    let old = space.map().clone();
    let (plan, _) = (space.round(), plain.round());
    let reshape = done(&plan).unwrap();
    let is_close =
        |estimate: u64, truth: usize| (estimate as f32 / truth as f32 - 1.0).abs() < 0.15;
    assert!(is_close(reshape.ghosts_before, plain.ghosts(GHOST_DISTANCE)), "{reshape}");
    assert!(is_close(reshape.ghosts_after, space.ghosts(GHOST_DISTANCE)), "{reshape}");
    assert!(is_close(reshape.handoffs, space.handoffs), "{reshape}");
    assert_eq!((reshape.cells, reshape.rect), (16, BOUNDS));
    assert!(plan.to_string().contains("The 16 cells under split 0 are reshaped: about"), "{plan}");
    assert!(plan.decisions().iter().all(|it| it.constraint == Some(Constraint::Replaced)));
    assert!(plan.moves_splits() && space.map().cells().eq(old.cells()));
    for split in old.splits() {
        assert!(space.controller.set_pinned(split.id, true).is_err(), "its id is not used again");
    }
}

#[test]
fn the_hot_spot_is_no_worse() {
    for (cells, distance) in [(4, 112.0), (7, 112.0), (16, 112.0), (16, 500.0), (40, 112.0)] {
        let [plain, reshaped] = [fixed_axes(), reshaping()].map(|config| {
            let mut space = Space::hot(cells, &[SPOT], config.ghost_distance(distance));
            assert_eq!(space.rounds_to_balance(3, |space| drop(space.round())), 1);
            (0..40).for_each(|_| drop(space.round()));
            (space.handoffs, space.ghosts(distance))
        });
        println!("{cells} cells: handoffs and ghosts from {plain:?} to {reshaped:?}");
        assert!(reshaped.0 <= plain.0 && reshaped.1 <= plain.1);
    }
}

#[test]
fn a_drifting_hot_spot_stays_balanced_for_no_more_handoffs() {
    let [plain, reshaped] = [fixed_axes(), reshaping()].map(|config| {
        let mut space = Space::hot(16, &[SPOT], config);
        for round in 0..200 {
            space.xs[8000..].iter_mut().for_each(|x| *x -= 5.0);
            space.round();
            assert!(space.imbalance() <= 1.10, "round {round}");
        }
        space.handoffs
    });
    assert!(reshaped <= plain, "{reshaped} against {plain}");
}

#[test]
fn a_settled_tree_is_reshaped_only_once_the_saving_has_lasted() {
    let mut space = settled_on_a_road(reshaping());
    let (before, ghosts) = (space.map().clone(), space.ghosts(GHOST_DISTANCE));
    for _ in 0..19 {
        assert_eq!(space.round().reshape().unwrap().held_by, Some(Constraint::Patience));
    }
    assert_eq!(space.map(), &before);
    assert!(done(&space.round()).is_some() && space.ghosts(GHOST_DISTANCE) < ghosts / 4);
}

#[test]
fn a_saving_that_comes_and_goes_reshapes_nothing() {
    let mut space = settled_on_a_road(reshaping());
    let (split, road) = (space.split(0), space.xs.clone());
    let mut proposals = 0;
    for round in 0..300 {
        // The crowd steps off the road, each to its own side, and back.
        let step = if round / 15 % 2 == 0 { 0.0f32 } else { 600.0 };
        for (x, &home) in space.xs.iter_mut().zip(&road).skip(2000) {
            *x = home + step.copysign(home - split);
        }
        let plan = space.round();
        assert_eq!(done(&plan), None, "round {round}");
        proposals += usize::from(plan.reshape().is_some());
    }
    assert!(proposals > 15);
}

#[test]
fn a_saving_that_is_too_small_or_too_dear_is_not_proposed() {
    for settings in [Reshaping::new().min_saving(0.95), Reshaping::new().handoffs_per_ghost(0.2)] {
        let mut space = settled_on_a_road(fixed_axes().reshaping(settings));
        assert!((0..60).all(|_| space.round().reshape().is_none()));
    }
}

#[test]
fn a_noisy_measured_load_does_not_make_the_shape_flap() {
    let mut space = Space::road(9, 20.0, reshaping());
    let mut rng = space.rng.clone();
    let mut noisy = |report: &mut Report, _: &_| {
        report.set_measured_load(report.load() * rng.random_range(0.8..1.2)).unwrap();
    };
    (0..50).for_each(|_| space.report_with(&mut noisy));
    assert_eq!((0..300).filter_map(|_| done(&space.round_with(&mut noisy))).count(), 1);
    assert!(space.imbalance() <= 1.10);
}

#[test]
fn cells_are_reshaped_on_one_side_of_a_pin() {
    let mut space = Space::road(16, 0.0, reshaping());
    let (root, before) = (space.map().splits().next().unwrap().id, space.map().clone());
    space.controller.set_pinned(root, true).unwrap();
    let east = Rect { min_x: 0.0, ..BOUNDS };
    assert_eq!(done(&space.round()).map(|it| (it.cells, it.rect)), Some((8, east)));
    assert!(space.split(0) == 0.0 && space.ghosts(GHOST_DISTANCE) < 5000);
    for cell in before.cells() {
        let [was, is] = [&before, space.map()].map(|map| covers(east, map.rect(cell).unwrap()));
        assert_eq!(was, is);
    }
}

#[test]
fn a_pin_or_a_retirement_calls_off_a_reshape_that_waits() {
    let changes: [fn(&mut Controller); 2] = [
        |it| it.set_pinned(it.map().splits().last().unwrap().id, true).unwrap(),
        |it| it.retire_cell(CellId(3)).unwrap(),
    ];
    for change in changes {
        let mut space = settled_on_a_road(reshaping());
        (0..18).for_each(|_| drop(space.round()));
        assert_eq!(space.round().reshape().unwrap().cells, 4);
        change(&mut space.controller);
        assert!(space.round().reshape().is_none_or(|reshape| reshape.cells < 4));
    }
}

#[test]
fn a_switch_that_changes_while_a_reshape_waits_is_kept() {
    let mut space = settled_on_a_road(reshaping());
    space.round();
    space.controller.set_offloading(CellId(1), false).unwrap();
    assert!((0..19).any(|_| done(&space.round()).is_some()));
    assert!(!space.map().is_offloading(CellId(1)));
}

#[test]
fn each_rule_holds_a_reshape_and_is_named() {
    let eager = fixed_axes().reshaping(Reshaping::new().patience_rounds(0));
    let held_by = |config: Config, amend: fn(&mut Report, &Controller)| {
        let mut space = settled_on_a_road(config);
        let before = space.map().clone();
        let reshape = space.round_with(amend).reshape();
        assert_eq!(space.map() == &before, reshape.is_none_or(|it| it.held_by.is_some()));
        reshape.map(|reshape| reshape.held_by)
    };
    let has_only_its_own = |report: &mut Report, controller: &Controller| {
        report.set_chunks(controller.load_bounds(report.cell()).unwrap().required, 0.0).unwrap();
    };
    assert_eq!(held_by(eager.clone(), |_, _| {}), Some(None));
    assert_eq!(
        held_by(eager.clone(), |it, _| it.set_ready(false)),
        Some(Some(Constraint::NotReady))
    );
    assert_eq!(held_by(eager.clone().max_shed(0.1), |_, _| {}), Some(Some(Constraint::ShedCap)));
    assert_eq!(held_by(eager.clone(), has_only_its_own), Some(Some(Constraint::ChunkLimit)));
    assert_eq!(held_by(eager.clone().chunk_limit(false), has_only_its_own), Some(None));
    assert_eq!(held_by(eager.fixed_splits(true), |_, _| {}), None);
}

#[test]
fn a_reshape_is_refused_if_a_cell_is_no_longer_ready() {
    let mut space = Space::road(4, 0.0, reshaping());
    space.report_with(|_, _| {});
    let (plan, before) = (space.controller.evaluate(), space.map().clone());
    space.report_with(|report, _| report.set_ready(false));
    assert!(done(&plan).is_some() && space.controller.apply(&plan).is_err());
    assert_eq!(space.map(), &before);
}

#[test]
fn a_warm_round_allocates_nothing_even_when_it_reshapes() {
    let mut space = Space::new(16, reshaping());
    space.scatter(8000, BOUNDS, 0.0005);
    let (mut plan, mut reshapes) = (Plan::new(), 0);
    for round in 0..60 {
        if round == 10 {
            space.line_road(8000, 0.0);
        }
        space.report_with(|_, _| {});
        let allocations = allocation_counter::measure(|| {
            space.controller.evaluate_into(&mut plan);
            space.controller.apply(&plan).unwrap();
        });
        assert!(round < 2 || allocations.count_total == 0, "round {round}");
        reshapes += usize::from(round >= 2 && done(&plan).is_some());
        space.hand_over();
    }
    assert_eq!(reshapes, 1);
}

#[test]
fn settings_out_of_range_are_refused() {
    let map = Space::new(1, Config::new()).map().clone();
    for (settings, name) in [
        (Reshaping::new().min_saving(1.5), "min_saving"),
        (Reshaping::new().handoffs_per_ghost(f32::NAN), "handoffs_per_ghost"),
    ] {
        let error = Controller::new(map.clone(), Config::new().reshaping(settings)).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}
