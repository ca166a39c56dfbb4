//! The game that every host runs: moves, spawns, despawns, messages and changes of rules.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::IteratorRandom;
use worldcell::streaming::Anchor;
use worldcell::{Delivery, Entity, EntityId, GroupId, PairVisibility, Witness, WitnessId};

use super::game::{LifeId, Payload, Settings, WitnessSettings, near};
use super::host::Host;
use super::promise::Checked;
use super::scene::settings_of;
use super::setup::{Feature, HYSTERESIS, RADIUS};
use super::shared::Shared;
use crate::model::visibility::{Point, Sight, Traits};

pub(super) fn play(host: &mut Host, shared: &mut Shared) -> Checked {
    Player { host, shared }.play()
}

/// Gives the witness on an entity a new client, which knows nothing.
pub(super) fn reconnect(host: &mut Host, shared: &mut Shared, key: u64) -> Checked {
    let mut player = Player { host, shared };
    let Some((witness, old)) = player.witness(key)? else { return Ok(()) };
    player.host.cell.world_mut().reset_witness(witness)?;
    let client = player.shared.connect(false);
    player.shared.clients[client].faults = player.shared.clients[old.client].faults;
    player.record_witness(key, WitnessSettings { client, ..old })
}

struct Player<'a> {
    host: &'a mut Host,
    shared: &'a mut Shared,
}

