//! Undoing the end of a packet that the host did not send, so that its items keep their places.

use std::sync::Arc;

use worldcell_kernels::PAGE_LANES;

use super::read::Packet;
use crate::interest::delivery::event::PendingEvent;
use crate::interest::pairs::{Levels, Pair, split};
use crate::interest::witness::{Pools, WitnessState};

impl WitnessState {
    /// The packet must be the witness's latest, and from this tick.
    pub(in crate::interest) fn take_back(&mut self, packet: &Packet, sent: usize, pools: &Pools) {
        let (header, tick, unsent) =
            (packet.header, packet.packets.source.1, packet.contents.after(sent));
        self.is_open = false;
        for leave in unsent.leaves.iter().rev() {
            self.leave_queue(pools).push_front(*leave);
        }
        let pairs = &mut self.pairs;
        for (word, item) in unsent.enters.iter() {
            let (lane, (number, bit)) = (item.lane as usize, split(item.lane as usize));
            if word.is_again() {
                pairs.set(lane, &Pair { is_lost: true, ..pairs.get(lane) });
            } else {
                pairs.remove(number, bit);
                pairs.queue(lane, 1, (tick + 1).wrapping_sub(item.wait as u64));
            }
        }

        let sent_updates = packet.contents.updates.len() - unsent.updates.len();
        let mut mirrors =
            packet.batch.mirrors.iter().skip(header.start.mirrors as usize + sent_updates);
        for (word, item) in unsent.updates.iter() {
            let (lane, (number, bit)) = (item.lane as usize, split(item.lane as usize));
            let (page, at) = (&mut pairs.pages[number], lane % PAGE_LANES);
            (page.anchors[at], page.waits[at]) = (page.anchors[at] - item.step, item.wait);
            page.changed |= bit;
            if !word.has_baseline() && self.flights.is_none() {
                pairs.links[number].levels[at] = Levels::new(word.level(), None).0;
            }
            if pairs.has_mirrors {
                pairs.replace_mirror(lane, mirrors.next().copied().flatten());
            }
        }
        if unsent.updates.len() > 0 {
            let last = packet.contents.updates.iter().take(sent_updates).last();
            self.schedule.clock =
                last.map_or(header.clock, |(_, item)| pairs.get(item.lane as usize).anchor);
        }

        for event in unsent.events.iter().rev() {
            let pending = &mut self.extras.get_or_insert_default().events;
            match pending.iter_mut().find(|pending| Arc::ptr_eq(&pending.event, event)) {
                Some(pending) => (pending.due_at, pending.packets) = (0, pending.packets & !1),
                None => pending.insert(0, PendingEvent::new(event.clone(), tick)),
            }
        }
        if let Some(flights) = &mut self.flights {
            flights.shorten(unsent.leaves.len(), unsent.enters.len() + unsent.updates.len());
        }
    }
}
