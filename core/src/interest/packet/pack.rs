//! The last step of a turn: filling one witness's packet.

use worldcell_kernels::Backlog;

use super::outbox::{Contents, Header, Sent, Word};
use crate::interest::context::Turn;
use crate::interest::delivery::flights::Carried;

impl Turn<'_> {
    /// Chooses what to send and adds it to the batch. Returns whether the client is owed no more.
    #[inline]
    pub(in crate::interest) fn pack(&mut self, backlog: Backlog) -> bool {
        let (start, clock) = (self.batch.ends(), self.witness.schedule.clock);
        let (mut room, candidates) =
            (self.witness.settings.budget_bytes, self.sheet.candidates.len());
        self.sheet.blocked_keys.clear();
        if self.witness.extras.is_some() {
            self.prune_retained();
        }
        let (leaves, (events, event_bytes)) = (self.queue_leaves(room / 2), self.due_events());

        // Leaves and events go first if they fit half the budget, and else in every other tick.
        let notice_bytes = leaves as u64 * u64::from(self.shared.policy.leave_bytes) + event_bytes;
        let go_last =
            notice_bytes > u64::from(room / 2) && candidates + backlog.due > 0 && self.yield_turn();
        let mut bytes = if go_last { 0 } else { self.send_notices(&mut room, events) };
        let mut choice = self.choose(room, backlog.due);
        self.upcoming.fetch();
        self.finish_updates(start.items as usize, &choice);
        let updates = self.batch.items.len() as u32 - start.items;
        if candidates > 0 {
            self.send_enters(&choice, clock);
        }
        if go_last {
            bytes = self.send_notices(&mut choice.unused, events);
        }
        self.witness.release_leave_queue(self.shared.pools);

        let end = self.batch.ends();
        let header = Header {
            witness: self.witness.id,
            key: self.witness.key,
            number: self.witness.next_packet,
            session: self.witness.session,
            bytes: bytes.saturating_add(choice.bytes()),
            clock,
            start,
            leaves: end.leaves - start.leaves,
            enters: end.items - start.items - updates,
            updates,
            events: end.events - start.events,
        };
        let sent = (header.leaves + header.enters + header.updates + header.events) as usize;
        if sent > 0 || self.witness.owes_session && self.awaits_no_answer() {
            self.post(header);
        }
        let (stats, deferred) =
            (&mut self.batch.stats, leaves + candidates + backlog.due + events - sent);
        stats.deferred += deferred;
        stats.deferring_witnesses += usize::from(deferred > 0);
        stats.waiting_enters += candidates - header.enters as usize;
        stats.longest_wait_ticks = stats.longest_wait_ticks.max(backlog.longest_wait);
        backlog.longest_wait == 0
            && deferred == 0
            && self.witness.flights.as_ref().is_none_or(|flights| flights.is_clear())
            && self.witness.extras.as_ref().is_none_or(|extras| extras.events.is_empty())
    }

    fn awaits_no_answer(&self) -> bool {
        self.witness.flights.iter().flat_map(|it| &it.packets).all(|flight| flight.is_overdue)
    }

    /// Whether leaves and events let the rest go first in this tick. Enters make more leaves, so a
    /// queue that has grown since it last did so does not.
    #[inline(never)]
    fn yield_turn(&mut self) -> bool {
        let Self { shared, witness, sheet, .. } = self;
        if !sheet.leaves.is_empty() {
            witness.leave_queue(shared.pools).extend(sheet.leaves.drain(..));
        }
        let has_grown = witness
            .leaves
            .as_ref()
            .is_some_and(|it| it.yielded_at.is_some_and(|len| it.leaves.len() > len));
        witness.schedule.has_yielded = !witness.schedule.has_yielded && !has_grown;
        if let Some(queue) = witness.leaves.as_mut().filter(|_| witness.schedule.has_yielded) {
            queue.yielded_at = Some(queue.leaves.len());
        }
        witness.schedule.has_yielded
    }

    /// Sends the events and leaves that fit, events on at most half of `room` ahead of the leaves.
    #[inline]
    fn send_notices(&mut self, room: &mut u32, events: usize) -> u32 {
        if events == 0 {
            return self.send_leaves(room);
        }
        let mut half = *room / 2;
        let early = self.send_events(&mut half);
        *room -= early;
        early + self.send_leaves(room) + self.send_events(room)
    }

    #[inline]
    fn post(&mut self, header: Header) {
        let witness = &mut *self.witness;
        (witness.next_packet, witness.is_open) = (header.number + 1, true);
        witness.owes_session &= witness.flights.is_some();
        if witness.flights.is_some() {
            self.launch(&header);
        }
        let batch = &mut *self.batch;
        let stats = &mut batch.stats;
        stats.packets += 1;
        stats.leaves += header.leaves as usize;
        stats.enters += header.enters as usize;
        stats.updates += header.updates as usize;
        stats.events += header.events as usize;
        stats.bytes += u64::from(header.bytes);
        batch.headers.push(header);
    }

    /// Keeps what a packet held until its answer comes.
    #[inline(never)]
    fn launch(&mut self, header: &Header) {
        let Self { shared, witness, sheet, batch, .. } = self;
        let Contents { leaves, enters, updates, .. } = batch.contents(header);
        let carry = |(word, item): (Word, &Sent)| Carried {
            slot: shared.seats.slot(word.seat()) as u32,
            step: item.step,
            wait: item.wait,
            held: Some(word.level()),
        };
        let take_load = || sheet.spare_loads.pop().unwrap_or_else(|| shared.pools.loads.take());
        if let Some(flights) = &mut witness.flights {
            let items = [enters, updates].map(|items| items.iter().map(carry));
            flights.launch((header.number, shared.tick as i64), leaves, items, take_load);
        }
    }
}