impl Player<'_> {
    fn play(&mut self) -> Checked {
        for key in self.host.owned.keys().copied().collect::<Vec<_>>() {
            self.advance(key)?;
        }
        // What has only just come may have work pending in the cell, and is in no checkpoint here.
        for entity in std::mem::take(&mut self.host.arrivals) {
            let Ok(key) = self.host.cell.world().key(entity) else { continue };
            let is_chosen = self.shared.rng.random_ratio(1, 3);
            match self.any_owned() {
                _ if is_chosen && self.host.owned.contains_key(&key) => self.change_a_rule(key)?,
                Some(witness) if is_chosen && self.shared.has(Feature::PairRules) => {
                    self.change_pair(witness, entity)?;
                }
                _ => {}
            }
        }
        for _ in 0..2 {
            self.any_owned().map(|key| self.change_a_rule(key)).transpose()?;
        }
        if self.shared.has(Feature::Cycles) {
            self.close_a_cycle()?;
        }
        if let Some((entity, key)) = self.host.cell.ghosts().choose(&mut self.shared.rng) {
            // It is refused while the way to the owner is cut.
            self.host.cell.send(entity, &self.shared.audit.write_message(key)).ok();
        }
        self.spawn_and_despawn()
    }

    fn any_owned(&mut self) -> Option<u64> {
        self.host.owned.keys().copied().choose(&mut self.shared.rng)
    }

    /// An owned entity or a ghost.
    fn any_entity(&mut self) -> Checked<Option<(EntityId, LifeId)>> {
        let entity = self.host.cell.world().entities().choose(&mut self.shared.rng);
        entity.map(|entity| Ok((entity, self.settings(entity)?.life))).transpose()
    }

    fn position(&self, entity: EntityId) -> Checked<Point> {
        let (x, y) = self.host.cell.world().position(entity)?;
        Ok([x, y, 0.0])
    }

    fn settings(&self, entity: EntityId) -> Checked<Settings> {
        Ok(self.shared.game.settings[settings_of(&self.host.cell, entity, &self.shared.game)?])
    }

    fn witness(&self, key: u64) -> Checked<Option<(WitnessId, WitnessSettings)>> {
        let (entity, payload) = self.host.owned[&key];
        let settings = payload.witness.map(|index| self.shared.game.witnesses[index].clone());
        Ok(self.host.cell.world().witness_of(entity)?.zip(settings))
    }

    /// Notes the settings that an entity has now, in the game's record and in both its payloads.
    fn record(&mut self, key: u64, settings: Settings) -> Checked {
        let index = self.shared.game.settings.len();
        self.shared.game.settings.push(settings);
        self.shared.log(&self.host.cell, key, format_args!("number {index}: {settings:?}"));
        if let Some((entity, payload)) = self.host.owned.get_mut(&key) {
            payload.settings = index;
            self.host.cell.world_mut().mark_changed(*entity)?;
            self.host.cell.set_ghost_payload(*entity, &(index as u32).to_le_bytes())?;
            self.host.cell.set_payload(*entity, &payload.to_bytes())?;
        }
        Ok(())
    }

    fn record_witness(&mut self, key: u64, settings: WitnessSettings) -> Checked {
        if let Some((entity, payload)) = self.host.owned.get_mut(&key) {
            payload.witness = Some(self.shared.game.witnesses.len());
            self.host.cell.set_payload(*entity, &payload.to_bytes())?;
        }
        self.shared.log(&self.host.cell, key, format_args!("{settings:?}"));
        self.shared.game.witnesses.push(settings);
        Ok(())
    }

    fn advance(&mut self, key: u64) -> Checked {
        self.host.owned.entry(key).and_modify(|(_, payload)| payload.age += 1);
        let (entity, payload) = self.host.owned[&key];
        let from = self.position(entity)?;
        if let Some([x, y, _]) = self.shared.game.advance(payload.life, from, &mut self.shared.rng)
        {
            self.host.cell.world_mut().set_position(entity, x, y)?;
        }
        if self.shared.rng.random_ratio(1, 20) {
            self.record(key, self.shared.game.settings[payload.settings])?;
        }
        Ok(())
    }

    /// Makes the cell notice the entity's move now. If it did so between a change of settings and
    /// the ghost payload that names them, it could share the one without the other.
    fn show_move(&mut self, key: u64) -> Checked {
        let (entity, payload) = self.host.owned[&key];
        Ok(self.host.cell.set_payload(entity, &payload.to_bytes())?)
    }

    fn change_a_rule(&mut self, key: u64) -> Checked {
        self.show_move(key)?;
        match self.shared.rng.random_range(0..6) {
            0 if self.shared.has(Feature::Groups) => self.change_traits(key)?,
            1 if self.shared.has(Feature::Groups) => self.change_sight(key)?,
            2..5 if self.shared.has(Feature::PairRules) => {
                self.any_entity()?.map(|(other, _)| self.change_pair(key, other)).transpose()?;
            }
            5 if self.shared.has(Feature::Parents) => {
                // Parents are older than their children, so these links form no cycle.
                let (life, wants_one) = (self.host.owned[&key].1.life, self.shared.rng.random());
                let parent = self.any_entity()?.filter(|&(_, parent)| wants_one && parent < life);
                self.set_parent(key, parent)?;
            }
            _ => return Ok(()),
        }
        self.shared.counts.rule_changes += 1;
        Ok(())
    }

    fn change_traits(&mut self, key: u64) -> Checked {
        let entity = self.host.owned[&key].0;
        let mut settings = self.settings(entity)?;
        let (traits, world, rng) =
            (&mut settings.traits, self.host.cell.world_mut(), &mut self.shared.rng);
        match rng.random_range(0..4) {
            0 => {
                traits.always_visible = rng.random_ratio(1, 4);
                world.set_always_visible(entity, traits.always_visible)?;
            }
            1 => {
                traits.appeal_radius = [0.0, 30.0, 200.0][rng.random_range(0..3)];
                world.set_appeal_radius(entity, traits.appeal_radius)?;
            }
            2 => {
                traits.layers = rng.random_range(0..4);
                world.set_layers(entity, traits.layers)?;
            }
            _ => {
                let group = rng.random_range(0..3);
                traits.groups ^= 1 << group;
                world.set_visible_to_group(
                    entity,
                    GroupId(group),
                    traits.groups >> group & 1 == 1,
                )?;
            }
        }
        self.record(key, settings)
    }

    fn change_sight(&mut self, key: u64) -> Checked {
        let Some((witness, mut settings)) = self.witness(key)? else { return Ok(()) };
        let (sight, world, rng) =
            (&mut settings.sight, self.host.cell.world_mut(), &mut self.shared.rng);
        match rng.random_range(0..4) {
            0 => {
                sight.layers = rng.random_range(1..4);
                world.set_witness_layers(witness, sight.layers)?;
            }
            _ => {
                let group = rng.random_range(0..3);
                sight.groups ^= 1 << group;
                world.set_group_member(witness, GroupId(group), sight.groups >> group & 1 == 1)?;
            }
        }
        self.record_witness(key, settings)
    }

    fn change_pair(&mut self, key: u64, entity: EntityId) -> Checked {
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
        let outcome = self.host.cell.world_mut().set_parent(entity, parent.map(|it| it.0));
        // A cell may know of a cycle that runs through a link that it has yet to make.
        let is_contested =
            parent.is_some_and(|it| self.shared.game.may_be_cut(settings.life, it.1));
        if outcome.is_err() && (is_cycle || is_contested) {
            return Ok(());
        }
        outcome?;
        if settings.parent.map(|it| it.0) != parent.map(|it| it.1) {
            settings.parent =
                parent.map(|(_, life)| (life, self.shared.game.settings.len() as u64));
            self.shared.game.lives[settings.life].parents.extend(parent.map(|it| it.1));
            self.shared.game.latest_link =
                parent.filter(|it| it.1 < settings.life).map(|it| (settings.life, it.1));
        }
        self.record(key, settings)
    }

    /// Makes a ghost the parent of an entity that its owner has just made the ghost's parent.
    fn close_a_cycle(&mut self) -> Checked {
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

    fn spawn_and_despawn(&mut self) -> Checked {
        let id = self.host.cell.id();
        let may_spawn =
            self.host.cell.map().is_some_and(|map| !map.is_retiring(id)) && !self.host.is_retiring;
        let respawns = self.shared.has(Feature::Respawns) && may_spawn;
        match (self.shared.rng.random_range(0..12), self.any_owned()) {
            (0, Some(key)) => _ = self.despawn(key)?,
            (1, Some(key)) if respawns => {
                let at = self.despawn(key)?;
                let at = near(at, 10.0, &mut self.shared.rng);
                self.spawn(key, at)?;
            }
            _ => {}
        }
        let wanted = self.shared.game.population.saturating_sub(self.shared.audit.population());
        for _ in 0..if may_spawn { wanted.min(8) } else { 0 } {
            let (key, at) = (self.free_key(), self.shared.game.destination(&mut self.shared.rng));
            self.spawn(key, at)?;
        }
        Ok(())
    }

    fn free_key(&mut self) -> u64 {
        let may_reuse = self.shared.has(Feature::ReusedKeys);
        let Shared { game, audit, rng, .. } = self.shared;
        let is_free = |&key: &u64| {
            may_reuse
                && game.lives_of(key).iter().all(|&life| audit.is_despawn_saved(life))
                && self.host.cell.world().entity_by_key(key).is_none()
        };
        (0..game.new_key()).filter(is_free).choose(rng).unwrap_or(game.new_key())
    }

    /// Gives its last position.
    fn despawn(&mut self, key: u64) -> Checked<Point> {
        let (entity, payload) = self.host.owned[&key];
        let at = self.position(entity)?;
        self.host.cell.world_mut().despawn(entity)?;
        self.host.owned.remove(&key);
        self.shared.log(&self.host.cell, key, format_args!("despawned"));
        self.shared.audit.despawn(payload.life, self.host);
        self.shared.game.lives[payload.life].was_despawned = true;
        Ok(at)
    }

    fn spawn(&mut self, key: u64, at: Point) -> Checked {
        self.shared.counts.reused_keys += u64::from(key < self.shared.game.new_key());
        let life = self.shared.game.spawn(key, at, &mut self.shared.rng);
        self.shared.audit.spawn(key, self.host, self.shared.tick);
        let entity =
            self.host.cell.world_mut().spawn(Entity::at(at[0], at[1]).key(key).load(0.01))?;
        self.host.owned.insert(key, (entity, Payload { life, age: 0, settings: 0, witness: None }));
        self.record(key, Settings { life, traits: Traits::default(), parent: None })?;
        if self.shared.rng.random_ratio(1, 3) {
            self.add_witness(key, entity)?;
        }
        Ok(())
    }

    /// With [`Feature::Chunks`], every entity that has a witness has an anchor too.
    fn add_witness(&mut self, key: u64, entity: EntityId) -> Checked {
        let is_lossy = self.shared.has(Feature::Loss) && self.shared.rng.random_ratio(3, 4);
        let budget_bytes = match self.shared.has(Feature::SmallBudgets) {
            true => [40, 100, 250, 1200][self.shared.rng.random_range(0..4)],
            false => 1 << 20,
        };
        let witness = Witness::on(entity)
            .radius(RADIUS)
            .hysteresis(HYSTERESIS)
            .budget_bytes(budget_bytes)
            .delivery(if is_lossy { Delivery::Acknowledged } else { Delivery::Reliable });
        self.host.cell.world_mut().add_witness(witness)?;
        if self.shared.has(Feature::Chunks) {
            self.host.cell.world_mut().add_anchor(entity, Anchor::new())?;
        }
        let (client, sight) = (self.shared.connect(is_lossy), Sight::new(RADIUS, HYSTERESIS));
        self.record_witness(key, WitnessSettings { client, sight, pairs: BTreeMap::new() })
    }
}
