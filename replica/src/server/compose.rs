//! One client's turn: from the world's packet to a datagram.
//!
//! It holds the packet's leaves, enters and events; then errands and parts, up to half of it; then
//! the packet's updates; then more errands and parts.

use worldcell::{Item, Packet};

use super::connection::{Connection, Ledger};
use super::draft::{Draft, Fit, Source};
use super::pace::Fill;
use super::pairs::{OWNERSHIP, Stage};
use super::rows::NOBODY;
use super::stream::Flight;
use crate::error::Error;
use crate::wire::{Channel, Tag, WINDOW};

/// While an answer is due and there is nothing to send, an empty datagram goes this often.
const PROBE_TICKS: u64 = 4;
/// While the budget binds, a coarse step is about half of the usual miss, up to this many bits.
const MAX_COARSENESS: u32 = 6;
/// Updates whose memory is fetched together.
const RUN_UPDATES: usize = 32;
/// Below this, half a datagram holds too little, so errands go first in every other one.
const SHARED_BITS: usize = 1024;

impl Connection {
    pub(super) fn compose(&mut self, source: &Source, packet: Option<Packet>) {
        self.ledger.settle();
        if let Some(session) = packet.map(|packet| packet.session())
            && self.ledger.world_session.replace(session).is_some_and(|old| old != session)
        {
            self.ledger = Ledger::new(self.ledger.stream.session.generation + 1, source.world_tick);
            self.ledger.world_session = Some(session);
        }
        if std::mem::take(&mut self.must_review) {
            self.review(source);
        }
        let Ledger { stream, pairs, transfers, .. } = &self.ledger;
        let tick = stream.tick(source.world_tick);
        let is_probe_due = (stream.last_sent_tick == 0
            || tick >= stream.last_sent_tick + PROBE_TICKS)
            && stream.awaits_answer();
        let has_work = packet.is_some() || !pairs.errands.is_empty() || !transfers.turns.is_empty();
        (self.outcome.items, self.outcome.is_needless) = (0, true);
        // The last datagram of the window is empty, so it can be repeated until it is answered.
        if has_work && stream.flights.len() + 1 < WINDOW as usize {
            self.fill(source, packet, tick);
        }
        if self.outcome.datagram.bits() == 0 && is_probe_due {
            self.probe(source, tick);
        }
    }

    /// Gives an errand to each pair of which the client may now see more, or less.
    fn review(&mut self, source: &Source) {
        let pairs = &mut self.ledger.pairs;
        for id in 0..pairs.by_id.len() {
            let pair = &pairs.by_id[id];
            let standing =
                source.rows.get(pair.entity).map(|row| row.standing(self.key, &self.terms.groups));
            if pair.stage == Stage::Shown
                && standing.is_some_and(|standing| standing != pair.standing)
            {
                pairs.add_errand(id as u32);
            }
        }
    }

    fn probe(&mut self, source: &Source, tick: u64) {
        let stream = &mut self.ledger.stream;
        stream.last_sent_tick = tick;
        if stream.flights.len() < WINDOW as usize {
            let mut context = stream.base_context;
            context.tick = tick;
            stream.flights.push_back(Flight {
                context,
                packet: None,
                states: 0,
                parts: 0,
                round: 0,
                arrived: false,
            });
        }
        let (lead, out) = (stream.flights.len(), &mut self.outcome.datagram);
        let tick = stream.flights[lead - 1].context.tick;
        stream.header(source.schema.fingerprint(), lead as u32, tick, 0).write(out);
        let needed_bytes = out.bytes().len() as u32;
        if needed_bytes > self.terms.pace.budget_bytes {
            out.rewind(0);
            self.outcome.refusal =
                Some(Error::Budget { needed_bytes, budget_bytes: self.terms.pace.budget_bytes });
        }
    }

