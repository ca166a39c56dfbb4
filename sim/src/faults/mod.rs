//! A space that is run badly on purpose, and checked all the while. One seed fixes everything.
//!
//! Messages are dropped, repeated, reordered and delayed. Cells and the coordinator are cut off,
//! paused, and crashed between any two protocol steps, and the checkpoint store stalls. Then the
//! faults stop, and all must settle.

mod audit;
mod chaos;
mod clients;
mod game;
mod network;
mod office;
mod process;
mod rest;
mod tiling;

use std::fmt;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::handoff::{self, Node};
use worldcell::partition::{self, Map};
use worldcell::{CellId, Rect, SpaceId};

use audit::Audit;
use clients::Clients;
use game::Game;
use network::Network;
use office::Office;
use process::Process;

const TICK: Duration = Duration::from_millis(100);
const LEASE_TICKS: u32 = 16;
const FAULTY_TICKS: u32 = 120;
const MAX_CALM_TICKS: u32 = 400;
const BOUNDS: Rect = Rect::new(-300.0, -300.0, 300.0, 300.0);
const RADIUS: f32 = 70.0;
const HYSTERESIS: f32 = 20.0;
const OFFLOAD_MARGIN: f32 = 2.0;
const GHOST_DISTANCE: f32 = RADIUS + HYSTERESIS + OFFLOAD_MARGIN;

/// A breach of the protocol's rules, made on purpose to show that the checks would notice it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlantedBug {
    /// A cell goes on acting after its lease has run out.
    ActWithoutLease,
    /// The coordinator declares a cell dead before its lease has run out.
    BuryTooEarly,
    /// The coordinator does not name the entities that died unsaved.
    LoseInSilence,
    /// A message to an entity is delivered twice.
    DeliverTwice,
    /// A cell says that a checkpoint is stored, and drops it.
    PretendToStore,
    /// Recovery starts from a cell's first checkpoint, not its last.
    RestoreFirstCheckpoint,
    /// A cell accepts a handoff and then forgets the entity.
    ForgetArrival,
    /// A witness arrives without its view.
    ForgetView,
    /// An entity leaves with the payload that it had at the last checkpoint.
    HandOverStaleState,
    /// One pair of cells stays cut off from each other for ever.
    NeverHeal,
}

/// A promise of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// No entity has two acting owners, and each new owner has a newer epoch.
    OneOwner,
    /// An entity only disappears if it is despawned, or dies with a cell that never saved it. Then
    /// it is reported, if word of its spawn had time to reach a coordinator that survived.
    NothingLost,
    /// A despawned entity only returns if its cell died before saving the despawn.
    NothingRevived,
    /// What is handed over, or sent to an entity, arrives unchanged and at most once.
    IntactDelivery,
    /// The cells tile the space.
    Tiling,
    /// No client sees an entity leave, enter or go back in time because of a handoff.
    SteadyViews,
    /// Once faults stop, ownership, ghosts and views all become right.
    Convergence,
    /// No call that follows the rules is refused.
    NoRefusal,
}

/// A broken promise, and the seed that breaks it again.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("seed {seed}, tick {tick}: {promise:?} is broken: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// The run's seed.
    pub seed: u64,
    /// When it was noticed.
    pub tick: u32,
    /// What was promised.
    pub promise: Promise,
    /// What happened.
    pub detail: String,
}

/// What some runs went through, so that a pass can be seen to mean something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultCounts {
    /// Ticks run.
    pub ticks: u64,
    /// Messages sent.
    pub messages: u64,
    /// Entities that arrived in a new cell.
    pub handoffs: u64,
    /// Cells that were declared dead.
    pub deaths: u64,
    /// Cells that retired.
    pub retirements: u64,
    /// Coordinators that started from a saved state.
    pub takeovers: u64,
    /// Those of them that missed a join or a recovery: the state was older, and no cell that knew
    /// better reached them. What only the forgotten cells had may be lost.
    pub forgetful_takeovers: u64,
    /// Entities restored.
    pub restored: u64,
    /// Entities that died unsaved, and that the coordinator named.
    pub lost: u64,
    /// Entities that died unsaved, and before word of their spawn reached a surviving coordinator.
    pub lost_unnamed: u64,
    /// Enters and leaves that were checked.
    pub sights: u64,
}

impl std::ops::AddAssign for FaultCounts {
    fn add_assign(&mut self, other: Self) {
        self.ticks += other.ticks;
        self.messages += other.messages;
        self.handoffs += other.handoffs;
        self.deaths += other.deaths;
        self.retirements += other.retirements;
        self.takeovers += other.takeovers;
        self.forgetful_takeovers += other.forgetful_takeovers;
        self.restored += other.restored;
        self.lost += other.lost;
        self.lost_unnamed += other.lost_unnamed;
        self.sights += other.sights;
    }
}

/// Runs one seed, and checks every [`Promise`] on every tick and at the end.
pub fn run_faults(seed: u64, bug: Option<PlantedBug>) -> Result<FaultCounts, Violation> {
    let violation = |tick, Breach(promise, detail)| Violation { seed, tick, promise, detail };
    let mut run = Run::new(seed, bug).map_err(|breach| violation(0, breach))?;
    match run.play() {
        Ok(()) => Ok(FaultCounts { ticks: run.shared.tick.into(), ..run.shared.counts }),
        Err(breach) => Err(violation(run.shared.tick, breach)),
    }
}

