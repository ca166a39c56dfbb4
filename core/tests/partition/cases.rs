//! One split between two rows of entities: each rule by itself.

use worldcell::Rect;
use worldcell::partition::{Config, Constraint, Controller, Objective, Report, Retirement, Side};

use crate::space::{BOUNDS, LOWER, Space, UPPER};

fn upper_loaded_from(min_x: f32) -> impl FnMut(&mut Report, &Controller) {
    move |report, _| {
        let loaded = if report.cell() == UPPER { Rect { min_x, ..BOUNDS } } else { BOUNDS };
        report.set_chunks(loaded, 0.0).unwrap();
    }
}

#[test]
fn one_round_evens_out_two_cells() {
    let mut space = Space::rows(200, 100, Config::new());
    let decision = space.round().decisions()[0];
    assert!((147..=153).contains(&space.entities_of(LOWER)));
    assert_eq!((decision.grows, decision.shrinks()), (Some(Side::Upper), Some(Side::Lower)));
    assert_eq!((decision.objective, decision.constraint), (Objective::Load, None));
    assert_eq!(decision.entity_limit, Some(space.split(0)));
    assert!(decision.causes_offload && !decision.ends_retirement);
}

#[test]
fn a_split_holds_within_tolerance() {
    let mut space = Space::rows(101, 100, Config::new());
    let plan = space.round();
    assert_eq!(plan.decisions()[0].constraint, Some(Constraint::WithinTolerance));
    assert_eq!((space.split(0), space.map().version()), (0.0, 1));
}

#[test]
fn a_split_stops_a_ghost_distance_short_of_the_loaded_edge() {
    let mut space = Space::rows(200, 100, Config::new());
    let decision = space.round_with(upper_loaded_from(-530.0)).decisions()[0];
    assert_eq!(space.split(0), -30.0);
    assert_eq!(
        decision.to_string(),
        "Split 0 moves from x = 0 to -30 to even out load: the upper side grows and the lower \
         side shrinks. It stops there because the chunks beyond are not loaded (cell 1). The load \
         would balance at -506. Loaded chunks allow -30. Entities change cell."
    );
    let bounds = space.controller.load_bounds(UPPER).unwrap();
    assert_eq!((bounds.logical.min_x, bounds.required.min_x), (-30.0, -530.0));
    assert_eq!((bounds.interest.min_x, bounds.ghost_margin), (-1006.0, 500.0));
}

#[test]
fn the_chunk_limit_never_moves_a_split_backwards_and_can_be_turned_off() {
    let mut space = Space::rows(200, 100, Config::new());
    let decision = space.round_with(upper_loaded_from(-100.0)).decisions()[0];
    assert_eq!((space.split(0), decision.constraint), (0.0, Some(Constraint::ChunkLimit)));

    let mut space = Space::rows(200, 100, Config::new().chunk_limit(false));
    space.round_with(upper_loaded_from(-100.0));
    assert_eq!(space.entities_of(LOWER), 150);
}

#[test]
fn a_cell_that_is_not_ready_gains_nothing() {
    let mut space = Space::rows(200, 100, Config::new());
    let plan = space.round_with(|report, _| report.set_ready(report.cell() != UPPER));
    let decision = plan.decisions()[0];
    assert_eq!(space.split(0), 0.0);
    assert_eq!(
        (decision.constraint, decision.constrained_by),
        (Some(Constraint::NotReady), Some(UPPER))
    );
    assert!(
        plan.to_string().contains("holds at x = 0 because a cell that would grow is not ready")
    );
}

#[test]
fn a_retiring_cell_is_deleted_once_it_has_no_area_entities_or_handoffs() {
    let mut space = Space::rows(3, 100, Config::new());
    space.controller.retire_cell(LOWER).unwrap();
    space.report_with(|_, _| {});
    let decision = space.balance().decisions()[0];
    assert!(decision.ends_retirement && decision.objective == Objective::Retirement);
    assert_eq!(space.map().rect(LOWER).unwrap().area(), 0.0);
    assert_eq!(space.map().cell_at(-4000.0, 0.0), UPPER);

    assert_eq!(space.round().cells()[0].retirement, Some(Retirement::Draining));
    assert_eq!(space.handoffs, 3);
    let plan = space.round_with(|report, _| report.set_pending_handoffs(1));
    assert_eq!(plan.cells()[0].retirement, Some(Retirement::Draining));
    assert!(space.round().deleted_cells().eq([LOWER]));
    assert!(space.map().cells().eq([UPPER]));
}

#[test]
fn an_empty_report_from_before_the_area_went_does_not_delete_a_cell() {
    let mut space = Space::rows(0, 100, Config::new());
    space.controller.retire_cell(LOWER).unwrap();
    space.round();
    assert_eq!(space.balance().deleted_cells().count(), 0);
    assert_eq!(space.round().deleted_cells().count(), 1);
}

