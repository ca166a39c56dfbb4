//! Where `cluster` and `census` write their events and their summary.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::arguments::ReportFlags;
use crate::error::Result;
use crate::output_file::OutputFile;

pub(super) fn open_events(flags: &ReportFlags, input: Option<&Path>) -> Result<Option<OutputFile>> {
    flags.events.as_ref().map(|path| OutputFile::create("--events", path, input)).transpose()
}

/// Text makes way for events on standard output.
pub(super) fn print(summary: &(impl Serialize + fmt::Display), flags: &ReportFlags) -> Result<()> {
    let is_crowded = !flags.json && flags.events.as_deref().is_some_and(|path| path == "-");
    let mut out = if is_crowded { OutputFile::stderr() } else { OutputFile::stdout() };
    if flags.json { out.write_json_line(summary) } else { out.write_text(summary) }?;
    out.flush()
}
