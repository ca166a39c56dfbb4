//! Looks over a whole table for signs that it does not mean what was read. Nothing here changes
//! a row: each sign becomes a warning.

use std::collections::hash_map::Entry;
use std::f32::consts::TAU;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use worldcell::Rect;

use super::columns::{ID, TIME, X, Y};
use super::layout::Layout;
use super::options::TraceOptions;
use super::rows::{Table, TableRow};
use super::time::{TimeKind, UNITS_PER_SECOND};
use super::warning::{DEFAULT_TICK_RATE, Warning};

pub(super) fn check(
    table: &Table,
    layout: &Layout,
    options: &TraceOptions,
    usual_extent: Rect,
) -> impl Iterator<Item = Warning> + use<> {
    let warnings = [
        duplicate_rows(&table.rows),
        lookalike_ids(&table.ids),
        one_row_each(table, layout),
        may_cross_midnight(table),
        other_tick_rate(table, layout, options),
        degrees(table, layout, usual_extent),
        y_may_be_height(table, layout, usual_extent),
        facing_may_be_radians(&table.rows),
    ];
    warnings.into_iter().flatten()
}

fn duplicate_rows(sorted: &[TableRow]) -> Option<Warning> {
    let mut pairs =
        sorted.array_windows().filter(|[a, b]| (a.time, a.entity) == (b.time, b.entity));
    let [earlier, later] = pairs.next()?;
    let count = 1 + pairs.count() as u64;
    Some(Warning::DuplicateRows { count, lines: [earlier.line, later.line] })
}

/// Finds a pair such as `Bob` and `bob`, `007` and `7`, or `1.5` and `1.50`.
fn lookalike_ids(ids: &[Box<str>]) -> Option<Warning> {
    let mut seen = FxHashMap::default();
    ids.iter().find_map(|id| {
        let bare = id.trim_start_matches('0');
        let bare = if bare.contains('.') { bare.trim_end_matches('0') } else { bare };
        match seen.entry(
            bare.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect::<String>(),
        ) {
            Entry::Vacant(entry) => {
                entry.insert(id);
                None
            }
            Entry::Occupied(first) => {
                Some(Warning::LookalikeIds(first.get().to_string(), id.to_string()))
            }
        }
    })
}

/// A snapshot of one moment has one row for each id by its nature.
fn one_row_each(table: &Table, layout: &Layout) -> Option<Warning> {
    let is_odd = table.rows.len() >= 3 && table.ids.len() == table.rows.len() && table.span() > 0;
    layout.name(ID).filter(|_| is_odd).map(|column| Warning::OneRowEach { column })
}

fn may_cross_midnight(table: &Table) -> Option<Warning> {
    let is_long = table.span() > 12 * 3600 * UNITS_PER_SECOND;
    (table.time_kind == TimeKind::TimeOfDay && is_long).then_some(Warning::MayCrossMidnight)
}

/// Dates say how long a tick is, and so do numbers whose column names a unit.
fn other_tick_rate(table: &Table, layout: &Layout, options: &TraceOptions) -> Option<Warning> {
    if options.tick_rate.is_some() || table.span() == 0 {
        return None;
    }
    let unit_seconds = match table.time_kind {
        TimeKind::Number => words(layout, TIME).iter().find_map(|word| match word.as_str() {
            "s" | "sec" | "secs" | "seconds" => Some(1.0),
            "ms" | "millis" | "milliseconds" => Some(1e-3),
            "us" | "µs" | "microseconds" => Some(1e-6),
            "ns" | "nanoseconds" => Some(1e-9),
            _ => None,
        })?,
        _ => 1.0,
    };
    let gaps = table.rows.array_windows().map(|[a, b]| b.time - a.time).filter(|&gap| gap > 0);
    let (mean, longest) = match options.step {
        Some(step) => (step.units(), step.units()),
        None => (table.span() / gaps.clone().count() as i128, gaps.max()?),
    };
    let seconds = mean as f64 / UNITS_PER_SECOND as f64 * unit_seconds;
    let differs = (seconds * DEFAULT_TICK_RATE - 1.0).abs() > 0.05;
    differs.then_some(Warning::TickRate { seconds, is_even: longest - mean <= mean / 2 })
}

/// The names say so, or many rows lie in a speck of the globe's range, away from its origin.
fn degrees(table: &Table, layout: &Layout, extent: Rect) -> Option<Warning> {
    const NAMES: [&str; 9] =
        ["lon", "lng", "long", "longitude", "lat", "latitude", "deg", "degrees", "°"];
    let is_named = |role| words(layout, role).iter().any(|word| NAMES.contains(&word.as_str()));
    let ranges = [(extent.min_x, extent.max_x), (extent.min_y, extent.max_y)];
    let is_speck = |&(min, max): &(f32, f32)| {
        min < max && max - min < 0.25 && (1.0..=180.0).contains(&min.abs())
    };
    let looks_so = table.rows.len() >= 20 && ranges.iter().all(is_speck);
    (is_named(X) || is_named(Y) || looks_so).then_some(Warning::Degrees)
}

fn y_may_be_height(table: &Table, layout: &Layout, extent: Rect) -> Option<Warning> {
    let z = table.unread_z.as_ref()?;
    let (y_range, z_range) = (extent.max_y - extent.min_y, z.max - z.min);
    let (y, z) = ((layout.name(Y)?, y_range), (layout.names.get(z.index).to_owned(), z_range));
    (z_range > 3.0 * y_range).then_some(Warning::YMayBeHeight { y, z })
}

fn facing_may_be_radians(rows: &[TableRow]) -> Option<Warning> {
    let mut facings = rows.iter().map(|row| row.pose.facing_degrees.abs());
    let is_within_a_turn = facings.clone().all(|facing| facing < TAU + 0.01);
    (is_within_a_turn && facings.any(|facing| facing > 1.0 && facing.fract() != 0.0))
        .then_some(Warning::FacingMayBeRadians)
}

/// `gps_lat`, `GpsLat` and `GPS (lat)` give `gps` and `lat`.
fn words(layout: &Layout, role: usize) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in layout.columns.get(&layout.names, role).chars() {
        if previous.is_lowercase() && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        previous = c;
    }
    spaced.split(|c: char| !c.is_alphabetic() && c != '°').map(str::to_owned).collect()
}
