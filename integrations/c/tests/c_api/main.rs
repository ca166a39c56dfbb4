//! The C ABI, as programs built by the system's C compiler see it.

#![cfg(target_os = "linux")]

mod bad_arguments;
mod compat;
mod csharp;
mod header;
mod library;
mod same_cells;
mod same_world;
#[path = "../support/mod.rs"]
mod support;
mod transcript;

/// Builds and runs one of the programs beside these files, and gives what it prints.
fn run_program(name: &str) -> String {
    let source = support::package_path("tests/c_api/programs").join(name);
    support::run(&mut support::compile(&source, &[]))
}