#[derive(Debug)]
struct Breach(Promise, String);

type Checked<T = ()> = Result<T, Breach>;

impl From<worldcell::Error> for Breach {
    fn from(error: worldcell::Error) -> Self {
        Self(Promise::NoRefusal, error.to_string())
    }
}

fn ensure(holds: bool, promise: Promise, detail: fmt::Arguments) -> Checked {
    if holds { Ok(()) } else { Err(Breach(promise, detail.to_string())) }
}

/// A node's own clock, and what may stop it.
#[derive(Debug)]
struct Machine {
    offset: Duration,
    tick_length: Duration,
    paused_until: u32,
    /// The protocol steps that it has left before it crashes.
    fuse: Option<u32>,
}

impl Machine {
    fn new(rng: &mut Pcg64) -> Self {
        Self {
            offset: Duration::from_secs(rng.random_range(0..1_000_000)),
            tick_length: TICK * rng.random_range(95..=105) / 100,
            paused_until: 0,
            fuse: None,
        }
    }

    fn now(&self, tick: u32) -> Duration {
        self.offset + self.tick_length * tick
    }

    fn has_crashed(&self) -> bool {
        self.fuse == Some(0)
    }

    fn is_running(&self, tick: u32) -> bool {
        !self.has_crashed() && self.paused_until <= tick
    }

    /// Says whether it lives to take one more step.
    fn step(&mut self) -> bool {
        self.fuse = self.fuse.map(|steps| steps.saturating_sub(1));
        !self.has_crashed()
    }
}

/// What every node's turn can reach.
struct Shared {
    rng: Pcg64,
    tick: u32,
    bug: Option<PlantedBug>,
    config: handoff::Config,
    network: Network,
    game: Game,
    audit: Audit,
    clients: Clients,
    counts: FaultCounts,
}

impl Shared {
    fn is_calm(&self) -> bool {
        self.tick >= FAULTY_TICKS
    }

    fn has_bug(&self, bug: PlantedBug) -> bool {
        self.bug == Some(bug)
    }

    fn send(&mut self, from: Node, to: Node, bytes: &[u8]) {
        self.counts.messages += 1;
        self.network.send((from, to), bytes, self.tick, &mut self.rng);
    }
}

struct Run {
    shared: Shared,
    office: Office,
    processes: Vec<Process>,
    /// Whether this run has crashes, pauses and long cuts, besides a bad network.
    is_violent: bool,
}

impl Run {
    fn new(seed: u64, bug: Option<PlantedBug>) -> Checked<Self> {
        let mut rng = Pcg64::seed_from_u64(seed);
        let partition =
            partition::Config::new().ghost_distance(GHOST_DISTANCE).offload_margin(OFFLOAD_MARGIN);
        let config = handoff::Config::new(partition)
            .lease(TICK * LEASE_TICKS)
            .resend_after(TICK * rng.random_range(1..=3))
            .checkpoint_every(Some(TICK * rng.random_range(2..=12)))
            .max_message_bytes([512, 1500, 1 << 16][rng.random_range(0..3)])
            .max_queue_bytes([2048, 1 << 20, 1 << 20][rng.random_range(0..3)]);
        let map = Map::new(SpaceId(1), BOUNDS, rng.random_range(2..=5))?;
        let mut office = Office::new(map.clone(), &config, &mut rng)?;
        if bug == Some(PlantedBug::BuryTooEarly) {
            office.machine.tick_length *= 2;
        }
        let mut run = Self {
            is_violent: rng.random_bool(0.75),
            office,
            processes: Vec::new(),
            shared: Shared {
                network: Network::new(&mut rng),
                game: Game::new(&mut rng),
                rng,
                tick: 0,
                bug,
                config,
                audit: Audit::default(),
                clients: Clients::default(),
                counts: FaultCounts::default(),
            },
        };
        map.cells().try_for_each(|_| run.start_process())?;
        Ok(run)
    }

    /// Ids are places in `processes`.
    fn start_process(&mut self) -> Checked {
        let id = CellId(self.processes.len() as u32);
        self.processes.push(Process::new(id, &mut self.shared)?);
        Ok(())
    }

    fn play(&mut self) -> Checked {
        while !self.shared.is_calm() {
            self.make_trouble()?;
            self.tick()?;
        }
        self.make_peace();
        // Being right for longer than a lease shows that no timer was about to spoil it.
        let mut right_since = self.shared.tick;
        while self.shared.tick < right_since + 2 * LEASE_TICKS {
            self.keep_staffed()?;
            self.tick()?;
            match self.check_rest() {
                Err(breach) if self.shared.tick > FAULTY_TICKS + MAX_CALM_TICKS => {
                    return Err(breach);
                }
                Err(_) => right_since = self.shared.tick,
                Ok(()) => {}
            }
        }
        self.shared.counts.lost_unnamed = self.shared.audit.close(&self.processes)?;
        Ok(())
    }

    fn tick(&mut self) -> Checked {
        self.shared.tick += 1;
        let first = self.shared.rng.random_range(0..self.processes.len());
        let (before, after) = self.processes.split_at_mut(first);
        after.iter_mut().chain(before).try_for_each(|process| process.turn(&mut self.shared))?;
        self.office.turn(&mut self.shared)?;
        self.shared.audit.check_owners(&self.processes, self.shared.tick)?;
        self.shared.audit.check_whereabouts(&self.processes)
    }
}
