//! What an entity has only where it is owned: its witness's settings, and its anchor.

use serde::{Deserialize, Serialize};

use super::hosted::Hosted;
use crate::base::error::Result;
use crate::base::ids::{CurveId, EntityId, GroupId, WitnessId};
use crate::interest::{Delivery, PairVisibility, Sight};
use crate::streaming::Anchor;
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
    pub(super) fn witness(&self, entity: EntityId) -> Option<WitnessId> {
        self.world.interest.witness_on(entity.index())
    }

    fn sight(&self, witness: WitnessId) -> Option<&Sight> {
        self.world.interest.sight(witness).ok().flatten()
    }

    pub(super) fn groups(&self, witness: WitnessId) -> &[GroupId] {
        self.sight(witness).map_or(&[], |sight| &sight.groups)
    }

    /// The entities for which a witness has rules of its own.
    pub(super) fn singled_out(&self, witness: WitnessId) -> impl Iterator<Item = EntityId> {
        let named = self.sight(witness).into_iter().flat_map(effects);
        named.map(|(entity, _)| entity).filter(|&entity| self.world.contains(entity))
    }

    pub(super) fn attachments(&self, entity: EntityId) -> Attachments {
        let rule = |(other, effect)| Some(PairRule { key: self.world.key(other).ok()?, effect });
        let witness = self.witness(entity).and_then(|witness| {
            let own = self.world.interest.settings(witness).ok()?;
            Some(WitnessSettings {
                radius: own.radius,
                hysteresis: own.hysteresis,
                budget_bytes: own.budget_bytes,
                layers: own.layers,
                is_acknowledged: own.delivery == Delivery::Acknowledged,
                longest_wait_ticks: own.longest_wait_ticks,
                groups: self.groups(witness).iter().map(|group| group.0).collect(),
                pairs: self.sight(witness).into_iter().flat_map(effects).filter_map(rule).collect(),
                awaited_pairs: self.awaited_pairs.get(&entity).cloned().unwrap_or_default(),
            })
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
        let mut witness = Witness::on(entity)
            .radius(radius)
            .hysteresis(hysteresis)
            .budget_bytes(budget_bytes)
            .layers(layers)
            .delivery(delivery);
        witness.settings.longest_wait_ticks = longest_wait_ticks;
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
        if let Some(witness) = self.witness(entity) {
            self.world.remove_witness(witness).expect("the witness was just looked up");
        }
    }
}

fn effects(sight: &Sight) -> impl Iterator<Item = (EntityId, Effect)> {
    let visibilities = sight.visibilities.iter();
    let visibilities = visibilities.map(|(&entity, visibility)| match visibility {
        PairVisibility::Always => (entity, Effect::Always),
        _ => (entity, Effect::Hidden),
    });
    let priorities = sight.priorities.iter().map(|(&entity, change)| {
        (entity, Effect::Priority { curve: change.curve.map(|curve| curve.0), boost: change.boost })
    });
    visibilities.chain(priorities)
}
