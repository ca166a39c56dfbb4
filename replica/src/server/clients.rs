//! Connecting clients, and what they send back.

use worldcell::{Delivery, GameEvent, GroupId, Witness, WitnessId, World};

use super::connection::{Connection, Connections, Ledger, Terms};
use super::pace::Pace;
use super::state::Server;
use super::stream::Verdict;
use crate::error::{Error, Result};
use crate::wire::Acknowledgement;

/// The least budget of a client. Small keys near the origin fit in it, and anything in 96 bytes.
pub const MIN_BUDGET_BYTES: u32 = 12;

fn check_budget(budget_bytes: u32) -> Result<u32> {
    match budget_bytes {
        MIN_BUDGET_BYTES.. => Ok(budget_bytes),
        _ => Err(Error::Budget { needed_bytes: MIN_BUDGET_BYTES, budget_bytes }),
    }
}

fn connected(connections: &mut Connections, witness: WitnessId) -> Result<&mut Connection> {
    let reason = || format!("{witness:?} is not connected to this server");
    connections.get_mut(witness).ok_or_else(|| Error::Conflict { reason: reason() })
}

/// Clients.
impl Server {
    /// Adds a witness to the world, for a client. Its budget is the most bytes in one datagram,
    /// headers included. The connection ends with the witness.
    ///
    /// # Errors
    ///
    /// If the world refuses the witness, or its budget is below [`MIN_BUDGET_BYTES`].
    pub fn connect(&mut self, world: &mut World, witness: Witness) -> Result<WitnessId> {
        let witness =
            world.add_witness(witness.delivery(Delivery::Acknowledged).early_updates(true))?;
        let budget_bytes = match check_budget(world.budget_bytes(witness)?) {
            Ok(budget_bytes) => budget_bytes,
            Err(error) => {
                return world.remove_witness(witness).map_err(Error::from).and(Err(error));
            }
        };
        let terms =
            Terms { pace: Pace::new(budget_bytes, self.largest_estimate), groups: Vec::new() };
        world.set_budget_bytes(witness, terms.pace.world_budget_bytes)?;
        let (key, ledger) =
            (world.key(world.entity_of(witness)?)?, Ledger::new(0, world.tick_number()));
        self.connections.insert(Connection::new(witness, key, terms, ledger));
        Ok(witness)
    }

    /// Sets the most bytes in one of a client's datagrams. The world's own budget for the witness
    /// is the server's to steer.
    ///
    /// # Errors
    ///
    /// If the witness is not connected, or the budget is below [`MIN_BUDGET_BYTES`].
    pub fn set_budget_bytes(&mut self, witness: WitnessId, budget_bytes: u32) -> Result<()> {
        let pace = &mut connected(&mut self.connections, witness)?.terms.pace;
        pace.set_budget_bytes(check_budget(budget_bytes)?);
        Ok(())
    }

    /// Puts a client in a group or takes it out, for fields and in the world too.
    ///
    /// # Errors
    ///
    /// If the witness is not connected, or the world refuses.
    pub fn set_group_member(
        &mut self,
        world: &mut World,
        witness: WitnessId,
        group: GroupId,
        member: bool,
    ) -> Result<()> {
        let connection = connected(&mut self.connections, witness)?;
        world.set_group_member(witness, group, member)?;
        connection.terms.groups.retain(|&other| other != group.0);
        connection.terms.groups.extend(member.then_some(group.0));
        connection.must_review = true;
        Ok(())
    }

    /// Emits an event, which clients in range get as a [`Change::Event`](crate::Change::Event).
    /// It is not split, so it must fit in their datagrams.
    ///
    /// # Errors
    ///
    /// If the world refuses the event.
    pub fn emit(&mut self, world: &mut World, event: GameEvent, payload: &[u8]) -> Result<()> {
        let bytes = u32::try_from(payload.len() + 4).unwrap_or(u32::MAX);
        Ok(world.emit_with_payload(event.bytes(bytes.min(self.largest_estimate)), payload)?)
    }

    /// Takes in a client's [acknowledgement](crate::Client::acknowledgement), late, repeated or in
    /// any order. If it shows that the client has lost its state, its view is sent afresh.
    ///
    /// # Errors
    ///
    /// If the witness is not connected, or the bytes are corrupt or of another version.
    pub fn receive(
        &mut self,
        world: &mut World,
        witness: WitnessId,
        acknowledgement: &[u8],
    ) -> Result<()> {
        let ledger = &mut connected(&mut self.connections, witness)?.ledger;
        world.entity_of(witness)?;
        match ledger
            .stream
            .receive(&Acknowledgement::read(acknowledgement)?, world.tick_number())?
        {
            Verdict::Nothing => {}
            Verdict::Answered(flights) => {
                for flight in ledger.stream.flights.range(flights) {
                    match flight.packet {
                        Some(packet) if flight.arrived => world.acknowledge(witness, packet)?,
                        Some(packet) => world.report_lost(witness, packet)?,
                        None => {}
                    }
                }
            }
            Verdict::Restart(after) => {
                world.reset_witness(witness)?;
                *ledger = Ledger::new(after.generation + 1, world.tick_number());
            }
        }
        Ok(())
    }
}
