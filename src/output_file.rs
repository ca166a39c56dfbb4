//! Files that the command writes. Their errors name them, and none can be the input.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use crate::error::{Error, Result};

pub(crate) struct OutputFile {
    name: String,
    writer: BufWriter<Box<dyn Write>>,
}

impl OutputFile {
    /// Creates or empties the file that `flag` names; `-` is standard output.
    pub(crate) fn create(flag: &'static str, path: &Path, input: Option<&Path>) -> Result<Self> {
        if path == "-" {
            return Ok(Self::stdout());
        }
        if input.is_some_and(|input| is_same_file(path, input)) {
            return Err(Error::WouldOverwriteInput { flag, path: path.into() });
        }
        let name = path.display().to_string();
        match File::create(path) {
            Ok(file) => Ok(Self::new(name, file)),
            Err(cause) => Err(Error::Write { target: name, cause }),
        }
    }

    pub(crate) fn stdout() -> Self {
        Self::new("standard output".into(), io::stdout())
    }

    pub(crate) fn stderr() -> Self {
        Self::new("standard error".into(), io::stderr())
    }

    fn new(name: String, writer: impl Write + 'static) -> Self {
        Self { name, writer: BufWriter::with_capacity(1 << 16, Box::new(writer)) }
    }

    pub(crate) fn write_text(&mut self, text: impl Display) -> Result<()> {
        write!(self.writer, "{text}").map_err(|cause| self.error(cause))
    }

    pub(crate) fn write_json_line(&mut self, value: &impl Serialize) -> Result<()> {
        let written = serde_json::to_writer(&mut self.writer, value).map_err(io::Error::from);
        written.and_then(|()| self.writer.write_all(b"\n")).map_err(|cause| self.error(cause))
    }

    /// Dropping flushes too, but would hide a full disk.
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Write { target: self.name.clone(), cause }
    }
}

/// Refuses outputs that cannot be written, or that are the input or each other. It empties no file.
pub(crate) fn check_all(outputs: &[(&'static str, &Path)], input: Option<&Path>) -> Result<()> {
    for (place, &(flag, path)) in outputs.iter().enumerate() {
        if path != "-" && input.is_some_and(|input| is_same_file(path, input)) {
            return Err(Error::WouldOverwriteInput { flag, path: path.into() });
        }
        // Two paths can only be compared once they exist. A pipe is left alone: closing it would end it.
        if path != "-" && !fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            let opened = File::options().append(true).create(true).open(path);
            opened.map_err(|cause| Error::Write { target: path.display().to_string(), cause })?;
        }
        let is_shared = |other: &Path| (path == "-" && other == "-") || is_same_file(path, other);
        if let Some(&(earlier, _)) = outputs[..place].iter().find(|(_, other)| is_shared(other)) {
            return Err(Error::SharedOutput { flags: [earlier, flag], path: path.into() });
        }
    }
    Ok(())
}

/// Sees through symbolic and hard links. Only regular files are opened to compare them: a pipe
/// could block, and has nothing to overwrite.
fn is_same_file(a: &Path, b: &Path) -> bool {
    let is_regular = |path| fs::metadata(path).is_ok_and(|metadata| metadata.is_file());
    is_regular(a) && is_regular(b) && same_file::is_same_file(a, b).unwrap_or(false)
}
