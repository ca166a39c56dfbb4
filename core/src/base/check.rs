//! Checks of the host's input. Each gives the value back, or an error that names it.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_COORDINATE, MAX_DISTANCE};

/// NaN is in no range, so it is always refused.
#[inline]
pub(crate) fn within(
    name: &'static str,
    value: f32,
    range: RangeInclusive<f32>,
    expected: &'static str,
) -> Result<f32> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(Error::invalid(name, as_typed(value), expected))
    }
}

/// Widens through the shortest decimal form, so that a message shows 0.1, not 0.10000000149.
#[cold]
fn as_typed(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

#[inline]
pub(crate) fn coordinate(name: &'static str, value: f32) -> Result<f32> {
    within(name, value, -MAX_COORDINATE..=MAX_COORDINATE, "a number within ±1e7")
}

#[inline]
pub(crate) fn position(x: f32, y: f32) -> Result<()> {
    coordinate("x", x)?;
    coordinate("y", y)?;
    Ok(())
}

#[inline]
pub(crate) fn point(point @ [x, y, z]: [f32; 3]) -> Result<[f32; 3]> {
    position(x, y)?;
    coordinate("the height", z)?;
    Ok(point)
}

/// A direction of any length but 0, and a whole opening angle.
pub(crate) fn cone(direction: [f32; 3], degrees: f32) -> Result<()> {
    for part in direction {
        within("a cone's direction", part, f32::MIN..=f32::MAX, "finite")?;
    }
    if direction == [0.0; 3] {
        return Err(Error::invalid("the length of a cone's direction", 0.0, "above 0"));
    }
    within("a cone's opening angle", degrees, 0.0..=360.0, "from 0 to 360 degrees").map(drop)
}

pub(crate) fn boost(boost: f32) -> Result<f32> {
    within("the boost", boost, 1e-6..=1e6, "from 1e-6 to 1e6")
}

pub(crate) fn distance(name: &'static str, value: f32) -> Result<f32> {
    within(name, value, 0.0..=MAX_DISTANCE, "a distance from 0 to 3e7")
}

pub(crate) fn non_negative(name: &'static str, value: f32) -> Result<f32> {
    within(name, value, 0.0..=f32::MAX, "a finite number, 0 or more")
}

pub(crate) fn fraction(name: &'static str, value: f32) -> Result<f32> {
    within(name, value, 0.0..=1.0, "from 0 to 1")
}

pub(crate) fn count(what: &'static str, requested: usize, limit: usize) -> Result<usize> {
    if requested <= limit {
        return Ok(requested);
    }
    Err(Error::LimitExceeded { what, requested: requested as u64, limit: limit as u64 })
}

pub(crate) fn length(name: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::LengthMismatch { name, expected, found })
}

/// Time may stand still, but not go back.
pub(crate) fn time(previous: Duration, now: Duration) -> Result<Duration> {
    if now < previous {
        return Err(Error::TimeWentBackwards { previous, now });
    }
    Ok(now)
}
