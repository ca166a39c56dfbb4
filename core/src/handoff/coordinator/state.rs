//! The coordinator's state, and the calls that its host makes.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::contact::{Admission, Contact};
use super::dead::{DeadCell, Recovery};
use super::event::CoordinatorEvent;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::format::Format;
use crate::base::ids::CellId;
use crate::base::limits::MAX_CELLS;
use crate::handoff::config::Config;
use crate::handoff::node::{Dismissal, Node};
use crate::handoff::wire::{
    Address, Body, Clock, ClusterState, Edition, MESSAGE, Message, Term, apply_records,
};
use crate::partition::{Controller, Map, Plan, SplitId};

const STATE: Format = Format { name: "coordinator's state", mark: *b"WCCO", version: 2 };

/// Processes that are listened to at once, whether or not they are in the map.
const MAX_CONTACTS: usize = 2 * MAX_CELLS;

/// Runs one space: grants leases, publishes the map, lets cells join and retire, and restores what
/// a dead cell owned. It never sees a living cell's entities.
///
/// The host sees to it that only one runs at a time. While none does, cells carry on until their
/// leases run out.
///
/// ```
/// use std::time::Duration;
/// use worldcell::handoff::{Config, Coordinator};
/// use worldcell::{Rect, SpaceId, partition::Map};
///
/// let map = Map::new(SpaceId(0), Rect::new(-500.0, -500.0, 500.0, 500.0), 2)?;
/// let mut coordinator = Coordinator::new(map, Config::default(), 1)?;
/// coordinator.tick(Duration::ZERO)?;
/// assert!(coordinator.balance()?.is_none(), "no cell has reported yet");
///
/// let successor = Coordinator::restore(&coordinator.save(), Config::default(), 2)?;
/// assert_eq!(successor.map(), coordinator.map());
/// # Ok::<(), worldcell::Error>(())
/// ```
#[derive(Debug)]
pub struct Coordinator {
    pub(super) address: Address,
    pub(super) config: Config,
    pub(super) controller: Controller,
    pub(super) plan: Plan,
    pub(super) cluster: ClusterState,
    pub(super) term: Term,
    /// The newest cluster state that reconciling found.
    pub(super) inherited: Edition,
    pub(super) clock: Clock,
    pub(super) now: Duration,
    pub(super) has_started: bool,
    pub(super) last_heard: Duration,
    pub(super) reconciled_at: Option<Duration>,
    /// Until it has reconciled, this covers its predecessor's leases too, which may be longer.
    pub(super) longest_death_time: Duration,
    pub(super) contacts: BTreeMap<CellId, Contact>,
    /// Cells of the map that have not greeted this coordinator, and when they count as dead.
    pub(super) absent: BTreeMap<CellId, Duration>,
    pub(super) dismissed: BTreeMap<CellId, Dismissal>,
    /// Cells that are owed their dismissal, or else word of the current term.
    pub(super) notices: BTreeMap<CellId, Option<Dismissal>>,
    pub(super) dead: BTreeMap<CellId, DeadCell>,
    pub(super) recovery: Option<Recovery>,
    /// Counts the cells that it has admitted.
    pub(super) admissions: u64,
    pub(super) sync_number: u64,
    pub(super) recovered_in_era: u64,
    pub(super) era_started_at: Duration,
    /// Cells that are no longer in the cluster state, each with the last era in which it was.
    pub(super) departed: Vec<(CellId, u64)>,
    pub(super) published_version: Option<u64>,
    pub(super) map_edition: Edition,
    pub(super) map_bytes: Vec<u8>,
    pub(super) is_state_stale: bool,
    pub(super) is_telling_due: bool,
    pub(super) is_fencing_due: bool,
    pub(super) events: VecDeque<CoordinatorEvent>,
    /// The cell at which `poll_transmit` goes on.
    pub(super) next_contact: CellId,
    pub(super) frame: Vec<u8>,
}

