//! The nodes of one run.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{self, Map};
use worldcell::{CellId, SpaceId, handoff};

use super::audit::Audit;
use super::coordinator::CoordinatorHost;
use super::counts::FaultCounts;
use super::game::Game;
use super::host::Host;
use super::log::Log;
use super::network::Network;
use super::promise::Checked;
use super::setup::{
    BOUNDS, Feature, Features, GHOST_DISTANCE, LEASE_TICKS, OFFLOAD_MARGIN, PlantedBug, TICK,
};
use super::shared::Shared;
use super::turn;

pub(super) struct Space {
    pub(super) shared: Shared,
    pub(super) coordinator_host: CoordinatorHost,
    /// By cell id.
    pub(super) hosts: Vec<Host>,
}

impl Space {
    pub(super) fn new(seed: u64, features: Features, bug: Option<PlantedBug>) -> Checked<Self> {
        let mut rng = Pcg64::seed_from_u64(seed);
        let features = features.sample(&mut rng);
        let partition =
            partition::Config::new().ghost_distance(GHOST_DISTANCE).offload_margin(OFFLOAD_MARGIN);
        let eager = partition::Reshaping::new().min_saving(0.05).patience_rounds(1);
        let partition = match features.contains(Feature::Reshaping) {
            true => partition.reshaping(eager.handoffs_per_ghost(20.0)),
            false => partition,
        };
        let config = handoff::Config::new(partition)
            .lease(TICK * LEASE_TICKS)
            .join_timeout(TICK * 5 * LEASE_TICKS)
            .resend_after(TICK * rng.random_range(1..=3))
            .checkpoint_every(Some(TICK * rng.random_range(2..=12)))
            .max_message_bytes([512, 1500, 1 << 16][rng.random_range(0..3)])
            .max_queue_bytes([2048, 1 << 20, 1 << 20][rng.random_range(0..3)])
            .hold_chunks(rng.random() && features.contains(Feature::Chunks));
        let map = Map::new(SpaceId(1), BOUNDS, rng.random_range(2..=5))?;
        let mut coordinator_host =
            CoordinatorHost::new(map.clone(), features.configure(&config, &mut rng), &mut rng)?;
        if bug == Some(PlantedBug::DeclareDeadEarly) {
            coordinator_host.machine.tick_length *= 2;
        }
        let shared = Shared {
            network: Network::new(&mut rng),
            game: Game::new(&mut rng),
            rng,
            tick: 0,
            features,
            bug,
            config,
            audit: Audit::default(),
            clients: Vec::new(),
            misdirected_answers: Vec::new(),
            log: Log::from_environment(),
            counts: FaultCounts::default(),
        };
        shared.log.about_space(0, format_args!("{features:?}"));
        let mut space = Self { shared, coordinator_host, hosts: Vec::new() };
        map.cells().try_for_each(|_| space.start_cell())?;
        Ok(space)
    }

    pub(super) fn start_cell(&mut self) -> Checked {
        let id = CellId(self.hosts.len() as u32);
        let Shared { config, features, rng, .. } = &mut self.shared;
        self.hosts.push(Host::new(id, config, *features, rng)?);
        Ok(())
    }

    pub(super) fn tick(&mut self) -> Checked {
        self.shared.tick += 1;
        let first = self.shared.rng.random_range(0..self.hosts.len());
        let (before, after) = self.hosts.split_at_mut(first);
        after.iter_mut().chain(before).try_for_each(|host| turn::take(host, &mut self.shared))?;
        self.coordinator_host.turn(&mut self.shared)?;
        self.shared.audit.check_owners(&self.hosts, self.shared.tick)?;
        self.shared.audit.check_whereabouts(&self.hosts, &mut self.shared.game)
    }
}
