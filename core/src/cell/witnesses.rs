//! Saves and restores a witness, and keeps its rules for entities that are not here.

use super::hosted::{Hosted, Target};
use super::records::owner::{SavedWitness, newer_setting};
use super::records::view;
use crate::base::check;
use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::base::limits::MAX_VIEWPOINTS;
use crate::handoff::{Area, Arrival, Drift, Needs};
use crate::interest::{SavedView, Sight, Viewpoint};
use crate::world::{Reference, Rule, Witness, World};

/// The keys that clients retain are listed anew this often, to let go of those they have dropped.
const TICKS_BETWEEN_RETAINED_LISTS: u64 = 256;
/// Or this often, once a client has gone to another cell.
const TICKS_BETWEEN_EARLY_LISTS: u64 = 32;

/// Every rule that names an entity, which may be stale.
pub(super) fn rules(sight: &Sight) -> impl Iterator<Item = (EntityId, Rule)> {
    let visibilities = sight.visibilities.iter().map(|(&it, &rule)| (it, Rule::Visibility(rule)));
    let priorities = sight.priorities.iter().map(|(&it, &rule)| (it, Rule::Priority(rule)));
    let listed = sight.listed.iter().flatten().map(|&entity| (entity, Rule::Listed));
    let viewpoints = sight.viewpoints.iter().filter_map(|placed| {
        let viewpoint = Viewpoint { entity: None, ..placed.viewpoint };
        Some((placed.viewpoint.entity?, Rule::Viewpoint(placed.index, viewpoint)))
    });
    visibilities.chain(priorities).chain(listed).chain(viewpoints)
}

/// Takes a checked rule.
fn apply(rule: Rule, entity: EntityId, sight: &mut Sight) {
    match rule {
        Rule::Visibility(visibility) => sight.set_visibility(entity, visibility),
        Rule::Priority(priority) => sight.edit_priority(entity, |it| *it = priority),
        Rule::Listed => {
            let listed = sight.listed.get_or_insert_default();
            if let Err(at) = listed.binary_search(&entity) {
                listed.insert(at, entity);
            }
        }
        Rule::Viewpoint(index, viewpoint) => {
            sight.set_viewpoint(index, Some(Viewpoint { entity: Some(entity), ..viewpoint }));
        }
    }
}

impl Hosted {
    pub(super) fn save_witness(&self, witness: WitnessId) -> Option<SavedWitness> {
        let (sight, unresolved) = (self.sight(witness), self.world.unresolved.rules_of(witness));
        let resolved = sight.into_iter().flat_map(rules);
        let resolved = resolved.filter_map(|(entity, rule)| Some((self.reference(entity)?, rule)));
        let viewpoints = sight.iter().flat_map(|sight| &sight.viewpoints);
        let at_points = viewpoints.filter(|placed| placed.viewpoint.entity.is_none());
        Some(SavedWitness {
            settings: *self.world.interest.settings(witness).ok()?,
            groups: sight.map_or(Vec::new(), |sight| sight.groups.clone()),
            has_listed_view: sight.is_some_and(|sight| sight.listed.is_some()),
            viewpoints: at_points.map(|placed| (placed.index, placed.viewpoint)).collect(),
            rules: resolved.chain(unresolved.iter().copied()).collect(),
        })
    }

    pub(super) fn restore_witness(
        &mut self,
        entity: EntityId,
        saved: SavedWitness,
        how: Arrival,
    ) -> Result<WitnessId> {
        saved.rules.iter().try_for_each(|&(_, rule)| self.check_rule(rule))?;
        let world = &mut self.world;
        let witness = world.add_witness(Witness { entity, settings: saved.settings })?;
        for group in saved.groups {
            world.set_group_member(witness, group, true)?;
        }
        for (index, viewpoint) in saved.viewpoints {
            world.set_viewpoint(witness, index.into(), Some(viewpoint))?;
        }
        if saved.has_listed_view {
            world.set_view(witness, Some(&[]))?;
        }
        self.apply_or_keep(witness, saved.rules);
        match how {
            Arrival::Handoff { view, drift } => {
                self.import_view(witness, view::read(view)?, drift)?
            }
            Arrival::Restore { recovery } => {
                self.import_view(witness, view::restored(recovery), &|_| None)?;
            }
        }
        Ok(witness)
    }

    fn check_rule(&self, rule: Rule) -> Result<()> {
        match rule {
            Rule::Priority(priority) => {
                check::boost(priority.boost)?;
                self.world.interest.policy.curves.check(priority.curve).map(drop)
            }
            Rule::Viewpoint(index, viewpoint) => {
                check::count("viewpoints", usize::from(index) + 1, MAX_VIEWPOINTS)?;
                viewpoint.check(&self.world.entities)
            }
            Rule::Visibility(_) | Rule::Listed => Ok(()),
        }
    }

