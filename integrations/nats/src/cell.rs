//! A cell whose messages and checkpoints go through the broker.

use std::time::{Duration, Instant};

use bytes::Bytes;
use worldcell::handoff::{Config, Dismissal, Node, Status};
use worldcell::{Cell, CellId, Host, TickOutput, World};

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::metrics::{CellSample, Meter};
use crate::queues::Inbox;
use crate::store::{PartSet, Store, checkpoint_key};
use crate::task::Job;

/// One [`Cell`] of a space on NATS.
///
/// ```no_run
/// # use std::time::Duration;
/// # use worldcell::{TickOutput, World, handoff::{Config, Status}};
/// # use worldcell_nats::{CellNode, Connection, Host, Pace, Result};
/// # fn run(connection: &Connection, world: World, game: &mut impl Host) -> Result<()> {
/// # let is_told_to_stop = || true;
/// let mut node = CellNode::join(connection, world, Config::default())?;
/// let (mut pace, mut output) = (Pace::new(Duration::from_millis(100)), TickOutput::new());
/// while node.is_running() {
///     if node.wait_until(pace.next_deadline(), game)? == Status::Active {
///         // Simulate, in node.cell_mut().world_mut().
///     }
///     node.tick(&mut output, game)?;
///     if is_told_to_stop() {
///         node.drain(Duration::from_secs(60));
///     }
/// }
/// node.leave(game)?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct CellNode {
    cell: Cell,
    inbox: Inbox,
    /// The checkpoint on its way to the store, which answers with its number.
    storing: Option<Job<Result<u64>>>,
    next_part_set: PartSet,
    /// The origin of the lease's clock, which unlike `Instant` runs on through a suspend.
    started: boot_time::Instant,
    lease: Duration,
    last_active: Duration,
    /// When a drain that has begun is given up.
    drain_deadline: Option<Duration>,
    message: Vec<u8>,
    meter: Meter<CellSample>,
    connection: Connection,
}

/// How a cell left its space, from [`CellNode::leave`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Departure {
    /// It handed everything over.
    Retired,
    /// It was the last cell, or empty, and stored a last checkpoint for the next cell to restore.
    #[non_exhaustive]
    Checkpointed {
        /// How many entities are in it.
        entities: usize,
    },
    /// It was the last cell, or empty, but had no lease. Its earlier checkpoint, if any, stands.
    Stopped,
}

