//! Running the command in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

/// What a successful run wrote.
pub(crate) struct Outcome {
    pub(crate) summary: Value,
    pub(crate) events: Vec<Value>,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds these rows, under a header, as `trace.csv`.
    pub(crate) fn with_trace(rows: &str) -> Self {
        let folder = Self::new();
        folder.write("trace.csv", &format!("time,id,x,y\n{rows}"));
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_worldcell"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Standard output and standard error of a run that must succeed.
    #[track_caller]
    pub(crate) fn text(&self, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{line}: {status}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub(crate) fn summary(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json")).0).unwrap()
    }

    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> Outcome {
        let summary = self.summary(&format!("{line} --events events.jsonl"));
        let events = self.read("events.jsonl");
        let events = events.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Outcome { summary, events }
    }

    #[track_caller]
    pub(crate) fn fails(&self, line: &str, status: i32, cause: &str) {
        assert_failure(self.command(line).output().unwrap(), status, cause);
    }
}

#[track_caller]
pub(crate) fn assert_failure(output: Output, status: i32, cause: &str) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{cause}: {message}");
    assert!(message.starts_with("error: ") && message.contains(cause), "{cause}: {message}");
    assert!(output.stdout.is_empty() && (status == 2 || message.lines().count() == 1), "{message}");
}

impl Outcome {
    pub(crate) fn records(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |record| record["kind"] == kind)
    }
}

#[track_caller]
pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Forty entities that circle, come and go in a square of side 100, for 60 ticks.
pub(crate) fn dancers() -> String {
    let row = |(tick, id): (u32, u32)| {
        let angle = f64::from(id) + f64::from(tick * (1 + id % 5)) / 40.0;
        let (x, y) = (angle.cos() * f64::from(10 + id), (1.3 * angle).sin() * f64::from(50 - id));
        format!("{tick},d{id},{x:.2},{y:.2}\n")
    };
    let lifetime = |id: u32| (id % 7 * 2..60 - id % 4 * 5).map(move |tick| (tick, id));
    (0..40).flat_map(lifetime).map(row).collect()
}
