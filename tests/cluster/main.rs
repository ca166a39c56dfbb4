//! The cluster commands and `worldcell-nats`, against a real `nats-server` and real processes.
//!
//! The harness is our own for two reasons. A test whose programs are not installed must show as
//! ignored, and these tests mostly wait for leases, so many more can run at once than there are cores.

mod access;
mod accounts;
mod faults;
mod game;
mod launcher;
mod library;
mod logins;
mod nodes;
mod relay;
mod server;
mod space;
mod support;

use libtest_mimic::{Arguments, Trial};

const TESTS_AT_ONCE: usize = 10;

/// The tests of a module that need the same programs. One that is not listed is dead code.
macro_rules! trials {
    (needing $programs:expr; $($test:ident),+ $(,)?) => {
        $crate::trials_needing(&$programs, module_path!(), &[$((stringify!($test), $test)),+])
    };
}
use trials;

fn trials_needing(programs: &[&str], module: &str, tests: &[(&str, fn())]) -> Vec<Trial> {
    let module = module.trim_start_matches("cluster::");
    let missing = programs.iter().find(|program| !support::is_installed(program));
    if let Some(program) = missing {
        eprintln!("{program} is not installed: skipping {} of the {module} tests", tests.len());
    }
    let trial = |&(name, test): &(&str, fn())| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(format!("{module}::{name}"), run).with_ignored_flag(missing.is_some())
    };
    tests.iter().map(trial).collect()
}

fn main() {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(TESTS_AT_ONCE);
    let modules = [
        nodes::trials(),
        faults::trials(),
        launcher::trials(),
        library::trials(),
        relay::trials(),
        accounts::trials(),
        logins::trials(),
        access::trials(),
    ];
    libtest_mimic::run(&arguments, modules.into_iter().flatten().collect()).exit();
}
