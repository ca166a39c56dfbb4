//! Building C programs against the libraries that cargo has just made.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) fn package_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Cargo leaves the libraries beside the test or benchmark that needs them.
pub(crate) fn library_dir() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

/// Compiles a C file with `$CC` or `cc`, and links it to the shared library.
pub(crate) fn compile(source: &Path, flags: &[&str]) -> Command {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(source.file_stem().unwrap());
    let mut compiler = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-pthread"]).args(flags);
    compiler.arg("-I").arg(package_path("include")).arg(source).arg("-o").arg(&program);
    compiler.arg("-L").arg(library_dir()).arg("-lworldcell_c");
    run(&mut compiler);

    let mut program = Command::new(program);
    program.env("LD_LIBRARY_PATH", library_dir());
    program
}

/// What a command prints, if it succeeds.
pub(crate) fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{complaints}", output.status);
    String::from_utf8(output.stdout).unwrap()
}
