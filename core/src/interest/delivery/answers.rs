//! The first step of a turn: what the answers to earlier packets mean for each pair.

use worldcell_kernels::PAGE_LANES;

use super::flights::{Carried, Flight, Flights};
use crate::interest::context::Turn;
use crate::interest::pairs::{Levels, Pair};
use crate::interest::priority::schedule::set_back;

/// An overdue packet is kept this much longer than twice the timeout, and at most this many are.
const OVERDUE_TICKS: i64 = 256;
const MOST_OVERDUE: usize = 128;

impl Turn<'_> {
    /// Acts on the answers so far, and counts the packets that have timed out as lost.
    #[inline(never)]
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
        let below = std::mem::take(&mut flights.answered_below);
        let answered = flights.packets.iter().take_while(|it| it.number < below).count();
        let newest = flights.packets[..answered]
            .iter()
            .rfind(|it| it.answer == Some(true))
            .map(|it| (it.number, it.tick));
        newest.inspect(|&(_, sent)| flights.time_answer((tick - sent) as u32, setting));
        let timeout = flights.timeout(setting);

        let mut packets = std::mem::take(&mut flights.packets);
        // A silent client has thousands in flight, of which only the oldest need a look.
        let is_late = |it: &&Flight| it.is_overdue || tick - it.tick > timeout;
        let end = answered + packets[answered..].iter().take_while(is_late).count();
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
        spare.extend(packets.extract_if(..end, is_done).map(|flight| flight.load));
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
        if arrived && !flight.is_overdue {
            self.confirm(flight);
        } else {
            self.make_good(flight);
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

    /// Notes what the client holds, now that a packet has arrived in time. The lanes of pairs that
    /// have left are written too, which does no harm.
    #[inline(never)]
    fn confirm(&mut self, flight: &Flight) {
        let (seats, blocks, (enters, updates)) =
            (self.shared.seats, &self.sheet.blocks, flight.items());
        let (tick, links) =
            (self.witness.pairs.since_origin(flight.tick), &mut *self.witness.pairs.links);
        enters.iter().chain(updates).for_each(|item| seats.prefetch_seat(item.slot as usize));
        let lane_of = |item: &Carried| blocks.lane(seats.seat(item.slot as usize));
        for item in enters {
            let Some(lane) = lane_of(item) else { continue };
            let (link, at) = (&mut *links[lane / PAGE_LANES], lane % PAGE_LANES);
            // An earlier tick means that the entity has left and entered again since.
            if link.unconfirmed >> at & 1 == 1 && i64::from(link.baselines[at]) <= tick {
                (link.unconfirmed, link.lost) =
                    (link.unconfirmed & !(1 << at), link.lost & !(1 << at));
                link.set_baseline(at, tick, item.held);
            }
        }
        for item in updates {
            let Some(lane) = lane_of(item) else { continue };
            links[lane / PAGE_LANES].confirm_update(lane % PAGE_LANES, tick, item.held);
        }
    }

    /// Deals with a packet that is lost, or whose answer has come after it was taken for lost.
    fn make_good(&mut self, flight: &Flight) {
        let ((enters, updates), tick) =
            (flight.items(), self.witness.pairs.since_origin(flight.tick));
        for item in enters {
            let lane = self.pair_of(item.slot as usize);
            if let Some(lane) =
                lane.filter(|&lane| self.witness.pairs.baseline(lane) <= flight.tick)
            {
                self.doubt_enter(lane, flight);
            }
        }
        for item in updates {
            let Some(lane) = self.pair_of(item.slot as usize) else { continue };
            if flight.answer == Some(true) {
                self.witness.pairs.links[lane / PAGE_LANES].confirm_update(
                    lane % PAGE_LANES,
                    tick,
                    item.held,
                );
            } else if self.witness.pairs.baseline(lane) < flight.tick {
                self.lose_update(lane, item, flight);
            }
        }
    }

    fn doubt_enter(&mut self, lane: usize, flight: &Flight) {
        let pair = self.witness.pairs.get(lane);
        let pair = match flight.answer {
            _ if !pair.is_unconfirmed => return,
            // A second enter may be on its way, and nobody will know which the client is left with.
            Some(true) => Pair {
                is_changed: self.shared.policy.sends_updates,
                is_unconfirmed: false,
                is_lost: false,
                mirror: None,
                levels: Levels::new(pair.levels.level(), None),
                baseline: self.shared.tick as i64 - 1,
                ..pair
            },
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
