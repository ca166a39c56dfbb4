//! A coordinator, or a standby for one.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use worldcell::handoff::{Config, Coordinator, CoordinatorEvent, Node};
use worldcell::partition::Map;
use worldcell::{CellId, FormatFault};

use crate::connection::{Connection, random};
use crate::error::{Error, Result};
use crate::metrics::CoordinatorMeter;
use crate::post::{Inbox, Job};
use crate::seat::Seat;
use crate::store::{Store, checkpoint_key};

const RETRY_AFTER: Duration = Duration::from_millis(200);
const LAPSE_POLL_PERIOD: Duration = Duration::from_millis(10);

/// A dead cell's checkpoint, if it stored one.
type Fetched = Result<Option<Vec<u8>>>;

/// Something that a [`CoordinatorNode`] tells its host.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// This process now runs the space.
    Leading,
    /// Another process runs it, or this one cannot renew its lease.
    StandingBy,
    /// Something happened to the space. The node has seen to the checkpoints.
    Space(CoordinatorEvent),
    /// A dead cell's checkpoint cannot be read. A damaged one counts as none. One from a later
    /// release holds up the recovery until a coordinator of that release takes over.
    #[non_exhaustive]
    UnreadableCheckpoint {
        /// The dead cell.
        cell: CellId,
        /// What is wrong.
        error: Error,
    },
}

/// Runs a space's [`Coordinator`] while it holds the lease on it, and stands by otherwise.
///
/// Start any number. Dropping the one that leads makes way for another at once.
#[derive(Debug)]
pub struct CoordinatorNode {
    first_map: Map,
    config: Config,
    tenure: Option<Tenure>,
    /// `None` until it is known.
    is_leading: Option<bool>,
    seat: Seat,
    inbox: Inbox,
    notices: VecDeque<Notice>,
    started: Instant,
    message: Vec<u8>,
    meter: CoordinatorMeter,
    connection: Connection,
}

/// It outlasts a lapse of the lease, as long as nobody else has held the seat meanwhile.
#[derive(Debug)]
struct Tenure {
    coordinator: Coordinator,
    saved_revision: Option<u64>,
    /// The highest id that a process is known to have taken. The map cannot tell: it starts with
    /// ids that are yet to be taken.
    last_cell: Option<CellId>,
    fetches: BTreeMap<CellId, Job<Fetched>>,
}

impl CoordinatorNode {
    /// Starts to compete for the space. `first_map` is used only if nothing is stored of it, and
    /// the config's message size is replaced by one that the server allows. Waits.
    pub fn start(connection: &Connection, first_map: Map, config: Config) -> Result<Self> {
        let config = config.max_message_bytes(connection.max_message_bytes());
        // Bad settings are refused now, and not at a takeover.
        Coordinator::new(first_map.clone(), config.clone(), 0)?;
        Ok(Self {
            first_map,
            config,
            tenure: None,
            is_leading: None,
            inbox: connection.inbox(connection.names().node(Node::Coordinator))?,
            seat: Seat::claim(connection)?,
            notices: VecDeque::new(),
            started: Instant::now(),
            message: Vec::new(),
            meter: CoordinatorMeter::new(connection.board()),
            connection: connection.clone(),
        })
    }

    /// The coordinator, while this process leads.
    pub fn coordinator(&self) -> Option<&Coordinator> {
        let tenure = self.tenure.as_ref().filter(|_| self.is_leading == Some(true));
        tenure.map(|tenure| &tenure.coordinator)
    }

    /// The same, to [`balance`](Coordinator::balance), retire cells and move splits. Leave its
    /// clock, messages and events to the node.
    pub fn coordinator_mut(&mut self) -> Option<&mut Coordinator> {
        let tenure = self.tenure.as_mut().filter(|_| self.is_leading == Some(true));
        tenure.map(|tenure| &mut tenure.coordinator)
    }

    /// The next thing that happened. Drain it after each tick.
    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    /// Answers cells as their messages come, until the deadline. Call it in place of a sleep.
    pub fn wait_until(&mut self, deadline: Instant) -> Result<()> {
        while self.await_renewal(deadline)? {
            self.transmit();
            let Some(message) = self.inbox.next_before(deadline) else { break };
            // The seat may have been won during the wait. If it lapsed, the answer is held back.
            self.follow_seat()?;
            let now = self.started.elapsed();
            let coordinator = self.tenure.as_mut().map(|tenure| &mut tenure.coordinator);
            if coordinator.is_some_and(|it| it.handle_message(now, &message).is_err()) {
                self.connection.counters().refused.add(1);
            }
        }
        Ok(())
    }

    /// While its lease has lapsed and nobody else has the seat, messages stay in the queue: one may
    /// be the last word of a cell. Says whether that is over by the deadline.
    fn await_renewal(&mut self, deadline: Instant) -> Result<bool> {
        loop {
            self.follow_seat()?;
            if self.tenure.is_none() || self.is_leading == Some(true) {
                return Ok(true);
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return Ok(false);
            };
            std::thread::sleep(left.min(LAPSE_POLL_PERIOD));
        }
    }