    fn fill(&mut self, source: &Source, packet: Option<Packet>, tick: u64) {
        let Self { ledger, terms, outcome, .. } = self;
        let (mut context, budget_bytes) = (ledger.stream.base_context, terms.pace.budget_bytes);
        context.tick = tick;
        let coarseness = match terms.pace.is_tight() {
            true => context.order(Channel::Position, 0).saturating_sub(1).min(MAX_COARSENESS),
            false => 0,
        };
        let (out, lead) = (&mut outcome.datagram, ledger.stream.flights.len() as u32 + 1);
        ledger.stream.header(source.schema.fingerprint(), lead, tick, coarseness).write(out);
        let limit_bits = (budget_bytes as usize).saturating_mul(8);
        if out.bits() > limit_bits {
            return out.rewind(0);
        }
        let witness_at =
            source.world.entity_of(self.witness).and_then(|entity| source.world.position(entity));
        let earlier_states = ledger.pairs.sent.len();
        let mut draft = Draft {
            source,
            context,
            witness_key: self.key,
            witness_at: witness_at.unwrap_or_default().into(),
            groups: &terms.groups,
            number: ledger.stream.next_number(),
            coarseness,
            header_bits: out.bits(),
            limit_bits,
            parts: 0,
            events: 0,
            refused_bits: 0,
            ledger,
            out,
        };
        draft.narrow_ids();
        let (items, items_fitted) = packet.map_or((0, 0), |packet| draft.packet(&packet));
        draft.sidework(limit_bits);

        let Draft { context, parts, events, refused_bits, .. } = draft;
        let states = (ledger.pairs.sent.len() - earlier_states) as u32;
        if refused_bits > 0 {
            outcome.refusal =
                Some(Error::Budget { needed_bytes: refused_bits.div_ceil(8) as u32, budget_bytes });
        }
        if let Some(packet) = packet.filter(|_| !ledger.stream.is_opening()) {
            let datagram_bytes = outcome.datagram.bytes().len();
            let fill = Fill {
                estimated_bytes: packet.bytes(),
                items: packet.item_count(),
                items_fitted,
                datagram_bytes,
            };
            terms.pace.learn(&fill, source.largest_estimate);
        }
        (outcome.items, outcome.is_needless) = (items, states + parts == 0 && events == 0);
        if outcome.is_needless {
            return outcome.datagram.rewind(0);
        }
        let packet = packet.map(|packet| packet.number());
        ledger.stream.flights.push_back(Flight {
            context,
            packet,
            states,
            parts,
            round: source.round,
            arrived: false,
        });
        ledger.stream.last_sent_tick = tick;
    }
}

