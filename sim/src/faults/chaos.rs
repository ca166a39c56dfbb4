//! What goes wrong, and what operators do meanwhile.

use rand::Rng;
use rand::seq::IteratorRandom;
use worldcell::CellId;
use worldcell::handoff::{Node, Status};

use super::host::Host;
use super::network::Cut;
use super::promise::Checked;
use super::setup::{Feature, LEASE_TICKS, PlantedBug};
use super::space::Space;

const MAX_LIVING_CELLS: usize = 6;

impl Space {
    pub(super) fn inject_fault(&mut self) -> Checked {
        self.keep_a_cell()?;
        let living = self.hosts.iter().filter(|host| host.is_alive()).count();
        let has_crashes = self.shared.has(Feature::Crashes);
        let (rng, tick) = (&mut self.shared.rng, self.shared.tick);
        let other = Some(Node::Cell(CellId(rng.random_range(0..self.hosts.len() as u32))));
        let Some(victim) = self.hosts.iter_mut().filter(|it| it.is_alive()).choose(rng) else {
            return Ok(());
        };
        let (node, hub) = (Some(victim.node()), Some(Node::Coordinator));
        let longest = if has_crashes { 3 * LEASE_TICKS } else { LEASE_TICKS / 3 };
        let until = tick + rng.random_range(1..=longest);
        let mut cut = |from, to, is_mutual| {
            let cuts = [Cut { from, to, until }, Cut { from: to, to: from, until }];
            self.shared.network.cuts.extend(&cuts[..if is_mutual { 2 } else { 1 }]);
        };
        // The coordinator refuses an operator while it reconciles, and for cells not in its map.
        let coordinator = &mut self.coordinator_host.coordinator;
        match rng.random_range(0..200) {
            0..8 => self.shared.game.move_spot(rng),
            8..11 if living < MAX_LIVING_CELLS => self.start_cell()?,
            11..13 => {
                victim.cell.retire();
                victim.is_retiring = true;
            }
            13 => _ = coordinator.retire_cell(victim.cell.id()),
            14 => _ = coordinator.cancel_retirement(victim.cell.id()),
            15..18 => _ = coordinator.set_offloading(victim.cell.id(), rng.random()),
            18..20 => cut(node, other, rng.random()),
            20 => cut(node, None, rng.random()),
            21 => cut(None, node, false),
            22 => cut(node, hub, rng.random()),
            23 => victim.machine.paused_until = until,
            24 if has_crashes => cut(hub, None, rng.random()),
            25 if has_crashes => self.coordinator_host.machine.paused_until = until,
            26..29 if has_crashes => {
                _ = victim.machine.steps_until_crash.get_or_insert(rng.random_range(1..40))
            }
            29..31 if has_crashes => {
                _ = self
                    .coordinator_host
                    .machine
                    .steps_until_crash
                    .get_or_insert(rng.random_range(1..40))
            }
            31 => victim.store_stalled_until = until + LEASE_TICKS,
            // A disk fails, and takes its process down a few leases later.
            32 if has_crashes => {
                victim.store_stalled_until = u32::MAX;
                victim.machine.steps_until_crash.get_or_insert(rng.random_range(300..900));
            }
            _ => {}
        }
        Ok(())
    }

    /// Starts a cell whenever there is none that means to stay.
    pub(super) fn keep_a_cell(&mut self) -> Checked {
        let map = self.coordinator_host.coordinator.map();
        let stays =
            |host: &Host| host.is_alive() && !host.is_retiring && !map.is_retiring(host.cell.id());
        if !self.hosts.iter().any(stays) {
            self.start_cell()?;
        }
        if self.shared.is_calm() {
            for host in self.hosts.iter().filter(|it| it.cell.status() == Status::Active) {
                let (coordinator, id) = (&mut self.coordinator_host.coordinator, host.cell.id());
                if !coordinator.map().is_offloading(id) {
                    coordinator.set_offloading(id, true).ok();
                }
            }
        }
        Ok(())
    }

    pub(super) fn stop_faults(&mut self) {
        self.shared.network.heal();
        let living = self.hosts.iter_mut().filter(|host| host.is_alive());
        living.for_each(|host| host.store_stalled_until = 0);
        let machines = self.hosts.iter_mut().map(|host| &mut host.machine);
        for machine in machines.chain([&mut self.coordinator_host.machine]) {
            machine.paused_until = 0;
            machine.steps_until_crash.take_if(|steps| *steps > 0);
        }
        if self.shared.has_bug(PlantedBug::NeverHeal) {
            let [from, to] = [0, 1].map(|id| Some(Node::Cell(CellId(id))));
            self.shared.network.cuts.push(Cut { from, to, until: u32::MAX });
        }
    }
}
