//! What goes wrong, and what operators do meanwhile.

use rand::Rng;
use rand::seq::IteratorRandom;
use worldcell::CellId;
use worldcell::handoff::{Node, Status};

use super::network::Cut;
use super::process::Process;
use super::{Checked, LEASE_TICKS, PlantedBug, Run};

const MAX_LIVING_CELLS: usize = 6;

impl Run {
    pub(super) fn make_trouble(&mut self) -> Checked {
        self.keep_staffed()?;
        let living = self.processes.iter().filter(|process| process.is_alive()).count();
        let (rng, tick) = (&mut self.shared.rng, self.shared.tick);
        let other = Some(Node::Cell(CellId(rng.random_range(0..self.processes.len() as u32))));
        let Some(victim) = self.processes.iter_mut().filter(|it| it.is_alive()).choose(rng) else {
            return Ok(());
        };
        let (node, boss) = (Some(victim.node()), Some(Node::Coordinator));
        let longest = if self.is_violent { 3 * LEASE_TICKS } else { LEASE_TICKS / 3 };
        let until = tick + rng.random_range(1..=longest);
        let mut cut = |from, to, is_mutual| {
            let cuts = [Cut { from, to, until }, Cut { from: to, to: from, until }];
            self.shared.network.cuts.extend(&cuts[..if is_mutual { 2 } else { 1 }]);
        };
        // The coordinator refuses an operator while it reconciles, and for cells not in its map.
        let coordinator = &mut self.office.coordinator;
        match rng.random_range(0..200) {
            0..8 => self.shared.game.move_spot(rng),
            8..11 if living < MAX_LIVING_CELLS => self.start_process()?,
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
            22 => cut(node, boss, rng.random()),
            23 => victim.machine.paused_until = until,
            24 if self.is_violent => cut(boss, None, rng.random()),
            25 if self.is_violent => self.office.machine.paused_until = until,
            26..29 if self.is_violent => {
                _ = victim.machine.fuse.get_or_insert(rng.random_range(1..40))
            }
            29..31 if self.is_violent => {
                _ = self.office.machine.fuse.get_or_insert(rng.random_range(1..40))
            }
            31 => victim.store_stalled_until = until + LEASE_TICKS,
            // A disk fails, and takes its process down a few leases later.
            32 if self.is_violent => {
                victim.store_stalled_until = u32::MAX;
                victim.machine.fuse.get_or_insert(rng.random_range(300..900));
            }
            _ => {}
        }
        Ok(())
    }

    /// Starts a cell whenever there is none that means to stay.
    pub(super) fn keep_staffed(&mut self) -> Checked {
        let map = self.office.coordinator.map();
        let stays = |process: &Process| {
            process.is_alive() && !process.is_retiring && !map.is_retiring(process.cell.id())
        };
        if !self.processes.iter().any(stays) {
            self.start_process()?;
        }
        if self.shared.is_calm() {
            for process in self.processes.iter().filter(|it| it.cell.status() == Status::Active) {
                let (coordinator, id) = (&mut self.office.coordinator, process.cell.id());
                if !coordinator.map().is_offloading(id) {
                    coordinator.set_offloading(id, true).ok();
                }
            }
        }
        Ok(())
    }

    pub(super) fn make_peace(&mut self) {
        self.shared.network.heal();
        let living = self.processes.iter_mut().filter(|process| process.is_alive());
        living.for_each(|process| process.store_stalled_until = 0);
        let machines = self.processes.iter_mut().map(|process| &mut process.machine);
        for machine in machines.chain([&mut self.office.machine]) {
            machine.paused_until = 0;
            machine.fuse.take_if(|steps| *steps > 0);
        }
        if self.shared.has_bug(PlantedBug::NeverHeal) {
            let [from, to] = [0, 1].map(|id| Some(Node::Cell(CellId(id))));
            self.shared.network.cuts.push(Cut { from, to, until: u32::MAX });
        }
    }
}
