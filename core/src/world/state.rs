//! What a world holds. The other files of this folder add its calls, by topic.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::balancer::Balancer;
use super::config::Config;
use super::inbox::Inbox;
use super::unresolved::Unresolved;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::executor::Executor;
use crate::base::ids::{EntityId, SpaceId};
use crate::base::limits::{MAX_ENTITIES, MAX_INBOX_COMMANDS, MAX_PAIRS, MAX_WITNESSES};
use crate::entities::{Entities, Rules};
use crate::interest::Interest;
use crate::streaming::Streamer;

/// The keys that are made up for entities that are spawned without one.
pub(crate) const SPARE_KEYS: Range<u64> = (1 << 63) + 1..u64::MAX;

/// One space's entities and witnesses. A process may hold many worlds.
///
/// A call that returns an error has changed nothing. Any call that takes a handle refuses one that
/// is stale, and any that changes an entity refuses a ghost.
pub struct World {
    pub(crate) space: SpaceId,
    /// Tells this world's outputs from any other's.
    pub(super) serial: u64,
    pub(super) executor: Executor,
    /// Made on first use, with room for `inbox_commands`.
    pub(super) inbox: OnceLock<Inbox>,
    inbox_commands: usize,

    pub(super) now: Duration,
    pub(crate) tick_number: u64,
    pub(crate) is_mid_tick: bool,

    pub(crate) entities: Entities,
    pub(crate) rules: Rules,
    pub(crate) interest: Interest,
    pub(crate) streamer: Option<Streamer>,
    pub(crate) balancer: Option<Balancer>,

    // A cell changes these.
    pub(crate) spare_keys: Range<u64>,
    /// The next event's [serial](crate::EventItem::serial).
    pub(crate) next_event: u64,
    /// The most that a witness's radius and hysteresis may add up to.
    pub(crate) max_reach: f32,
    pub(crate) unresolved: Unresolved,
}

impl World {
    /// An empty world.
    ///
    /// # Errors
    /// If a setting is out of its range. The error names it.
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
        let mut world = Self {
            space,
            serial: WORLDS_MADE.fetch_add(1, Ordering::Relaxed) + 1,
            interest: Interest::new(&config.policy, simd, executor.threads(), max_pairs)?,
            executor,
            inbox: OnceLock::new(),
            inbox_commands,
            now: Duration::ZERO,
            tick_number: 0,
            is_mid_tick: false,
            entities: Entities::default(),
            rules: Rules::default(),
            streamer: config.streaming.map(Streamer::new).transpose()?,
            balancer: config.partition.map(Balancer::new).transpose()?,
            spare_keys: SPARE_KEYS,
            next_event: 0,
            max_reach: f32::INFINITY,
            unresolved: Unresolved::default(),
        };
        world.entities.reserve(reserved.entities);
        world.interest.reserve(reserved.entities, reserved.witnesses, reserved.pairs);
        Ok(world)
    }

    /// The space that this world is.
    pub fn space(&self) -> SpaceId {
        self.space
    }

    /// The threads that its tick runs on.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// A handle through which any thread can queue commands for the next tick.
    ///
    /// ```
    /// # use worldcell::*;
    /// let mut world = World::new(Config::new())?;
    /// let inbox = world.inbox();
    /// std::thread::spawn(move || inbox.push(Command::spawn(Entity::at(0.0, 0.0).key(7))).is_ok())
    ///     .join()
    ///     .unwrap();
    /// world.tick(std::time::Duration::ZERO, &mut TickOutput::new())?;
    /// assert!(world.entity_by_key(7).is_some());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inbox(&self) -> Inbox {
        self.inbox.get_or_init(|| Inbox::new(self.inbox_commands)).clone()
    }

    /// The bytes held for pair state, in use or spare. It can differ with the number of threads.
    pub fn pair_memory_bytes(&self) -> usize {
        self.interest.pair_memory_bytes()
    }

    /// Only a cell limits how far witnesses see.
    pub(crate) fn is_in_cell(&self) -> bool {
        self.max_reach.is_finite()
    }

    /// The slot of an entity that the host may change.
    #[inline]
    pub(crate) fn owned_slot(&self, entity: EntityId) -> Result<usize> {
        match self.entities.slots.resolve(entity)? {
            slot if self.entities.is_ghost(slot) => Err(self.ghost_is_read_only(slot)),
            slot => Ok(slot),
        }
    }

    #[inline]
    pub(super) fn check_all_owned(&self, entities: &[EntityId]) -> Result<()> {
        // The first test vectorizes; the search for the culprit runs only if there is one.
        if self.entities.are_all_owned(entities) {
            return Ok(());
        }
        entities.iter().try_for_each(|&entity| self.owned_slot(entity).map(drop))
    }

    #[cold]
    fn ghost_is_read_only(&self, slot: usize) -> Error {
        let key = self.entities.identities[slot].key;
        Error::conflict(format!("entity {key} is a ghost, which only its owner can change"))
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("space", &self.space)
            .field("tick_number", &self.tick_number)
            .field("entities", &self.entities.slots.len())
            .field("witnesses", &self.interest.witness_ids().len())
            .finish_non_exhaustive()
    }
}
