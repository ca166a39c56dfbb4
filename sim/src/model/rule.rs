//! Changes of one setting that decides who is seen, made alike in a world and in its record.

use worldcell::limits::MAX_DISTANCE;
use worldcell::{EntityId, GroupId, Result, WitnessId, World};

use super::visibility::{Sight, Traits};

pub(crate) fn is_distance(distance: f32) -> bool {
    (0.0..=MAX_DISTANCE).contains(&distance)
}

fn with_bit(bits: u8, bit: u8, is_set: bool) -> u8 {
    bits & !(1 << bit) | u8::from(is_set) << bit
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EntityRule {
    Layers(u32),
    RequiredLayers(u32),
    AlwaysVisible(bool),
    AppealRadius(f32),
    Range(Option<f32>),
    Group(u8, bool),
}

impl EntityRule {
    pub(crate) fn is_sound(self) -> bool {
        match self {
            Self::AppealRadius(distance) | Self::Range(Some(distance)) => is_distance(distance),
            _ => true,
        }
    }

    pub(crate) fn set(self, world: &mut World, id: EntityId) -> Result<()> {
        match self {
            Self::Layers(layers) => world.set_layers(id, layers),
            Self::RequiredLayers(layers) => world.set_required_layers(id, layers),
            Self::AlwaysVisible(always) => world.set_always_visible(id, always),
            Self::AppealRadius(radius) => world.set_appeal_radius(id, radius),
            Self::Range(range) => world.set_range(id, range),
            Self::Group(group, on) => world.set_visible_to_group(id, GroupId(group.into()), on),
        }
    }

    pub(crate) fn record(self, traits: &mut Traits) {
        match self {
            Self::Layers(layers) => traits.layers = layers,
            Self::RequiredLayers(layers) => traits.required_layers = layers,
            Self::AlwaysVisible(always) => traits.always_visible = always,
            Self::AppealRadius(radius) => traits.appeal_radius = radius,
            Self::Range(range) => traits.range = range,
            Self::Group(group, on) => traits.groups = with_bit(traits.groups, group, on),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SightRule {
    Radius(f32),
    Hysteresis(f32),
    HeightScale(f32),
    Layers(u32),
    Group(u8, bool),
    SeesOwnEntity(bool),
    MaxEntities(Option<u32>),
}

impl SightRule {
    pub(crate) fn is_sound(self) -> bool {
        match self {
            Self::Radius(distance) | Self::Hysteresis(distance) => is_distance(distance),
            Self::HeightScale(scale) => (0.0..=1e6).contains(&scale),
            _ => true,
        }
    }

    pub(crate) fn set(self, world: &mut World, id: WitnessId) -> Result<()> {
        match self {
            Self::Radius(radius) => world.set_radius(id, radius),
            Self::Hysteresis(hysteresis) => world.set_hysteresis(id, hysteresis),
            Self::HeightScale(scale) => world.set_height_scale(id, scale),
            Self::Layers(layers) => world.set_witness_layers(id, layers),
            Self::Group(group, on) => world.set_group_member(id, GroupId(group.into()), on),
            Self::SeesOwnEntity(sees) => world.set_sees_own_entity(id, sees),
            Self::MaxEntities(count) => world.set_max_entities(id, count),
        }
    }

    pub(crate) fn record(self, sight: &mut Sight) {
        match self {
            Self::Radius(radius) => sight.radius = radius,
            Self::Hysteresis(hysteresis) => sight.hysteresis = hysteresis,
            Self::HeightScale(scale) => sight.height_scale = scale,
            Self::Layers(layers) => sight.layers = layers,
            Self::Group(group, on) => sight.groups = with_bit(sight.groups, group, on),
            Self::SeesOwnEntity(sees) => sight.sees_own_entity = sees,
            Self::MaxEntities(count) => sight.max_entities = count,
        }
    }
}
