//! The true history of every entity, kept outside the protocol so as to judge it.

use std::collections::{BTreeMap, BTreeSet};

use worldcell::CellId;
use worldcell::handoff::Checkpoint;

use super::game::Body;
use super::process::Process;
use super::{Checked, LEASE_TICKS, PlantedBug, Promise, ensure};

/// Something that a cell did after taking this many checkpoints.
#[derive(Clone, Copy, Debug)]
struct Deed {
    cell: CellId,
    after_checkpoint: u64,
}

#[derive(Debug, Default)]
struct Life {
    spawn_tick: u32,
    acquisitions: Vec<Deed>,
    despawn: Option<Deed>,
    is_reported_lost: bool,
    /// The last acting owner, and its epoch.
    acted: Option<(CellId, u64)>,
}

#[derive(Debug, Default)]
pub(super) struct Audit {
    /// By key.
    lives: Vec<Life>,
    /// By key, sender and receiver.
    in_transit: Vec<(u64, (CellId, CellId), Body)>,
    /// By number, the key to which each undelivered letter is addressed.
    letters: Vec<Option<u64>>,
    store: BTreeMap<CellId, Checkpoint>,
    /// The latest checkpoint that each cell has been told is stored.
    vouched: BTreeMap<CellId, u64>,
    /// What that was when a dead cell's checkpoint was first fetched.
    saved_by_death: BTreeMap<CellId, u64>,
    /// Dead cells whose checkpoints were fetched for a recovery that has not ended.
    recovering: BTreeSet<CellId>,
    /// Those that a forgetful coordinator took over from, and has not fetched again.
    abandoned: BTreeSet<CellId>,
    /// A coordinator took over from a stale store, and no cell that knew better could tell it.
    has_amnesia: bool,
    last_takeover_tick: u32,
}

impl Audit {
    pub(super) fn store(&mut self, checkpoint: Checkpoint, bug: Option<PlantedBug>) {
        self.vouched.insert(checkpoint.cell(), checkpoint.number());
        match bug {
            Some(PlantedBug::PretendToStore) => {}
            Some(PlantedBug::RestoreFirstCheckpoint) if checkpoint.number() > 1 => {}
            _ => _ = self.store.insert(checkpoint.cell(), checkpoint),
        }
    }

    pub(super) fn fetch(&mut self, cell: CellId) -> Option<&[u8]> {
        self.saved_by_death.entry(cell).or_insert(self.vouched.get(&cell).copied().unwrap_or(0));
        self.recovering.insert(cell);
        self.abandoned.remove(&cell);
        self.store.get(&cell).map(Checkpoint::as_bytes)
    }

    pub(super) fn end_recovery(&mut self) {
        self.recovering.clear();
    }

    pub(super) fn delete(&mut self, cell: CellId) {
        self.store.remove(&cell);
    }

    /// From here on, a cell may have died that no coordinator will ever hear of.
    pub(super) fn allow_amnesia(&mut self) {
        self.has_amnesia = true;
        self.abandoned.append(&mut self.recovering);
    }

    pub(super) fn replace_coordinator(&mut self, tick: u32) {
        self.last_takeover_tick = tick;
    }

    fn may_be_forgotten(&self, cell: CellId) -> bool {
        self.has_amnesia && !self.saved_by_death.contains_key(&cell)
            || self.abandoned.contains(&cell)
    }

    /// Whether the deed must survive, because its cell did or because it was saved in time.
    fn is_durable(&self, deed: Deed) -> bool {
        self.saved_by_death.get(&deed.cell).is_none_or(|&saved| saved > deed.after_checkpoint)
    }

    pub(super) fn population(&self) -> usize {
        self.lives.iter().filter(|life| life.despawn.is_none() && !life.is_reported_lost).count()
    }

    pub(super) fn is_despawned(&self, key: u64) -> bool {
        self.lives[key as usize].despawn.is_some()
    }

    /// Keys are handed out in order.
    pub(super) fn spawn(&mut self, tick: u32) {
        self.lives.push(Life { spawn_tick: tick, ..Life::default() });
    }

    pub(super) fn acquire(&mut self, key: u64, cell: CellId, after_checkpoint: u64) {
        self.lives[key as usize].acquisitions.push(Deed { cell, after_checkpoint });
    }

    pub(super) fn despawn(&mut self, key: u64, cell: CellId, after_checkpoint: u64) {
        self.lives[key as usize].despawn = Some(Deed { cell, after_checkpoint });
    }

    pub(super) fn lose(&mut self, key: u64) {
        self.lives[key as usize].is_reported_lost = true;
    }

    pub(super) fn restore(&mut self, key: u64) -> Checked {
        let despawn = self.lives[key as usize].despawn.take();
        let may_return =
            despawn.is_none_or(|deed| !self.is_durable(deed) || self.may_be_forgotten(deed.cell));
        ensure(may_return, Promise::NothingRevived, format_args!("{key} is back after {despawn:?}"))
    }

