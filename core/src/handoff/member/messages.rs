//! Takes messages in, and gives out what is due to be sent.

use std::time::Duration;

use super::state::Member;
use crate::base::error::Result;
use crate::base::format::Extension;
use crate::base::ids::CellId;
use crate::handoff::node::Node;
use crate::handoff::store::Store;
use crate::handoff::wire::{
    ANSWER, AREAS, Body, GAME_EVENT, MESSAGE, Motion, PATCH, PeerRecord, Record, STEPS, Step, Term,
    apply_records, check_counters,
};

impl Member {
    pub(crate) fn handle_message(
        &mut self,
        now: Duration,
        bytes: &[u8],
        store: &mut impl Store,
    ) -> Result<()> {
        let outcome = self.take_message(now, bytes, store);
        if store.resolve_references() {
            (self.due.demand, self.due.families) = (true, true);
        }
        self.totals.messages_refused += u64::from(outcome.is_err());
        outcome
    }

    fn take_message(&mut self, now: Duration, bytes: &[u8], store: &mut impl Store) -> Result<()> {
        let (from, message) = self.address.read(bytes)?;
        self.check_event_room()?;
        self.advance(now)?;
        let (from, carried) = match (from, &message.body) {
            _ if self.uplink.dismissal.is_some() => return Ok(()),
            (Node::Coordinator, _) => return self.on_coordinator_message(message, store),
            (Node::Cell(from), &Body::Link(carried)) => (from, carried),
            (Node::Cell(_), _) => return Err(MESSAGE.corrupt("only a coordinator may send it")),
        };
        // A stranger is either dead, or has joined in a map that is on its way and will try again.
        let Some(peer) = self.peers.get(from) else { return Ok(()) };
        peer.link.receive(now, carried)?;
        while peer.handoff_marks.pop_front_if(|mark| peer.link.has_delivered(*mark)).is_some() {}
        if peer.is_behind && !peer.link.is_congested(now) {
            (peer.is_behind, self.due.everything) = (false, true);
        }
        self.clock.catch_up(message.clock);

        let (mut frame, mut outcome) = (std::mem::take(&mut self.frame), Ok(()));
        while self.peers.get(from).is_some_and(|peer| peer.link.next_frame(&mut frame)) {
            outcome = outcome.and(apply_records(&frame, |record| self.apply(from, record, store)));
            self.drifts.clear();
            self.due.demand |= self.needs.follows_ghost;
        }
        self.frame = frame;
        outcome
    }

    fn apply_extension(
        &mut self,
        from: CellId,
        extension: Extension,
        store: &mut impl Store,
    ) -> Result<()> {
        let value = extension.value;
        if extension.is(STEPS) {
            self.on_steps(from, value, store)
        } else if extension.is(PATCH) {
            let (step, patch) = Step::take(value).map_err(|error| MESSAGE.corrupt(error))?;
            self.on_patch(from, step, MESSAGE.read(patch)?, store)
        } else if extension.is(AREAS) {
            self.on_areas(from, MESSAGE.read(value)?)
        } else if extension.is(ANSWER) {
            let (key, epoch, answer) = MESSAGE.read(value)?;
            self.on_answer(from, (key, epoch), answer, store)
        } else if extension.is(GAME_EVENT) {
            self.on_game_event(value, store)
        } else {
            MESSAGE.skip(extension)
        }
    }

    fn apply(
        &mut self,
        from: CellId,
        record: Record<PeerRecord>,
        store: &mut impl Store,
    ) -> Result<()> {
        let record = match record {
            Record::Plain(record) => record,
            Record::Extension(extension) => return self.apply_extension(from, extension, store),
        };
        match record {
            PeerRecord::Ghost(state) => self.on_ghost(from, state, store)?,
            PeerRecord::Step { key, version, x, y } => {
                check_counters(MESSAGE, &[version])?;
                let motion = Motion { x, y, ..Motion::default() };
                let step = Step { key, version, motion, is_marked: true };
                self.on_step(from, step, self.table.slot_of(key), store)?;
            }
            PeerRecord::Release(state) => self.on_release(from, state, store)?,
            PeerRecord::Jumped(state) => self.on_jumped(state, store)?,
            PeerRecord::Gone { key, epoch } => self.on_gone(from, (key, epoch), store),
            PeerRecord::Moved { key, epoch, to } => {
                self.on_moved(from, (key, epoch), CellId(to), store)?;
            }
            PeerRecord::Viewed { state, source, owner } => {
                self.on_viewed(state, (CellId(source), CellId(owner)), store)?;
            }
            PeerRecord::Handoff { saved, holders, view } => {
                self.on_handoff(from, &saved, (&holders, view), store)?;
            }
            PeerRecord::Routed { key, epoch, origin, request } => {
                self.on_routed((key, epoch), CellId(origin), request, store);
            }
            PeerRecord::Unknown { key, epoch } => self.unknown.push((key, epoch)),
            PeerRecord::Demand(demand) => self.on_demand(from, demand),
        }
        Ok(())
    }

    pub(crate) fn poll_transmit(
        &mut self,
        bytes: &mut Vec<u8>,
        store: &mut impl Store,
    ) -> Option<Node> {
        if self.uplink.dismissal.is_some() {
            return None;
        }
        self.queue_what_is_due(store);
        let to = self.write_next_message(bytes)?;
        self.totals.messages_sent += 1;
        self.totals.bytes_sent += bytes.len() as u64;
        Some(to)
    }

    fn queue_what_is_due(&mut self, store: &mut impl Store) {
        self.mark_map_handoffs();
        self.review_demand(store);
        self.remove_unwanted(store);
        self.review_demand(store);
        self.tell_demand();
        self.ask_for_wanted(store);
        self.ask_for_passed_over();
        self.share(store);
        self.share_game_events(store);
    }

    fn write_next_message(&mut self, bytes: &mut Vec<u8>) -> Option<Node> {
        let Self { address, clock, now, .. } = *self;
        if let Some(carried) = self.uplink.link.poll(now) {
            address.write(Node::Coordinator, clock, self.uplink.term, Body::Link(carried), bytes);
            return Some(Node::Coordinator);
        }
        let count = self.peers.0.len();
        for index in (0..count).map(|offset| (self.next_peer + offset) % count) {
            let peer = &mut self.peers.0[index];
            peer.viewed_in_frame.clear();
            peer.handed_in_frame.clear();
            if let Some(carried) = peer.link.poll(now) {
                let to = Node::Cell(peer.id);
                address.write(to, clock, Term::default(), Body::Link(carried), bytes);
                self.next_peer = index;
                return Some(to);
            }
        }
        None
    }
}
