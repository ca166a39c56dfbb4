//! Runs the command among the samples.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compat/formats/0.1")
}

pub fn worldcell(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_worldcell"));
    command.current_dir(samples()).env_remove("NATS_URL").args(line.split_whitespace());
    command
}

pub struct Run {
    pub summary: Value,
    pub events: Vec<Value>,
}

impl Run {
    #[track_caller]
    pub fn of(line: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let events = folder.path().join("events.jsonl");
        let output = worldcell(line).args(["--json", "--events"]).arg(&events).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        let events = fs::read_to_string(events).unwrap();
        Self {
            summary: serde_json::from_slice(&output.stdout).unwrap(),
            events: events.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        }
    }

    pub fn events_of(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["kind"] == kind).collect()
    }
}

/// Later releases may add keys, and may write 2 as 2.0.
#[track_caller]
pub fn assert_holds(found: &Value, wanted: Value) {
    fn holds(found: &Value, wanted: &Value) -> bool {
        match (found, wanted) {
            (_, Value::Object(keys)) => keys.iter().all(|(key, value)| holds(&found[key], value)),
            (Value::Array(found), Value::Array(wanted)) => {
                found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| holds(a, b))
            }
            (_, Value::Number(number)) => found.as_f64() == number.as_f64(),
            _ => found == wanted,
        }
    }
    assert!(holds(found, &wanted), "{found:#} does not hold {wanted:#}");
}

/// `paths` are keys with spaces between them, and slashes within to go deeper.
#[track_caller]
pub fn assert_has(found: &Value, paths: &str) {
    for path in paths.split_whitespace() {
        assert!(found.pointer(&format!("/{path}")).is_some(), "{found:#} lacks {path}");
    }
}