impl Draft<'_> {
    /// Gives how many of its items are dealt with, from the front, and how many of those fitted.
    fn packet(&mut self, packet: &Packet) -> (usize, usize) {
        let mut items = packet.leaves().take_while(|&item| self.leave(item)).count();
        if items == packet.leaves().len() {
            items += packet.enters().take_while(|&item| self.show(item, false)).count();
        }
        if items < packet.leaves().len() + packet.enters().len() {
            return (items, items);
        }
        let events = packet.events().take_while(|event| self.event(event) != Fit::Full).count();
        self.sidework(match self.limit_bits {
            SHARED_BITS.. => self.out.bits().midpoint(self.limit_bits),
            _ if self.number % 2 == 1 => self.limit_bits,
            _ => 0,
        });
        let updates = self.updates(packet);
        let fitted = items + updates + events;
        if events == 0 {
            return (fitted, fitted);
        }
        // Only the end of a packet can be taken back, and its events are behind its updates.
        packet.updates().skip(updates).for_each(|item| _ = self.show(item, true));
        (items + packet.updates().len() + events, fitted)
    }

    /// Writes the updates that fit, and gives their number.
    ///
    /// A client's pairs are out of the cache by its next turn. Fetching a run of them in short loops
    /// lets the misses overlap, which the long code for one record would not.
    fn updates(&mut self, packet: &Packet) -> usize {
        let (mut items, mut count, rows) = (packet.updates(), 0, self.source.rows);
        while let Some(first) = items.next() {
            let mut run = [(first, None); RUN_UPDATES];
            let len = 1 + run[1..].iter_mut().zip(&mut items).map(|(it, item)| it.0 = item).count();
            for (item, id) in &mut run[..len] {
                *id = self.ledger.pairs.id(item.key());
            }
            for (item, id) in &run[..len] {
                id.inspect(|&id| self.ledger.pairs.fetch(id));
                rows.get(item.entity()).inspect(|row| row.fetch());
            }
            for &(item, id) in &run[..len] {
                // An id that an earlier record has retired is no longer shown, and is looked up again.
                if !self.show_as(item, id, false) {
                    return count;
                }
                count += 1;
            }
        }
        count
    }

    fn leave(&mut self, item: Item) -> bool {
        let Some(id) = self.ledger.pairs.id(item.key()) else { return true };
        let fits =
            self.farewell(if item.is_retained() { Tag::Hide } else { Tag::Leave }, id) == Fit::Done;
        match (fits, item.is_retained()) {
            (true, true) => self.ledger.pairs.by_id[id as usize].stage = Stage::Kept,
            (true, false) => self.retire(id),
            (false, _) => {}
        }
        fits
    }

    fn retire(&mut self, id: u32) {
        self.ledger.pairs.retire(id);
        self.ledger.transfers.cancel(id, u64::MAX);
    }

    /// Writes an enter or an update, or with `is_put_off` makes it an errand. Says whether it did.
    fn show(&mut self, item: Item, is_put_off: bool) -> bool {
        self.show_as(item, self.ledger.pairs.id(item.key()), is_put_off)
    }

    #[inline(always)]
    fn show_as(&mut self, item: Item, id: Option<u32>, is_put_off: bool) -> bool {
        let row = self.source.rows.get(item.entity());
        let found = id.and_then(|id| Some((id, self.ledger.pairs.by_id.get_mut(id as usize)?)));
        let (Some(row), Some((id, pair))) = (row, found) else {
            return self.introduce(item, is_put_off);
        };
        if pair.entity != item.entity() || pair.stage != Stage::Shown {
            return self.introduce(item, is_put_off);
        }
        pair.detail = item.detail();
        let fit = if is_put_off { Fit::Later } else { self.state(id, row, false) };
        if fit == Fit::Later {
            self.ledger.pairs.add_errand(id);
        }
        fit != Fit::Full
    }

    /// As `show`, for an entity that the client is not showing.
    #[inline(never)]
    fn introduce(&mut self, item: Item, is_put_off: bool) -> bool {
        let (row, key) = (self.source.rows.get(item.entity()), item.key());
        let mut old = self.ledger.pairs.id(key);
        if let Some(id) = old {
            let pair = &mut self.ledger.pairs.by_id[id as usize];
            if self.source.row_of(pair).is_none_or(|row| row.entity != item.entity()) {
                self.retire(id);
                self.ledger.pairs.add_errand(id);
                old = None;
            }
        }
        // Clients never hear of an entity that is not replicated.
        let Some(row) = row else { return true };
        let Some(id) = old.or_else(|| self.ledger.pairs.add(item.entity(), key, row.kind)) else {
            return false;
        };
        let pair = &mut self.ledger.pairs.by_id[id as usize];
        let stage = std::mem::replace(&mut pair.stage, Stage::Shown);
        pair.detail = item.detail();
        if old.is_none() {
            pair.standing = row.standing(self.witness_key, self.groups);
            pair.known &= !(u64::from(pair.standing.is_owner) * OWNERSHIP);
        }
        match if is_put_off { Fit::Later } else { self.state(id, row, false) } {
            Fit::Done => {}
            Fit::Later => self.ledger.pairs.add_errand(id),
            Fit::Full if old.is_some() => {
                self.ledger.pairs.by_id[id as usize].stage = stage;
                return false;
            }
            Fit::Full => {
                self.retire(id);
                self.ledger.pairs.free(id);
                return false;
            }
        }
        self.ledger.pairs.reveal(key, self.ledger.stream.base);
        true
    }

    /// Runs errands and sends parts, each at most once, until the datagram is `end_bits` long.
    fn sidework(&mut self, end_bits: usize) {
        // Endless errands must not starve the parts.
        if self.number % 4 == 1 {
            self.send_parts(end_bits);
        }
        for _ in 0..self.ledger.pairs.errands.len() {
            let Some(id) = self.ledger.pairs.errands.pop_front_if(|_| self.out.bits() < end_bits)
            else {
                break;
            };
            match self.errand(id) {
                Fit::Done => {}
                Fit::Later => self.ledger.pairs.add_errand(id),
                Fit::Full => {
                    self.ledger.pairs.by_id[id as usize].has_errand = true;
                    self.ledger.pairs.errands.push_front(id);
                    break;
                }
            }
        }
        self.send_parts(end_bits);
    }

    fn errand(&mut self, id: u32) -> Fit {
        let Some(pair) = self.ledger.pairs.by_id.get_mut(id as usize) else { return Fit::Done };
        let is_quiet = pair.last_number <= self.ledger.stream.base;
        match (std::mem::take(&mut pair.has_errand), pair.stage) {
            (false, _) | (_, Stage::Free) => Fit::Done,
            // One leave at a time is in flight, so that none can outlive its id.
            (_, Stage::Leaving | Stage::Kept) if !is_quiet => Fit::Later,
            (_, Stage::Leaving) => self.farewell(Tag::Leave, id),
            (_, Stage::Kept) if pair.is_hidden => Fit::Done,
            (_, Stage::Kept) => self.farewell(Tag::Hide, id),
            (_, Stage::Shown) => match self.source.row_of(pair) {
                Some(row) => self.state(id, row, true),
                None if pair.entity == NOBODY => Fit::Later,
                None => Fit::Done,
            },
        }
    }

    fn send_parts(&mut self, end_bits: usize) {
        let mut passed_over = 0;
        while passed_over < self.ledger.transfers.turns.len() && self.out.bits() + 8 < end_bits {
            let Some(place) = self.ledger.transfers.turns.pop_front() else { break };
            let is_over = self.ledger.transfers.next(place).is_none();
            match if is_over || self.may_send(place) {
                self.part(place, end_bits)
            } else {
                Fit::Later
            } {
                Fit::Done => {}
                Fit::Later => {
                    self.ledger.transfers.turns.push_back(place);
                    passed_over += 1;
                }
                Fit::Full => return self.ledger.transfers.turns.push_front(place),
            }
        }
    }
}
