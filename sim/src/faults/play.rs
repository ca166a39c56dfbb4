//! The game that every host runs: moves, spawns, despawns, messages and changes of rules.

use rand::Rng;
use rand::seq::IteratorRandom;
use worldcell::streaming::Anchor;
use worldcell::{Delivery, Entity, EntityId, Witness};

use super::clients::Options;
use super::game::{Game, Payload, Settings, Step, WitnessSettings, has_anchor, near};
use super::host::Host;
use super::player::Player;
use super::promise::Checked;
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
    let client = player.shared.connect(player.shared.clients[old.client].options);
    player.record_witness(key, WitnessSettings { client, ..old })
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
        if self.shared.has(Feature::Events) && self.shared.rng.random_ratio(1, 6) {
            self.emit()?;
        }
        let may_possess =
            self.shared.has(Feature::Possession) && !self.shared.has(Feature::Crashes);
        if may_possess && self.shared.rng.random_ratio(1, 4) {
            self.possess()?;
        }
        self.spawn_and_despawn()
    }

    /// Moves a witness to another entity of this cell. An anchor stays where it is.
    fn possess(&mut self) -> Checked {
        let (Some(from), Some(to)) = (self.any_owned(), self.any_owned()) else { return Ok(()) };
        let (Some((witness, settings)), None) = (self.witness(from)?, self.witness(to)?) else {
            return Ok(());
        };
        self.host.cell.world_mut().move_witness(witness, self.host.owned[&to].0)?;
        self.host.owned.entry(from).and_modify(|(_, payload)| payload.witness = None);
        self.show_move(from)?;
        self.record_witness(to, settings)
    }

    fn advance(&mut self, key: u64) -> Checked {
        self.host.owned.entry(key).and_modify(|(_, payload)| payload.age += 1);
        let (entity, payload) = self.host.owned[&key];
        let from = self.position(entity)?;
        let gait = (self.shared.has(Feature::Heights), self.shared.has(Feature::PriorityByError));
        if let Some(Step { at: [x, y, z], velocity, .. }) =
            self.shared.game.advance(payload.life, from, gait, &mut self.shared.rng)
        {
            self.host.cell.world_mut().set_velocities(&[entity], &[velocity])?;
            self.host.cell.world_mut().set_height(entity, z)?;
            self.host.cell.world_mut().set_position(entity, x, y)?;
        }
        if self.shared.rng.random_ratio(1, 20) {
            self.record(key, self.shared.game.settings[payload.settings])?;
        }
        Ok(())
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
            // Only a crash needs this. Without it, the cells must sort the two bearers out.
            if self.shared.has(Feature::Crashes) {
                let Game { lives, .. } = &self.shared.game;
                let epochs = self.shared.game.lives_of(key).iter().map(|&it| lives[it].last_epoch);
                self.host.cell.catch_up(epochs.max().unwrap_or(0))?;
            }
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
        self.shared.game.lives[payload.life].last_epoch = self.host.cell.epoch(entity)?;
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
        let is_retained = self.shared.has(Feature::Retention) && self.shared.rng.random_ratio(3, 4);
        let entity = Entity::at(at[0], at[1]).height(at[2]).key(key).load(0.01);
        let entity = self.host.cell.world_mut().spawn(entity.retained(is_retained))?;
        if self.shared.has(Feature::Chunks) && has_anchor(life) {
            self.host.cell.world_mut().add_anchor(entity, Anchor::new())?;
        }
        self.host.owned.insert(key, (entity, Payload { life, age: 0, settings: 0, witness: None }));
        self.record(
            key,
            Settings { life, traits: Traits::default(), parent: None, is_attached: false },
        )?;
        if self.shared.rng.random_ratio(1, 3) {
            self.add_witness(key, entity)?;
        }
        Ok(())
    }

    fn add_witness(&mut self, key: u64, entity: EntityId) -> Checked {
        let is_lossy = self.shared.has(Feature::Loss) && self.shared.rng.random_ratio(3, 4);
        let budget_bytes = match self.shared.has(Feature::SmallBudgets) {
            true => [40, 100, 250, 1200][self.shared.rng.random_range(0..4)],
            false => 1 << 20,
        };
        let has_early_updates = self.shared.has(Feature::Detail) && self.shared.rng.random();
        let keeps_baselines = self.shared.has(Feature::Baselines) && self.shared.rng.random();
        let witness = Witness::on(entity)
            .keeps_baselines(keeps_baselines)
            .early_updates(has_early_updates)
            .radius(RADIUS)
            .hysteresis(HYSTERESIS)
            .budget_bytes(budget_bytes)
            .delivery(if is_lossy { Delivery::Acknowledged } else { Delivery::Reliable });
        self.host.cell.world_mut().add_witness(witness)?;
        let client = self.shared.connect(Options { is_lossy, has_early_updates, keeps_baselines });
        self.record_witness(key, WitnessSettings::new(client, Sight::new(RADIUS, HYSTERESIS)))
    }
}
