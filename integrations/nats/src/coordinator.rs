//! A coordinator, or a standby for one.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use worldcell::handoff::{Config, Coordinator, CoordinatorEvent, Node};
use worldcell::partition::Map;
use worldcell::{CellId, FormatFault};

use crate::connection::Connection;
use crate::election::Election;
use crate::error::{Error, Result};
use crate::metrics::{CoordinatorSample, Meter};
use crate::queues::Inbox;
use crate::store::{Store, checkpoint_key};
use crate::task::{Job, random};
use crate::timings;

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
///
/// ```no_run
/// # use std::time::Duration;
/// # use worldcell::{handoff::Config, partition::Map};
/// # use worldcell_nats::{Connection, CoordinatorNode, Pace, Result};
/// # fn run(connection: &Connection, first_map: Map) -> Result<()> {
/// let mut node = CoordinatorNode::start(connection, first_map, Config::default())?;
/// let mut pace = Pace::new(Duration::from_millis(100));
/// loop {
///     node.wait_until(pace.next_deadline())?;
///     node.tick()?;
///     while let Some(notice) = node.poll_notice() {
///         println!("{notice:?}");
///     }
///     if let Some(leader) = node.coordinator_mut() {
///         leader.balance()?;
///     }
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct CoordinatorNode {
    first_map: Map,
    config: Config,
    term: Option<Term>,
    /// `None` until it is known.
    is_leading: Option<bool>,
    election: Election,
    inbox: Inbox,
    notices: VecDeque<Notice>,
    /// The origin of the coordinator's clock, which unlike `Instant` runs on through a suspend.
    started: boot_time::Instant,
    message: Vec<u8>,
    meter: Meter<CoordinatorSample>,
    connection: Connection,
}

/// One spell as the leader. It outlasts a lapse of the lease that nobody else took up.
#[derive(Debug)]
struct Term {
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
    ///
    /// # Errors
    ///
    /// If the config is not allowed, JetStream fails, or the server refuses the subscription.
    pub fn start(connection: &Connection, first_map: Map, config: Config) -> Result<Self> {
        let takeover = connection.broker().settings.takeover_after;
        let takeover = takeover.unwrap_or(timings::takeover(config.lease_time()));
        let config = connection.agree_with(config);
        // Bad settings are refused now, and not at a takeover.
        Coordinator::new(first_map.clone(), config.clone(), 0)?;
        Ok(Self {
            first_map,
            config,
            term: None,
            is_leading: None,
            inbox: connection.inbox(connection.names().node(Node::Coordinator))?,
            election: Election::enter(connection, takeover)?,
            notices: VecDeque::new(),
            started: boot_time::Instant::now(),
            message: Vec::new(),
            meter: connection.metrics().coordinator_meter(),
            connection: connection.clone(),
        })
    }

    /// The coordinator, while this process leads.
    pub fn coordinator(&self) -> Option<&Coordinator> {
        let term = self.term.as_ref().filter(|_| self.is_leading == Some(true));
        term.map(|term| &term.coordinator)
    }

    /// The same, to [`balance`](Coordinator::balance), retire cells and move splits. Leave its
    /// clock, messages and events to the node.
    pub fn coordinator_mut(&mut self) -> Option<&mut Coordinator> {
        let term = self.term.as_mut().filter(|_| self.is_leading == Some(true));
        term.map(|term| &mut term.coordinator)
    }

    /// The next thing that happened. Drain it after each tick.
    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    /// Answers cells as their messages come, until the deadline. Call it in place of a sleep.
    ///
    /// # Errors
    ///
    /// If a later release wrote the space's stored state.
    pub fn wait_until(&mut self, deadline: Instant) -> Result<()> {
        while self.await_renewal(deadline)? {
            self.transmit();
            let Some(message) = self.inbox.next_before(deadline) else { break };
            // The lease may have been won during the wait. If it lapsed, the answer is held back.
            self.follow_election()?;
            let now = self.started.elapsed();
            if let Some(term) = &mut self.term
                && let Err(error) = term.coordinator.handle_message(now, &message)
            {
                self.connection.broker().report_bad_message(error);
            }
        }
        Ok(())
    }

