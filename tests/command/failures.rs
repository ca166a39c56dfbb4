//! Whatever goes wrong, the command ends with one plain message and harms nothing.

use std::io::Read;
use std::process::Stdio;

use crate::support::{Folder, dancers};

#[test]
fn a_malformed_flag_is_a_usage_error_that_names_it() {
    let flags = [
        "--radius -1",
        "--radius NaN",
        "--radius 1e30",
        "--hysteresis inf",
        "--curve 0,5",
        "--curve -1,5",
        "--curve 1",
        "--budget -5",
        "--loss 1.5",
        "--latency 99999999",
        "--cells 0",
        "--cells 4000000000",
        "--bounds 1,2,3",
        "--bounds 5,0,-5,1",
        "--bounds -1e9,0,0,1",
        "--balance-every 0",
        "--entity-load -1",
        "--tick-rate 0",
        "--threads 0",
        "--simd neon",
        "--step 0",
        "--columns 1,2,3",
        "--report -",
        "--wat",
    ];
    let folder = Folder::with_trace("0,a,0,0");
    for flag in flags {
        folder.fails(&format!("replay trace.csv {flag}"), 2, flag.split(' ').next().unwrap());
    }
}

#[test]
fn a_setting_that_cannot_run_is_refused_with_its_cause() {
    let cases = [
        ("replay missing.csv", "missing.csv"),
        ("replay .", ".: "),
        ("replay trace.csv --step 1e-12", "larger --step"),
        ("replay trace.csv --warmup 60", "60 ticks"),
        ("replay trace.csv --window 0", "window"),
        ("replay trace.csv --threads 4000000000", "threads"),
        ("replay trace.csv --chunk-size 0", "chunk size"),
        ("replay trace.csv --chunk-size 1e-30", "chunk size"),
        ("replay trace.csv --load-radius 1000000 --unload-radius 1000000", "radius"),
        ("replay trace.csv --load-radius 3 --unload-radius 2", "unload radius"),
        ("replay trace.csv --cells 2 --radius 10 --ghost-distance 5", "ghost distance"),
        ("replay trace.csv --events nowhere/events", "cannot write to nowhere/events"),
        ("replay trace.csv --report nowhere/page", "cannot write to nowhere/page"),
        ("replay trace.csv --events new --report ./new", "both name"),
        ("replay trace.csv --ticks 0 --report page", "at least one tick"),
        ("simulate --hold-cells --chunk-size 0.01", "chunks"),
        ("replay trace.csv --cells 1025", "limit of 1024"),
        ("simulate sparse --cells 64 --radius 2e7", "about 6300000 ghosts"),
        ("simulate citadel", "open-world, crowd"),
        ("simulate trace.csv", "use `worldcell replay`"),
        ("simulate missing.toml", "missing.toml"),
        ("simulate typo.toml", "typo.toml: line 2: unknown"),
        ("simulate --entities 4000000000", "entities"),
        ("simulate --ticks 100000001", "100 million"),
        ("simulate --ticks 18446744073709551615 --warmup 9", "100 million"),
    ];
    let folder = Folder::with_trace(&dancers());
    folder.write("typo.toml", "version = 1\ntocks = 4\n");
    for (line, cause) in cases {
        folder.fails(line, 1, cause);
    }
}

#[test]
fn a_refused_run_leaves_an_old_output_alone() {
    let folder = Folder::with_trace("0,a,0,0");
    folder.write("bad.csv", "time,id,x,y\n0,a,0,0\n1,a,east,0");
    folder.write("old", "results");
    folder.fails("replay bad.csv --events old", 1, "bad.csv: line 3, column 3");
    folder.fails("replay trace.csv --window -1 --events old", 1, "window");
    folder.fails("replay bad.csv --report old", 1, "bad.csv: line 3, column 3");
    folder.fails("replay trace.csv --events old --report old", 1, "both name");
    folder.fails("replay trace.csv --events old --report trace.csv", 1, "overwrite the input");
    folder.fails("replay trace.csv --events old --report nowhere/page", 1, "nowhere/page");
    assert_eq!(folder.read("old"), "results");
}

#[test]
fn an_output_never_overwrites_the_input() {
    let folder = Folder::with_trace("0,a,0,0");
    folder.write("world.toml", "version = 1\n[[groups]]\nentities = 1\n");
    for (command, input) in [("replay", "trace.csv"), ("simulate", "world.toml")] {
        let before = folder.read(input);
        let mut outputs = vec![input.to_owned(), format!("./{input}"), format!("hard-{input}")];
        std::fs::hard_link(folder.path(input), folder.path(&outputs[2])).unwrap();
        #[cfg(unix)]
        {
            outputs.push(format!("soft-{input}"));
            std::os::unix::fs::symlink(input, folder.path(&outputs[3])).unwrap();
        }
        for output in outputs {
            for flag in ["--events", "--report"] {
                for (read, written) in [(input, &*output), (&*output, input)] {
                    let line = format!("{command} {read} {flag} {written}");
                    folder.fails(&line, 1, "overwrite the input");
                }
            }
        }
        assert_eq!(folder.read(input), before);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new();
    let mut command = folder.command("simulate crowd --entities 100 --ticks 99000000 --events -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_however_little_is_written() {
    let folder = Folder::with_trace("0,a,0,0\n0,b,0,0\n0,b,0,0");
    let full = || std::fs::File::create("/dev/full").unwrap();
    for line in ["simulate crowd --entities 2 --warmup 0", "simulate crowd --entities 100"] {
        folder.fails(&format!("{line} --events /dev/full"), 1, "cannot write to /dev/full");
        folder.fails(&format!("{line} --report /dev/full"), 1, "cannot write to /dev/full");
        let output = folder.command(line).stdout(full()).output().unwrap();
        crate::support::assert_failure(output, 1, "cannot write to standard output");
    }
    // Nor does a warning that cannot be shown stop the run.
    assert!(folder.command("replay trace.csv").stderr(full()).output().unwrap().status.success());
}
