//! Why a trace cannot be read, and what was odd about one that could.

use std::{fmt, io};

use super::{MAX_LINE_BYTES, MAX_LINES};

/// Why a trace was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// The file cannot be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The value of `--columns` or `--step` is malformed.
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

/// Something that the user should know about a trace that was read all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// Bad rows were left out.
    SkippedRows {
        /// How many.
        count: u64,
        /// The first of them.
        first: BadRow,
    },
    /// Rows gave way to a later row with the same time and id.
    DuplicateRows {
        /// How many gave way.
        count: u64,
        /// The lines of one such pair; the second won.
        lines: [u32; 2],
    },
    /// Rows end before the header does, as the last row of a truncated file would.
    ShortRows {
        /// How many.
        count: u64,
        /// The line of the first.
        first_line: u32,
    },
    /// Comments could be rows whose id starts with `#`.
    RowsInComments {
        /// How many.
        count: u64,
        /// The line of the first.
        first_line: u32,
    },
    /// These two ids differ only in letter case or width, or padding zeros, and count as two entities.
    LookalikeIds(String, String),
    /// Times of day lie so far apart that the recording may run past midnight.
    MayCrossMidnight,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = |count: &u64| if *count == 1 { "row" } else { "rows" };
        match self {
            Self::SkippedRows { count, first } => {
                write!(f, "skipped {count} bad {}, the first at {first}", rows(count))
            }
            Self::DuplicateRows { count, lines: [earlier, later] } => write!(
                f,
                "dropped {count} duplicate {} (same time and id; the later wins): \
                 line {later} replaces line {earlier}",
                rows(count)
            ),
            Self::ShortRows { count, first_line } => write!(
                f,
                "read {count} {} with fewer cells than the header, the first on line {first_line}",
                rows(count)
            ),
            Self::RowsInComments { count, first_line } => write!(
                f,
                "took {count} {} starting with # for comments, the first on line {first_line}; \
                 quote ids that start with #",
                rows(count)
            ),
            Self::LookalikeIds(a, b) => write!(
                f,
                "the ids {} and {} look alike, but count as two entities",
                quoted(a),
                quoted(b)
            ),
            Self::MayCrossMidnight => f.write_str(
                "the times have no date and span over 12 hours; \
                 if they pass midnight, the rows are out of order",
            ),
        }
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
