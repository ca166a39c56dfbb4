//! The shared library as a whole: its symbols, its objects and its threads.

use std::collections::BTreeSet;
use std::process::Command;

use crate::header::prototypes;
use crate::run_program;
use crate::support::{library_dir, run};

fn dynamic_symbols(which: &str) -> BTreeSet<String> {
    let library = library_dir().join("libworldcell_c.so");
    let listing = run(Command::new("nm").args(["--dynamic", "--portability", which]).arg(library));
    listing.lines().map(|line| line.split([' ', '@']).next().unwrap().to_owned()).collect()
}

#[test]
fn it_exports_the_headers_functions_and_nothing_else() {
    let declared: BTreeSet<_> = prototypes().into_iter().map(|function| function.name).collect();
    assert!(declared.iter().all(|name| name.starts_with("wc_")));
    assert_eq!(dynamic_symbols("--defined-only"), declared);
}

#[test]
fn its_memory_comes_from_the_hosts_malloc() {
    assert_eq!(run_program("allocations.c"), "a warm tick allocates 0 times\n");
}

#[test]
fn objects_can_be_shared_between_threads_as_the_header_says() {
    assert_eq!(run_program("threads.c"), "8000 entities, and every item read once\n");
}

#[test]
fn objects_are_limited_and_no_handle_comes_back() {
    assert_eq!(run_program("objects.c"), "262144 objects exist, which is the limit\n");
}
