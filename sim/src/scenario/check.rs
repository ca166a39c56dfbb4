//! The limits of a scenario. The engine checks its own settings (curves, window, streaming) again
//! and more closely; these are what generating frames and counting ticks rely on.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use worldcell::limits::{
    MAX_CELLS, MAX_COORDINATE, MAX_DISTANCE, MAX_ENTITIES, MAX_HEIGHT_SCALE, MAX_WITNESSES,
};

use super::{Group, Scenario, ScenarioError, Span};
use crate::MAX_TICKS;
use crate::link::Link;

const MAX_GROUPS: usize = 256;
const MAX_CURVES: usize = 256;
const MAX_VIEWPOINTS: usize = 8;
const MAX_DETAIL_LEVELS: usize = 3;
pub(super) const MAX_TOWNS: u32 = 1 << 16;

const COORDINATE: RangeInclusive<f32> = -MAX_COORDINATE..=MAX_COORDINATE;
const DISTANCE: RangeInclusive<f32> = 0.0..=MAX_DISTANCE;
const HEIGHT_SCALE: RangeInclusive<f32> = 0.0..=MAX_HEIGHT_SCALE;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;
const POSITIVE: RangeInclusive<u32> = 1..=u32::MAX;

type Checked = Result<(), ScenarioError>;

impl Scenario {
    pub(super) fn check(&self) -> Checked {
        within("ticks plus warmup", self.ticks.saturating_add(self.warmup), 0..=MAX_TICKS)?;
        within("tick_rate", self.tick_rate, 0.001..=1e6)?;
        rectangle("bounds", self.bounds)?;
        span("interest.radius", self.interest.radius, DISTANCE)?;
        within("interest.hysteresis", self.interest.hysteresis, DISTANCE)?;
        span("interest.update_bytes", self.interest.update_bytes, 0..=u32::MAX)?;
        within("interest.height_scale", self.interest.height_scale, HEIGHT_SCALE)?;
        self.interest.cone.map_or(Ok(()), |it| cone("interest.cone", it))?;
        let link = self.link.unwrap_or_default();
        within("link.loss", link.loss, SHARE)?;
        within("link.latency", link.latency, 0..=Link::MAX_LATENCY_TICKS)?;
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
        within("witnesses", self.witness_count(), 0..=MAX_WITNESSES as u32)?;
        for (place, group) in self.groups.iter().enumerate() {
            let key = |name: &str| format!("{name} of group {}", place + 1);
            self.check_motion(group, key)?;
            check_references(group, &self.groups[..place], key)?;
            self.check_entities(group, key)?;
            self.check_witnesses(group, key)?;
        }
        Ok(())
    }

    fn check_motion(&self, group: &Group, key: impl Fn(&str) -> String) -> Checked {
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
        span(&key("height"), group.height, COORDINATE)?;
        within(&key("floors"), group.floors.unwrap_or(1), POSITIVE)?;
        within(&key("moving_ticks"), group.moving_ticks.unwrap_or(1), POSITIVE)?;
        within(&key("lifetime_ticks"), group.lifetime_ticks.unwrap_or(1), POSITIVE)?;

        group.drift.iter().try_for_each(|&speed| within(&key("drift"), speed, COORDINATE))?;
        let [x0, y0, x1, y1] = area;
        let inside = contains(self.bounds, [x0, y0]) && contains(self.bounds, [x1, y1]);
        if group.drift != [0.0; 2] && (!inside || area == self.bounds) {
            return invalid(&key("area"), area, "a part of the bounds, to have room to drift");
        }
        Ok(())
    }

