//! Staleness and position error, on cases small enough to work out by hand.

use worldcell_sim::{Despawn, Frame, Quality, Spawn, View};

const VIEW: Option<View> = Some(View { radius: 100.0, hysteresis: 0.0, budget_bytes: 0 });

/// Witness 0 at the origin holds entity 1, which is at (30, 0).
fn pair() -> Quality {
    let other = Spawn { index: 1, key: 1, x: 30.0, ..Spawn::default() };
    let spawns = vec![Spawn { view: VIEW, ..Spawn::default() }, other];
    let mut quality = Quality::new(100.0, 1.0);
    quality.advance(&Frame { spawns, ..Frame::default() });
    let enter = quality.write(0, [], [1], []).unwrap();
    quality.deliver(enter);
    quality
}

fn move_to(quality: &mut Quality, x: f32) {
    let mut frame = Frame::default();
    frame.moves.push(1, x, 0.0);
    quality.advance(&frame);
}

fn held(quality: &Quality) -> Vec<(f32, u64)> {
    quality.beliefs(0).map(|belief| (belief.position[0], belief.staleness_ticks)).collect()
}

#[test]
fn staleness_counts_from_the_first_change_that_the_client_lacks() {
    let mut quality = pair();
    for (x, staleness) in [(30.0, 0), (30.0, 0), (31.0, 1), (32.0, 2), (32.0, 3)] {
        move_to(&mut quality, x);
        assert_eq!(held(&quality), [(30.0, staleness)]);
    }
}

#[test]
fn a_letter_carries_the_state_of_the_tick_it_was_written_on() {
    let mut quality = pair();
    move_to(&mut quality, 31.0);
    let packet = quality.write(0, [], [], [1]).unwrap();
    for x in [31.0, 32.0, 33.0] {
        move_to(&mut quality, x);
    }
    quality.deliver(packet);
    assert_eq!(held(&quality), [(31.0, 2)]);
}

#[test]
fn an_update_after_a_leave_is_ignored() {
    let mut quality = pair();
    let packet = quality.write(0, [1], [], [1]).unwrap();
    quality.deliver(packet);
    assert_eq!(held(&quality), []);
}

#[test]
fn measurements_fall_in_the_band_of_the_true_distance() {
    let mut quality = pair();
    for x in [40.0, 45.0, 130.0] {
        move_to(&mut quality, x);
        quality.measure();
    }
    quality.advance(&Frame { despawns: vec![Despawn { index: 1, key: 1 }], ..Frame::default() });
    quality.measure();

    let bands = quality.bands();
    assert_eq!(bands.map(|band| band.samples), [0, 2, 0, 1]);
    assert_eq!((bands[1].from, bands[1].to, bands[3].to), (25.0, Some(50.0), None));
    assert_eq!(bands[1].staleness_ticks.mean, 1.5);
    assert!((bands[1].position_error.mean - 12.5).abs() < 1e-3);
    assert!((quality.overall().position_error.max - 100.0).abs() < 1e-3);
    assert_eq!(quality.overall().staleness_ticks.p50, 2.0);
}

#[test]
fn a_large_world_is_sampled() {
    let witness = |index| Spawn { index, key: index.into(), view: VIEW, ..Spawn::default() };
    let mut quality = Quality::new(100.0, Quality::affordable_share(10_000, 100_000));
    quality.advance(&Frame { spawns: (0..10_000).map(witness).collect(), ..Frame::default() });
    assert!(matches!(quality.sample(), (48..=52, 10_000)));
    assert_eq!(Quality::affordable_share(224, 224), 1.0);
}
