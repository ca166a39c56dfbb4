//! How rows become ticks.

use worldcell::Rect;
use worldcell_sim::{Frame, Spawn, View};

use crate::{read, story, warnings};

fn story_of(rows: &str, flags: &str) -> String {
    story(&read(format!("time,id,x,y\n{rows}"), flags).unwrap())
}

#[test]
fn an_entity_lives_from_its_first_row_through_its_last() {
    let trace = read("time,id,x,y\n0,a,0,0\n10,b,1,-1\n15,c,2,2\n99,a,3,3\n99,d,4,4", "").unwrap();
    assert_eq!(story(&trace), "+a@0,0 | +b@1,-1 | -b +c@2,2 | -c +d@4,4 a@3,3");
    assert_eq!((trace.entities(), trace.peak_entities()), (4, 2));
    assert_eq!(trace.extent(), Rect::new(0.0, -1.0, 4.0, 4.0));
}

#[test]
fn with_a_step_the_latest_row_wins_and_gaps_are_ticks_too() {
    let rows = "11.9,a,2,2\n10,a,1,1\n16,a,3,3";
    assert_eq!(story_of(rows, "--step 2"), "+a@2,2 |  |  | a@3,3");
}

#[test]
fn steps_are_exact_in_decimal() {
    for late in ["0.3", "3e-1", "2.999999999999999889e-01"] {
        let rows = format!("0,a,0,0\n0.2,a,2,2\n{late},a,3,3");
        assert_eq!(story_of(&rows, "--step 0.1"), "+a@0,0 |  | a@2,2 | a@3,3");
    }
}

#[test]
fn for_dates_the_step_is_in_seconds() {
    let rows = "2023-12-31T23:59:59Z,a,0,0\n2024-01-01T01:00:00+01:00,a,1,1";
    assert_eq!(story_of(rows, "--step 0.5"), "+a@0,0 |  | a@1,1");
}

#[test]
fn a_named_zone_holds_through_a_change_of_the_clocks() {
    let zone = "[America/New_York]";
    let rows = format!("2023-03-12T01:59:58{zone},a,0,0\n2023-03-12T03:00:00{zone},a,1,1");
    assert_eq!(story_of(&rows, "--step 1"), "+a@0,0 |  | a@1,1");
    assert_eq!(
        story_of("2023/3/1 9:00:00 +0100,a,0,0\n2023-03-01T08:00:01Z,a,1,1", "--step 1"),
        "+a@0,0 | a@1,1"
    );
}

#[test]
fn height_and_facing_come_from_their_columns() {
    let text = "t,id,x,y,z,yaw\n0,a,1,2,3,90\n1,b,4,5,6,-45.5\n1,a,7,8,9,180";
    let poses = |flags: &str| {
        let trace = read(text, flags).unwrap();
        let view = Some(View { radius: 1.0, hysteresis: 0.0, budget_bytes: 100 });
        let mut frames = trace.frames(Spawn { view, ..Spawn::default() }, 2);
        let mut frame = Frame::default();
        frames.fill(&mut frame);
        frames.fill(&mut frame);
        let degrees = |[x, y]: [f32; 2]| (y.atan2(x).to_degrees() * 10.0).round() / 10.0;
        let height = frame.heights.first().map_or(0.0, |&(_, z)| z);
        let facing = frame.turns.first().map_or(0.0, |turn| degrees(turn.facing));
        let b = frame.spawns[0];
        (story(&trace), vec![(0, height, facing), (b.index, b.z, degrees(b.facing))])
    };
    let (on_y, on_z) = ("+a@1,2 | +b@4,5 a@7,8".to_owned(), "+a@1,3 | +b@4,6 a@7,9".to_owned());
    assert_eq!(poses(""), (on_y.clone(), vec![(0, 0.0, 0.0), (1, 0.0, 0.0)]));
    for flags in [
        "--height z --facing YAW",
        "--columns 1,2,3,4 --height 5 --facing 6",
        "--columns 1,2,3,4 --height z --facing 6",
    ] {
        assert_eq!(poses(flags), (on_y.clone(), vec![(0, 9.0, 180.0), (1, 6.0, -45.5)]));
    }
    assert_eq!(poses("--height y"), (on_z, vec![(0, 8.0, 0.0), (1, 5.0, 0.0)]));
}

#[test]
fn nanosecond_stamps_stay_apart() {
    let rows = "1700000000000000001,a,0,0\n1700000000000000002,a,1,1";
    assert_eq!(story_of(rows, ""), "+a@0,0 | a@1,1");
}

#[test]
fn the_first_to_appear_are_the_witnesses() {
    let trace = read("time,id,x,y\n1,a,0,0\n0,z,0,0\n0,m,0,0\n0,b,0,0", "").unwrap();
    let view = Some(View { radius: 1.0, hysteresis: 0.0, budget_bytes: 1 });
    let mut frame = Frame::default();
    trace.frames(Spawn { view, ..Spawn::default() }, 2).fill(&mut frame);
    let witnesses = frame.spawns.iter().filter(|spawn| spawn.view.is_some());
    assert_eq!(witnesses.map(|spawn| trace.id(spawn.key).unwrap()).collect::<Vec<_>>(), ["m", "z"]);
}

#[test]
fn what_is_odd_but_readable_gives_a_warning() {
    let cases = [
        ("time,id,x,y\n0,1,1,1\n0,1.0,2,2", "+1@2,2", "line 3 replaces line 2"),
        ("time,id,x,y,z\n0,1,1,1,1\n1,1,2,2", "+1@1,1 | 1@2,2", "fewer cells"),
        ("time,id,x,y\n0,Bo,1,1\n0,bo,2,2", "+Bo@1,1 +bo@2,2", "look alike"),
        ("time,id,x,y\n0,bo,1,1\n0,ｂｏ,2,2", "+bo@1,1 +ｂｏ@2,2", "look alike"),
        ("time,id,x,y\n0,7,1,1\n0,007,2,2", "+7@1,1 +007@2,2", "look alike"),
        ("id,time,x,y\n#1,0,1,1\n2,0,2,2", "+2@2,2", "quote its first cell"),
        ("time,id,x,y\n23:59:59,a,1,1\n00:00:00,a,2,2", "+a@2,2 | a@1,1", "midnight"),
    ];
    for (text, expected, warning) in cases {
        let trace = read(text, "--tick-rate 1").unwrap();
        assert_eq!(story(&trace), expected);
        assert!(matches!(&warnings(&trace)[..], [only] if only.contains(warning)), "{text}");
    }
}
