//! The history of every entity's ownership, kept outside the protocol so as to judge it.

use std::collections::{BTreeMap, BTreeSet};

use worldcell::CellId;
use worldcell::handoff::Checkpoint;

use super::game::{Game, LifeId, Payload};
use super::host::Host;
use super::promise::{Checked, Promise, ensure};
use super::setup::{LEASE_TICKS, PlantedBug};

/// Something that a cell did after taking this many checkpoints.
#[derive(Clone, Copy, Debug)]
struct Action {
    cell: CellId,
    after_checkpoint: u64,
}

impl Action {
    fn by(host: &Host) -> Self {
        Self { cell: host.cell.id(), after_checkpoint: host.checkpoints_taken }
    }
}

#[derive(Debug, Default)]
struct History {
    key: u64,
    spawn_tick: u32,
    acquisitions: Vec<Action>,
    despawn: Option<Action>,
    /// The despawns that restores undid, each with the number of acquisitions before that restore.
    undone: Vec<(Action, usize)>,
    is_reported_lost: bool,
    /// The last acting owner, and its epoch.
    acted: Option<(CellId, u64)>,
}

#[derive(Debug, Default)]
pub(super) struct Audit {
    /// By life.
    histories: Vec<History>,
    /// Each handoff's sender and receiver, and its payload.
    in_transit: Vec<((CellId, CellId), Payload)>,
    /// By number, the key to which each undelivered message is addressed.
    messages: Vec<Option<u64>>,
    store: BTreeMap<CellId, Checkpoint>,
    /// The latest checkpoint that each cell has been told is stored.
    confirmed: BTreeMap<CellId, u64>,
    /// What that was when a dead cell's checkpoint was first fetched.
    saved_by_death: BTreeMap<CellId, u64>,
    /// What it was at the last fetch. A write that a dead cell had begun may land between the two.
    last_fetched: BTreeMap<CellId, u64>,
    /// Dead cells whose checkpoints were fetched for a recovery that has not ended.
    recovering: BTreeSet<CellId>,
    /// Those that a forgetful coordinator took over from, and has not fetched again.
    abandoned: BTreeSet<CellId>,
    /// A coordinator took over from a stale store, and no cell that knew better could tell it.
    has_forgotten: bool,
    last_takeover_tick: u32,
}

impl Audit {
    pub(super) fn store(&mut self, checkpoint: Checkpoint, bug: Option<PlantedBug>) {
        self.confirmed.insert(checkpoint.cell(), checkpoint.number());
        match bug {
            Some(PlantedBug::PretendToStore) => {}
            Some(PlantedBug::RestoreFirstCheckpoint) if checkpoint.number() > 1 => {}
            _ => _ = self.store.insert(checkpoint.cell(), checkpoint),
        }
    }

