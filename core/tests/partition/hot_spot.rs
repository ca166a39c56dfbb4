//! The whole-tree planner on crowds.

use rand::Rng;
use worldcell::Rect;
use worldcell::partition::Config;

use crate::space::{BOUNDS, Space, square};

const SPOT: Rect = Rect::new(2500.0, 2500.0, 3500.0, 3500.0);

#[track_caller]
fn assert_balances_in_three_rounds(mut space: Space) {
    let first_owners = space.owners.clone();
    space.rounds_to_balance(3, |space| drop(space.round()));
    let relocated = space.owners.iter().zip(first_owners).filter(|&(&now, was)| now != was).count();
    assert!(space.handoffs as f32 <= 1.15 * relocated as f32, "{} / {relocated}", space.handoffs);
    let rests = (0..6).any(|_| !space.round().moves_splits());
    assert!(rests && space.imbalance() <= 1.10, "{}", space.controller.evaluate());
}

#[test]
fn a_hot_spot_balances_in_three_rounds_with_any_number_of_cells() {
    for cells in [2, 3, 4, 5, 6, 7, 11, 16, 23, 64] {
        assert_balances_in_three_rounds(Space::hot(cells, &[SPOT], Config::new()));
    }
}

#[test]
fn hot_spots_of_any_place_size_and_number_balance_in_three_rounds() {
    let mut rng = Space::new(1, Config::new()).rng;
    for _ in 0..60 {
        let mut spot = || {
            let side = 10f32.powf(rng.random_range(0.0..3.3));
            let [x, y] = [(); 2].map(|()| rng.random_range(-3000.0..3000.0));
            square(x, y, side)
        };
        let spots = [spot(), spot(), spot(), spot()];
        let (count, cells) = (rng.random_range(1..=4), rng.random_range(2..=20));
        let config = Config::new().offload_margin(0.0);
        assert_balances_in_three_rounds(Space::hot(cells, &spots[..count], config));
    }
}

#[test]
fn crowds_on_splits_in_corners_and_along_roads_balance() {
    let road = Rect::new(-4000.0, 1000.0, 4000.0, 1040.0);
    let wall = Rect::new(-60.0, -4000.0, -20.0, 4000.0);
    for spot in [square(0.0, 0.0, 600.0), square(-3800.0, 3800.0, 400.0), road, wall] {
        for cells in [4, 9, 16] {
            assert_balances_in_three_rounds(Space::hot(cells, &[spot], Config::new()));
        }
    }
}

#[test]
fn a_drifting_hot_spot_stays_balanced() {
    for (cells, step_x, step_y) in
        [(4, -5.0, 0.0), (16, -5.0, 0.0), (16, -5.0, -5.0), (12, 0.0, -5.0)]
    {
        let mut space = Space::hot(cells, &[SPOT], Config::new());
        space.rounds_to_balance(3, |space| drop(space.round()));
        for round in 0..200 {
            for slot in 500 * cells..1000 * cells {
                space.xs[slot] += step_x;
                space.ys[slot] += step_y;
            }
            space.round();
            assert!(space.imbalance() <= 1.10, "{cells} cells, round {round}");
        }
    }
}

#[test]
fn a_noisy_measured_load_balances_and_stays_calm() {
    let mut space = Space::hot(16, &[SPOT], Config::new());
    let mut rng = space.rng.clone();
    let mut noisy = |report: &mut worldcell::partition::Report, _: &_| {
        report.set_measured_load(report.load() * rng.random_range(0.8..1.2)).unwrap();
    };
    (0..50).for_each(|_| space.report_with(&mut noisy));
    space.rounds_to_balance(3, |space| drop(space.round_with(&mut noisy)));
    space.handoffs = 0;
    for round in 0..200 {
        space.round_with(&mut noisy);
        assert!(space.imbalance() <= 1.10, "round {round}: {}", space.imbalance());
    }
    assert!(space.handoffs / 200 < 16, "a thousandth of the entities a round: {}", space.handoffs);
}

#[test]
fn a_measured_load_balances_entities_whose_costs_are_unknown() {
    let mut space = Space::hot(8, &[SPOT], Config::new());
    let true_loads: Vec<_> =
        (0..8000).map(|slot| if slot < 4000 { 0.0002 } else { 0.0008 }).collect();
    space.loads.fill(0.0);
    for _ in 0..150 {
        let owners = space.owners.clone();
        space.round_with(|report, _| {
            let own = owners.iter().zip(&true_loads).filter(|(owner, _)| **owner == report.cell());
            report.set_measured_load(own.map(|(_, load)| load).sum()).unwrap();
        });
    }
    space.loads = true_loads;
    assert!(space.imbalance() <= 1.10, "{}", space.imbalance());
}

#[test]
fn slow_handoffs_do_not_make_splits_overshoot() {
    let mut space = Space::hot(16, &[SPOT], Config::new());
    space.report_with(|_, _| {});
    space.balance();
    for _ in 0..5 {
        space.report_with(|_, _| {});
        space.balance();
    }
    space.hand_over();
    assert!(space.imbalance() <= 1.10);
}

#[test]
fn a_capped_hot_spot_still_balances() {
    for cells in [4, 13, 16] {
        let mut space = Space::hot(cells, &[SPOT], Config::new().max_shed(0.1));
        space.rounds_to_balance(150, |space| {
            assert!(space.round().cells().iter().all(|cell| cell.shed_load <= 0.10001));
        });
    }
}

#[test]
fn an_overloaded_space_balances() {
    let mut space = Space::new(16, Config::new());
    space.scatter(8000, BOUNDS, 0.003);
    space.scatter(8000, SPOT, 0.003);
    assert_balances_in_three_rounds(space);
}