    /// While its lease has lapsed and nobody else has taken it, messages stay in the queue: one may
    /// be the last word of a cell. Says whether that is over by the deadline.
    fn await_renewal(&mut self, deadline: Instant) -> Result<bool> {
        loop {
            self.follow_election()?;
            if self.term.is_none() || self.is_leading == Some(true) {
                return Ok(true);
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return Ok(false);
            };
            std::thread::sleep(left.min(LAPSE_POLL_PERIOD));
        }
    }

    /// Takes in what has arrived, runs the timers and moves a recovery on, without waiting. Call it
    /// about as often as the cells tick. Failures of JetStream come out of [`Connection::poll_fault`].
    ///
    /// # Errors
    ///
    /// As for [`wait_until`](Self::wait_until).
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
        self.meter.record_tick(began.elapsed(), |sample| sample.read(self.coordinator()));
        Ok(())
    }

    fn follow_election(&mut self) -> Result<()> {
        let mut leadership = self.election.leadership();
        leadership.failure.take().map_or(Ok(()), Err)?;
        let (is_held, has_rival) = (leadership.is_held(), leadership.rivals_state.is_some());
        let rivals_state = leadership.rivals_state.take_if(|_| is_held);
        drop(leadership);
        if has_rival {
            self.term = None;
        }
        if is_held && self.term.is_none() {
            let coordinator = self.take_over(rivals_state.as_deref())?;
            self.term = Some(Term {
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

    fn take_over(&self, saved: Option<&[u8]>) -> Result<Coordinator> {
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
        let Some(term) = self.term.as_mut().filter(|_| self.is_leading == Some(true)) else {
            return;
        };
        while let Some(to) = term.coordinator.poll_transmit(&mut self.message) {
            self.connection.outbox().send(self.connection.names().node(to), &self.message);
        }
    }

    fn save(&mut self) {
        let Some(Term { coordinator, saved_revision, last_cell, .. }) = &mut self.term else {
            return;
        };
        if saved_revision.replace(coordinator.revision()) != Some(coordinator.revision()) {
            let running = coordinator.map().cells().filter(|&it| coordinator.has_checkpoint(it));
            *last_cell = running.max().max(*last_cell);
            let state = (coordinator.save().into(), *last_cell);
            let mut leadership = self.election.leadership();
            if leadership.rivals_state.is_none() {
                leadership.to_save = Some(state);
            }
        }
    }

    fn follow_events(&mut self) {
        let Some(Term { coordinator, fetches, last_cell, .. }) = &mut self.term else { return };
        while let Some(event) = coordinator.poll_event() {
            let store = self.connection.store();
            match event {
                CoordinatorEvent::Joined { cell, .. } => *last_cell = Some(cell).max(*last_cell),
                CoordinatorEvent::CheckpointWanted { cell, .. } => {
                    fetches.insert(cell, self.connection.network().start_job(fetch(store, cell)));
                }
                CoordinatorEvent::CheckpointObsolete { cell, .. } => {
                    self.connection.network().detach(async move {
                        if let Err(error) = store.remove(&checkpoint_key(cell)).await {
                            store.bucket.broker.faults.report(error);
                        }
                    });
                }
                _ => {}
            }
            self.meter.sample().count(&event);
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
            Err(error @ Error::Store { .. }) => store.bucket.broker.faults.report(error),
            fetched => return fetched,
        }
        tokio::time::sleep(RETRY_AFTER).await;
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
    let worldcell::Error::Format { fault, .. } = error else { return false };
    matches!(fault, FormatFault::NewerVersion { .. } | FormatFault::UnknownFeature { .. })
}
