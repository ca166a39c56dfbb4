//! A cell whose messages and checkpoints go through the broker.

use std::time::{Duration, Instant};

use worldcell::handoff::{Checkpoint, Config, Event, Node, Status};
use worldcell::{Cell, CellId, EntityId, TickOutput, World};

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::metrics::CellMeter;
use crate::post::{Inbox, Job};
use crate::store::{NEXT_CELL, Store, checkpoint_key};

/// The game's side of a [`CellNode`]: its own state of each entity.
pub trait Host {
    /// Appends an owned entity's state to `payload`, which is empty, for a handoff or a checkpoint.
    fn save(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>);

    /// Hears that the entity has gone to another cell, with the state that was just saved.
    fn handed_off(&mut self, entity: EntityId, key: u64) {
        let _ = (entity, key);
    }

    /// Hears of an event. For one that brings an entity, [`Cell::payload`] has its state, and this
    /// comes before any [`save`](Self::save) of it.
    fn handle(&mut self, cell: &mut Cell, event: Event);
}

/// One [`Cell`] of a space on NATS.
///
/// The host's loop is: [`wait_until`](Self::wait_until) the tick is due, simulate if the cell is
/// active, [`tick`](Self::tick). To leave, call [`Cell::retire`] and loop on until it is dismissed.
#[derive(Debug)]
pub struct CellNode {
    cell: Cell,
    inbox: Inbox,
    /// The checkpoint on its way to the store, which answers with its number.
    storing: Option<Job<Result<u64>>>,
    started: Instant,
    owned: Vec<(EntityId, u64)>,
    bytes: Vec<u8>,
    meter: CellMeter,
    connection: Connection,
}

impl CellNode {
    /// Makes `world` a cell, under an id that the space has never used. It is active once a
    /// coordinator has answered. The config's message size is replaced by one that the server
    /// allows. Waits.
    pub fn join(connection: &Connection, world: World, config: Config) -> Result<Self> {
        let store = connection.store();
        let take_id = async move { store.count(NEXT_CELL, |next| next.saturating_add(1)).await };
        let id = CellId(connection.wait(take_id)?);
        Ok(Self {
            cell: Cell::new(world, id, config.max_message_bytes(connection.max_message_bytes()))?,
            inbox: connection.inbox(connection.names().node(Node::Cell(id)))?,
            storing: None,
            started: Instant::now(),
            owned: Vec::new(),
            bytes: Vec::new(),
            meter: CellMeter::new(connection.board()),
            connection: connection.clone(),
        })
    }

    /// The cell.
    pub fn cell(&self) -> &Cell {
        &self.cell
    }

    /// The cell, to change its world. Leave its ticks, messages and events to the node.
    pub fn cell_mut(&mut self) -> &mut Cell {
        &mut self.cell
    }

    /// Takes in and acknowledges messages as they come, until the deadline. Call it in place of a
    /// sleep. Gives the status at its end: act only if that is [`Status::Active`].
    pub fn wait_until(&mut self, deadline: Instant, host: &mut impl Host) -> Result<Status> {
        while self.receive(deadline, host) {
            // With more at hand, one acknowledgement will do for all.
            let now = Instant::now().min(deadline);
            while self.receive(now, host) {}
            self.transmit();
        }
        self.cell.advance(self.now())?;
        Ok(self.cell.status())
    }

    /// Runs a tick without waiting for the network: the world's first half, handoffs, one batch to
    /// each neighbour, the second half, and a checkpoint if one is due.
    ///
    /// Call it whatever the status, since it is what asks for a lease. Without one, `output` is
    /// left empty. A payload over the limit is an error, after the rest of the tick has run.
    pub fn tick(&mut self, output: &mut TickOutput, host: &mut impl Host) -> Result<()> {
        let began = Instant::now();
        while self.receive(began, host) {}
        self.note_stored_checkpoint()?;
        self.cell.begin_tick(self.now(), output)?;
        self.dispatch(host);
        let handed_off = self.hand_off(host);
        self.transmit();
        self.cell.finish_tick(output)?;
        self.dispatch(host);
        if self.storing.is_none() && self.cell.checkpoint_due() {
            let checkpoint = self.checkpoint(host)?;
            self.storing = Some(self.connection.start(write(self.connection.store(), checkpoint)));
        }
        self.meter.record(began.elapsed(), &self.cell);
        handed_off
    }

    /// Leaves without retiring, as the last cell of a space must. It stores a last checkpoint,
    /// which the coordinator restores once the lease has run out and another cell is there. Waits.
    pub fn shut_down(mut self, host: &mut impl Host) -> Result<()> {
        if self.wait_until(Instant::now(), host)? != Status::Active {
            return Err(Error::invalid("a cell that stores a last checkpoint", "active"));
        }
        let checkpoint = self.checkpoint(host)?;
        // The key has one writer at a time.
        self.storing.take().map(Job::wait);
        self.connection.wait(write(self.connection.store(), checkpoint)).map(drop)
    }

    /// Says whether there was a message.
    fn receive(&mut self, deadline: Instant, host: &mut impl Host) -> bool {
        let Some(message) = self.inbox.next_before(deadline) else { return false };
        if self.cell.handle_message(self.now(), &message).is_err() {
            self.connection.counters().refused.add(1);
        }
        self.dispatch(host);
        true
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn dispatch(&mut self, host: &mut impl Host) {
        while let Some(event) = self.cell.poll_event() {
            host.handle(&mut self.cell, event);
        }
    }

    fn transmit(&mut self) {
        while let Some(to) = self.cell.poll_transmit(&mut self.bytes) {
            self.connection.outbox().send(self.connection.names().node(to), &self.bytes);
        }
    }

    fn save(&mut self, entity: EntityId, key: u64, host: &mut impl Host) -> Result<()> {
        self.bytes.clear();
        host.save(entity, key, &mut self.bytes);
        Ok(self.cell.set_payload(entity, &self.bytes)?)
    }

    fn hand_off(&mut self, host: &mut impl Host) -> Result<()> {
        while let Some(offload) = self.cell.poll_offload() {
            self.save(offload.entity, offload.key, host)?;
            self.cell.hand_off(offload.entity)?;
            host.handed_off(offload.entity, offload.key);
        }
        Ok(())
    }

    fn checkpoint(&mut self, host: &mut impl Host) -> Result<Checkpoint> {
        self.owned.clear();
        self.owned.extend(self.cell.owned());
        while let Some((entity, key)) = self.owned.pop() {
            self.save(entity, key, host)?;
        }
        let checkpoint = self.cell.checkpoint();
        self.meter.checkpoint_bytes = checkpoint.as_bytes().len();
        Ok(checkpoint)
    }

    /// A write that failed is not repeated: the next checkpoint is newer, and needs a lease.
    fn note_stored_checkpoint(&mut self) -> Result<()> {
        let Some(outcome) = self.storing.as_ref().and_then(Job::poll) else { return Ok(()) };
        self.storing = None;
        if let Ok(number) = outcome {
            self.cell.checkpoint_stored(number)?;
            self.meter.count_checkpoint();
        }
        Ok(())
    }
}

async fn write(store: Store, checkpoint: Checkpoint) -> Result<u64> {
    let (key, number) = (checkpoint_key(checkpoint.cell()), checkpoint.number());
    match store.swap(&store.look(&key).await?, checkpoint.into_bytes().into()).await? {
        true => Ok(number),
        false => Err(Error::store(format!("write {key:?}"), "it changed meanwhile")),
    }
}