impl CellNode {
    /// Makes `world` a cell, under an id that the space has never used. It is active once a
    /// coordinator has answered. The config's message size is replaced by one that the server
    /// allows, and its lease sets how soon the connection leaves a silent server. Waits.
    ///
    /// # Errors
    ///
    /// If JetStream gives no id, the server refuses the subscription, or [`Cell::new`] fails.
    pub fn join(connection: &Connection, world: World, config: Config) -> Result<Self> {
        let (lease, config) = (config.lease_time(), connection.agree_with(config));
        let id = connection.with_store(|store| async move { store.take_id().await })?;
        Ok(Self {
            cell: Cell::new(world, id, config)?,
            inbox: connection.inbox(connection.names().node(Node::Cell(id)))?,
            storing: None,
            next_part_set: PartSet::Alternate,
            started: boot_time::Instant::now(),
            lease,
            last_active: Duration::ZERO,
            drain_deadline: None,
            message: Vec::new(),
            meter: connection.metrics().cell_meter(id),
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
    ///
    /// # Errors
    ///
    /// Only if the host has given the cell a later time of its own.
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
    /// left empty. A checkpoint that cannot be stored comes out of [`Connection::poll_fault`].
    ///
    /// # Errors
    ///
    /// If a payload is over the limit, after the rest of the tick has run.
    pub fn tick(&mut self, output: &mut TickOutput, host: &mut impl Host) -> Result<()> {
        // A first checkpoint waits until the host has had a turn to spawn, or it would be empty.
        let (began, has_joined) = (Instant::now(), self.cell.status() != Status::Joining);
        while self.receive(began, host) {}
        if let Some(outcome) = self.storing.as_ref().and_then(Job::poll) {
            self.finish_checkpoint(outcome)?;
        }
        let now = self.now();
        self.cell.begin_tick(now, output)?;
        if self.cell.status() == Status::Active {
            self.last_active = now;
        }
        self.cell.dispatch_events(host);
        let handed_off = self.cell.hand_off_with(host);
        self.transmit();
        self.cell.finish_tick(output)?;
        self.cell.dispatch_events(host);
        if has_joined && self.storing.is_none() && self.cell.checkpoint_due() {
            self.storing = Some(self.start_checkpoint(host)?);
        }
        self.meter.record_tick(began.elapsed(), |sample| sample.read(&self.cell));
        Ok(handed_off?)
    }

    /// Starts to hand everything to the other cells, for at most `timeout`. Keep ticking while it
    /// [`is_running`](Self::is_running). Later calls change nothing.
    pub fn drain(&mut self, timeout: Duration) {
        self.cell.retire();
        self.drain_deadline.get_or_insert(self.now().saturating_add(timeout));
    }

    /// Whether to go on ticking. It is `false` once the cell is dismissed, or once a drain cannot
    /// succeed: the time is up, or the cell is the last, has never joined, or has been without a
    /// lease for two leases. Then [`leave`](Self::leave).
    pub fn is_running(&self) -> bool {
        match (self.cell.status(), self.drain_deadline) {
            (Status::Dismissed(_), _) | (Status::Joining, Some(_)) => false,
            (_, None) => true,
            (status, Some(deadline)) => {
                let now = self.now();
                let is_cut_off =
                    status != Status::Active && now - self.last_active > 2 * self.lease;
                now < deadline && !is_cut_off && !self.is_last()
            }
        }
    }

    /// Ends the node. Unless it has retired, it stores a last checkpoint if it may. Waits.
    ///
    /// # Errors
    ///
    /// [`Error::Dismissed`] if the coordinator put it out, [`Error::NotDrained`] if other cells must
    /// restore what it still owns, and [`Error::Checkpoint`] if the last checkpoint fails.
    pub fn leave(mut self, host: &mut impl Host) -> Result<Departure> {
        let status = self.wait_until(Instant::now(), host)?;
        let (cell, entities) = (self.cell.id(), self.cell.stats().owned);
        let departure = match status {
            Status::Dismissed(Dismissal::Retired) => return Ok(Departure::Retired),
            Status::Dismissed(reason) => return Err(Error::Dismissed { cell, reason }),
            Status::Active => {
                self.store_last_checkpoint(host)?;
                Departure::Checkpointed { entities }
            }
            _ => Departure::Stopped,
        };
        match self.is_last() || entities == 0 {
            true => Ok(departure),
            false => Err(Error::NotDrained { cell, entities }),
        }
    }

    /// Leaves at once, without retiring. It stores a last checkpoint, which the coordinator restores
    /// once the lease has run out and another cell is there. Waits.
    ///
    /// # Errors
    ///
    /// If the cell is not active, or the checkpoint fails.
    pub fn shut_down(mut self, host: &mut impl Host) -> Result<()> {
        if self.wait_until(Instant::now(), host)? != Status::Active {
            return Err(Error::invalid("a cell that stores a last checkpoint", "active"));
        }
        self.store_last_checkpoint(host).map_err(|error| match error {
            Error::Checkpoint { cause, .. } => *cause,
            other => other,
        })
    }

    fn is_last(&self) -> bool {
        self.cell.map().is_some_and(|map| map.cells().len() == 1)
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// Says whether there was a message.
    fn receive(&mut self, deadline: Instant, host: &mut impl Host) -> bool {
        let Some(message) = self.inbox.next_before(deadline) else { return false };
        if let Err(error) = self.cell.handle_message(self.now(), &message) {
            self.connection.broker().report_bad_message(error);
        }
        self.cell.dispatch_events(host);
        true
    }

    fn transmit(&mut self) {
        while let Some(to) = self.cell.poll_transmit(&mut self.message) {
            self.connection.outbox().send(self.connection.names().node(to), &self.message);
        }
    }

    fn start_checkpoint(&mut self, host: &mut impl Host) -> Result<Job<Result<u64>>> {
        let checkpoint = self.cell.checkpoint_with(host)?;
        self.meter.sample().checkpoint_bytes = checkpoint.as_bytes().len() as u64;
        let (cell, number) = (checkpoint.cell(), checkpoint.number());
        let (store, bytes) = (self.connection.store(), checkpoint.into_bytes().into());
        let write = write_checkpoint(store, cell, bytes, self.next_part_set);
        Ok(self.connection.network().start_job(async move {
            write.await.map(|()| number).map_err(|it| Error::Checkpoint { cell, cause: it.into() })
        }))
    }

    /// A write that failed is not repeated: the next checkpoint is newer, and needs a lease.
    fn finish_checkpoint(&mut self, outcome: Result<u64>) -> Result<()> {
        self.storing = None;
        match outcome {
            Ok(number) => {
                self.next_part_set = PartSet::Alternate;
                self.meter.sample().checkpoints += 1;
                self.cell.checkpoint_stored(number)?;
            }
            Err(error) => {
                self.next_part_set = PartSet::Fresh;
                self.meter.sample().checkpoint_failures += 1;
                self.connection.broker().faults.report(error);
            }
        }
        Ok(())
    }

    fn store_last_checkpoint(&mut self, host: &mut impl Host) -> Result<()> {
        // The key has one writer at a time.
        if let Some(earlier) = self.storing.take() {
            self.finish_checkpoint(earlier.wait())?;
        }
        self.start_checkpoint(host)?.wait().map(drop)
    }
}

async fn write_checkpoint(
    store: Store,
    cell: CellId,
    bytes: Bytes,
    part_set: PartSet,
) -> Result<()> {
    let key = checkpoint_key(cell);
    if store.swap(&store.look(&key).await?, bytes, part_set).await? {
        return Ok(());
    }
    let cause = "an earlier write landed late".into();
    Err(Error::Store { action: format!("write {key:?}"), cause, is_transient: true })
}