#[test]
fn the_safety_bound_blocks_a_retirement() {
    let mut space = Space::rows(100, 390, Config::new());
    space.controller.retire_cell(LOWER).unwrap();
    let plan = space.round();
    assert_eq!(space.split(0), 0.0);
    assert_eq!(plan.cells()[0].retirement, Some(Retirement::Blocked(Constraint::SafetyBound)));

    space.controller.cancel_retirement(LOWER).unwrap();
    space.round();
    assert!((243..=247).contains(&space.entities_of(LOWER)));
}

#[test]
fn a_retirement_goes_as_far_as_the_safety_bound_and_rests() {
    let mut space = Space::rows(100, 250, Config::new());
    space.controller.retire_cell(LOWER).unwrap();
    assert_eq!(space.round().cells()[0].retirement, Some(Retirement::Shrinking));
    assert!((281..=283).contains(&space.entities_of(UPPER)));
    assert!(!space.round().moves_splits());
}

#[test]
fn a_heavy_entity_beside_the_split_does_not_stall_it() {
    let mut space = Space::rows(100, 0, Config::new());
    space.spawn(-5.0, 0.0, 0.3);
    (1..=100).for_each(|i| space.spawn(10.0 * i as f32, 0.0, 0.001));
    space.round();
    assert!(space.busiest() <= 0.41);
    assert!(!space.round().moves_splits());
}

#[test]
fn a_split_moves_one_chunk_to_even_out_unloaded_area() {
    let loading = |report: &mut Report, _: &Controller| match report.cell() {
        LOWER => report.set_chunks(Rect { max_x: 300.0, ..BOUNDS }, 1.6e6).unwrap(),
        _ => report.set_chunks(BOUNDS, 0.0).unwrap(),
    };
    let config = Config::new().chunk_size(100.0);
    let mut space = Space::rows(100, 100, config.clone().balance_unloaded(true));
    let plan = space.round_with(loading);
    assert_eq!((space.split(0), plan.decisions()[0].objective), (-100.0, Objective::UnloadedArea));
    assert_eq!(plan.cells()[0].predicted_unloaded_area, 0.8e6);
    assert_eq!(space.controller.load_bounds(LOWER).unwrap().required.max_x, 400.0);

    assert!(!Space::rows(100, 100, config).round_with(loading).moves_splits());
}

#[test]
fn unloaded_area_stays_put_if_a_step_would_not_help() {
    let mut space = Space::rows(100, 100, Config::new().chunk_size(100.0).balance_unloaded(true));
    let plan = space.round_with(|report, _| match report.cell() {
        LOWER => report.set_chunks(Rect { max_x: 300.0, ..BOUNDS }, 1.6e6).unwrap(),
        _ => report.set_chunks(Rect { min_x: -400.0, ..BOUNDS }, 0.8e6).unwrap(),
    });
    assert!(!plan.moves_splits());
}

#[test]
fn load_on_one_point_is_indivisible_and_splits_rest() {
    for cells in [2, 3, 4, 7, 16] {
        for (x, y, load) in [(0.0, 0.0, 0.001), (-1234.5, 77.0, 0.01), (4000.0, -9e6, 0.001)] {
            let mut space = Space::new(cells, Config::new());
            (0..300).for_each(|_| space.spawn(x, y, load));
            let plan = space.round();
            assert!(!plan.moves_splits(), "{plan}");
            assert_eq!(plan.decisions()[0].constraint, Some(Constraint::Indivisible));
        }
    }
}

#[test]
fn the_cap_limits_what_a_cell_sheds_in_a_round() {
    let mut space = Space::rows(200, 100, Config::new().max_shed(0.031));
    for left in [190, 180, 170] {
        assert_eq!(space.round().decisions()[0].constraint, Some(Constraint::ShedCap));
        assert!(space.entities_of(LOWER).abs_diff(left) <= 1);
    }
}

#[test]
fn a_measured_load_is_smoothed_and_apply_shifts_it() {
    let mut space = Space::rows(200, 100, Config::new());
    let measure = |lower: f32, upper: f32| {
        move |report: &mut Report, _: &Controller| {
            report.set_measured_load(if report.cell() == LOWER { lower } else { upper }).unwrap();
        }
    };
    space.report_with(measure(0.6, 0.2));
    space.report_with(measure(1.0, 0.2));
    assert!((space.controller.load(LOWER).unwrap() - 0.62).abs() < 1e-6);

    space.balance();
    for cell in [LOWER, UPPER] {
        assert!((space.controller.load(cell).unwrap() - 0.41).abs() < 0.005);
    }
    // However long the handoffs take, the same load is not moved again.
    assert!(!space.balance().moves_splits());
    for _ in 0..100 {
        space.report_with(measure(0.62, 0.2));
        assert!(!space.balance().moves_splits());
    }
}
