//! The lock-free way for other threads to feed a world.

use std::sync::Arc;

use super::World;
use super::entity::Entity;
use super::output::TickOutput;
use crate::base::error::{Error, Result};
use crate::base::ids::{EntityId, WitnessId};
use crate::base::queue::Queue;
use crate::streaming::Completion;

/// A call on a [`World`], to be made at the start of its next tick.
#[derive(Clone, Debug, PartialEq)]
pub struct Command(Call);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Spawn(Entity),
    Despawn(EntityId),
    SetPosition(EntityId, f32, f32),
    Teleport(EntityId, f32, f32),
    MarkChanged(EntityId),
    SetRadius(WitnessId, f32),
    SetBudgetBytes(WitnessId, u32),
    Acknowledge(WitnessId, u64),
    ReportLost(WitnessId, u64),
    ResetWitness(WitnessId),
    CompleteChunk(Completion),
}

impl Command {
    /// [`World::spawn`]. Give the entity a key, to find it with [`World::entity_by_key`].
    pub const fn spawn(entity: Entity) -> Self {
        Self(Call::Spawn(entity))
    }

    /// [`World::despawn`].
    pub const fn despawn(entity: EntityId) -> Self {
        Self(Call::Despawn(entity))
    }

    /// [`World::set_position`].
    pub const fn set_position(entity: EntityId, x: f32, y: f32) -> Self {
        Self(Call::SetPosition(entity, x, y))
    }

    /// [`World::teleport`].
    pub const fn teleport(entity: EntityId, x: f32, y: f32) -> Self {
        Self(Call::Teleport(entity, x, y))
    }

    /// [`World::mark_changed`].
    pub const fn mark_changed(entity: EntityId) -> Self {
        Self(Call::MarkChanged(entity))
    }

    /// [`World::set_radius`].
    pub const fn set_radius(witness: WitnessId, radius: f32) -> Self {
        Self(Call::SetRadius(witness, radius))
    }

    /// [`World::set_budget_bytes`].
    pub const fn set_budget_bytes(witness: WitnessId, budget_bytes: u32) -> Self {
        Self(Call::SetBudgetBytes(witness, budget_bytes))
    }

    /// [`World::acknowledge`].
    pub const fn acknowledge(witness: WitnessId, packet_number: u64) -> Self {
        Self(Call::Acknowledge(witness, packet_number))
    }

    /// [`World::report_lost`].
    pub const fn report_lost(witness: WitnessId, packet_number: u64) -> Self {
        Self(Call::ReportLost(witness, packet_number))
    }

    /// [`World::reset_witness`].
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
            | Call::ReportLost(witness, _)
            | Call::ResetWitness(witness) => Some(witness),
            _ => None,
        }
    }
}

/// A bounded, lock-free queue into one world. Clone it for each thread.
///
/// One thread's commands are carried out in the order that it pushed them.
#[derive(Clone, Debug)]
pub struct Inbox(Arc<Queue<Command>>);

/// The inbox had no room. The command is handed back, to push again after the next tick.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the inbox is full")]
pub struct InboxFull(pub Command);

/// A command from the inbox that the world refused.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rejection {
    /// The command, which changed nothing.
    pub command: Command,
    /// Why it was refused.
    pub error: Error,
}

impl Inbox {
    pub(crate) fn new(capacity: usize) -> Self {
        Self(Arc::new(Queue::new(capacity)))
    }

    /// Queues a command without ever blocking.
    pub fn push(&self, command: Command) -> Result<(), InboxFull> {
        self.0.push(command).map_err(InboxFull)
    }
}

/// Other threads.
impl World {
    /// A handle through which any thread can queue commands for the next tick.
    pub fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    /// Takes only what was there at the start, so that busy producers cannot hold the tick up.
    pub(crate) fn drain_inbox(&mut self, output: &mut TickOutput) {
        let mut commands = 0;
        for _ in 0..self.inbox.0.len() {
            let Some(command) = self.inbox.0.pop() else { break };
            commands += 1;
            if let Err(error) = self.carry_out(command.0) {
                output.rejections.push(Rejection { command, error });
            }
        }
        output.count_commands(commands);
    }

    fn carry_out(&mut self, call: Call) -> Result<()> {
        match call {
            Call::Spawn(entity) => self.spawn(entity).map(drop),
            Call::Despawn(entity) => self.despawn(entity),
            Call::SetPosition(entity, x, y) => self.set_position(entity, x, y),
            Call::Teleport(entity, x, y) => self.teleport(entity, x, y),
            Call::MarkChanged(entity) => self.mark_changed(entity),
            Call::SetRadius(witness, radius) => self.set_radius(witness, radius),
            Call::SetBudgetBytes(witness, bytes) => self.set_budget_bytes(witness, bytes),
            Call::Acknowledge(witness, number) => self.acknowledge(witness, number),
            Call::ReportLost(witness, number) => self.report_lost(witness, number),
            Call::ResetWitness(witness) => self.reset_witness(witness),
            Call::CompleteChunk(completion) => self.streamer_mut().map(|streamer| {
                streamer.complete(completion);
            }),
        }
    }
}
