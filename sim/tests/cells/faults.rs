//! The protocol keeps its promises under faults, and the checks notice when it does not.

use worldcell_sim::{FaultCounts, Features, PlantedBug, Promise, run_faults};

#[test]
fn rare_meetings_of_features_keep_every_promise() {
    for seed in [4260, 7125, 10_068, 15_231, 15_706, 35_685, 37_560] {
        run_faults(seed, Features::ALL, None).unwrap_or_else(|violation| panic!("{violation}"));
    }
}

#[test]
fn three_hundred_seeds_keep_every_promise() {
    let mut totals = FaultCounts::default();
    for seed in 0..300 {
        // Shown only on failure, when a panic in the library would not name the seed.
        println!("seed {seed}");
        totals +=
            run_faults(seed, Features::ALL, None).unwrap_or_else(|violation| panic!("{violation}"));
    }
    let FaultCounts { handoffs, deaths, retirements, takeovers, restored, lost, .. } = totals;
    assert!(handoffs > 10_000 && restored > 1000 && lost > 0, "too little happened: {totals:?}");
    assert!(deaths.min(retirements).min(takeovers) > 100, "too little happened: {totals:?}");
    let rarest = totals.reused_keys.min(totals.travelled_baselines);
    assert!(rarest > 1000, "too little happened: {totals:?}");
}

#[test]
fn a_seed_repeats_its_run() {
    assert_eq!(run_faults(7, Features::ALL, None), run_faults(7, Features::ALL, None));
    assert_ne!(run_faults(7, Features::ALL, None), run_faults(8, Features::ALL, None));
}

#[test]
fn every_planted_bug_is_caught_by_the_check_that_is_meant_for_it() {
    for (bug, promise) in [
        (PlantedBug::ActWithoutLease, Promise::OneOwner),
        (PlantedBug::DeclareDeadEarly, Promise::OneOwner),
        (PlantedBug::LoseInSilence, Promise::NothingLost),
        (PlantedBug::DeliverTwice, Promise::IntactDelivery),
        (PlantedBug::PretendToStore, Promise::NothingLost),
        (PlantedBug::RestoreFirstCheckpoint, Promise::NothingRevived),
        (PlantedBug::ForgetArrival, Promise::NothingLost),
        (PlantedBug::ForgetView, Promise::SteadyViews),
        (PlantedBug::ForgetPairRules, Promise::LastingRules),
        (PlantedBug::ForgetViewpoints, Promise::LastingRules),
        (PlantedBug::ForgetParent, Promise::LastingRules),
        (PlantedBug::AcknowledgeEverything, Promise::UsablePackets),
        (PlantedBug::HandOverStaleState, Promise::IntactDelivery),
        (PlantedBug::NeverHeal, Promise::Convergence),
    ] {
        let mut violations =
            (0..300).filter_map(|seed| run_faults(seed, Features::ALL, Some(bug)).err());
        let is_due_to_bug = |seed| run_faults(seed, Features::ALL, None).is_ok();
        let caught = violations.find(|it| it.promise == promise && is_due_to_bug(it.seed));
        let violation = caught.unwrap_or_else(|| panic!("{bug:?} never broke {promise:?}"));
        assert!(violation.to_string().starts_with(&format!("seed {},", violation.seed)));
    }
}
