use std::io;

use worldcell_sim::Scenario;

const CLEAN: &str = "version = 1\nname = \"Zürich\"\n\n[[groups]]\nentities = 10\n";

fn refusal(file: impl io::Read) -> String {
    Scenario::read(file).unwrap_err().to_string()
}

#[test]
fn every_encoding_and_line_end_reads_the_same() {
    let expected = Scenario::read(CLEAN.as_bytes()).unwrap();
    assert_eq!((expected.name.as_str(), expected.entities()), ("Zürich", 10));
    for line_end in ["\n", "\r\n", "\r"] {
        let marked = format!("\u{feff}{}", CLEAN.replace('\n', line_end));
        for bytes in [
            marked.as_bytes().to_vec(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(Scenario::read(&bytes[..]).unwrap(), expected);
        }
    }
}

#[test]
fn other_bytes_are_refused_with_the_cause() {
    let unmarked: Vec<u8> = "version = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&unmarked[..], b"name = \"Z\xfcrich\"", b"\xff\xfev"] {
        assert!(refusal(bytes).contains("UTF-8"));
    }
    assert!(refusal(io::repeat(b'#')).contains("1 MiB"));
}

#[test]
fn an_unknown_key_is_named_with_its_line() {
    for (text, start) in [
        ("version = 1\n\ntiks = 3", "line 3: unknown key `tiks`"),
        ("version = 1\r\n[interest]\r\n\r\nradios = 3", "line 4: unknown key `radios`"),
        ("version = 1\n[[groups]]\n[[groups]]\nspeed = 1\nsped = 2", "line 5: unknown key `sped`"),
        ("version = 1\n[cels]\ncount = 2", "line 2: unknown key `cels`"),
        ("version = 1\n[interest]\nradius = \"far\"", "line 3: expected a number"),
        ("version = 1\nticks = -1", "line 2: "),
        ("version = 1\nbounds = [0, 0, 0, 9, 9, 9]", "line 2: "),
        ("version = 1\n[[groups]]\ntowns_at = [[1, 2, 3]]", "line 3: "),
        ("version = 1\n[interest]\nradius = [1, 2, 3]", "line 3: "),
        ("version = 1\nticks 5", "line 2: "),
    ] {
        let error = refusal(text.as_bytes());
        assert!(error.starts_with(start), "{text}: {error}");
    }
}

#[test]
fn the_version_is_checked_before_the_keys() {
    assert!(refusal(&b"version = 3\nheight = 5"[..]).contains("has version 3"));
    let unversioned = CLEAN.replace("version = 1", "");
    assert_eq!(Scenario::read(unversioned.as_bytes()).unwrap().entities(), 10);
}

#[test]
fn a_value_out_of_range_is_refused_by_its_key() {
    for (top, group, cause) in [
        ("ticks = 100_000_001", "", "ticks"),
        ("tick_rate = 0", "", "tick_rate"),
        ("bounds = [5, 0, 0, 5]", "", "bounds"),
        ("bounds = [0, 0, inf, 5]", "", "bounds"),
        ("interest.radius = [9, 3]", "", "interest.radius"),
        ("interest.hysteresis = nan", "", "interest.hysteresis"),
        ("cells.count = 4_000_000_000", "", "cells"),
        ("cells.balance_every = 0", "", "balance_every"),
        ("curves = [{ name = \"default\", min = 1, max = 2 }]", "", "curve's name"),
        ("", "entities = 4_000_000_000", "number of entities"),
        ("", "entities = 2_000_000", "witnesses"),
        ("", "towns = 4_000_000_000", "towns of group 2"),
        ("", "towns_at = [[5000, 0]]", "towns_at of group 2"),
        ("", "speed = -1", "speed of group 2"),
        ("", "moving = 10", "moving of group 2"),
        ("", "teleports = 0.6\nrespawns = 0.6", "teleports plus respawns"),
        ("", "drift = [1, 0]", "room to drift"),
        ("link.loss = 2", "", "link.loss"),
        ("interest.cone = [0, 9]", "", "angle of interest.cone"),
        ("", "height = nan", "height of group 2"),
        ("", "required_layers = [32]", "required_layers of group 2"),
        ("", "attached_to = \"horses\"", "the name of an earlier group"),
        ("", "viewpoints = [{}, {}, {}, {}, {}, {}, {}, {}, {}]", "number of viewpoints"),
        ("", "lifetime_ticks = 5\nrespawns = 0.1", "left out with lifetime_ticks"),
        ("", "curves = [\"far\"]", "\"far\""),
    ] {
        let text = format!("version = 1\n{top}\n[[groups]]\nentities = 5\n[[groups]]\n{group}");
        let error = refusal(text.as_bytes());
        assert!(error.contains(cause), "{text}: {error}");
    }
    assert!(refusal(&b"version = 1"[..]).contains("[[groups]]"));
}
