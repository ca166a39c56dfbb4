//! The description of a witness to add.

use crate::base::ids::EntityId;
use crate::interest::{Delivery, WitnessSettings};

/// One client's view of the world, to [add](crate::World::add_witness), which checks its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Witness {
    pub(crate) entity: EntityId,
    pub(crate) settings: WitnessSettings,
}

impl Witness {
    /// A witness that sees from wherever this entity is. An entity has at most one.
    pub const fn on(entity: EntityId) -> Self {
        Self { entity, settings: WitnessSettings::DEFAULT }
    }

    /// The distance at which entities come into view. Default 100.
    pub const fn radius(mut self, radius: f32) -> Self {
        self.settings.radius = radius;
        self
    }

    /// How far beyond the radius an entity stays in view. Default 0.
    pub const fn hysteresis(mut self, hysteresis: f32) -> Self {
        self.settings.hysteresis = hysteresis;
        self
    }

    /// What a difference in height is multiplied by in every distance: 0 ignores height, and 10
    /// makes a floor of 4 count as 40. Default 1.
    pub const fn height_scale(mut self, scale: f32) -> Self {
        self.settings.height_scale = scale;
        self
    }

    /// The most bytes in one tick's packet. Default 1,200.
    pub const fn budget_bytes(mut self, budget_bytes: u32) -> Self {
        self.settings.budget_bytes = budget_bytes;
        self
    }

    /// The layers that it sees, one a bit. Default: all.
    pub const fn layers(mut self, layers: u32) -> Self {
        self.settings.layers = layers;
        self
    }

    /// Whether its packets can be lost. Default [`Delivery::Reliable`].
    pub const fn delivery(mut self, delivery: Delivery) -> Self {
        self.settings.delivery = delivery;
        self
    }

    /// An enter or a change that has waited this many ticks goes ahead of all others. By default
    /// no change does, and an enter after 32 ticks, in every other packet.
    pub const fn longest_wait_ticks(mut self, ticks: u32) -> Self {
        self.settings.longest_wait_ticks = Some(ticks);
        self
    }

    /// Has it see its own entity, which counts as [coincident](crate::Curve::COINCIDENT) and is
    /// [marked](crate::Item::is_own) in packets. Default `false`.
    pub const fn sees_own_entity(mut self, sees: bool) -> Self {
        self.settings.sees_own_entity = sees;
        self
    }

    /// The most entities in its view. Its own attached family comes first, then what it sees at any
    /// distance, then the rest by distance over boost. Default: no cap.
    pub const fn max_entities(mut self, count: u32) -> Self {
        self.settings.max_entities = Some(count);
        self
    }

    /// The most [retained](crate::Entity::retained) entities that its client keeps out of view.
    /// Past it, the client is told to drop the oldest. Default 4,096.
    pub const fn max_retained(mut self, count: u32) -> Self {
        self.settings.max_retained = count;
        self
    }

    /// On an acknowledged link, sends an entity's updates without waiting until its enter is
    /// acknowledged. They have no baseline, and the client must ignore one whose entity it lacks.
    /// Default `false`.
    pub const fn early_updates(mut self, early: bool) -> Self {
        self.settings.early_updates = early;
        self
    }

    /// Keeps its pairs' [baselines](crate::Item::baseline) through a handoff, with the same ages.
    /// The host must then bring the states that they name along. Default `false`.
    pub const fn keeps_baselines(mut self, keeps: bool) -> Self {
        self.settings.keeps_baselines = keeps;
        self
    }
}
