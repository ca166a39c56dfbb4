//! Requests in flight, and how their answers and timeouts change a chunk's state.

use std::collections::VecDeque;
use std::time::Duration;

use super::chunks::{ChunkState, Chunks, Claim, Progress};
use super::config::Config;
use super::grid::{self, Chunk};
use super::output::{Completion, Event, EventKind, Outcome, Request, RequestKind, Ticket};
use super::pages::Slot;
use super::queues::{BACK_OFF_LEVELS, QueueId};
use crate::base::handle::Slots;

/// How many of the latest timed-out loads can still be answered.
const MAX_OVERDUE: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Requests {
    tickets: Slots<Ticket>,
    chunk_of_ticket: Vec<Chunk>,
    /// Loads that are no longer waited for. Their tickets stay good, or a loader that is slower
    /// than the timeout would never get a chunk in.
    overdue: VecDeque<Ticket>,
    pub(super) events: Vec<Event>,
    /// Chunks that were asked for again while they unloaded, and are now queued.
    pub(super) requeued: Vec<Chunk>,
}

/// The request that a chunk in this state has in flight.
fn in_flight(state: ChunkState) -> Option<RequestKind> {
    match state {
        ChunkState::Loading => Some(RequestKind::Load),
        ChunkState::Saving => Some(RequestKind::Save),
        ChunkState::Unloading => Some(RequestKind::Unload),
        _ => None,
    }
}

impl Requests {
    /// Starts a load, an unload, or the save before an unload.
    pub(super) fn start(&mut self, chunks: &mut Chunks, slot: Slot, kind: RequestKind) -> Request {
        let state = match kind {
            RequestKind::Load => ChunkState::Loading,
            RequestKind::Save => {
                chunks.saves.remove(slot);
                ChunkState::Saving
            }
            RequestKind::Unload => ChunkState::Unloading,
        };
        chunks.set_state(slot, state);
        chunks.queues.push_back(QueueId::IN_FLIGHT, slot);
        self.issue(chunks, slot, kind)
    }

    pub(super) fn start_save_in_place(&mut self, chunks: &mut Chunks, slot: Slot) -> Request {
        chunks.set_saving_in_place(slot, true);
        chunks.saves.push_back(QueueId::IN_FLIGHT, slot);
        self.issue(chunks, slot, RequestKind::Save)
    }

    fn issue(&mut self, chunks: &mut Chunks, slot: Slot, kind: RequestKind) -> Request {
        // Live tickets are bounded by the tracked chunks, and a slot lasts for 2^31 tickets.
        let ticket = self.tickets.insert("tickets", usize::MAX).expect("no limit was set");
        let chunk = chunks.pages.chunk(slot);
        if ticket.index() == self.chunk_of_ticket.len() {
            self.chunk_of_ticket.push(chunk);
        }
        self.chunk_of_ticket[ticket.index()] = chunk;

        chunks.tickets[slot] = ticket;
        let progress = &mut chunks.progress[slot];
        (progress.dirtied_meanwhile, progress.kept_meanwhile) = (false, false);
        Request { ticket, chunk, kind, band: progress.band }
    }

    pub(super) fn complete(&mut self, chunks: &mut Chunks, completion: Completion) -> bool {
        let (ticket, outcome) = (completion.ticket(), completion.outcome());
        let Ok(index) = self.tickets.remove(ticket) else { return false };
        let chunk = self.chunk_of_ticket[index];
        let awaited = chunks.pages.find(chunk).filter(|&slot| chunks.tickets[slot] == ticket);
        let request = awaited.and_then(|slot| Some((slot, in_flight(chunks.state(slot))?)));
        let Some((slot, kind)) = request else {
            return outcome == Outcome::Done && self.accept_late_load(chunks, chunk);
        };
        match (outcome, kind) {
            (Outcome::Done, RequestKind::Load) => self.loaded(chunks, slot),
            (Outcome::Done, RequestKind::Save) => saved(chunks, slot),
            (Outcome::Done, RequestKind::Unload) => self.unloaded(chunks, slot),
            (Outcome::Failed, _) => {
                self.report(chunks, slot, EventKind::Failed(kind));
                failed(chunks, slot, kind);
            }
        }
        true
    }

    /// Ends every wait that is over by `now`.
    pub(super) fn expire(&mut self, chunks: &mut Chunks, config: &Config, now: Duration) {
        while let Some(slot) = chunks.queues.expired(QueueId::IN_FLIGHT, config.timeout, now) {
            self.time_out(chunks, slot);
        }
        while let Some(slot) = chunks.saves.expired(QueueId::IN_FLIGHT, config.timeout, now) {
            self.time_out(chunks, slot);
        }
        chunks.stamp(now);
        chunks.queues.advance(QueueId::IDLE, config.unload_delay, now, |_| QueueId::DUE);
        if let Some(after) = config.autosave {
            chunks.saves.advance(QueueId::IDLE, after, now, |_| QueueId::DUE);
        }
        for level in 0..BACK_OFF_LEVELS {
            chunks.end_back_off(level, config.retry_delay.saturating_mul(1 << level), now);
        }
    }

