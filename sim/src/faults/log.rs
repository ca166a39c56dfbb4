//! Prints what happens to some keys, to explain a failing seed: `WORLDCELL_LOG_KEYS=7,19`.

use std::fmt;

use worldcell::CellId;

#[derive(Debug)]
pub(super) struct Log(Vec<u64>);

impl Log {
    pub(super) fn from_environment() -> Self {
        let keys = std::env::var("WORLDCELL_LOG_KEYS").unwrap_or_default();
        let keys = keys.split_terminator(',').map(str::parse).collect::<Result<_, _>>();
        Self(keys.expect("WORLDCELL_LOG_KEYS must be numbers between commas"))
    }

    pub(super) fn is_on(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn about_key(&self, key: u64, (tick, cell): (u32, CellId), what: fmt::Arguments) {
        if self.0.contains(&key) {
            eprintln!("tick {tick}, cell {cell}, key {key}: {what}");
        }
    }

    pub(super) fn about_space(&self, tick: u32, what: fmt::Arguments) {
        if self.is_on() {
            eprintln!("tick {tick}: {what}");
        }
    }
}
