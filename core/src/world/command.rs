//! Calls that other threads queue for a world.

use super::entity::Entity;
use crate::base::error::Error;
use crate::base::ids::{EntityId, WitnessId};
use crate::streaming::Completion;

/// A call on a [`World`](crate::World), to be made at the start of its next tick.
#[derive(Clone, Debug, PartialEq)]
pub struct Command(pub(super) Call);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Call {
    Spawn(Entity),
    Despawn(EntityId),
    SetPosition(EntityId, f32, f32),
    SetHeight(EntityId, f32),
    Teleport(EntityId, f32, f32),
    MarkChanged(EntityId),
    SetRadius(WitnessId, f32),
    SetBudgetBytes(WitnessId, u32),
    Acknowledge(WitnessId, u64),
    AcknowledgeWindow(WitnessId, u64, u32),
    ReportLost(WitnessId, u64),
    ResetWitness(WitnessId),
    CompleteChunk(Completion),
}

impl Command {
    /// [`World::spawn`](crate::World::spawn). Give the entity a key, to find it with [`World::entity_by_key`](crate::World::entity_by_key).
    pub const fn spawn(entity: Entity) -> Self {
        Self(Call::Spawn(entity))
    }

    /// [`World::despawn`](crate::World::despawn).
    pub const fn despawn(entity: EntityId) -> Self {
        Self(Call::Despawn(entity))
    }

    /// [`World::set_position`](crate::World::set_position).
    pub const fn set_position(entity: EntityId, x: f32, y: f32) -> Self {
        Self(Call::SetPosition(entity, x, y))
    }

    /// [`World::set_height`](crate::World::set_height).
    pub const fn set_height(entity: EntityId, height: f32) -> Self {
        Self(Call::SetHeight(entity, height))
    }

    /// [`World::teleport`](crate::World::teleport).
    pub const fn teleport(entity: EntityId, x: f32, y: f32) -> Self {
        Self(Call::Teleport(entity, x, y))
    }

    /// [`World::mark_changed`](crate::World::mark_changed).
    pub const fn mark_changed(entity: EntityId) -> Self {
        Self(Call::MarkChanged(entity))
    }

    /// [`World::set_radius`](crate::World::set_radius).
    pub const fn set_radius(witness: WitnessId, radius: f32) -> Self {
        Self(Call::SetRadius(witness, radius))
    }

    /// [`World::set_budget_bytes`](crate::World::set_budget_bytes).
    pub const fn set_budget_bytes(witness: WitnessId, budget_bytes: u32) -> Self {
        Self(Call::SetBudgetBytes(witness, budget_bytes))
    }

    /// [`World::acknowledge`](crate::World::acknowledge).
    pub const fn acknowledge(witness: WitnessId, packet_number: u64) -> Self {
        Self(Call::Acknowledge(witness, packet_number))
    }

    /// [`World::acknowledge_window`](crate::World::acknowledge_window).
    pub const fn acknowledge_window(witness: WitnessId, newest: u64, earlier: u32) -> Self {
        Self(Call::AcknowledgeWindow(witness, newest, earlier))
    }

    /// [`World::report_lost`](crate::World::report_lost).
    pub const fn report_lost(witness: WitnessId, packet_number: u64) -> Self {
        Self(Call::ReportLost(witness, packet_number))
    }

    /// [`World::reset_witness`](crate::World::reset_witness).
    pub const fn reset_witness(witness: WitnessId) -> Self {
        Self(Call::ResetWitness(witness))
    }

    /// [`Streamer::complete`](crate::streaming::Streamer::complete), on the world's streamer.
    pub const fn complete_chunk(completion: Completion) -> Self {
        Self(Call::CompleteChunk(completion))
    }

    /// The entity that it is about, if it names one by its handle.
    pub const fn entity(&self) -> Option<EntityId> {
        match self.0 {
            Call::Despawn(entity)
            | Call::SetPosition(entity, ..)
            | Call::SetHeight(entity, _)
            | Call::Teleport(entity, ..)
            | Call::MarkChanged(entity) => Some(entity),
            _ => None,
        }
    }

    /// The witness that it is about, if any.
    pub const fn witness(&self) -> Option<WitnessId> {
        match self.0 {
            Call::SetRadius(witness, _)
            | Call::SetBudgetBytes(witness, _)
            | Call::Acknowledge(witness, _)
            | Call::AcknowledgeWindow(witness, ..)
            | Call::ReportLost(witness, _)
            | Call::ResetWitness(witness) => Some(witness),
            _ => None,
        }
    }
}

/// A command from the inbox that the world refused.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rejection {
    /// The command, which changed nothing.
    pub command: Command,
    /// Why it was refused.
    pub error: Error,
}
