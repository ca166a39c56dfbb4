//! Why a trace cannot be read.

use std::{fmt, io};

/// The longest line that a trace may have.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The most lines that a trace may have.
pub const MAX_LINES: u32 = 1_000_000_000;

/// Why a trace was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// The file cannot be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The value of an option is malformed.
    #[error("{0}")]
    BadOption(String),
    /// The file is not text, or is in an encoding that cannot be told.
    #[error("{0}; save it as CSV, in UTF-8 or in UTF-16 with a byte-order mark")]
    NotText(&'static str),
    /// The line with this number is longer than [`MAX_LINE_BYTES`].
    #[error("line {0} is longer than the limit of {MAX_LINE_BYTES} bytes")]
    LineTooLong(u32),
    /// The file has more than [`MAX_LINES`] lines.
    #[error("the file has more than the limit of {MAX_LINES} lines")]
    TooManyLines,
    /// Memory ran out after this many rows.
    #[error("there is not enough memory for more than {0} rows")]
    OutOfMemory(usize),
    /// The file could be read in more than one way.
    #[error("{0}")]
    Ambiguous(String),
    /// A row cannot be read.
    #[error("{0} (--skip-bad-rows skips such rows)")]
    BadRow(BadRow),
    /// Every row was skipped; this was the first.
    #[error("no row can be read; the first fails at {0}")]
    OnlyBadRows(BadRow),
    /// The file holds no rows.
    #[error("the file has no rows")]
    Empty,
    /// The file holds no rows, but has comments that may be meant as rows.
    #[error("the file has no rows, only comments; quote a first cell that starts with #")]
    OnlyComments,
    /// The trace would run for this many ticks, which is too many.
    #[error("{0} ticks is over the limit of {max}; give a larger --step", max = crate::MAX_TICKS)]
    TooManyTicks(u128),
}

/// A row that cannot be read, and where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BadRow {
    /// The line on which the row starts, from 1.
    pub line: u32,
    /// The column at fault, from 1.
    pub column: usize,
    /// What is wrong there.
    pub problem: String,
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.problem)
    }
}

/// Text from the file as a message shows it: short, and with control characters escaped.
pub(super) fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 48;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
