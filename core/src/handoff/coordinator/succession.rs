//! How a coordinator takes over, and how it tells that a cell is dead.

use std::time::Duration;

use super::contact::Admission;
use super::event::CoordinatorEvent;
use super::state::Coordinator;
use crate::base::ids::CellId;
use crate::base::limits::MAX_CELLS;
use crate::handoff::node::Dismissal;
use crate::handoff::wire::Term;

/// Dismissals that are remembered, to be repeated to a cell that missed its own.
const MAX_DISMISSALS: usize = 16 * MAX_CELLS;

impl Coordinator {
    /// Takes a term above `seen`, and listens for as long as a predecessor's lease can last. By
    /// then every cell that may act has greeted it, and has stopped heeding earlier terms.
    pub(super) fn start_reconciling(&mut self, seen: Term) {
        self.term.round = self.term.round.max(seen.round) + 1;
        self.reconciled_at = Some(self.deadline_from_now());
        self.contacts.clear();
        self.absent.clear();
        self.dismissed.clear();
        self.notices.clear();
        self.recovery = None;
    }

    fn deadline_from_now(&self) -> Duration {
        self.now.saturating_add(self.longest_death_time)
    }

    /// Starts the timers, which need a time, at the first call that has one.
    pub(super) fn start_timers(&mut self) {
        self.last_heard = self.now;
        if self.is_reconciling() {
            self.reconciled_at = Some(self.deadline_from_now());
        } else {
            self.await_first_cells();
        }
    }

    fn await_first_cells(&mut self) {
        let deadline = self.now.saturating_add(self.config.join_timeout);
        let deadline = deadline.max(self.deadline_from_now());
        self.absent.extend(self.cluster.awaited.iter().map(|&cell| (CellId(cell), deadline)));
    }

    /// When no cell at all is heard, the likelier cause is on this side: a broker that is down, or
    /// a process that was paused. Nobody is declared dead for that time.
    pub(super) fn allow_for_own_silence(&mut self) {
        if self.now - self.last_heard <= self.config.lease / 2 {
            return;
        }
        let later = self.deadline_from_now();
        let contacts = self.contacts.values_mut().map(|contact| &mut contact.deadline);
        for deadline in contacts.chain(self.absent.values_mut()).chain(&mut self.reconciled_at) {
            *deadline = later.max(*deadline);
        }
    }

    pub(super) fn finish_reconciling(&mut self) {
        if self.reconciled_at.take_if(|due| *due <= self.now).is_none() {
            return;
        }
        self.inherited = self.cluster.edition;
        self.longest_death_time = self.config.death_time();
        self.absent = self.map().cells().map(|cell| (cell, self.now)).collect();
        self.await_first_cells();
        (self.published_version, self.is_state_stale) = (None, true);
        self.cluster.is_recovering = false;
        for cell in self.contacts.keys().copied().collect::<Vec<_>>() {
            self.admit(cell);
        }
        // Whether the last recovery ended, and how long ago, is not known; repeating it is harmless.
        if !self.cluster.dead.is_empty() {
            self.start_recovery();
        }
    }

    pub(super) fn declare_silent_cells_dead(&mut self) {
        let contacts = self.contacts.iter().map(|(&cell, contact)| (cell, contact.deadline));
        let absent = self.absent.iter().map(|(&cell, &deadline)| (cell, deadline));
        let silent = contacts.chain(absent).filter(|&(_, deadline)| deadline <= self.now);
        for (cell, _) in silent.collect::<Vec<_>>() {
            let admission = self.contacts.get(&cell).map(|contact| contact.admission);
            let is_overdue = self.absent.get(&cell).is_some_and(|&due| due <= self.now);
            if admission != Some(Admission::Admitted) && !is_overdue {
                self.dismiss(cell, Dismissal::Dead);
            } else if self.controller.remove_cell(cell).is_ok() {
                // The last cell cannot be removed, and stays until another has joined.
                self.declare_dead(cell);
            }
        }
    }

    pub(super) fn declare_dead(&mut self, cell: CellId) {
        let notes = self.contacts.get_mut(&cell).map(|contact| std::mem::take(&mut contact.notes));
        self.dead.entry(cell).or_default().notes = notes.unwrap_or_default();
        self.absent.remove(&cell);
        self.cluster.awaited.retain(|&awaited| awaited != cell.0);
        self.cluster.dead.push(cell.0);
        self.dismiss(cell, Dismissal::Dead);
        self.events.push_back(CoordinatorEvent::Died { cell });
        self.start_recovery();
    }

    pub(super) fn dismiss(&mut self, cell: CellId, dismissal: Dismissal) {
        self.contacts.remove(&cell);
        self.remember_dismissal(cell, dismissal);
        self.notices.insert(cell, Some(dismissal));
    }

    pub(super) fn remember_dismissal(&mut self, cell: CellId, dismissal: Dismissal) {
        if self.dismissed.len() == MAX_DISMISSALS {
            self.dismissed.pop_first();
        }
        self.dismissed.insert(cell, dismissal);
    }
}
