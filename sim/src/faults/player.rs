//! A host that is running the game, and the record that it keeps of what it does.

use rand::seq::IteratorRandom;
use worldcell::{EntityId, WitnessId};

use super::game::{LifeId, Settings, WitnessSettings};
use super::host::Host;
use super::promise::Checked;
use super::scene::settings_of;
use super::shared::Shared;
use crate::model::visibility::Point;

pub(super) struct Player<'a> {
    pub(super) host: &'a mut Host,
    pub(super) shared: &'a mut Shared,
}

impl Player<'_> {
    pub(super) fn any_owned(&mut self) -> Option<u64> {
        self.host.owned.keys().copied().choose(&mut self.shared.rng)
    }

    /// An owned entity or a ghost.
    pub(super) fn any_entity(&mut self) -> Checked<Option<(EntityId, LifeId)>> {
        let entity = self.host.cell.world().entities().choose(&mut self.shared.rng);
        entity.map(|entity| Ok((entity, self.settings(entity)?.life))).transpose()
    }

    pub(super) fn position(&self, entity: EntityId) -> Checked<Point> {
        let (x, y) = self.host.cell.world().position(entity)?;
        Ok([x, y, self.host.cell.world().height(entity)?])
    }

    pub(super) fn settings(&self, entity: EntityId) -> Checked<Settings> {
        Ok(self.shared.game.settings[settings_of(&self.host.cell, entity, &self.shared.game)?])
    }

    pub(super) fn witness(&self, key: u64) -> Checked<Option<(WitnessId, WitnessSettings)>> {
        let (entity, payload) = self.host.owned[&key];
        let settings = payload.witness.map(|index| self.shared.game.witnesses[index].clone());
        Ok(self.host.cell.world().witness_of(entity)?.zip(settings))
    }

    /// Notes the settings that an entity has now, in the game's record and in both its payloads.
    pub(super) fn record(&mut self, key: u64, settings: Settings) -> Checked {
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

    pub(super) fn record_witness(&mut self, key: u64, settings: WitnessSettings) -> Checked {
        if let Some((entity, payload)) = self.host.owned.get_mut(&key) {
            payload.witness = Some(self.shared.game.witnesses.len());
            self.host.cell.set_payload(*entity, &payload.to_bytes())?;
        }
        self.shared.log(&self.host.cell, key, format_args!("{settings:?}"));
        self.shared.game.witnesses.push(settings);
        Ok(())
    }

    /// Makes the cell notice the entity's move now. If it did so between a change of settings and
    /// the ghost payload that names them, it could share the one without the other.
    pub(super) fn show_move(&mut self, key: u64) -> Checked {
        let (entity, payload) = self.host.owned[&key];
        Ok(self.host.cell.set_payload(entity, &payload.to_bytes())?)
    }
}
