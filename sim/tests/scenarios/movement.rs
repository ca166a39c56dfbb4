use std::collections::HashSet;

use worldcell_sim::Scenario;

use crate::{built_in, run, scaled};

#[test]
fn everyone_moves_one_unit_a_tick_and_bounces_off_the_walls() {
    let frames = run(&scaled("crowd", 500), 200);
    let (mut steps, mut bounces) = (0, 0);
    for pair in frames[1..].windows(2) {
        assert_eq!(pair[1].moves.iter().len(), 500);
        for ((_, x0, y0), (_, x, y)) in pair[0].moves.iter().zip(pair[1].moves.iter()) {
            assert!(x.abs() <= 17.5 && y.abs() <= 17.5);
            steps += 1;
            if ((x - x0).hypot(y - y0) - 1.0).abs() > 1e-4 {
                assert!(x.abs().max(y.abs()) > 16.5, "a short step away from the walls");
                bounces += 1;
            }
        }
    }
    assert!(bounces > steps / 100 && bounces < steps / 10, "{bounces} of {steps}");
}

#[test]
fn a_frame_names_an_entity_once_and_keys_are_never_reused() {
    let mut keys = HashSet::new();
    let mut alive = vec![None; 5_000];
    for frame in run(&scaled("demo", 5_000), 50) {
        for despawn in &frame.despawns {
            assert_eq!(alive[despawn.index as usize].take(), Some(despawn.key));
        }
        for spawn in &frame.spawns {
            assert_eq!(alive[spawn.index as usize].replace(spawn.key), None);
            assert!(keys.insert(spawn.key));
        }
        let mut named = HashSet::new();
        assert!(frame.spawns.iter().all(|spawn| named.insert(spawn.index)));
        assert!(frame.teleports.iter().all(|teleport| named.insert(teleport.index)));
        assert!(frame.moves.indices.iter().all(|&index| named.insert(index)));
    }
    assert!(keys.len() > 5_000);
}

#[test]
fn shares_that_move_and_teleport_are_exact() {
    let second = |name| run(&scaled(name, 1_000), 2).remove(1);
    assert_eq!(second("tenth-moving").moves.iter().len(), 100);
    assert_eq!(second("still").moves.iter().len(), 0);
    let frame = second("teleports");
    assert_eq!((frame.teleports.len(), frame.moves.iter().len()), (10, 990));
}

#[test]
fn a_drifting_group_keeps_its_shape_and_stays_in_bounds() {
    let frames = run(&scaled("drifting-hot-spot", 100), 4_000);
    for (index, x, y) in frames[100].moves.iter() {
        let start = frames[0].spawns[index as usize];
        assert!((x - start.x + 400.0).abs() < 0.01 && (y - start.y + 300.0).abs() < 0.01);
    }
    assert_eq!(frames[100].moves.iter().len(), 50);
    assert!(frames.iter().flat_map(|f| f.moves.iter()).all(|(_, x, y)| x.min(y) >= -4000.0));
}

#[test]
fn extreme_settings_stay_inside_the_walls() {
    let text = "version = 1\nbounds = [-1e7, 5, 1e7, 5]\n[interest]\nupdate_bytes = [0, 4294967295]
        [[groups]]\nentities = 20\nspeed = 3e7\ntowns = 3\nsigma = 3e7\nrespawns = 0.25
        [[groups]]\nentities = 3\nrespawns = 0.5\nteleports = 0.5\n[[groups]]";
    for frame in run(&Scenario::read(text.as_bytes()).unwrap(), 20) {
        assert!(frame.moves.iter().all(|(_, x, y)| x.abs() <= 1e7 && y == 5.0));
        assert!(frame.spawns.iter().all(|spawn| spawn.x.abs() <= 1e7 && spawn.y == 5.0));
    }
}

#[test]
fn the_seed_changes_the_movement_and_the_witness_count_does_not() {
    let mut scenario = built_in("small-game");
    let original = run(&scenario, 3).remove(2);
    scenario.witnesses = 3;
    assert_eq!(run(&scenario, 3)[2], original);
    scenario.seed += 1;
    assert_ne!(run(&scenario, 3)[2], original);
}

/// Digests of runs are compared between machines and releases, so the frames must not shift.
#[test]
fn generation_is_pinned_bit_for_bit() {
    let mut scenario = scaled("towns", 2_000);
    scenario.groups[0].roam = None;
    let last = run(&scenario, 30).remove(29);
    let bits = last.moves.xs.iter().chain(&last.moves.ys).map(|value| u64::from(value.to_bits()));
    assert_eq!(
        bits.fold(0, |hash: u64, bits| hash.wrapping_mul(1_000_003) ^ bits),
        3_190_233_078_919_911_241
    );
}
