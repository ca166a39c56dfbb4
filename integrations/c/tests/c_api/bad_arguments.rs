//! Spoils each argument of each function in the header in turn, while the rest stay good.

use std::fs;
use std::path::Path;

use crate::header::{Prototype, header, prototypes};
use crate::support::{compile, package_path, run};

/// The parameters for which null means something.
const NULLABLE: &[(&str, &str)] = &[
    ("wc_cell_set_measured_load", "load"),
    ("wc_world_set_range", "range"),
    ("wc_world_set_kind_range", "range"),
    ("wc_server_set_group", "group"),
];
/// The parameters that hold an enum.
const ENUMS: [&str; 2] = ["outcome", "visibility"];
/// The parameters for which 0 is good, where 1 would be out of range.
const ZEROS: [&str; 3] = ["first_packet", "field", "kind"];

#[derive(PartialEq)]
enum Pointee {
    Object,
    Settings,
    Other,
}

/// What a pointer type leads to.
fn pointee<'a>(header: &str, kind: &'a str) -> Option<(Pointee, &'a str)> {
    let name = kind.strip_suffix('*')?;
    let pointee = if header.contains(&format!("typedef struct {name} {name};")) {
        Pointee::Object
    } else if header.contains(&format!(" {name}_init(")) {
        Pointee::Settings
    } else {
        Pointee::Other
    };
    Some((pointee, name))
}

/// A good argument, and bad ones with the errors that they must give. `fixtures.h` has the names.
fn arguments(
    header: &str,
    function: &Prototype,
    index: usize,
) -> (String, Vec<(String, &'static str)>) {
    let (kind, name) = &function.parameters[index];
    let frees = function.name.ends_with("_free");
    let is_filled = function.parameters.get(index + 1).is_some_and(|(_, next)| next == "size");
    let mut bad = Vec::new();
    let is_tick = function.name.starts_with("wc_client_get") && name == "tick";
    if kind.ends_with('*') && !frees && !is_tick && !NULLABLE.contains(&(&function.name, name)) {
        bad.push(("NULL".to_owned(), "BAD_POINTER"));
    }
    let good = match pointee(header, kind) {
        Some((Pointee::Object, object)) => {
            let other = if object == "wc_map" { "good_wc_world" } else { "good_wc_map" };
            let handles = [format!("freed_{object}"), format!("(void *){other}"), "room".into()];
            bad.extend(handles.map(|handle| (handle, "STALE_HANDLE")));
            format!("good_{object}")
        }
        Some((Pointee::Settings, settings)) if !is_filled => {
            let sizes = ["0".to_owned(), format!("sizeof({settings}) + 8")];
            bad.extend(sizes.map(|size| (format!("claiming({size})"), "STRUCT_SIZE")));
            format!("&good_{settings}")
        }
        Some(_) => "room".to_owned(),
        None if name == "size" => {
            let record = function.parameters[index - 1].0.trim_end_matches('*');
            bad.extend(
                ["- 4", "+ 8"].map(|off| (format!("sizeof({record}) {off}"), "STRUCT_SIZE")),
            );
            format!("sizeof({record})")
        }
        None if kind == "wc_entity_id" || kind == "wc_witness_id" => {
            // These look at a handle later, or only say whether it is good.
            let is_lenient = ["wc_inbox", "wc_world_contains", "wc_server_kind"];
            if !is_lenient.iter().any(|start| function.name.starts_with(start)) {
                bad.push((format!("freed_{kind}"), "STALE_HANDLE"));
            }
            format!("good_{kind}")
        }
        None if kind == "wc_anchor_id" || kind == "wc_region_id" => {
            bad.push((format!("freed_{kind}"), "STALE_HANDLE"));
            format!("good_{kind}")
        }
        None if ENUMS.contains(&name.as_str()) => {
            bad.push(("3".to_owned(), "INVALID_VALUE"));
            "0".to_owned()
        }
        None if ["wc_rect", "wc_chunk", "wc_vec3"].contains(&kind.as_str()) => {
            format!("good_{kind}")
        }
        None if name.ends_with("index")
            || ZEROS.contains(&name.as_str())
            || kind == "wc_curve_id" =>
        {
            "0".to_owned()
        }
        None => "1".to_owned(),
    };
    (good, bad)
}

#[test]
fn every_bad_pointer_handle_size_and_enum_gives_its_error() {
    let header = header();
    let mut calls = Vec::new();
    for function in prototypes() {
        let indices = 0..function.parameters.len();
        let (good, bad): (Vec<_>, Vec<_>) =
            indices.map(|index| arguments(&header, &function, index)).unzip();
        for (index, bad) in bad.into_iter().enumerate() {
            for (argument, error) in bad {
                let mut arguments = good.clone();
                arguments[index] = argument;
                let call = format!("{}({})", function.name, arguments.join(", "));
                calls.push(format!("REFUSED({call}, WC_ERROR_{error});"));
            }
        }
    }
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bad_arguments.c");
    let body = calls.join("\n");
    let program = format!(
        "#include \"fixtures.h\"\nint main(void) {{\nset_up();\n{body}\nreturn finish();\n}}\n"
    );
    fs::write(&source, program).unwrap();

    let programs = package_path("tests/c_api/programs");
    let printed = run(&mut compile(&source, &["-I", programs.to_str().unwrap()]));
    assert_eq!(printed, format!("{} calls refused\n", calls.len()));
    assert!(calls.len() > 1000, "the header gave only {} calls", calls.len());
}
