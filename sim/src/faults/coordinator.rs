//! The host of the coordinator. After a crash it starts another, often from an old saved state.

use std::collections::VecDeque;
use std::time::Duration;

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::CellId;
use worldcell::handoff::{Config, Coordinator, CoordinatorEvent, Node};
use worldcell::partition::Map;

use super::machine::Machine;
use super::promise::Checked;
use super::setup::{LEASE_TICKS, PlantedBug};
use super::shared::Shared;
use super::tiling;

pub(super) struct CoordinatorHost {
    pub(super) coordinator: Coordinator,
    pub(super) machine: Machine,
    saves: Vec<Vec<u8>>,
    saved_revision: u64,
    restart_at: Option<u32>,
    /// Checkpoints that are being fetched, each with the tick at which it is read.
    fetching: VecDeque<(u32, CellId)>,
    /// The last revision that let a cell join or restored anything.
    vital_revision: u64,
}

impl CoordinatorHost {
    pub(super) fn new(map: Map, config: Config, rng: &mut Pcg64) -> Checked<Self> {
        let coordinator = Coordinator::new(map, config, rng.random())?;
        Ok(Self {
            saves: vec![coordinator.save()],
            saved_revision: coordinator.revision(),
            coordinator,
            machine: Machine::new(rng),
            restart_at: None,
            fetching: VecDeque::new(),
            vital_revision: 0,
        })
    }

    pub(super) fn turn(&mut self, shared: &mut Shared) -> Checked {
        if self.machine.has_crashed() {
            self.restart(shared)?;
        }
        if !self.machine.is_running(shared.tick) {
            return Ok(());
        }
        let now = self.machine.now(shared.tick);
        while self.machine.step()
            && let Some(bytes) = shared.network.receive(Node::Coordinator, shared.tick)
        {
            self.coordinator.handle_message(now, &bytes)?;
        }
        if self.machine.step() {
            self.tick(now, shared)?;
            if shared.tick.is_multiple_of(3) {
                self.coordinator.balance()?;
            }
            tiling::check_map(self.coordinator.map())?;
        }
        while self.machine.step()
            && let Some(event) = self.coordinator.poll_event()
        {
            self.handle(event, shared);
        }
        while self.machine.step()
            && let Some((_, cell)) = self.fetching.pop_front_if(|(due, _)| *due <= shared.tick)
        {
            self.coordinator.provide_checkpoint(cell, shared.audit.fetch(cell))?;
        }
        let mut bytes = Vec::new();
        while self.machine.step()
            && let Some(to) = self.coordinator.poll_transmit(&mut bytes)
        {
            shared.send(Node::Coordinator, to, &bytes);
        }
        if self.machine.step() && self.saved_revision != self.coordinator.revision() {
            self.saved_revision = self.coordinator.revision();
            self.saves.push(self.coordinator.save());
        }
        Ok(())
    }

    fn tick(&mut self, now: Duration, shared: &mut Shared) -> Checked {
        let (was_reconciling, known) =
            (self.coordinator.is_reconciling(), self.coordinator.revision());
        let was_recovering = self.coordinator.is_recovering();
        self.coordinator.tick(now)?;
        if was_reconciling && !self.coordinator.is_reconciling() && known < self.vital_revision {
            shared.log.about_space(shared.tick, format_args!("a forgetful takeover"));
            shared.audit.forgetful_takeover();
            shared.counts.forgetful_takeovers += 1;
        }
        if was_recovering {
            self.vital_revision = self.coordinator.revision();
        }
        Ok(())
    }

    fn handle(&mut self, event: CoordinatorEvent, shared: &mut Shared) {
        shared.log.about_space(shared.tick, format_args!("{event:?}"));
        match event {
            CoordinatorEvent::Joined { .. } => self.vital_revision = self.coordinator.revision(),
            CoordinatorEvent::Died { cell, .. } => {
                shared.counts.deaths += 1;
                shared.audit.lives_of(cell).for_each(|life| shared.game.disturb(life));
            }
            CoordinatorEvent::Retired { .. } => shared.counts.retirements += 1,
            CoordinatorEvent::CheckpointWanted { cell, .. } => {
                self.fetching.push_back((shared.tick + shared.rng.random_range(0..4), cell));
            }
            CoordinatorEvent::Recovered { .. } => shared.audit.end_recovery(),
            CoordinatorEvent::CheckpointObsolete { cell, .. } => shared.audit.delete(cell),
            CoordinatorEvent::Lost { key, .. } if !shared.has_bug(PlantedBug::LoseInSilence) => {
                shared.counts.lost += 1;
                shared.game.lives_of(key).iter().for_each(|&life| shared.audit.report_lost(life));
            }
            _ => {}
        }
    }

    fn restart(&mut self, shared: &mut Shared) -> Checked {
        let Shared { rng, tick, .. } = shared;
        let due =
            self.restart_at.get_or_insert_with(|| *tick + rng.random_range(0..2 * LEASE_TICKS));
        if *due > *tick {
            return Ok(());
        }
        // A store that loses power may lose any number of its latest writes.
        if rng.random_bool(0.5) {
            self.saves.truncate(rng.random_range(1..=self.saves.len()));
        }
        let saved = &self.saves[self.saves.len() - 1];
        let config = shared.features.configure(&shared.config, rng);
        self.coordinator = Coordinator::restore(saved, config, rng.random())?;
        (self.machine, self.restart_at) = (Machine::new(rng), None);
        self.fetching.clear();
        shared.counts.takeovers += 1;
        let revision = self.coordinator.revision();
        shared.log.about_space(shared.tick, format_args!("a takeover from revision {revision}"));
        shared.audit.replace_coordinator(shared.tick);
        Ok(())
    }
}