    fn apply_or_keep(&mut self, witness: WitnessId, mut rules: Vec<(Reference, Rule)>) {
        rules.retain(|&(reference, rule)| match self.target(reference) {
            Target::Here(entity) => {
                // It is refused only if the witness is gone, and then so are its rules.
                self.world.interest.edit_sight(witness, |sight| apply(rule, entity, sight)).ok();
                false
            }
            Target::Absent => true,
            Target::Gone => false,
        });
        if !rules.is_empty() && self.world.entity_of(witness).is_ok() {
            self.world.unresolved.rules.insert(witness, rules);
        }
    }

    pub(super) fn resolve_rules(&mut self) {
        for (witness, rules) in std::mem::take(&mut self.world.unresolved.rules) {
            self.apply_or_keep(witness, rules);
        }
    }

    /// For a ghost that is about to be removed, though its entity may live.
    pub(super) fn keep_rules(&mut self, entity: EntityId) {
        let Some(reference) = self.reference(entity) else { return };
        let World { interest, unresolved, .. } = &mut self.world;
        for (witness, _, _, sight) in interest.witness_states() {
            for (_, rule) in sight.into_iter().flat_map(rules).filter(|it| it.0 == entity) {
                unresolved.rules.entry(witness).or_default().push((reference, rule));
            }
        }
    }

    pub(super) fn write_view(&self, witness: WitnessId, version: u16) -> Result<Vec<u8>> {
        let World { interest, entities, rules, .. } = &self.world;
        let mut view = interest.export_view(witness, entities, rules)?;
        self.last_events.serials().for_each(|serial| view.last_events.add(serial));
        Ok(view::write(view, version))
    }

    fn import_view(
        &mut self,
        witness: WitnessId,
        view: SavedView,
        drift: &dyn Fn(u64) -> Option<Drift>,
    ) -> Result<()> {
        let World { interest, entities, rules, .. } = &mut self.world;
        let is_newer = |key: u64| match drift(key) {
            Some(Drift::Replaced) => None,
            drift => Some(drift.is_some()),
        };
        interest.import_view(witness, view, (entities, rules), is_newer)
    }

    /// The name of something of a witness's that version 1 lacks.
    pub(super) fn newer_witness_feature(&self, witness: WitnessId) -> Option<&'static str> {
        let sight = self.sight(witness);
        let mut unresolved = self.world.unresolved.rules_of(witness).iter();
        if sight.is_some_and(|sight| !sight.viewpoints.is_empty())
            || unresolved.any(|(_, rule)| matches!(rule, Rule::Viewpoint(..)))
        {
            return Some("a viewpoint");
        }
        if sight.is_some_and(|sight| sight.listed.is_some()) {
            return Some("a listed view");
        }
        newer_setting(self.world.interest.settings(witness).ok()?)
    }

    pub(super) fn add_witness_needs(&self, needs: &mut Needs) {
        let World { interest, entities, unresolved, .. } = &self.world;
        let keys = &mut needs.interests.keys;
        keys.extend(unresolved.rules.values().flatten().map(|(reference, _)| reference.key));
        keys.extend(&self.retained_keys);
        for (_, slot, settings, sight) in interest.witness_states() {
            needs.places.push((entities.xs[slot], entities.ys[slot]));
            let Some(sight) = sight else { continue };
            needs.interests.groups.extend(sight.groups.iter().map(|group| group.0));
            // A hidden entity's ghost is needed too, to hear of its despawn.
            keys.extend(rules(sight).filter_map(|(entity, _)| self.world.key(entity).ok()));
            for viewpoint in sight.viewpoints.iter().map(|placed| placed.viewpoint) {
                let Some([x, y, _]) = viewpoint.position(entities) else { continue };
                let (radius, hysteresis) = (viewpoint.radius, settings.hysteresis);
                needs.viewpoints.push(Area { edges: [x, y, x, y], radius, hysteresis });
                needs.follows_ghost |=
                    viewpoint.entity.is_some_and(|entity| entities.is_ghost(entity.index()));
            }
        }
    }

    /// Comes just before witnesses look.
    pub(super) fn note_tick(&mut self) {
        let World { interest, tick_number, .. } = &self.world;
        interest.events.iter().for_each(|event| self.last_events.add(event.serial));
        let period = match self.has_lost_witness {
            true => TICKS_BETWEEN_EARLY_LISTS,
            false => TICKS_BETWEEN_RETAINED_LISTS,
        };
        if tick_number.is_multiple_of(period) && !self.retained_keys.is_empty() {
            self.has_lost_witness = false;
            let listed = std::mem::take(&mut self.retained_keys);
            self.retained_keys.extend(interest.retained_keys().filter(|key| listed.contains(key)));
        }
    }
}
