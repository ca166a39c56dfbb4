//! What an entity has only where it is owned: its witness's settings, and its anchor.

use serde::{Deserialize, Serialize};

use super::hosted::Hosted;
use crate::base::error::Result;
use crate::base::ids::{EntityId, GroupId, WitnessId};
use crate::priority::{CurveId, Delivery};
use crate::streaming::Anchor;
use crate::visibility::PairVisibility;
use crate::world::roster::WitnessState;
use crate::world::{Witness, World};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Attachments {
    witness: Option<WitnessSettings>,
    /// Its weight and prefetch switch.
    anchor: Option<(f32, bool)>,
}

#[derive(Debug, Serialize, Deserialize)]
struct WitnessSettings {
    radius: f32,
    hysteresis: f32,
    budget_bytes: u32,
    layers: u32,
    is_acknowledged: bool,
    longest_wait_ticks: Option<u32>,
    groups: Vec<u64>,
    pairs: Vec<PairRule>,
    awaited_pairs: Vec<PairRule>,
}

/// One thing that the host has said about one witness and the entity with this key.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct PairRule {
    pub(super) key: u64,
    effect: Effect,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Effect {
    Always,
    Hidden,
    Priority { curve: Option<u16>, boost: f32 },
}

impl PairRule {
    /// Says whether the entity is here for the rule to apply to.
    fn apply(self, witness: WitnessId, world: &mut World) -> Result<bool> {
        let Some(entity) = world.entity_by_key(self.key) else { return Ok(false) };
        match self.effect {
            Effect::Always => world.set_pair_visibility(witness, entity, PairVisibility::Always)?,
            Effect::Hidden => world.set_pair_visibility(witness, entity, PairVisibility::Hidden)?,
            Effect::Priority { curve, boost } => {
                world.set_pair_curve(witness, entity, curve.map(CurveId))?;
                world.set_pair_boost(witness, entity, boost)?;
            }
        }
        Ok(true)
    }
}

impl Hosted {
    pub(super) fn witness(&self, entity: EntityId) -> Option<&WitnessState> {
        self.world.roster.get(self.world.roster.on_entity(entity.index())?).ok()
    }

    /// The entities for which a witness has rules of its own.
    pub(super) fn singled_out(&self, witness: &WitnessState) -> impl Iterator<Item = EntityId> {
        effects(witness).map(|(entity, _)| entity).filter(|&entity| self.world.contains(entity))
    }

    pub(super) fn attachments(&self, entity: EntityId) -> Attachments {
        let rule = |(other, effect)| Some(PairRule { key: self.world.key(other).ok()?, effect });
        let witness =
            self.witness(entity).map(|witness @ WitnessState { sight, schedule, .. }| {
                WitnessSettings {
                    radius: sight.radius,
                    hysteresis: sight.hysteresis,
                    budget_bytes: schedule.budget_bytes,
                    layers: sight.layers,
                    is_acknowledged: schedule.flights.is_some(),
                    longest_wait_ticks: schedule.patience.checked_add(1).map(|ticks| ticks as u32),
                    groups: sight.groups().iter().map(|group| group.0).collect(),
                    pairs: effects(witness).filter_map(rule).collect(),
                    awaited_pairs: self.awaited_pairs.get(&entity).cloned().unwrap_or_default(),
                }
            });
        let streamer = self.world.streamer.as_ref();
        Attachments { witness, anchor: streamer.and_then(|it| it.entity_anchor_settings(entity)) }
    }

    /// A handoff brings along every living entity that a rule names. A restore brings none.
    pub(super) fn attach(
        &mut self,
        entity: EntityId,
        Attachments { witness, anchor }: Attachments,
        is_restore: bool,
    ) -> Result<Option<WitnessId>> {
        let world = &mut self.world;
        if let Some((weight, prefetch)) = anchor {
            world.add_anchor(entity, Anchor::new().weight(weight).prefetch(prefetch))?;
        }
        let Some(settings) = witness else { return Ok(None) };
        let WitnessSettings { radius, hysteresis, budget_bytes, layers, .. } = settings;
        let longest_wait_ticks = settings.longest_wait_ticks;
        let delivery =
            if settings.is_acknowledged { Delivery::Acknowledged } else { Delivery::Reliable };
        let witness = Witness {
            entity,
            radius,
            hysteresis,
            budget_bytes,
            layers,
            delivery,
            longest_wait_ticks,
        };
        let witness = world.add_witness(witness)?;
        for group in settings.groups {
            world.set_group_member(witness, GroupId(group), true)?;
        }
        let mut awaited = settings.awaited_pairs;
        for rule in settings.pairs {
            if !rule.apply(witness, world)? && is_restore {
                awaited.push(rule);
            }
        }
        if !awaited.is_empty() {
            self.awaited_pairs.insert(entity, awaited);
        }
        Ok(Some(witness))
    }

    pub(super) fn apply_awaited_pairs(&mut self) {
        self.awaited_pairs.retain(|&entity, rules| {
            let Ok(Some(witness)) = self.world.witness_of(entity) else { return false };
            rules.retain(|rule| rule.apply(witness, &mut self.world) == Ok(false));
            !rules.is_empty()
        });
    }

    pub(super) fn detach(&mut self, entity: EntityId) {
        self.awaited_pairs.remove(&entity);
        self.world.streamer.iter_mut().for_each(|streamer| streamer.entity_removed(entity));
        if let Some(witness) = self.world.roster.on_entity(entity.index()) {
            self.world.remove_witness(witness).expect("the witness was just looked up");
        }
    }
}

fn effects(witness: &WitnessState) -> impl Iterator<Item = (EntityId, Effect)> {
    let visibilities = witness.sight.rules.iter().flat_map(|rules| &rules.pairs);
    let visibilities = visibilities.map(|(&entity, visibility)| match visibility {
        PairVisibility::Always => (entity, Effect::Always),
        _ => (entity, Effect::Hidden),
    });
    let priorities = witness.schedule.overrides.iter().map(|(&entity, change)| {
        (entity, Effect::Priority { curve: change.curve.map(|curve| curve.0), boost: change.boost })
    });
    visibilities.chain(priorities)
}
