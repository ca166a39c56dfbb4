//! Times, held as exact decimals: 0.3 is in tick 3 of `--step 0.1`, and nanosecond stamps that a
//! double would merge stay apart.

use std::borrow::Cow;
use std::str::FromStr;

use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset};
use jiff::{SignedDuration, civil};

use super::error::TraceError;
use super::number::Number;

const DECIMALS: i32 = 18;
const UNITS_PER_NANOSECOND: i128 = 1_000_000_000;
pub(super) const UNITS_PER_SECOND: i128 = 10_i128.pow(DECIMALS as u32);

/// Any 64-bit count fits, and the difference of two times cannot overflow.
const MAX_UNITS: i128 = 50_000_000_000_000_000_000 * UNITS_PER_SECOND;

/// How a time is written. Times of different kinds cannot be put in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeKind {
    Number,
    Instant,
    LocalDate,
    TimeOfDay,
}

impl TimeKind {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Instant => "a date with a UTC offset or a zone",
            Self::LocalDate => "a date without a UTC offset",
            Self::TimeOfDay => "a time of day",
        }
    }
}

pub(super) fn from_number(number: Number<'_>) -> Option<i128> {
    number.scaled(DECIMALS).filter(|units| units.abs() <= MAX_UNITS)
}

/// Why text is not a date or a time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DateFault {
    Malformed,
    UnknownZone,
    /// The zone's clocks skipped this time, or passed it twice.
    ClockChange,
}

/// Reads ISO 8601 and its close kin, as units since 1970 or since midnight.
pub(super) fn from_date(text: &str) -> Result<(TimeKind, i128), DateFault> {
    let units = |since: SignedDuration| since.as_nanos() * UNITS_PER_NANOSECOND;
    if let [_, b':', _, _, b':', ..] | [_, _, b':', _, _, b':', ..] = text.as_bytes() {
        // jiff would drop an offset unseen.
        let plain = text.bytes().all(|byte| byte.is_ascii_digit() || b":.,".contains(&byte));
        let time = with_two_digit_hour(text).parse::<civil::Time>().ok().filter(|_| plain);
        let since_midnight = time.ok_or(DateFault::Malformed)?.duration_since(civil::Time::MIN);
        return Ok((TimeKind::TimeOfDay, units(since_midnight)));
    }
    let (text, says_utc) = text.strip_suffix(" UTC").map_or((text, false), |text| (text, true));
    let respelled;
    let pieces = match Pieces::parse(text) {
        Ok(pieces) => pieces,
        Err(_) => {
            respelled = as_iso_8601(text).ok_or(DateFault::Malformed)?;
            Pieces::parse(&respelled).map_err(|_| DateFault::Malformed)?
        }
    };
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => Some(offset),
        None => match pieces.to_time_zone().map_err(|_| DateFault::UnknownZone)? {
            None => says_utc.then_some(Offset::UTC),
            Some(zone) => match zone.to_ambiguous_timestamp(local).offset() {
                AmbiguousOffset::Unambiguous { offset } => Some(offset),
                _ => return Err(DateFault::ClockChange),
            },
        },
    };
    let local = units(local.duration_since(civil::date(1970, 1, 1).into()));
    Ok(match offset {
        Some(offset) => {
            (TimeKind::Instant, local - i128::from(offset.seconds()) * UNITS_PER_SECOND)
        }
        None => (TimeKind::LocalDate, local),
    })
}

/// Respells a date that starts with its year, such as `2024/3/4 9:05 +0100`. Nobody writes the
/// day before the month there, so it is not ambiguous.
fn as_iso_8601(text: &str) -> Option<String> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let mut parts = date.split(['-', '/', '.']);
    let (year, month, day) = (parts.next()?, parts.next()?, parts.next()?);
    let time = with_two_digit_hour(time).replace(" +", "+").replace(" -", "-");
    (year.len() == 4 && parts.next().is_none())
        .then(|| format!("{year}-{month:0>2}-{day:0>2}T{time}"))
}

fn with_two_digit_hour(time: &str) -> Cow<'_, str> {
    match time.as_bytes() {
        [_, b':', ..] => Cow::Owned(format!("0{time}")),
        _ => Cow::Borrowed(time),
    }
}

/// The length of a tick in the trace's own unit of time, or in seconds for dates.
/// Parse it from a positive number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// 0 stands for a step too small to hold, which makes too many ticks of any two times.
    units: i128,
}

impl Step {
    pub(super) fn units(self) -> i128 {
        self.units
    }

    pub(super) fn ticks_in(self, span_units: i128) -> u128 {
        match span_units {
            0 => 0,
            _ => span_units.checked_div(self.units).map_or(u128::MAX, |ticks| ticks as u128),
        }
    }
}

impl FromStr for Step {
    type Err = TraceError;

    fn from_str(text: &str) -> Result<Self, TraceError> {
        let positive = text.trim().parse::<f64>().is_ok_and(|step| step > 0.0);
        let units = Number::parse(text.trim()).filter(|_| positive).and_then(from_number);
        let refusal = || TraceError::BadOption("a step is a number above 0, up to 5e19".to_owned());
        units.map(|units| Self { units }).ok_or_else(refusal)
    }
}