    pub(super) fn fetch(&mut self, cell: CellId) -> Option<&[u8]> {
        let number = self.confirmed.get(&cell).copied().unwrap_or(0);
        self.saved_by_death.entry(cell).or_insert(number);
        self.last_fetched.insert(cell, number);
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
    pub(super) fn forgetful_takeover(&mut self) {
        self.has_forgotten = true;
        self.abandoned.append(&mut self.recovering);
    }

    pub(super) fn replace_coordinator(&mut self, tick: u32) {
        self.last_takeover_tick = tick;
    }

    fn may_be_forgotten(&self, cell: CellId) -> bool {
        self.has_forgotten && !self.saved_by_death.contains_key(&cell)
            || self.abandoned.contains(&cell)
    }

    /// Whether the action must survive, because its cell did or because it was saved in time.
    fn is_durable(&self, action: Action) -> bool {
        self.saved_by_death.get(&action.cell).is_none_or(|&saved| saved > action.after_checkpoint)
    }

    pub(super) fn population(&self) -> usize {
        self.histories.iter().filter(|it| it.despawn.is_none() && !it.is_reported_lost).count()
    }

    /// The entities that a cell has ever owned.
    pub(super) fn lives_of(&self, cell: CellId) -> impl Iterator<Item = LifeId> {
        let was_owned = move |it: &History| it.acquisitions.iter().any(|it| it.cell == cell);
        (0..self.histories.len()).filter(move |&life| was_owned(&self.histories[life]))
    }

    /// Whether the entity's despawn is in a stored checkpoint, so that no restore may undo it.
    pub(super) fn is_despawn_saved(&self, life: LifeId) -> bool {
        self.histories[life].despawn.is_some_and(|action| {
            self.confirmed.get(&action.cell) > Some(&action.after_checkpoint)
                && self.is_durable(action)
        })
    }

    /// Lives are numbered in the order of these calls.
    pub(super) fn spawn(&mut self, key: u64, host: &Host, tick: u32) {
        let acquisitions = vec![Action::by(host)];
        self.histories.push(History { key, spawn_tick: tick, acquisitions, ..History::default() });
    }

    pub(super) fn acquire(&mut self, life: LifeId, host: &Host) {
        self.histories[life].acquisitions.push(Action::by(host));
    }

    pub(super) fn despawn(&mut self, life: LifeId, host: &Host) {
        self.histories[life].despawn = Some(Action::by(host));
    }

    pub(super) fn report_lost(&mut self, life: LifeId) {
        self.histories[life].is_reported_lost = true;
    }

    /// Follows the acquisition.
    pub(super) fn restore(&mut self, life: LifeId) -> Checked {
        let history = &mut self.histories[life];
        let (key, despawn) = (history.key, history.despawn.take());
        history.undone.extend(despawn.map(|it| (it, history.acquisitions.len() - 1)));
        // The restore tells the host that the key's later entities are gone.
        let successors = self.histories[life + 1..].iter_mut().filter(|it| it.key == key);
        successors.for_each(|it| it.is_reported_lost = true);
        let may_return =
            despawn.is_none_or(|it| !self.is_durable(it) || self.may_be_forgotten(it.cell));
        ensure(may_return, Promise::NothingRevived, format_args!("{key} is back after {despawn:?}"))
    }

    pub(super) fn depart(&mut self, route: (CellId, CellId), payload: Payload) {
        self.in_transit.push((route, payload));
    }

    pub(super) fn arrive(&mut self, route: (CellId, CellId), payload: Payload) -> Checked {
        let sent = self.in_transit.iter().position(|sent| *sent == (route, payload));
        let detail = format_args!("{payload:?} arrived by {route:?}, but was not sent");
        let was_sent = sent.map(|at| self.in_transit.swap_remove(at)).is_some();
        ensure(was_sent, Promise::IntactDelivery, detail)
    }

    pub(super) fn write_message(&mut self, key: u64) -> [u8; 8] {
        self.messages.push(Some(key));
        (self.messages.len() as u64 - 1).to_le_bytes()
    }

    pub(super) fn deliver(&mut self, key: u64, message: &[u8]) -> Checked {
        let number = message.try_into().map(u64::from_le_bytes).ok();
        let addressee = number.and_then(|number| self.messages.get_mut(number as usize)?.take());
        let detail = format_args!("{key} got message {number:?} twice, or it is another's");
        ensure(addressee == Some(key), Promise::IntactDelivery, detail)
    }

    /// Every living cell owns just what its host was told of, and no two that acted share a key.
    pub(super) fn check_owners(&mut self, hosts: &[Host], tick: u32) -> Checked {
        let mut actors = vec![None; self.histories.len()];
        for host in hosts.iter().filter(|host| host.is_alive()) {
            let (cell, id) = (&host.cell, host.cell.id());
            let is_known = |(entity, key)| host.owned.get(&key).is_some_and(|it| it.0 == entity);
            let agrees = cell.owned().all(is_known) && cell.owned().count() == host.owned.len();
            ensure(agrees, Promise::NothingLost, format_args!("cell {id} changed in silence"))?;

            for (&key, &(entity, payload)) in host.owned.iter().filter(|_| host.last_acted == tick)
            {
                let rival = actors[key as usize].replace(id);
                let detail = format_args!("{key} is run by cell {id} and by {rival:?}");
                ensure(rival.is_none(), Promise::OneOwner, detail)?;

                let now = (id, cell.epoch(entity)?);
                let before = self.histories[payload.life].acted.replace(now);
                let is_newer = before.is_none_or(|before| before == now || before.1 < now.1);
                let detail = format_args!("{key} went from owner and epoch {before:?} to {now:?}");
                ensure(is_newer || self.has_forgotten, Promise::OneOwner, detail)?;
            }
        }
        Ok(())
    }

    /// By life, whether a living cell owns it.
    fn held(&self, hosts: &[Host]) -> Vec<bool> {
        let mut held = vec![false; self.histories.len()];
        let owned =
            hosts.iter().filter(|host| host.is_alive()).flat_map(|host| host.owned.values());
        owned.for_each(|(_, payload)| held[payload.life] = true);
        held
    }

    /// Every entity is in a cell or on its way to one, unless the last cell to have it has died.
    pub(super) fn check_whereabouts(&self, hosts: &[Host], game: &mut Game) -> Checked {
        for (life, (history, is_held)) in self.histories.iter().zip(self.held(hosts)).enumerate() {
            let last = history.acquisitions.last().map(|action| &hosts[action.cell.0 as usize]);
            game.lives[life].is_ownerless = !is_held && last.is_some_and(Host::has_died);
            let is_traced = is_held
                || history.despawn.is_some()
                || game.lives[life].is_ownerless
                || self.in_transit.iter().any(|(_, sent)| sent.life == life);
            ensure(is_traced, Promise::NothingLost, format_args!("{history:?} is nowhere"))?;
        }
        Ok(())
    }

    /// A cell that still acts a lease after a spawn has been heard since, and so has the spawn.
    fn must_be_named(&self, history: &History, hosts: &[Host]) -> bool {
        let spawner = &hosts[history.acquisitions[0].cell.0 as usize];
        self.last_takeover_tick < history.spawn_tick
            && history.spawn_tick + LEASE_TICKS < spawner.last_acted
    }

    /// Whether a despawn that a restore undid holds after all: the restore died unsaved, and the
    /// despawn's checkpoint landed in time for the next recovery. Or the restore was forgotten.
    fn is_despawned_after_all(&self, history: &History) -> bool {
        history.undone.iter().any(|&(despawn, before)| {
            self.last_fetched.get(&despawn.cell) > Some(&despawn.after_checkpoint)
                && !history.acquisitions[before..].iter().any(|&it| self.is_durable(it))
                || self.has_forgotten
        })
    }

    /// Accounts for every entity that there ever was, and counts those that were lost unnamed.
    pub(super) fn close(&self, hosts: &[Host]) -> Checked<u64> {
        let mut unnamed = 0;
        let is_forgotten =
            |it: &Action| self.may_be_forgotten(it.cell) && hosts[it.cell.0 as usize].has_died();
        for (history, is_held) in self.histories.iter().zip(self.held(hosts)) {
            if !is_held && history.despawn.is_none() && !self.is_despawned_after_all(history) {
                let safe = history.acquisitions.iter().find(|&&action| self.is_durable(action));
                let safe = safe.filter(|_| !history.acquisitions.iter().any(is_forgotten));
                let detail = format_args!("{history:?} is gone, though {safe:?} was safe");
                ensure(safe.is_none(), Promise::NothingLost, detail)?;
                let is_excused = history.is_reported_lost || !self.must_be_named(history, hosts);
                let detail = format_args!("{history:?} is gone, and nobody said so");
                ensure(is_excused, Promise::NothingLost, detail)?;
                unnamed += u64::from(!history.is_reported_lost);
            }
        }
        Ok(unnamed)
    }
}
