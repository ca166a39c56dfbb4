//! Adding witnesses and changing their settings.

use super::World;
use super::roster::WitnessState;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::{EntityId, WitnessId};
use crate::base::limits::MAX_WAIT_TICKS;
use crate::pairs::Pairs;
use crate::priority::{Delivery, Schedule};
use crate::visibility::Sight;

/// One client's viewpoint, to [add](World::add_witness) to a world.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Witness {
    pub(crate) entity: EntityId,
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
    pub(crate) budget_bytes: u32,
    pub(crate) layers: u32,
    pub(crate) delivery: Delivery,
    pub(crate) longest_wait_ticks: Option<u32>,
}

impl Witness {
    /// A witness that sees from wherever this entity is. An entity has at most one.
    pub const fn on(entity: EntityId) -> Self {
        Self {
            entity,
            radius: 100.0,
            hysteresis: 0.0,
            budget_bytes: 1200,
            layers: u32::MAX,
            delivery: Delivery::Reliable,
            longest_wait_ticks: None,
        }
    }

    /// The distance at which entities come into view. Default 100.
    pub const fn radius(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// How far beyond the radius an entity stays in view. Default 0.
    pub const fn hysteresis(self, hysteresis: f32) -> Self {
        Self { hysteresis, ..self }
    }

    /// The most bytes in one tick's packet. Default 1,200.
    pub const fn budget_bytes(self, budget_bytes: u32) -> Self {
        Self { budget_bytes, ..self }
    }

    /// The layers that it sees, one a bit. Default: all.
    pub const fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Whether its packets can be lost. Default [`Delivery::Reliable`].
    pub const fn delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// A change that has waited this many ticks goes ahead of all other updates. Default: never.
    pub const fn longest_wait_ticks(self, ticks: u32) -> Self {
        Self { longest_wait_ticks: Some(ticks), ..self }
    }
}

/// The longest wait that is not yet overdue.
fn patience(longest_wait_ticks: Option<u32>) -> Result<i16> {
    match longest_wait_ticks {
        None => Ok(i16::MAX),
        Some(ticks @ 1..=MAX_WAIT_TICKS) => Ok(ticks as i16 - 1),
        Some(ticks) => Err(Error::invalid("longest_wait_ticks", ticks.into(), "from 1 to 32,767")),
    }
}

/// Witnesses.
impl World {
    /// Adds a witness. Its view fills from the next tick on, nearest entities first.
    pub fn add_witness(&mut self, witness: Witness) -> Result<WitnessId> {
        let slot = self.owned_slot(witness.entity)?;
        let Witness { radius, hysteresis, layers, .. } = witness;
        self.check_reach(radius, hysteresis)?;
        let schedule = Schedule::new(
            witness.budget_bytes,
            witness.delivery,
            patience(witness.longest_wait_ticks)?,
        );
        let key = self.entities.identities[slot].key;
        self.roster.insert(slot, key, |id| WitnessState {
            id,
            key,
            is_settled: false,
            sight: Sight {
                slot: slot as u32,
                radius,
                hysteresis,
                layers,
                must_review: false,
                rules: None,
            },
            pairs: Pairs::with_room(),
            schedule,
        })
    }

    pub(crate) fn check_reach(&self, radius: f32, hysteresis: f32) -> Result<()> {
        let reach =
            check::distance("the radius", radius)? + check::distance("the hysteresis", hysteresis)?;
        if reach > self.max_reach {
            return Err(Error::conflict(format!(
                "radius plus hysteresis is {reach}, but the ghost distance less the offload margin is only {}",
                self.max_reach
            )));
        }
        Ok(())
    }

    /// Removes a witness, and leaves its entity. Its client is sent nothing more.
    pub fn remove_witness(&mut self, witness: WitnessId) -> Result<()> {
        self.roster.remove(witness)?.pairs.clear(&self.pool);
        Ok(())
    }

    /// Sets the distance at which entities come into a witness's view.
    pub fn set_radius(&mut self, witness: WitnessId, radius: f32) -> Result<()> {
        self.check_reach(radius, self.roster.get(witness)?.sight.hysteresis)?;
        self.roster.wake(witness)?.sight.radius = radius;
        Ok(())
    }

    /// Sets how far beyond its radius a witness keeps entities in view.
    pub fn set_hysteresis(&mut self, witness: WitnessId, hysteresis: f32) -> Result<()> {
        self.check_reach(self.roster.get(witness)?.sight.radius, hysteresis)?;
        self.roster.wake(witness)?.sight.hysteresis = hysteresis;
        Ok(())
    }

    /// Sets the most bytes in one of a witness's packets.
    pub fn set_budget_bytes(&mut self, witness: WitnessId, budget_bytes: u32) -> Result<()> {
        self.roster.set_budget_bytes(witness, budget_bytes)
    }

    /// Sets or lifts a witness's [longest wait](Witness::longest_wait_ticks).
    pub fn set_longest_wait_ticks(&mut self, witness: WitnessId, ticks: Option<u32>) -> Result<()> {
        self.roster.wake(witness)?.schedule.patience = patience(ticks)?;
        Ok(())
    }

    /// The number of witnesses.
    pub fn witness_count(&self) -> usize {
        self.roster.states.len()
    }

    /// Every witness.
    pub fn witnesses(&self) -> impl Iterator<Item = WitnessId> + '_ {
        self.roster.states.iter().map(|state| state.id)
    }

    /// The witness on an entity, if it has one.
    pub fn witness_of(&self, entity: EntityId) -> Result<Option<WitnessId>> {
        Ok(self.roster.on_entity(self.entities.slots.resolve(entity)?))
    }

    /// The entity that a witness sees from.
    pub fn entity_of(&self, witness: WitnessId) -> Result<EntityId> {
        Ok(self.entities.identities[self.roster.get(witness)?.sight.slot as usize].id)
    }
}
