//! The first step of a turn: what the answers to earlier packets mean for each pair.

use super::flights::{Carried, Flight, Flights};
use crate::interest::context::Turn;
use crate::interest::pairs::{Levels, Pair};
use crate::interest::priority::schedule::set_back;

/// An overdue packet is kept this much longer than twice the timeout, and at most this many are.
const OVERDUE_TICKS: i64 = 256;
const MOST_OVERDUE: usize = 128;

impl Turn<'_> {
    /// Acts on the answers so far, and counts the packets that have timed out as lost.
    #[inline]
    pub(in crate::interest) fn settle_answers(&mut self) {
        let Some(mut flights) = self.witness.flights.take() else { return };
        if let Some(after) = self.witness.acknowledgement.take() {
            flights.answer(after.get() - 1, true);
        }
        while let Some(leave) = flights.held.pop() {
            flights.count(&leave, false);
            self.sheet.leaves.extend((!self.has_returned(leave.identity.key)).then_some(leave));
        }
        let (tick, setting) = (self.shared.tick as i64, self.shared.policy.ack_timeout_ticks);
        let newest = flights
            .packets
            .iter()
            .rfind(|it| it.answer == Some(true))
            .map(|it| (it.number, it.tick));
        newest.inspect(|&(_, sent)| flights.time_answer((tick - sent) as u32, setting));
        let timeout = flights.timeout(setting);

        let mut packets = std::mem::take(&mut flights.packets);
        let mut spare = std::mem::take(&mut self.sheet.spare_loads);
        let (mut overdue, mut last_lost) = (0, None);
        let is_done = |flight: &mut Flight| {
            let age = tick - flight.tick;
            if flight.answer.is_none() && !flight.is_overdue && age <= timeout {
                return false;
            }
            if flight.answer == Some(true) || !flight.is_overdue {
                let is_lost = flight.answer != Some(true);
                self.batch.stats.lost_packets +=
                    usize::from(is_lost && last_lost.replace(flight.number) != Some(flight.number));
                self.settle(flight, &mut flights);
            }
            // A client answers in order, so what a later answer has passed is truly lost.
            if flight.answer.is_some() || newest.is_some_and(|(number, _)| number > flight.number) {
                return true;
            }
            flight.is_overdue = true;
            let is_kept = overdue < MOST_OVERDUE && age <= 2 * timeout + OVERDUE_TICKS;
            overdue += usize::from(is_kept);
            if !is_kept {
                let start = if flights.forgotten.is_empty() {
                    flight.number
                } else {
                    flights.forgotten.start
                };
                flights.forgotten =
                    start.min(flight.number)..flights.forgotten.end.max(flight.number + 1);
            }
            !is_kept
        };
        spare.extend(packets.extract_if(.., is_done).map(|flight| flight.load));
        // The packet that this turn sends takes one while it is still in cache.
        spare
            .drain(..spare.len().saturating_sub(1))
            .for_each(|load| self.shared.pools.loads.give(load));
        self.sheet.spare_loads = spare;
        flights.packets = packets;
        self.witness.flights = Some(flights);
    }

    #[inline]
    fn settle(&mut self, flight: &mut Flight, flights: &mut Flights) {
        let arrived = flight.answer == Some(true);
        self.witness.owes_session &= !arrived;
        for leave in flight.load.leaves.drain(..) {
            flights.count(&leave, false);
            self.sheet
                .leaves
                .extend((!arrived && !self.has_returned(leave.identity.key)).then_some(leave));
        }
        flight
            .load
            .items
            .iter()
            .for_each(|item| self.shared.seats.prefetch_seat(item.slot as usize));
        let (enters, updates) = flight.load.items.split_at(flight.load.enters);
        for item in enters {
            // An earlier tick means that the entity has left and entered again since.
            if let Some(lane) = self
                .pair_of(item.slot as usize)
                .filter(|&lane| self.witness.pairs.baseline(lane) <= flight.tick)
            {
                self.settle_enter(lane, item, flight);
            }
        }
        for item in updates {
            // The client holds something newer, or the pair is a later one of the same slot.
            let Some(lane) = self
                .pair_of(item.slot as usize)
                .filter(|&lane| self.witness.pairs.baseline(lane) < flight.tick)
            else {
                continue;
            };
            if !arrived {
                self.lose_update(lane, item, flight);
            } else if !self.witness.pairs.is_unconfirmed(lane) {
                self.witness.pairs.set_baseline(lane, flight.tick, item.held);
            }
        }
        if let Some(extras) = &mut self.witness.extras {
            extras.events.retain_mut(|pending| {
                if !arrived && pending.packets != 0 && pending.last_packet == flight.number {
                    pending.due_at = 0;
                }
                !(arrived && pending.is_in(flight.number))
            });
        }
    }

    fn settle_enter(&mut self, lane: usize, item: &Carried, flight: &Flight) {
        let mut pair = self.witness.pairs.get(lane);
        if !pair.is_unconfirmed {
            return;
        }
        let confirmed = Pair { is_unconfirmed: false, is_lost: false, ..pair };
        let levels = |held: Option<u8>| Levels::new(pair.levels.level(), held);
        pair = match flight.answer {
            // A second enter may be on its way, and nobody will know which the client is left with.
            Some(true) if flight.is_overdue => Pair {
                is_changed: self.shared.policy.sends_updates,
                mirror: None,
                levels: levels(None),
                baseline: self.shared.tick as i64 - 1,
                ..confirmed
            },
            Some(true) => Pair { levels: levels(item.held), baseline: flight.tick, ..confirmed },
            _ => Pair { is_lost: true, ..pair },
        };
        self.witness.pairs.set(lane, &pair);
    }

    fn lose_update(&mut self, lane: usize, item: &Carried, flight: &Flight) {
        let pair = self.witness.pairs.get(lane);
        // Ranking adds this tick to the wait.
        let since = (self.shared.tick as i64 - flight.tick - 1).min(i16::MAX.into()) as i16;
        let (wait, anchor) =
            (pair.wait.max(item.wait.saturating_add(since)), set_back(pair.anchor, item.step));
        self.witness
            .pairs
            .set(lane, &Pair { is_changed: true, wait, anchor, mirror: None, ..pair });
    }
}
