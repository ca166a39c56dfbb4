//! One cell, with what its host keeps beside it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::handoff::{self, Checkpoint, Dismissal, Node, Status};
use worldcell::streaming::{self, Completion};
use worldcell::{Cell, CellId, Config, Curve, EntityId, SpaceId, TickOutput, World};

use super::game::Payload;
use super::machine::Machine;
use super::promise::Checked;
use super::setup::{Feature, Features, TICK};

pub(super) struct Host {
    pub(super) cell: Cell,
    pub(super) machine: Machine,
    /// By key, what the host believes that it owns, from its own calls and the cell's events alone.
    pub(super) owned: BTreeMap<u64, (EntityId, Payload)>,
    /// Entities that have arrived since the game last ran, as ghosts or to be owned.
    pub(super) arrivals: Vec<EntityId>,
    /// The keys that have been restored here since it last held a lease.
    pub(super) restored: Vec<u64>,
    /// Whether it runs the game after `begin_tick`, not before.
    pub(super) plays_mid_tick: bool,
    /// Whether it takes messages between the tick's halves too.
    pub(super) receives_mid_tick: bool,
    /// The latest ticks in which it ran the game, and in which its world ticked.
    pub(super) last_acted: u32,
    pub(super) last_ticked: u32,
    pub(super) is_retiring: bool,
    pub(super) store_stalled_until: u32,
    pub(super) checkpoints_taken: u64,
    /// Checkpoints on their way to the store, each with the tick at which it gets there.
    pub(super) storing: VecDeque<(u32, Checkpoint)>,
    /// Answers to chunk requests, each with the tick at which it is given.
    pub(super) chunk_answers: Vec<(u32, Completion)>,
    /// For each entity here, the world's tick numbers at which it changed, with the new versions.
    pub(super) versions: BTreeMap<EntityId, Vec<(u64, u64)>>,
    pub(super) output: TickOutput,
    /// Its status and its map's cells, as the log last had them.
    pub(super) logged_standing: String,
}

impl Host {
    pub(super) fn new(
        id: CellId,
        handoff: &handoff::Config,
        features: Features,
        rng: &mut Pcg64,
    ) -> Checked<Self> {
        let mut config = Config::new().space(SpaceId(1)).inbox_commands(1).ack_timeout_ticks(12);
        if features.contains(Feature::Detail) {
            config = config.detail_levels(&[30.0, 60.0], 5.0);
        }
        if features.contains(Feature::PriorityByError) {
            config = config.default_curve(Curve::default().by_error(1.5, 6)?);
        }
        if features.contains(Feature::Chunks) {
            let chunks = streaming::Config::new().chunk_size(100.0).load_radius(0).unload_radius(1);
            let chunks = chunks.prefetch_radius(1).loads_per_tick(8).unloads_per_tick(8);
            config = config.streaming(chunks.unload_delay(Duration::ZERO).retry_delay(TICK));
        }
        Ok(Self {
            cell: Cell::new(World::new(config)?, id, features.configure(handoff, rng))?,
            machine: Machine::new(rng),
            owned: BTreeMap::new(),
            arrivals: Vec::new(),
            restored: Vec::new(),
            plays_mid_tick: rng.random(),
            receives_mid_tick: rng.random(),
            last_acted: 0,
            last_ticked: 0,
            is_retiring: false,
            store_stalled_until: 0,
            checkpoints_taken: 0,
            storing: VecDeque::new(),
            chunk_answers: Vec::new(),
            versions: BTreeMap::new(),
            output: TickOutput::new(),
            logged_standing: String::new(),
        })
    }

    pub(super) fn node(&self) -> Node {
        Node::Cell(self.cell.id())
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.machine.has_crashed() && !matches!(self.cell.status(), Status::Dismissed(_))
    }

    /// Whether it ended in a way that takes what it had not saved with it.
    pub(super) fn has_died(&self) -> bool {
        !self.is_alive() && self.cell.status() != Status::Dismissed(Dismissal::Retired)
    }
}