    /// Takes in what has arrived, runs the timers and moves a recovery on, without waiting. Call it
    /// about as often as the cells tick.
    pub fn tick(&mut self) -> Result<()> {
        let began = Instant::now();
        self.wait_until(began)?;
        let now = self.started.elapsed();
        if let Some(coordinator) = self.coordinator_mut() {
            coordinator.tick(now)?;
            self.follow_events();
            self.transmit();
            self.save();
        }
        let leader = self.tenure.as_ref().filter(|_| self.is_leading == Some(true));
        self.meter.record(began.elapsed(), leader.map(|tenure| &tenure.coordinator));
        Ok(())
    }

    fn follow_seat(&mut self) -> Result<()> {
        let mut standing = self.seat.standing();
        standing.failure.take().map_or(Ok(()), Err)?;
        let (is_held, has_rival) = (standing.is_held(), standing.inheritance.is_some());
        let inheritance = standing.inheritance.take_if(|_| is_held);
        drop(standing);
        if has_rival {
            self.tenure = None;
        }
        if is_held && self.tenure.is_none() {
            let coordinator = self.succeed(inheritance.as_deref())?;
            self.tenure = Some(Tenure {
                coordinator,
                saved_revision: None,
                last_cell: None,
                fetches: <_>::default(),
            });
        }
        let is_known = is_held || has_rival || self.is_leading.is_some();
        if is_known && self.is_leading.replace(is_held) != Some(is_held) {
            self.notices.push_back(if is_held { Notice::Leading } else { Notice::StandingBy });
        }
        Ok(())
    }

    fn succeed(&self, saved: Option<&[u8]>) -> Result<Coordinator> {
        let new = Coordinator::new(self.first_map.clone(), self.config.clone(), random())?;
        let Some(saved) = saved else { return Ok(new) };
        let restore = |saved: &[u8]| Coordinator::restore(saved, self.config.clone(), random());
        Ok(match restore(saved) {
            // The cells know all that it held.
            Err(error) if !is_from_later_release(&error) => restore(&new.save())?,
            restored => restored?,
        })
    }

    fn transmit(&mut self) {
        let Some(tenure) = self.tenure.as_mut().filter(|_| self.is_leading == Some(true)) else {
            return;
        };
        while let Some(to) = tenure.coordinator.poll_transmit(&mut self.message) {
            self.connection.outbox().send(self.connection.names().node(to), &self.message);
        }
    }

    fn save(&mut self) {
        let Some(Tenure { coordinator, saved_revision, last_cell, .. }) = &mut self.tenure else {
            return;
        };
        if saved_revision.replace(coordinator.revision()) != Some(coordinator.revision()) {
            let running = coordinator.map().cells().filter(|&it| coordinator.has_checkpoint(it));
            *last_cell = running.max().max(*last_cell);
            let state = (coordinator.save().into(), *last_cell);
            let mut standing = self.seat.standing();
            if standing.inheritance.is_none() {
                standing.to_save = Some(state);
            }
        }
    }

    fn follow_events(&mut self) {
        let Some(Tenure { coordinator, fetches, last_cell, .. }) = &mut self.tenure else { return };
        while let Some(event) = coordinator.poll_event() {
            let store = self.connection.store();
            match event {
                CoordinatorEvent::Joined { cell, .. } => *last_cell = Some(cell).max(*last_cell),
                CoordinatorEvent::CheckpointWanted { cell, .. } => {
                    fetches.insert(cell, self.connection.start(fetch(store, cell)));
                }
                CoordinatorEvent::CheckpointObsolete { cell, .. } => {
                    // A failure is counted, and costs only the room that the checkpoint takes.
                    let remove = async move { _ = store.remove(&checkpoint_key(cell)).await };
                    self.connection.spawn(remove).detach();
                }
                _ => {}
            }
            self.meter.count(&event);
            self.notices.push_back(Notice::Space(event));
        }
        fetches.retain(|&cell, job| {
            let Some(fetched) = job.poll() else { return true };
            if let Err(error) = provide(coordinator, cell, fetched) {
                self.notices.push_back(Notice::UnreadableCheckpoint { cell, error });
            }
            false
        });
    }
}

/// "The server does not answer" must never be taken for "there is no checkpoint".
async fn fetch(store: Store, cell: CellId) -> Fetched {
    loop {
        match store.get(&checkpoint_key(cell)).await {
            Err(Error::Store { .. }) => tokio::time::sleep(RETRY_AFTER).await,
            fetched => return fetched,
        }
    }
}

fn provide(coordinator: &mut Coordinator, cell: CellId, fetched: Fetched) -> Result<()> {
    let provided = fetched.and_then(|it| Ok(coordinator.provide_checkpoint(cell, it.as_deref())?));
    match &provided {
        Ok(()) | Err(Error::NewerVersion { .. }) => {}
        Err(Error::Engine(error)) if is_from_later_release(error) => {}
        // The coordinator has since learnt that the recovery is over.
        Err(Error::Engine(worldcell::Error::Conflict { .. })) => return Ok(()),
        Err(_) => coordinator.provide_checkpoint(cell, None)?,
    }
    provided
}

fn is_from_later_release(error: &worldcell::Error) -> bool {
    matches!(error, worldcell::Error::Format { fault: FormatFault::NewerVersion { .. }, .. })
}
