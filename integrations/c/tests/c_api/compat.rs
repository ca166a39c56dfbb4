//! The frozen programs in `tests/compat/c`, with today's header. CI also builds each with its own.

use std::fs;
use std::path::PathBuf;

use crate::header::prototypes;
use crate::support::{compile, package_path, run};

fn sources(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(package_path("../../tests/compat/c").join(folder)).unwrap();
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "c")).collect()
}

/// The folders of the second release's programs.
const SECOND: [&str; 2] = ["0.2", "0.2/keys"];

#[test]
fn the_programs_of_the_second_release_pass() {
    for folder in SECOND {
        let (main, others): (Vec<_>, Vec<_>) =
            sources(folder).into_iter().partition(|path| path.ends_with("main.c"));
        let others: Vec<_> = others.iter().map(|path| path.to_str().unwrap()).collect();
        assert!(run(&mut compile(&main[0], &others)).ends_with(" checks passed\n"));
    }
}

#[test]
fn every_function_is_called_by_a_frozen_program() {
    let paths = [sources("."), SECOND.map(sources).concat()].concat();
    let text: String = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let is_called = |name: &String| match name.strip_suffix("_init") {
        Some(settings) if text.contains(&format!("DEFAULTS({settings},")) => true,
        _ => ['(', ','].iter().any(|next| text.contains(&format!("{name}{next}"))),
    };
    let names = prototypes().into_iter().map(|function| function.name);
    assert_eq!(names.filter(|name| !is_called(name)).collect::<Vec<_>>(), [""; 0]);
}
