//! What was odd about a trace that could be read.

use std::fmt;
use std::ops::RangeInclusive;

use super::error::{BadRow, quoted};

/// What a run assumes without `--tick-rate`, and what that flag takes.
pub(super) const DEFAULT_TICK_RATE: f64 = 10.0;
const TICK_RATES: RangeInclusive<f64> = 0.001..=1e6;

/// Something that the user should know about a trace that was read all the same.
#[derive(Clone, Debug, PartialEq)]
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
    /// Comments could be rows whose first cell starts with `#`.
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
    /// No id has a second row, as when the column numbers the rows.
    OneRowEach {
        /// The id's column.
        column: String,
    },
    /// The positions seem to be longitudes and latitudes.
    Degrees,
    /// The column read as y hardly varies, while an unread z does.
    YMayBeHeight {
        /// The column read as y, and the length of its range.
        y: (String, f32),
        /// The same of z.
        z: (String, f32),
    },
    /// Every facing lies within a turn of radians.
    FacingMayBeRadians,
    /// A few rows lie far from all the others.
    StrayRows {
        /// How many.
        count: u64,
        /// The line of the first.
        first_line: u32,
    },
    /// The times imply another tick rate than the default, and none was chosen.
    TickRate {
        /// The mean length of a tick.
        seconds: f64,
        /// Whether the ticks are of about one length.
        is_even: bool,
    },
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
                "left out {count} {} starting with #, as comments, the first on line {first_line}; \
                 to keep such a row, quote its first cell",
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
            Self::OneRowEach { column } => write!(
                f,
                "every id has one row, so nothing moves; if column {} numbers the rows, \
                 choose another id with --columns TIME,ID,X,Y",
                quoted(column)
            ),
            Self::Degrees => f.write_str(
                "the positions look like degrees of longitude and latitude, which are taken as \
                 flat, so east-west distances come out too long; project them to metres first",
            ),
            Self::YMayBeHeight { y: (y, y_range), z: (z, z_range) } => write!(
                f,
                "{y} hardly varies (by {y_range}) while {z}, which is not read, varies by \
                 {z_range}; if {y} is the height, put {z} last in --columns TIME,ID,X,Y, \
                 and give --height to use the height too",
                y = quoted(y),
                z = quoted(z)
            ),
            Self::FacingMayBeRadians => f.write_str(
                "every facing is within ±6.3, as radians would be; --facing reads degrees",
            ),
            Self::StrayRows { count, first_line } => write!(
                f,
                "found {count} {} far from all the others, the first on line {first_line}; \
                 such rows are played, but do not count towards the default radius and bounds",
                rows(count)
            ),
            Self::TickRate { seconds, is_even } => {
                let short = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
                let (length, rate) = (short(*seconds), short(seconds.recip()));
                let mean = if *is_even { "" } else { " on average, and uneven without --step" };
                write!(f, "the trace's ticks are {length} s long{mean}, ")?;
                write!(f, "but figures in seconds assume {DEFAULT_TICK_RATE} Hz; ")?;
                match TICK_RATES.contains(&rate) {
                    true => write!(f, "give --tick-rate {rate}"),
                    false => write!(f, "give a --step and a --tick-rate to match"),
                }
            }
        }
    }
}
