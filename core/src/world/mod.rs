//! The world: it holds the entities and witnesses, and runs the tick.

mod balancing;
mod chunks;
mod config;
mod delivery;
mod entity;
mod explain;
mod inbox;
mod output;
mod packet;
pub(crate) mod roster;
pub(crate) mod rules;
mod stats;
mod tick;
mod turn;
mod urgency;
mod witness;

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use config::Config;
pub use entity::Entity;
pub use explain::Explanation;
pub use inbox::{Command, Inbox, InboxFull, Rejection};
pub use output::TickOutput;
pub use packet::{Item, Packet};
pub use stats::TickStats;
pub use witness::Witness;
use worldcell_kernels::{PAGE_PAIRS, Simd};

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::executor::Executor;
use crate::base::ids::SpaceId;
use crate::base::limits::{MAX_ENTITIES, MAX_INBOX_COMMANDS, MAX_PAIRS, MAX_WITNESSES};
use crate::base::queue::Queue;
use crate::entities::Entities;
use crate::pairs::PagePool;
use crate::priority::Policy;
use crate::streaming::Streamer;
use crate::visibility::{Rules, Scene};

/// The keys that are made up for entities that are spawned without one.
pub(crate) const SPARE_KEYS: Range<u64> = (1 << 63) + 1..u64::MAX;

/// One space's entities and witnesses. A process may hold many worlds.
///
/// A call that returns an error has changed nothing.
pub struct World {
    pub(crate) space: SpaceId,
    /// Tells this world's outputs from any other's.
    pub(crate) serial: u64,
    pub(crate) executor: Executor,
    pub(crate) simd: Simd,
    pub(crate) inbox: Inbox,

    pub(crate) now: Duration,
    pub(crate) tick_number: u64,
    pub(crate) is_mid_tick: bool,

    pub(crate) entities: Entities,
    pub(crate) spare_keys: Range<u64>,
    pub(crate) kind_curves: Vec<u16>,
    pub(crate) rules: Rules,
    pub(crate) scene: Scene,

    pub(crate) roster: roster::Roster,
    pub(crate) policy: Policy,
    pub(crate) pool: PagePool,
    pub(crate) workbenches: Queue<Box<turn::Workbench>>,
    pub(crate) largest_view: usize,
    /// The most that a witness's radius and hysteresis may add up to.
    pub(crate) max_reach: f32,

    pub(crate) max_pairs: usize,
    /// No fewer than the pairs that there are.
    pub(crate) pair_count: usize,
    /// No more than any entity's enter size; with the budgets, it bounds a tick's new pairs.
    pub(crate) smallest_enter_bytes: u32,
    pub(crate) demands: Vec<u32>,

    pub(crate) streamer: Option<Streamer>,
    pub(crate) balancer: Option<balancing::Balancer>,
}

impl World {
    /// An empty world.
    pub fn new(config: Config) -> Result<Self> {
        static WORLDS_MADE: AtomicU64 = AtomicU64::new(0);

        let Config { space, executor, simd, max_pairs, inbox_commands, reserved, .. } = config;
        if check::count("inbox commands", inbox_commands, MAX_INBOX_COMMANDS)? == 0 {
            return Err(Error::invalid("inbox_commands", 0.0, "at least 1"));
        }
        check::count("pairs", max_pairs, MAX_PAIRS)?;
        check::count("reserved entities", reserved.entities, MAX_ENTITIES)?;
        check::count("reserved witnesses", reserved.witnesses, MAX_WITNESSES)?;
        check::count("reserved pairs", reserved.pairs, max_pairs)?;
        let policy = Policy::new(&config.policy)?;

        let workbenches = Queue::new(executor.threads());
        (0..executor.threads()).for_each(|_| workbenches.offer(Box::default()));
        let mut world = Self {
            space,
            serial: WORLDS_MADE.fetch_add(1, Ordering::Relaxed) + 1,
            executor,
            simd,
            inbox: Inbox::new(inbox_commands),
            now: Duration::ZERO,
            tick_number: 0,
            is_mid_tick: false,
            entities: Entities::default(),
            spare_keys: SPARE_KEYS,
            kind_curves: Vec::new(),
            rules: Rules::default(),
            scene: Scene::default(),
            roster: roster::Roster::default(),
            policy,
            pool: PagePool::default(),
            workbenches,
            largest_view: 0,
            max_reach: f32::INFINITY,
            max_pairs,
            pair_count: 0,
            smallest_enter_bytes: u32::MAX,
            demands: Vec::new(),
            streamer: config.streaming.map(Streamer::new).transpose()?,
            balancer: config.partition.map(balancing::Balancer::new).transpose()?,
        };
        world.entities.reserve(reserved.entities);
        world.roster.reserve(reserved.witnesses);
        // A view's last page is half empty on average.
        world.pool.reserve(
            reserved.pairs.div_ceil(PAGE_PAIRS) + reserved.witnesses.min(reserved.pairs) / 2,
        );
        Ok(world)
    }

    /// The space that this world is.
    pub fn space(&self) -> SpaceId {
        self.space
    }

    /// The bytes held for pair state, in use or spare. It can differ with the number of threads.
    pub fn pair_memory_bytes(&self) -> usize {
        self.pool.bytes()
            + self.roster.states.iter().map(|witness| witness.pairs.list_bytes()).sum::<usize>()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("space", &self.space)
            .field("tick_number", &self.tick_number)
            .field("entities", &self.entity_count())
            .field("witnesses", &self.witness_count())
            .finish_non_exhaustive()
    }
}