    pub(super) fn depart(&mut self, key: u64, route: (CellId, CellId), body: Body) {
        self.in_transit.push((key, route, body));
    }

    pub(super) fn arrive(&mut self, key: u64, route: (CellId, CellId), body: Body) -> Checked {
        let sent = self.in_transit.iter().position(|sent| *sent == (key, route, body));
        let detail = format_args!("{key} arrived by {route:?} as {body:?}, which was not sent");
        ensure(
            sent.map(|at| self.in_transit.swap_remove(at)).is_some(),
            Promise::IntactDelivery,
            detail,
        )
    }

    pub(super) fn write_letter(&mut self, key: u64) -> [u8; 8] {
        self.letters.push(Some(key));
        (self.letters.len() as u64 - 1).to_le_bytes()
    }

    pub(super) fn deliver(&mut self, key: u64, letter: &[u8]) -> Checked {
        let number = letter.try_into().map(u64::from_le_bytes).ok();
        let addressee = number.and_then(|number| self.letters.get_mut(number as usize)?.take());
        let detail = format_args!("{key} got letter {number:?} twice, or it is another's");
        ensure(addressee == Some(key), Promise::IntactDelivery, detail)
    }

    /// Every living cell owns just what its host was told of, and no two that acted share a key.
    pub(super) fn check_owners(&mut self, processes: &[Process], tick: u32) -> Checked {
        let mut actors = vec![None; self.lives.len()];
        for process in processes.iter().filter(|process| process.is_alive()) {
            let (cell, id) = (&process.cell, process.cell.id());
            let is_known =
                |(entity, key)| process.bodies.get(&key).is_some_and(|it| it.0 == entity);
            let agrees = cell.owned().all(is_known) && cell.owned().count() == process.bodies.len();
            ensure(agrees, Promise::NothingLost, format_args!("cell {id} changed in silence"))?;

            for (entity, key) in cell.owned().filter(|_| process.last_acted == tick) {
                let rival = actors[key as usize].replace(id);
                let detail = format_args!("{key} is run by cell {id} and by {rival:?}");
                ensure(rival.is_none(), Promise::OneOwner, detail)?;

                let now = (id, cell.epoch(entity)?);
                let before = self.lives[key as usize].acted.replace(now);
                let is_newer = before.is_none_or(|before| before == now || before.1 < now.1);
                let detail = format_args!("{key} went from owner and epoch {before:?} to {now:?}");
                ensure(is_newer || self.has_amnesia, Promise::OneOwner, detail)?;
            }
        }
        Ok(())
    }

    /// Every entity is in a cell or on its way to one, unless the last cell to have it has died.
    pub(super) fn check_whereabouts(&self, processes: &[Process]) -> Checked {
        for (key, life) in (0..).zip(&self.lives).filter(|(_, life)| life.despawn.is_none()) {
            let last = life.acquisitions.last().map(|deed| &processes[deed.cell.0 as usize]);
            let is_traced = is_held(key, processes)
                || last.is_some_and(Process::has_died)
                || self.in_transit.iter().any(|&(sent, ..)| sent == key);
            ensure(is_traced, Promise::NothingLost, format_args!("{key} is nowhere: {life:?}"))?;
        }
        Ok(())
    }

    /// A cell that still acts a lease after a spawn has been heard since, and so has the spawn.
    fn must_be_named(&self, life: &Life, processes: &[Process]) -> bool {
        let spawner = &processes[life.acquisitions[0].cell.0 as usize];
        self.last_takeover_tick < life.spawn_tick
            && life.spawn_tick + LEASE_TICKS < spawner.last_acted
    }

    /// Accounts for every key that there ever was, and counts those that were lost unnamed.
    pub(super) fn close(&self, processes: &[Process]) -> Checked<u64> {
        let mut unnamed = 0;
        let is_forgotten = |deed: &Deed| {
            self.may_be_forgotten(deed.cell) && processes[deed.cell.0 as usize].has_died()
        };
        for (key, life) in (0..).zip(&self.lives) {
            if !is_held(key, processes) && life.despawn.is_none() {
                let safe = life.acquisitions.iter().find(|&&deed| self.is_durable(deed));
                let safe = safe.filter(|_| !life.acquisitions.iter().any(is_forgotten));
                let detail = format_args!("{key} is gone, though {safe:?} of {life:?} was safe");
                ensure(safe.is_none(), Promise::NothingLost, detail)?;
                let is_excused = life.is_reported_lost || !self.must_be_named(life, processes);
                let detail = format_args!("{key} is gone, and nobody said so: {life:?}");
                ensure(is_excused, Promise::NothingLost, detail)?;
                unnamed += u64::from(!life.is_reported_lost);
            }
        }
        Ok(unnamed)
    }
}

fn is_held(key: u64, processes: &[Process]) -> bool {
    processes.iter().any(|process| process.is_alive() && process.bodies.contains_key(&key))
}
