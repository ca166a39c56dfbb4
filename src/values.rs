//! Parsers for the values of flags. Clap adds the flag's name to their messages.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use worldcell::limits::{MAX_COORDINATE, MAX_DISTANCE, MAX_ENTITY_LOAD, MAX_HEIGHT_SCALE};
use worldcell::{Curve, Rect};

/// NaN is in no range, so it is always refused.
fn within(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
}

pub(crate) fn distance(text: &str) -> Result<f32, String> {
    within(text, 0.0..=MAX_DISTANCE.into()).map(|number| number as f32)
}

pub(crate) fn precision(text: &str) -> Result<f32, String> {
    within(text, 1e-6..=1e6).map(|number| number as f32)
}

pub(crate) fn height_scale(text: &str) -> Result<f32, String> {
    within(text, 0.0..=MAX_HEIGHT_SCALE.into()).map(|number| number as f32)
}

pub(crate) fn cone(text: &str) -> Result<[f32; 2], String> {
    let [degrees, range] = numbers(text).ok_or("expected two numbers, such as 10,1000")?;
    if !(degrees > 0.0 && degrees <= 360.0) {
        return Err("the angle must be above 0 and at most 360".into());
    }
    match (0.0..=MAX_DISTANCE).contains(&range) {
        true => Ok([degrees, range]),
        false => Err(format!("the range must be from 0 to {MAX_DISTANCE}")),
    }
}

pub(crate) fn load(text: &str) -> Result<f32, String> {
    within(text, 0.0..=MAX_ENTITY_LOAD.into()).map(|number| number as f32)
}

pub(crate) fn chance(text: &str) -> Result<f64, String> {
    within(text, 0.0..=1.0)
}

pub(crate) fn tick_rate(text: &str) -> Result<f64, String> {
    within(text, 0.001..=1e6)
}

pub(crate) fn curve(text: &str) -> Result<[f32; 2], String> {
    let [min, max] = numbers(text).ok_or("expected two numbers, such as 1,5")?;
    Curve::new(min, max).map_err(|error| error.to_string())?;
    Ok([min, max])
}

pub(crate) fn bounds(text: &str) -> Result<Rect, String> {
    let corners @ [x0, y0, x1, y1] =
        numbers(text).ok_or("expected four numbers, such as -4000,-4000,4000,4000")?;
    if !corners.iter().all(|corner| corner.abs() <= MAX_COORDINATE) {
        return Err("coordinates must be within ±1e7".into());
    }
    if x0 >= x1 || y0 >= y1 {
        return Err("X0 must be below X1, and Y0 below Y1".into());
    }
    Ok(Rect::new(x0, y0, x1, y1))
}

fn numbers<const N: usize>(text: &str) -> Option<[f32; N]> {
    let numbers: Option<Vec<f32>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    numbers?.try_into().ok()
}

/// For output that cannot share standard output with the summary.
pub(crate) fn file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match path.as_os_str() == "-" {
        true => Err("expected a file, not standard output"),
        false => Ok(path),
    })
}
