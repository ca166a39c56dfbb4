use worldcell_sim::{Scenario, Spawn, View};

use crate::{built_in, run, scaled};

fn spawns(scenario: &Scenario) -> Vec<Spawn> {
    run(scenario, 1).remove(0).spawns
}

/// The mean number of others within a witness's radius, over a sample of the witnesses.
fn mean_in_view(scenario: &Scenario) -> f64 {
    mean_in_view_among(&spawns(scenario))
}

fn mean_in_view_among(all: &[Spawn]) -> f64 {
    let sample: Vec<_> = all.iter().filter_map(|w| Some((w, w.view?.radius))).take(300).collect();
    let seen = sample.iter().map(|&(w, radius)| {
        all.iter().filter(|e| (e.x - w.x).powi(2) + (e.y - w.y).powi(2) <= radius * radius).count()
    });
    seen.sum::<usize>() as f64 / sample.len() as f64 - 1.0
}

#[test]
fn every_built_in_scenario_reads_and_scales_to_any_size() {
    for name in Scenario::names() {
        assert_eq!(built_in(name).name, name);
        for entities in [1, 2, 11, 1_003] {
            let all = spawns(&scaled(name, entities));
            assert_eq!(all.len(), entities as usize, "{name}");
            assert!(all[0].view.is_some(), "{name}");
        }
        assert_eq!(scaled(name, 1_000_000).entities(), 1_000_000, "{name}");
    }
    assert!(Scenario::built_in(Scenario::DEFAULT_NAME).is_some());
    assert_eq!(Scenario::built_in("nowhere"), None);
}

#[test]
fn the_uniform_worlds_have_their_stated_sizes_and_views() {
    for (name, entities, witnesses, side, in_view) in [
        ("open-world", 100_000, 10_000, 2580.0, 456.0),
        ("crowd", 2_000, 2_000, 70.0, 1999.0),
        ("sparse", 100_000, 10_000, 8320.0, 45.0),
    ] {
        let scenario = built_in(name);
        assert_eq!(scenario.bounds().area(), side * side);
        let all = spawns(&scenario);
        assert_eq!(all.len(), entities);
        for (index, spawn) in all.iter().enumerate() {
            let view = View { radius: 100.0, hysteresis: 10.0, budget_bytes: 1200 };
            assert_eq!(spawn.view, (index < witnesses).then_some(view));
            assert_eq!((spawn.update_bytes, spawn.enter_bytes), (16 + index as u32 % 49, 64));
        }
        let measured = mean_in_view(&scenario);
        assert!((measured / in_view - 1.0).abs() < 0.04, "{name}: {measured}");
    }
}

#[test]
fn towns_has_outliers_two_curves_mixed_radii_and_churn() {
    let frames = run(&built_in("towns"), 21);
    let all = &frames[0].spawns;
    assert_eq!(all.iter().filter(|e| e.x.abs() > 9e5 && e.y.abs() > 9e5).count(), 10);
    assert_eq!(all.iter().filter(|e| e.x.abs() <= 1e4 && e.y.abs() <= 1e4).count(), 99_990);
    assert_eq!(all.iter().filter(|e| e.curve == Some(0)).count(), 49_994);
    let radii = || all.iter().filter_map(|e| Some(e.view?.radius));
    assert!((50.0..51.0).contains(&radii().fold(f32::MAX, f32::min)));
    assert!((149.0..=150.0).contains(&radii().fold(0.0, f32::max)));
    assert_eq!(frames.iter().map(|frame| frame.despawns.len()).sum::<usize>(), 1_998);
}

#[test]
fn towns_keeps_its_pairs() {
    let frames = run(&scaled("towns", 10_000), 600);
    let mut all = frames[0].spawns.clone();
    let at_first = mean_in_view_among(&all);
    for frame in &frames[1..] {
        frame.spawns.iter().for_each(|spawn| all[spawn.index as usize] = *spawn);
        for (index, x, y) in frame.moves.iter() {
            (all[index as usize].x, all[index as usize].y) = (x, y);
        }
    }
    let ratio = mean_in_view_among(&all) / at_first;
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
}

#[test]
fn scaling_keeps_the_density_and_the_share_of_witnesses() {
    for name in ["open-world", "towns"] {
        let full = mean_in_view(&built_in(name));
        for entities in [27_000, 200_000] {
            let scenario = scaled(name, entities);
            assert_eq!(scenario.witnesses, entities / 10);
            let ratio = mean_in_view(&scenario) / full;
            assert!((0.85..1.15).contains(&ratio), "{name} at {entities}: {ratio}");
        }
    }
}

#[test]
fn the_hot_spot_has_a_thousand_still_entities_a_cell_in_fixed_bounds() {
    for cells in [1, 4, 7, 16] {
        let mut scenario = built_in("hot-spot");
        scenario.set_cells(cells).unwrap();
        assert_eq!(scenario.bounds, [-4000.0, -4000.0, 4000.0, 4000.0]);
        let frames = run(&scenario, 2);
        let all = &frames[0].spawns;
        assert_eq!(all.len(), 1000 * cells as usize);
        assert!(all.iter().all(|e| e.load == 0.0005));
        let hot = |e: &&Spawn| [e.x, e.y].iter().all(|v| (2500.0..=3500.0).contains(v));
        let share = all.iter().filter(hot).count() as f64 / all.len() as f64;
        assert!((0.5..0.52).contains(&share), "{share}");
        assert_eq!(frames[1], Default::default());
    }
}

#[test]
fn the_watchtower_sees_fifty_thousand() {
    let mut scenario = built_in("watchtower");
    scenario.witnesses = 1;
    assert!((49_500.0..50_500.0).contains(&mean_in_view(&scenario)));
}

#[test]
fn scaling_past_a_limit_is_refused_and_changes_nothing() {
    let mut scenario = built_in("crowd");
    for (entities, cause) in [(0, "entities"), (u32::MAX, "entities"), (2_000_000, "witnesses")] {
        let error = scenario.set_entities(entities).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(scenario.set_cells(0).is_err() && scenario.set_cells(4097).is_err());
    assert_eq!(scenario, built_in("crowd"));
}

#[test]
fn shard_has_its_players_mounts_creatures_and_projectiles() {
    let (scenario, frames) = (built_in("shard"), run(&built_in("shard"), 12));
    let (all, last) = (&frames[0].spawns, &frames[11]);
    let name = |index: u32| scenario.groups[usize::from(all[index as usize].group)].name.as_deref();
    let players = Vec::from_iter(all.iter().filter(|spawn| spawn.view.is_some()));
    assert_eq!((all.len(), players.len()), (529_220, 2_000));
    assert!(players.iter().all(|it| name(it.index) == Some("players") && it.party.is_some()));
    assert_eq!(players.iter().filter(|it| it.carrier.is_some()).count(), 200);
    assert!([4.0, 8.0, 12.0, 16.0].iter().all(|&z| players.iter().any(|it| it.z == z)));

    let moved = |group| last.moves.indices.iter().filter(|&&it| name(it) == Some(group)).count();
    assert_eq!([moved("props"), moved("players"), last.spawns.len()], [0, 2_000, 200]);
    assert!((6_600..6_750).contains(&moved("creatures")));
}