    fn time_out(&mut self, chunks: &mut Chunks, slot: Slot) {
        let kind = in_flight(chunks.state(slot)).expect("it is in the queue of requests in flight");
        self.report(chunks, slot, EventKind::TimedOut(kind));
        match kind {
            RequestKind::Load => self.stop_waiting(chunks.tickets[slot]),
            RequestKind::Save | RequestKind::Unload => self.void(chunks.tickets[slot]),
        }
        match kind {
            RequestKind::Load | RequestKind::Save => failed(chunks, slot, kind),
            // It may be gone, so it is not safe to count on it.
            RequestKind::Unload => self.unloaded(chunks, slot),
        }
    }

    fn stop_waiting(&mut self, load: Ticket) {
        if self.overdue.len() == MAX_OVERDUE
            && let Some(oldest) = self.overdue.pop_front()
        {
            self.void(oldest);
        }
        self.overdue.push_back(load);
    }

    fn void(&mut self, ticket: Ticket) {
        // An overdue ticket may have been answered since.
        self.tickets.remove(ticket).ok();
    }

    fn accept_late_load(&mut self, chunks: &mut Chunks, chunk: Chunk) -> bool {
        if chunks.pages.check_room(grid::square(chunk, 0)).is_err() {
            return false;
        }
        let slot = chunks.track(chunk);
        match chunks.state(slot) {
            ChunkState::Absent | ChunkState::Queued | ChunkState::Failed => {}
            ChunkState::Loading => self.stop_waiting(chunks.tickets[slot]),
            ChunkState::Loaded | ChunkState::Saving | ChunkState::Unloading => return false,
        }
        self.loaded(chunks, slot);
        true
    }

    fn loaded(&mut self, chunks: &mut Chunks, slot: Slot) {
        self.report(chunks, slot, EventKind::Loaded);
        chunks.progress[slot] = Progress::NEW;
        make_loaded(chunks, slot, QueueId::IDLE);
    }

    fn unloaded(&mut self, chunks: &mut Chunks, slot: Slot) {
        self.report(chunks, slot, EventKind::Unloaded);
        chunks.set_state(slot, ChunkState::Absent);
        if chunks.is_needed(slot) {
            chunks.set_state(slot, ChunkState::Queued);
            self.requeued.push(chunks.pages.chunk(slot));
        }
        if chunks.has(Claim::Hold, slot) {
            chunks.queues.push_back(QueueId::HELD, slot);
        }
    }

    fn report(&mut self, chunks: &Chunks, slot: Slot, kind: EventKind) {
        self.events.push(Event { chunk: chunks.pages.chunk(slot), kind });
    }
}

/// Makes a chunk `Loaded`. If nobody keeps it, it waits in `queue` to be released.
fn make_loaded(chunks: &mut Chunks, slot: Slot, queue: QueueId) {
    chunks.set_state(slot, ChunkState::Loaded);
    if !chunks.is_kept(slot) {
        chunks.queues.push_back(queue, slot);
    }
}

fn saved(chunks: &mut Chunks, slot: Slot) {
    let Progress { dirtied_meanwhile, kept_meanwhile, is_saving_in_place, .. } =
        chunks.progress[slot];
    chunks.progress[slot] = Progress::NEW;
    chunks.saves.remove(slot);
    if dirtied_meanwhile {
        chunks.mark_dirty(slot);
    }
    if is_saving_in_place {
        return chunks.set_saving_in_place(slot, false);
    }
    make_loaded(chunks, slot, QueueId::IDLE);
    if !dirtied_meanwhile && !kept_meanwhile {
        // At the front, so that it goes before it can be dirtied again.
        chunks.queues.push_front(QueueId::DUE, slot);
    }
}

fn failed(chunks: &mut Chunks, slot: Slot, kind: RequestKind) {
    let progress = &mut chunks.progress[slot];
    let back_off = QueueId::back_off(progress.failures);
    progress.failures = (progress.failures + 1).min(BACK_OFF_LEVELS - 1);
    if progress.is_saving_in_place {
        chunks.set_saving_in_place(slot, false);
        chunks.saves.push_back(back_off, slot);
    } else if kind != RequestKind::Load {
        // If it was kept meanwhile, it is owed a whole unload delay again.
        let queue = if progress.kept_meanwhile { QueueId::IDLE } else { back_off };
        make_loaded(chunks, slot, queue);
        if kind == RequestKind::Save {
            chunks.saves.push_back(QueueId::IDLE, slot);
        }
    } else if chunks.is_needed(slot) {
        chunks.set_state(slot, ChunkState::Failed);
        chunks.queues.push_back(back_off, slot);
    } else {
        chunks.set_state(slot, ChunkState::Absent);
    }
}
