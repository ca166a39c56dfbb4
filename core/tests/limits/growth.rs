//! Memory follows the work, and not the world's extent or what could be seen.

use worldcell::*;

use crate::support::*;

/// The peak for a square of entities that are all witnesses, and its last tick.
fn peak(config: Config, side: u16, spacing: f32, view: fn(Witness) -> Witness) -> (TickStats, u64) {
    with_peak_bytes(|| {
        let mut world = World::new(config.inbox_commands(1)).unwrap();
        let line = || (0..side).map(|step| f32::from(step) * spacing);
        for (x, y) in line().flat_map(|x| line().map(move |y| (x, y))) {
            let entity = world.spawn(Entity::at(x, y)).unwrap();
            world.add_witness(view(Witness::on(entity))).unwrap();
        }
        (0..3).map(|_| tick(&mut world)).last().unwrap()
    })
}

#[test]
fn sixteen_times_the_world_takes_at_most_sixteen_times_the_memory() {
    let [(few, small), (many, large)] =
        [32, 128].map(|side| peak(Config::new(), side, 40.0, |w| w));
    assert!(many.visible_pairs > 16 * few.visible_pairs);
    assert!(large <= 17 * small, "{small} bytes, then {large}");
}

#[test]
fn the_worlds_extent_costs_no_memory() {
    let [near, far] = [2.0, 3e5].map(|spacing| peak(Config::new(), 32, spacing, |w| w.radius(1.0)));
    assert_eq!(near, far);
}

#[test]
fn witnesses_on_one_point_take_no_more_than_the_cap_on_pairs_allows() {
    const CAP: usize = 50_000;
    let config = Config::new().max_pairs(CAP);
    let (stats, bytes) = peak(config, 40, 0.0, |witness| witness.budget_bytes(u32::MAX));
    assert_eq!((stats.capped_witnesses, stats.visible_pairs), (1600, CAP / 1600 * 1600));
    assert!(bytes < 80 * CAP as u64, "{bytes} bytes");
}
