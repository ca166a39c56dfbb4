//! The limits of a scenario. The engine checks its own settings (curves, window, streaming) again
//! and more closely; these are what generating frames and counting ticks rely on.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use worldcell::limits::{MAX_CELLS, MAX_COORDINATE, MAX_DISTANCE, MAX_ENTITIES, MAX_WITNESSES};

use super::{Group, Scenario, ScenarioError, Span};
use crate::MAX_TICKS;

const MAX_GROUPS: usize = 256;
const MAX_CURVES: usize = 256;
pub(super) const MAX_TOWNS: u32 = 1 << 16;

const COORDINATE: RangeInclusive<f32> = -MAX_COORDINATE..=MAX_COORDINATE;
const DISTANCE: RangeInclusive<f32> = 0.0..=MAX_DISTANCE;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;

type Checked = Result<(), ScenarioError>;

impl Scenario {
    pub(super) fn check(&self) -> Checked {
        within("ticks plus warmup", self.ticks.saturating_add(self.warmup), 0..=MAX_TICKS)?;
        within("tick_rate", self.tick_rate, 0.001..=1e6)?;
        rectangle("bounds", self.bounds)?;
        span("interest.radius", self.interest.radius, DISTANCE)?;
        within("interest.hysteresis", self.interest.hysteresis, DISTANCE)?;
        span("interest.update_bytes", self.interest.update_bytes, 0..=u32::MAX)?;
        cell_count(self.cells.count)?;
        within("cells.balance_every", self.cells.balance_every, 1..=MAX_TICKS)?;
        within("cells.entity_load", self.cells.entity_load.unwrap_or(0.0), 0.0..=1e6)?;

        within("the number of [[curves]]", self.curves.len(), 0..=MAX_CURVES)?;
        for (place, curve) in self.curves.iter().enumerate() {
            if curve.name == "default" || self.curve_named(&curve.name) != Some(place as u16) {
                return invalid("a curve's name", &curve.name, "unique, and not \"default\"");
            }
        }

        within("the number of [[groups]]", self.groups.len(), 1..=MAX_GROUPS)?;
        entity_count(self.groups.iter().map(|group| u64::from(group.entities)).sum())?;
        within("witnesses", self.witnesses.min(self.entities()), 0..=MAX_WITNESSES as u32)?;
        (1..).zip(&self.groups).try_for_each(|(number, group)| self.check_group(number, group))
    }

    fn check_group(&self, number: usize, group: &Group) -> Checked {
        let key = |name: &str| format!("{name} of group {number}");
        let area = self.area_of(group);
        rectangle(&key("area"), area)?;
        within(&key("towns"), group.towns, 0..=MAX_TOWNS)?;
        if let Some(town) = group.towns_at.iter().find(|&&town| !contains(area, town)) {
            return invalid(&key("a place in towns_at"), town, "inside the group's area");
        }
        within(&key("sigma"), group.sigma, DISTANCE)?;
        within(&key("roam"), group.roam.unwrap_or(0.0), DISTANCE)?;
        within(&key("speed"), group.speed, DISTANCE)?;
        within(&key("moving"), group.moving, SHARE)?;
        within(&key("teleports"), group.teleports, SHARE)?;
        within(&key("respawns"), group.respawns, SHARE)?;
        within(&key("teleports plus respawns"), group.teleports + group.respawns, SHARE)?;
        span(&key("radius"), self.radius_of(group), DISTANCE)?;

        group.drift.iter().try_for_each(|&speed| within(&key("drift"), speed, COORDINATE))?;
        let [x0, y0, x1, y1] = area;
        let inside = contains(self.bounds, [x0, y0]) && contains(self.bounds, [x1, y1]);
        if group.drift != [0.0; 2] && (!inside || area == self.bounds) {
            return invalid(&key("area"), area, "a part of the bounds, to have room to drift");
        }

        let unknown = |name: &&String| *name != "default" && self.curve_named(name).is_none();
        match group.curves.iter().find(unknown) {
            Some(name) => invalid(&key("a curve"), name, "\"default\" or one of the [[curves]]"),
            None => Ok(()),
        }
    }
}

pub(super) fn entity_count(count: u64) -> Checked {
    within("the number of entities", count, 1..=MAX_ENTITIES as u64)
}

pub(super) fn cell_count(count: u32) -> Checked {
    within("the number of cells", count, 1..=MAX_CELLS as u32)
}

fn contains([x0, y0, x1, y1]: [f32; 4], [x, y]: [f32; 2]) -> bool {
    (x0..=x1).contains(&x) && (y0..=y1).contains(&y)
}

fn rectangle(key: &str, corners: [f32; 4]) -> Checked {
    let [x0, y0, x1, y1] = corners;
    if corners.iter().all(|value| COORDINATE.contains(value)) && x0 <= x1 && y0 <= y1 {
        return Ok(());
    }
    invalid(key, corners, "[x0, y0, x1, y1] within ±1e7, with the lower corner first")
}

fn span<T>(key: &str, span: Span<T>, range: RangeInclusive<T>) -> Checked
where
    T: Copy + PartialOrd + Debug + Display,
{
    within(key, span.low, range.clone())?;
    within(key, span.high, range)?;
    if span.low <= span.high { Ok(()) } else { invalid(key, [span.low, span.high], "[low, high]") }
}

/// NaN is in no range, so it is always refused.
fn within<T: PartialOrd + Debug + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Checked {
    if range.contains(&value) {
        return Ok(());
    }
    invalid(key, value, &format!("from {} to {}", range.start(), range.end()))
}

fn invalid(key: &str, value: impl Debug, expected: &str) -> Checked {
    let value = format!("{value:?}");
    Err(ScenarioError::Invalid { key: key.into(), value, expected: expected.into() })
}