    fn check_witnesses(&self, group: &Group, key: impl Fn(&str) -> String) -> Checked {
        span(&key("radius"), self.radius_of(group), DISTANCE)?;
        within(&key("height_scale"), self.height_scale_of(group), HEIGHT_SCALE)?;
        group.cone.map_or(Ok(()), |it| cone(&key("cone"), it))?;
        let count = self.viewpoints_of(group).count();
        within(&key("the number of viewpoints, with the cone,"), count, 0..=MAX_VIEWPOINTS)?;
        for settings in &group.viewpoints {
            within(&key("a viewpoint's radius"), settings.radius, DISTANCE)?;
            settings.cone.map_or(Ok(()), |it| angle(&key("a viewpoint's cone"), it))?;
            for &part in settings.at.iter().flatten() {
                within(&key("a viewpoint's place"), part, COORDINATE)?;
            }
        }
        layers(&key("witness_layers"), group.witness_layers.iter().flatten())
    }

    fn check_entities(&self, group: &Group, key: impl Fn(&str) -> String) -> Checked {
        within(&key("range"), group.range.unwrap_or(0.0), DISTANCE)?;
        within(&key("appeal"), group.appeal, DISTANCE)?;
        within(&key("party"), group.party.unwrap_or(1), POSITIVE)?;
        layers(&key("layers"), group.layers.iter().flatten())?;
        layers(&key("required_layers"), &group.required_layers)?;
        let sizes = group.detail_bytes.len();
        within(&key("the length of detail_bytes"), sizes, 0..=MAX_DETAIL_LEVELS)?;
        if let Some(events) = &group.events {
            within(&key("events.rate"), events.rate, SHARE)?;
            within(&key("events.radius"), events.radius, DISTANCE)?;
            layers(&key("events.layers"), events.layers.iter().flatten())?;
        }
        let unknown = |name: &&String| *name != "default" && self.curve_named(name).is_none();
        match group.curves.iter().find(unknown) {
            Some(name) => invalid(&key("a curve"), name, "\"default\" or one of the [[curves]]"),
            None => Ok(()),
        }
    }
}

/// The names of other groups, and the keys that would contradict them.
fn check_references(group: &Group, earlier: &[Group], key: impl Fn(&str) -> String) -> Checked {
    let references = [
        ("start_at", &group.start_at),
        ("parent", &group.parent),
        ("attached_to", &group.attached_to),
    ];
    for (name, value) in references {
        if let Some(text) = value.as_ref().filter(|_| earlier.iter().all(|it| it.name != *value)) {
            return invalid(&key(name), text, "the name of an earlier group");
        }
    }
    let is_carried = group.carriers().is_some();
    let [teleports, respawns] = [group.teleports, group.respawns].map(|share| share > 0.0);
    let has_towns = group.towns > 0 || !group.towns_at.is_empty();
    let starts = [
        ("parent", group.parent.is_some()),
        ("attached_to", group.attached_to.is_some()),
        ("start_at", group.start_at.is_some()),
        (if has_towns { "towns" } else { "drift" }, has_towns || group.drift != [0.0; 2]),
    ];
    let jumps = [
        ("a carrier", is_carried),
        ("lifetime_ticks", group.lifetime_ticks.is_some()),
        (if teleports { "teleports" } else { "respawns" }, teleports || respawns),
    ];
    for keys in [&starts[..], &jumps] {
        let mut given = keys.iter().filter(|it| it.1).map(|it| it.0);
        if let (Some(first), Some(second)) = (given.next(), given.next()) {
            return invalid(&key(second), format_args!("set"), &format!("left out with {first}"));
        }
    }
    Ok(())
}

fn cone(key: &str, [degrees, range]: [f32; 2]) -> Checked {
    angle(&format!("the angle of {key}"), degrees)?;
    within(&format!("the range of {key}"), range, DISTANCE)
}

fn angle(key: &str, degrees: f32) -> Checked {
    match degrees > 0.0 && degrees <= 360.0 {
        true => Ok(()),
        false => invalid(key, degrees, "above 0 and at most 360"),
    }
}

fn layers<'a>(key: &str, layers: impl IntoIterator<Item = &'a u32>) -> Checked {
    layers.into_iter().try_for_each(|&layer| within(&format!("a layer in {key}"), layer, 0..=31))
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