impl Coordinator {
    /// Starts a new space. It waits for the cells of `map`, and takes any other as extra capacity.
    ///
    /// `run` is any number that differs each time a coordinator of this space starts, such as a
    /// random one or the time of day.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn new(map: Map, config: Config, run: u64) -> Result<Self> {
        let awaited = map.cells().map(|cell| cell.0).collect();
        Self::with_state(
            map,
            ClusterState { era: 1, awaited, ..ClusterState::default() },
            config,
            run,
        )
    }

    /// Takes over a running space from what [`save`](Self::save) gave, however long ago.
    ///
    /// For a lease and a quarter (the saved lease, if that is longer) it only extends leases and
    /// learns what the cells know. If the saved state is lost, that of a new coordinator will do.
    ///
    /// # Errors
    /// If a setting is out of range, or the bytes are damaged or of a newer version.
    pub fn restore(saved: &[u8], config: Config, run: u64) -> Result<Self> {
        let (cluster, map, death_time): (ClusterState, &[u8], Duration) = STATE.decode(saved)?;
        let mut coordinator = Self::with_state(Map::from_bytes(map)?, cluster, config, run)?;
        coordinator.longest_death_time = coordinator.longest_death_time.max(death_time);
        coordinator.start_reconciling(coordinator.cluster.edition.term);
        Ok(coordinator)
    }

    fn with_state(map: Map, cluster: ClusterState, config: Config, run: u64) -> Result<Self> {
        let address = Address { space: map.space(), node: Node::Coordinator };
        let controller = Controller::new(map, config.partition.clone())?;
        config.check()?;
        Ok(Self {
            address,
            longest_death_time: config.death_time(),
            config,
            controller,
            plan: Plan::new(),
            inherited: Edition::default(),
            term: Term { round: 1, run },
            clock: cluster.clock(STATE)?,
            cluster,
            now: Duration::ZERO,
            has_started: false,
            last_heard: Duration::ZERO,
            reconciled_at: None,
            contacts: BTreeMap::new(),
            absent: BTreeMap::new(),
            dismissed: BTreeMap::new(),
            notices: BTreeMap::new(),
            dead: BTreeMap::new(),
            recovery: None,
            admissions: 0,
            sync_number: 0,
            recovered_in_era: 0,
            era_started_at: Duration::ZERO,
            departed: Vec::new(),
            published_version: None,
            map_edition: Edition::default(),
            map_bytes: Vec::new(),
            is_state_stale: false,
            is_telling_due: false,
            is_fencing_due: false,
            events: VecDeque::new(),
            next_contact: CellId(0),
            frame: Vec::new(),
        })
    }

    /// The state to give to [`restore`](Self::restore).
    pub fn save(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        STATE.encode(&(&self.cluster, self.map().to_bytes(), self.longest_death_time), &mut bytes);
        bytes
    }

    /// Rises whenever something new is published, which is a good time to save.
    pub fn revision(&self) -> u64 {
        self.cluster.edition.number
    }

    fn advance(&mut self, now: Duration) -> Result<()> {
        self.now = check::time(self.now, now)?;
        if !std::mem::replace(&mut self.has_started, true) {
            self.start_timers();
        }
        self.allow_for_own_silence();
        Ok(())
    }

    /// Takes in a message from a cell.
    ///
    /// # Errors
    /// If it is damaged, of a newer version or meant for another node. Drop it and carry on.
    pub fn handle_message(&mut self, now: Duration, bytes: &[u8]) -> Result<()> {
        let (Node::Cell(cell), message @ Message { body: Body::Link(carried), .. }) =
            self.address.read(bytes)?
        else {
            return Err(MESSAGE.corrupt("only a coordinator may send it"));
        };
        if !self.contacts.contains_key(&cell) {
            let waiting = self.contacts.len().max(self.notices.len());
            check::count("processes at one coordinator", waiting + 1, MAX_CONTACTS)?;
        }
        self.advance(now)?;
        self.last_heard = now;
        // A coordinator of a new space that meets a running one must not publish over it.
        let is_foreign =
            self.term.round == 1 && ![Term::default(), self.term].contains(&message.term);
        if message.term > self.term || is_foreign {
            self.start_reconciling(message.term);
        }
        let dismissal = self.dismissed.get(&cell).copied();
        if message.term != self.term || dismissal.is_some() {
            self.notices.insert(cell, dismissal);
            return Ok(());
        }

        let deadline = now.saturating_add(self.config.death_time());
        let contact = self.contacts.entry(cell);
        contact
            .or_insert_with(|| Contact::new(&self.config, deadline))
            .link
            .receive(now, carried)?;
        self.clock.catch_up(message.clock);
        let (mut frame, mut outcome) = (std::mem::take(&mut self.frame), Ok(()));
        while self.contacts.get_mut(&cell).is_some_and(|it| it.link.next_frame(&mut frame)) {
            outcome = outcome.and(apply_records(&frame, |record| self.hear(cell, record)));
        }
        self.frame = frame;
        outcome
    }

    /// Runs the timers, and moves a recovery on. Call it about as often as the cells tick.
    ///
    /// # Errors
    /// If `now` is earlier than in a previous call.
    pub fn tick(&mut self, now: Duration) -> Result<()> {
        self.advance(now)?;
        self.finish_reconciling();
        if !self.is_reconciling() {
            self.declare_silent_cells_dead();
            self.advance_recovery()?;
            self.advance_era();
            self.publish();
        }
        Ok(())
    }

    /// Runs one round of balancing, which also deletes the cells whose retirement is complete.
    ///
    /// Gives `None` and does nothing until every cell has reported on the present map, with the
    /// handoffs that it called for done, and while a recovery runs.
    pub fn balance(&mut self) -> Result<Option<&Plan>> {
        if !self.has_fresh_reports() {
            return Ok(None);
        }
        self.controller.evaluate_into(&mut self.plan);
        self.controller.apply(&self.plan)?;
        for cell in self.plan.deleted_cells().collect::<Vec<_>>() {
            self.dismiss(cell, Dismissal::Retired);
            self.departed.push((cell, self.clock.era));
            self.events.push_back(CoordinatorEvent::Retired { cell });
        }
        self.is_telling_due = true;
        self.publish();
        Ok(Some(&self.plan))
    }

    fn has_fresh_reports(&self) -> bool {
        let version = Some(self.map().version());
        self.recovery.is_none()
            && self.every_cell(|it| it.reported_version == version && it.heartbeat.has_followed_map)
    }

    /// Whether every cell of the map is admitted and passes the test.
    pub(super) fn every_cell(&self, test: impl Fn(&Contact) -> bool) -> bool {
        let passes = |contact: &Contact| contact.admission == Admission::Admitted && test(contact);
        self.map().cells().all(|cell| self.contacts.get(&cell).is_some_and(passes))
    }

    /// Replaces `bytes` with the next message to send, and says where it goes.
    pub fn poll_transmit(&mut self, bytes: &mut Vec<u8>) -> Option<Node> {
        self.publish();
        let Self { address, clock, term, now, next_contact, .. } = *self;
        if let Some((cell, dismissal)) = self.notices.pop_first() {
            let body = dismissal.map_or(Body::Announce, Body::Dismiss);
            address.write(Node::Cell(cell), clock, term, body, bytes);
            return Some(Node::Cell(cell));
        }
        for from in [next_contact, CellId(0)] {
            for (&cell, contact) in self.contacts.range_mut(from..) {
                if let Some(carried) = contact.link.poll(now) {
                    address.write(Node::Cell(cell), clock, term, Body::Link(carried), bytes);
                    self.next_contact = cell;
                    return Some(Node::Cell(cell));
                }
            }
        }
        None
    }

    /// The next thing that the host should know or do.
    pub fn poll_event(&mut self) -> Option<CoordinatorEvent> {
        self.events.pop_front()
    }

    /// The latest map.
    pub fn map(&self) -> &Map {
        self.controller.map()
    }

    /// The controller, for each cell's load and load bounds.
    pub fn controller(&self) -> &Controller {
        &self.controller
    }

    /// Whether it is still learning what the cells know, and publishes nothing.
    pub fn is_reconciling(&self) -> bool {
        self.reconciled_at.is_some()
    }

    /// Whether a dead cell's entities are yet to be restored.
    pub fn is_recovering(&self) -> bool {
        self.recovery.is_some()
    }

    /// Whether, by their latest reports, all cells have the map and no handoff is due or in flight,
    /// and no recovery runs. A cell that has died but is not yet known to have does not show here.
    pub fn is_settled(&self) -> bool {
        self.has_fresh_reports() && self.every_cell(|contact| contact.heartbeat.is_idle)
    }

    /// Whether the cell has said that one of its checkpoints is stored.
    pub fn has_checkpoint(&self, cell: CellId) -> bool {
        self.contacts.get(&cell).is_some_and(|contact| contact.heartbeat.stored_checkpoint > 0)
    }

    /// Starts to shrink a cell, to be deleted once it is empty.
    pub fn retire_cell(&mut self, cell: CellId) -> Result<()> {
        self.operate()?.retire_cell(cell)
    }

    /// Lets a retiring cell stay, unless it has asked to retire itself.
    pub fn cancel_retirement(&mut self, cell: CellId) -> Result<()> {
        self.operate()?.cancel_retirement(cell)
    }

    /// Allows or stops a cell's handoffs. Its witnesses go on seeing all that they should.
    pub fn set_offloading(&mut self, cell: CellId, allowed: bool) -> Result<()> {
        self.operate()?.set_offloading(cell, allowed)
    }

    /// Keeps balancing from moving a split, or lets it again.
    pub fn set_pinned(&mut self, split: SplitId, pinned: bool) -> Result<()> {
        self.operate()?.set_pinned(split, pinned)
    }

    /// Moves a split by hand.
    pub fn move_split(&mut self, split: SplitId, position: f32) -> Result<()> {
        self.operate()?.move_split(split, position)
    }

    fn operate(&mut self) -> Result<&mut Controller> {
        if self.is_reconciling() {
            return Err(Error::conflict("the coordinator is still reconciling with its cells"));
        }
        Ok(&mut self.controller)
    }
}
