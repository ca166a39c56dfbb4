//! Public recordings, from the folder that `WORLDCELL_TRACES` names.

use std::path::PathBuf;

use worldcell_sim::Trace;

use crate::{options, warnings};

fn open(name: &str, flags: &str) -> Trace {
    let folder = std::env::var_os("WORLDCELL_TRACES").expect("WORLDCELL_TRACES is not set");
    Trace::open(PathBuf::from(folder).join(name), &options(flags)).unwrap()
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_clean_recordings_read_without_warnings() {
    let recordings = [
        ("juelich_bottleneck_ao300.txt", "", 348, 959),
        ("ucy_students001.txt", "--columns 1,2,3,4", 415, 444),
        ("football_real_barcelona.csv", "", 22, 289),
    ];
    for (name, flags, entities, ticks) in recordings {
        let trace = open(name, flags);
        assert_eq!((trace.entities(), trace.ticks(), warnings(&trace)), (entities, ticks, vec![]));
    }
    assert_eq!(open(recordings[0].0, "").peak_entities(), 224);
}

#[test]
#[ignore = "needs WORLDCELL_TRACES"]
fn the_game_log_gives_one_player_and_no_events() {
    let trace = open("fallout_nv_player103.csv", "--columns 3,2,4,5 --skip-bad-rows");
    assert_eq!((trace.entities(), trace.id(0), trace.ticks()), (1, Some("103"), 6400));
    assert!(warnings(&trace)[0].starts_with("skipped 205 bad rows, the first at line 6,"));
}
