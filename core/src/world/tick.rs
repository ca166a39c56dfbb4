//! The tick, in its two halves.

use std::time::Duration;

use super::command::{Call, Rejection};
use super::output::TickOutput;
use super::state::World;
use crate::base::check;
use crate::base::error::{Error, Result};

/// The tick.
impl World {
    /// Runs a whole tick, and replaces the contents of `output`.
    ///
    /// `now` is the time since any start that the host likes. It may stand still, but not go back.
    /// The [crate's front page](crate) has an example.
    ///
    /// # Errors
    /// If time has gone back, a tick is under way, or the world belongs to a [`Cell`](crate::Cell).
    pub fn tick(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        self.begin_tick(now, output)?;
        self.finish_tick(output)
    }

    /// The first half of a tick: drains the inbox, streams chunks and balances cells.
    ///
    /// Changes made before [`World::finish_tick`] still reach clients in this tick.
    pub fn begin_tick(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        self.check_alone()?;
        self.first_half(now, output)
    }

    /// The second half of a tick: finds who sees whom, and selects what to send.
    pub fn finish_tick(&mut self, output: &mut TickOutput) -> Result<()> {
        self.check_alone()?;
        self.second_half(output)
    }

    /// A tick that went round its cell would run without a lease, and hide changes from ghosts.
    fn check_alone(&self) -> Result<()> {
        if self.is_in_cell() {
            return Err(Error::conflict("a cell's world is ticked only through its cell"));
        }
        Ok(())
    }

    pub(crate) fn first_half(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        if self.is_mid_tick {
            return Err(Error::conflict("begin_tick was called twice without finish_tick"));
        }
        self.now = check::time(self.now, now)?;
        self.is_mid_tick = true;
        self.tick_number += 1;
        output.start(self.tick_number);
        self.drain_inbox(output);
        self.stream_chunks(output)?;
        self.balancer
            .as_mut()
            .map_or(Ok(()), |balancer| balancer.balance(&self.entities, &self.rules, output))
    }

    pub(crate) fn second_half(&mut self, output: &mut TickOutput) -> Result<()> {
        if !std::mem::take(&mut self.is_mid_tick) {
            return Err(Error::conflict("finish_tick was called without begin_tick"));
        }
        // It may be another buffer than the first half had, or one that already holds this tick.
        if output.tick_number() != self.tick_number || output.stats.witnesses > 0 {
            output.start(self.tick_number);
        }
        (output.stats.entities, output.stats.witnesses) =
            (self.entity_count(), self.witness_count());
        let (world, source) =
            ((&mut self.entities, &mut self.rules), (self.serial, self.tick_number));
        self.interest.run(&self.executor, world, source, (&mut output.packets, &mut output.stats));
        Ok(())
    }

    fn drain_inbox(&mut self, output: &mut TickOutput) {
        let Some(inbox) = self.inbox.get().cloned() else { return };
        inbox.drain(|command| {
            output.stats.commands += 1;
            if let Err(error) = self.carry_out(command.0) {
                output.rejections.push(Rejection { command, error });
            }
        });
    }

    fn carry_out(&mut self, call: Call) -> Result<()> {
        match call {
            Call::Spawn(entity) => self.spawn(entity).map(drop),
            Call::Despawn(entity) => self.despawn(entity),
            Call::SetPosition(entity, x, y) => self.set_position(entity, x, y),
            Call::SetHeight(entity, height) => self.set_height(entity, height),
            Call::Teleport(entity, x, y) => self.teleport(entity, x, y),
            Call::MarkChanged(entity) => self.mark_changed(entity),
            Call::SetRadius(witness, radius) => self.set_radius(witness, radius),
            Call::SetBudgetBytes(witness, bytes) => self.set_budget_bytes(witness, bytes),
            Call::Acknowledge(witness, number) => self.acknowledge(witness, number),
            Call::AcknowledgeWindow(witness, newest, earlier) => {
                self.acknowledge_window(witness, newest, earlier)
            }
            Call::ReportLost(witness, number) => self.report_lost(witness, number),
            Call::ResetWitness(witness) => self.reset_witness(witness),
            Call::CompleteChunk(completion) => self.streamer_mut().map(|streamer| {
                streamer.complete(completion);
            }),
        }
    }

    /// The number of the latest tick. The first is 1.
    #[inline]
    pub fn tick_number(&self) -> u64 {
        self.tick_number
    }
}
