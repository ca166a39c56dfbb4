//! The game's changes of rules: of an entity, of a witness, of a pair and of a family.

use std::collections::BTreeSet;

use rand::Rng;
use worldcell::{EntityId, PairVisibility};

use super::game::LifeId;
use super::player::Player;
use super::promise::Checked;
use super::setup::{Feature, VIEWPOINTS};
use crate::model::Dice;
use crate::model::rule::{EntityRule, SightRule};
use crate::model::visibility::Eye;

impl Player<'_> {
    pub(super) fn change_a_rule(&mut self, key: u64) -> Checked {
        self.show_move(key)?;
        let has = |feature| self.shared.has(feature);
        let has_families = has(Feature::Parents) || has(Feature::Attachment);
        match self.shared.rng.random_range(0..12) {
            0..2 => self.change_traits(key)?,
            2..5 => self.change_sight(key)?,
            5..8 if self.shared.has(Feature::PairRules) => {
                self.any_entity()?.map(|(other, _)| self.change_pair(key, other)).transpose()?;
            }
            8..10 if has_families => {
                // Parents are older than their children, so these links form no cycle.
                let (life, wants_one) = (self.host.owned[&key].1.life, self.shared.rng.random());
                let parent = self.any_entity()?.filter(|&(_, parent)| wants_one && parent < life);
                self.set_parent(key, parent)?;
            }
            10 if self.shared.has(Feature::Viewpoints) => self.change_viewpoint(key)?,
            11 if self.shared.has(Feature::Lists) => self.change_list(key)?,
            _ => return Ok(()),
        }
        self.shared.counts.rule_changes += 1;
        Ok(())
    }

    fn change_traits(&mut self, key: u64) -> Checked {
        let dice = &mut |end: usize| self.shared.rng.random_range(0..end);
        let (feature, rule) = match dice.below(6) {
            0 => (Feature::Groups, EntityRule::AlwaysVisible(dice.once_in(4))),
            1 => (Feature::Groups, EntityRule::AppealRadius(dice.pick(&[0.0, 30.0, 200.0]))),
            2 => (Feature::Groups, EntityRule::Layers(dice.pick(&[0, 1, 2, 3]))),
            3 => (Feature::Groups, EntityRule::Group(dice.pick(&[0, 1, 2]), dice.once_in(2))),
            4 => (Feature::Filters, EntityRule::Range(dice.pick(&[None, Some(20.0), Some(150.0)]))),
            _ => (Feature::Filters, EntityRule::RequiredLayers(dice.pick(&[0, 0, 2]))),
        };
        if !self.shared.has(feature) {
            return Ok(());
        }
        let entity = self.host.owned[&key].0;
        let mut settings = self.settings(entity)?;
        rule.set(self.host.cell.world_mut(), entity)?;
        rule.record(&mut settings.traits);
        self.record(key, settings)
    }

    fn change_sight(&mut self, key: u64) -> Checked {
        let dice = &mut |end: usize| self.shared.rng.random_range(0..end);
        let (feature, rule) = match dice.below(6) {
            0 => (Feature::Groups, SightRule::Layers(dice.pick(&[1, 2, 3]))),
            1 | 2 => (Feature::Groups, SightRule::Group(dice.pick(&[0, 1, 2]), dice.once_in(2))),
            3 => (Feature::Heights, SightRule::HeightScale(dice.pick(&[0.0, 1.0, 3.0]))),
            4 => (Feature::Filters, SightRule::SeesOwnEntity(dice.once_in(2))),
            _ => (Feature::Caps, SightRule::MaxEntities(dice.pick(&[None, Some(2), Some(6)]))),
        };
        let witness = self.witness(key)?.filter(|_| self.shared.has(feature));
        let Some((witness, mut settings)) = witness else { return Ok(()) };
        rule.set(self.host.cell.world_mut(), witness)?;
        rule.record(&mut settings.sight);
        self.record_witness(key, settings)
    }

    fn change_viewpoint(&mut self, key: u64) -> Checked {
        let Some((witness, mut settings)) = self.witness(key)? else { return Ok(()) };
        let (entity, at) = (self.any_entity()?, self.shared.game.destination(&mut self.shared.rng));
        let dice = &mut |end: usize| self.shared.rng.random_range(0..end);
        let direction = [dice.pick(&[1.0, -1.0]), dice.pick(&[0.0, 2.0, -0.5]), 0.0];
        let eye = Eye {
            boost: dice.pick(&[1.0, 4.0]),
            cone: dice.pick(&[None, Some((direction, 60.0))]),
            ..Eye::circle(at, dice.pick(&[30.0, 70.0, 250.0]))
        };
        let (index, on) = (dice.below(VIEWPOINTS), entity.filter(|_| dice.once_in(2)));
        let is_placed = !dice.once_in(3);
        let viewpoint = is_placed.then(|| eye.viewpoint(on.map(|it| it.0)));
        self.host.cell.world_mut().set_viewpoint(witness, index, viewpoint)?;
        settings.viewpoints.remove(&index);
        settings.viewpoints.extend(is_placed.then_some((index, (on.map(|it| it.1), eye))));
        self.record_witness(key, settings)
    }

    fn change_list(&mut self, key: u64) -> Checked {
        let Some((witness, mut settings)) = self.witness(key)? else { return Ok(()) };
        let (mut entities, mut lives) = (Vec::new(), BTreeSet::new());
        for _ in 0..self.shared.rng.random_range(0..6) {
            let Some((entity, life)) = self.any_entity()? else { continue };
            entities.push(entity);
            lives.insert(life);
        }
        let is_listed: bool = self.shared.rng.random();
        self.host.cell.world_mut().set_view(witness, is_listed.then_some(&entities))?;
        settings.listed = is_listed.then_some(lives);
        self.record_witness(key, settings)
    }

    pub(super) fn change_pair(&mut self, key: u64, entity: EntityId) -> Checked {
        let Some((witness, mut settings)) = self.witness(key)? else { return Ok(()) };
        let life = self.settings(entity)?.life;
        let choices = [PairVisibility::Normal, PairVisibility::Always, PairVisibility::Hidden];
        let visibility = choices[self.shared.rng.random_range(0..4).min(2)];
        self.host.cell.world_mut().set_pair_visibility(witness, entity, visibility)?;
        match visibility {
            PairVisibility::Normal => settings.pairs.remove(&life),
            _ => settings.pairs.insert(life, visibility),
        };
        self.record_witness(key, settings)
    }

    fn set_parent(&mut self, key: u64, parent: Option<(EntityId, LifeId)>) -> Checked {
        let entity = self.host.owned[&key].0;
        let (mut settings, world) = (self.settings(entity)?, self.host.cell.world());
        let mut lineage =
            std::iter::successors(parent.map(|it| it.0), |&it| world.parent(it).ok()?);
        let is_cycle = lineage.any(|ancestor| ancestor == entity);
        let may_attach = !self.shared.has(Feature::Parents) || self.shared.rng.random();
        let carrier = parent.filter(|_| self.shared.has(Feature::Attachment) && may_attach);
        let outcome = match carrier {
            Some((carrier, _)) => self.host.cell.world_mut().attach(entity, carrier),
            None => self.host.cell.world_mut().set_parent(entity, parent.map(|it| it.0)),
        };
        // A cell may know of a cycle that runs through a link that it has yet to make.
        let is_contested =
            parent.is_some_and(|it| self.shared.game.may_be_cut(settings.life, it.1));
        if outcome.is_err() && (is_cycle || is_contested) {
            return Ok(());
        }
        outcome?;
        settings.is_attached = carrier.is_some();
        if settings.parent.map(|it| it.0) != parent.map(|it| it.1) {
            self.shared.game.lives[settings.life]
                .ended_links
                .extend(settings.parent.map(|it| it.1));
            settings.parent =
                parent.map(|(_, life)| (life, self.shared.game.settings.len() as u64));
            self.shared.game.lives[settings.life].parents.extend(parent.map(|it| it.1));
            self.shared.game.latest_link =
                parent.filter(|it| it.1 < settings.life).map(|it| (settings.life, it.1));
        }
        self.record(key, settings)
    }

    /// Makes a ghost the parent of an entity that its owner has just made the ghost's parent.
    pub(super) fn close_a_cycle(&mut self) -> Checked {
        let game = &self.shared.game;
        let Some((life, parent)) = game.latest_link.filter(|_| self.shared.rng.random()) else {
            return Ok(());
        };
        let (child_key, parent_key) = (game.lives[life].key, game.lives[parent].key);
        match self.host.cell.world().entity_by_key(child_key) {
            Some(child) if self.host.owned.contains_key(&parent_key) && child_key != parent_key => {
                self.show_move(parent_key)?;
                self.set_parent(parent_key, Some((child, self.settings(child)?.life)))
            }
            _ => Ok(()),
        }
    }
}
