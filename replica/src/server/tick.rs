//! The server's part in a tick: telling the world how things move, and encoding its packets.

use std::time::Duration;

use worldcell::{TickOutput, WitnessId, World};

use super::connection::Ledger;
use super::draft::Source;
use super::state::Server;
use crate::error::{Error, Result};

/// Connections that one thread takes at a time.
const BATCH_CONNECTIONS: usize = 16;
/// A session ends here, after two years at 60 datagrams a second, before its numbers could wrap.
const LAST_BASE: u32 = u32::MAX - 1024;

/// What to send to one client in this tick.
#[derive(Clone, Copy, Debug)]
pub struct Datagram<'a> {
    witness: WitnessId,
    witness_key: u64,
    bytes: &'a [u8],
    items: usize,
}

impl<'a> Datagram<'a> {
    /// The witness that it is for.
    pub fn witness(&self) -> WitnessId {
        self.witness
    }

    /// The key of that witness's entity.
    pub fn witness_key(&self) -> u64 {
        self.witness_key
    }

    /// The bytes for [`Client::receive`](crate::Client::receive), within the budget.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// How many items of the world's packet it deals with, from the front. The rest were taken
    /// back, and keep their places.
    pub fn items(&self) -> usize {
        self.items
    }
}

/// The tick.
impl Server {
    /// Runs the world's tick, with [`commit`](Self::commit) between its halves and
    /// [`encode`](Self::encode) after it. Then send the [`datagrams`](Self::datagrams).
    ///
    /// # Errors
    ///
    /// If the world refuses the tick, or as `commit`, in which case the tick has still run.
    pub fn tick(
        &mut self,
        world: &mut World,
        now: Duration,
        output: &mut TickOutput,
    ) -> Result<()> {
        world.begin_tick(now, output)?;
        let committed = self.commit(world);
        world.finish_tick(output)?;
        self.encode_fresh(world, output).and(committed)
    }

    /// Takes each entity's move since the last call as its velocity, and tells the world. Call it
    /// once a tick, after the game's moves and before the world's second half.
    ///
    /// # Errors
    ///
    /// If an entity was moved through the world to beyond its field's reach. Clients then see it at
    /// the edge, and the others are committed.
    pub fn commit(&mut self, world: &mut World) -> Result<()> {
        self.gaits.commit(world, &mut self.rows, &self.schema.layouts)
    }

    /// Turns the packets of the tick that has just ended into datagrams, on the world's threads.
    /// Call it before anything else changes the world.
    ///
    /// # Errors
    ///
    /// If the output is not that of this world's latest tick.
    pub fn encode(&mut self, world: &mut World, output: &TickOutput) -> Result<()> {
        self.gaits.refresh(world, &mut self.rows, &self.schema.layouts);
        self.encode_fresh(world, output)
    }

    fn encode_fresh(&mut self, world: &mut World, output: &TickOutput) -> Result<()> {
        let world_tick = world.tick_number();
        if output.tick_number() != world_tick {
            let reason = format!(
                "the output is of tick {}, but the world is at {world_tick}",
                output.tick_number()
            );
            return Err(Error::Conflict { reason });
        }
        self.refusals.clear();
        self.connections.follow(world);
        for connection in self.connections.slots.iter_mut().flatten() {
            connection.outcome.packet = None;
            connection.outcome.datagram.rewind(0);
        }
        // A cell without a lease has not ticked.
        if std::mem::replace(&mut self.encoded_tick, world_tick) == world_tick {
            return Ok(());
        }
        for (index, packet) in output.packets().enumerate() {
            if let Some(connection) = self.connections.get_mut(packet.witness()) {
                connection.outcome.packet = Some(index);
            }
        }
        let Self { schema, rows, round, largest_estimate, connections, .. } = self;
        let source = Source {
            world,
            schema,
            rows,
            round: *round,
            world_tick,
            largest_estimate: *largest_estimate,
        };
        world.executor().for_each_chunk(&mut connections.slots, BATCH_CONNECTIONS, |_, batch| {
            for connection in batch.iter_mut().flatten() {
                let packet =
                    connection.outcome.packet.and_then(|index| output.packets_from(index).next());
                connection.compose(&source, packet);
            }
        });
        self.round += 1;
        self.report(world, output)
    }

    /// Tells the world what really went, and how much to offer next time.
    fn report(&mut self, world: &mut World, output: &TickOutput) -> Result<()> {
        for packet in output.packets() {
            let Some(connection) = self.connections.get_mut(packet.witness()) else { continue };
            if connection.outcome.items < packet.item_count() {
                world.report_sent(&packet, connection.outcome.items)?;
            }
            if connection.outcome.is_needless {
                world.acknowledge(packet.witness(), packet.number())?;
            }
        }
        for connection in self.connections.slots.iter_mut().flatten() {
            let (witness, bytes) = (connection.witness, connection.terms.pace.world_budget_bytes);
            if std::mem::replace(&mut connection.world_budget_bytes, bytes) != bytes {
                world.set_budget_bytes(witness, bytes)?;
            }
            self.refusals.extend(connection.outcome.refusal.take().map(|error| (witness, error)));
            if connection.ledger.stream.base > LAST_BASE {
                world.reset_witness(witness)?;
                connection.ledger =
                    Ledger::new(connection.ledger.stream.session.generation + 1, self.encoded_tick);
            }
        }
        Ok(())
    }

    /// The last tick's datagrams, at most one for each client.
    pub fn datagrams(&self) -> impl Iterator<Item = Datagram<'_>> + Clone + Send {
        let all = self.connections.slots.iter().flatten().map(|connection| Datagram {
            witness: connection.witness,
            witness_key: connection.key,
            bytes: connection.outcome.datagram.bytes(),
            items: connection.outcome.items,
        });
        all.filter(|datagram| !datagram.bytes.is_empty())
    }

    /// The clients for which, in the last tick, something was larger than a whole datagram and could
    /// not be split. Such an event is dropped, and such an entity waits for a greater budget.
    pub fn refusals(&self) -> &[(WitnessId, Error)] {
        &self.refusals
    }
}
