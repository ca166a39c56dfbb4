//! Sends the host's game events to the cells whose witnesses they may reach.
//!
//! A witness that is between two cells is in neither when an event comes. So a cell keeps its
//! recent events, and offers them to each witness that arrives. The witness's view says up to which
//! serial it has had each cell's events, so it gets none twice.

use std::collections::VecDeque;
use std::sync::Arc;

use super::outputs::Event;
use super::recent_events::RecentEvent;
use super::state::Member;
use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::base::ids::{CellId, EntityId};
use crate::base::limits::MAX_EVENTS;
use crate::handoff::era::EPOCH_LEAP;
use crate::handoff::node::Node;
use crate::handoff::store::Store;
use crate::handoff::wire::{GAME_EVENT, MESSAGE};
use crate::interest::EmittedEvent;

/// No event is kept for longer than a handoff can sensibly take.
const MAX_KEPT_TICKS: u32 = 256;

impl Member {
    /// Notes what the host has emitted since the last call.
    fn notice_game_events(&mut self, store: &impl Store) {
        let new = &store.game_events()[self.game_events.coming.len()..];
        if !new.is_empty() {
            let epoch = self.clock.next_epoch();
            let recent = |event| RecentEvent::new(event, epoch, Some(Vec::new()));
            self.game_events.coming.extend(new.iter().cloned().map(recent));
            self.due.game_events = true;
        }
    }

    /// Sends each of this tick's own events to the cells that need it and do not have it.
    pub(super) fn share_game_events(&mut self, store: &impl Store) {
        self.notice_game_events(store);
        if !std::mem::take(&mut self.due.game_events) {
            return;
        }
        for RecentEvent { event, epoch, sent_to, .. } in &mut self.game_events.coming {
            let Some(sent_to) = sent_to else { continue };
            for peer in &mut self.peers.0 {
                // A cell without area may have just been given some, in a map that is on its way.
                let may_hear = peer.reach.home == Rect::NOWHERE || peer.reach.hears(event);
                if !may_hear || sent_to.contains(&peer.id) {
                    continue;
                }
                sent_to.push(peer.id);
                if peer.version >= 2 && peer.link.room_bytes() > 0 {
                    peer.link.push_extension(GAME_EVENT, &(*epoch, &**event));
                    continue;
                }
                self.totals.game_events_dropped += 1;
                if peer.version < 2
                    && self.uplink.has_joined(peer)
                    && !std::mem::replace(&mut peer.is_too_old_for_events, true)
                {
                    let node = Node::Cell(peer.id);
                    self.events.push_back(Event::Unsupported {
                        node,
                        key: None,
                        feature: "events",
                    });
                }
            }
        }
    }

    pub(super) fn on_game_event(&mut self, value: &[u8], store: &mut impl Store) -> Result<()> {
        let (epoch, event): (u64, EmittedEvent) = MESSAGE.read(value)?;
        event.check().map_err(|error| MESSAGE.corrupt(error))?;
        let event = Arc::new(event);
        self.notice_game_events(store);
        store
            .add_game_event(event.clone())
            .inspect_err(|_| self.totals.game_events_dropped += 1)?;
        self.game_events.coming.push(RecentEvent::new(event, epoch, None));
        Ok(())
    }

    /// Comes just before the world delivers its events.
    pub(crate) fn retire_game_events(&mut self, store: &impl Store) {
        self.share_game_events(store);
        let events = &mut self.game_events;
        events.tick += 1;
        if self.peers.0.is_empty() {
            events.coming.clear();
        }
        events.delivered.extend(events.coming.drain(..).map(|recent| {
            let kept_ticks = recent.event.lifetime_ticks.min(MAX_KEPT_TICKS);
            RecentEvent { expires_at: events.tick + u64::from(kept_ticks), sent_to: None, ..recent }
        }));
        drop_expired(&mut events.delivered, events.tick);
    }

    /// Offers a witness the events that it may have missed since `from` handed it over in `epoch`:
    /// those that came later than that, and those that were on their way to `from`.
    pub(super) fn offer_missed_events(
        &mut self,
        entity: EntityId,
        (from, epoch): (CellId, u64),
        store: &mut impl Store,
    ) {
        let Some(sender) = self.peers.get(from).filter(|peer| peer.version >= 2) else { return };
        for recent in &self.game_events.delivered {
            // A restored witness no longer knows which events it had before the recovery.
            if recent.expires_at > self.game_events.tick
                && recent.epoch / EPOCH_LEAP >= epoch / EPOCH_LEAP
                && (recent.epoch >= epoch || sender.reach.hears(&recent.event))
            {
                let is_refused = store.offer_game_event(entity, &recent.event).is_err();
                self.totals.game_events_dropped += u64::from(is_refused);
            }
        }
    }
}

fn drop_expired(events: &mut VecDeque<RecentEvent>, tick: u64) {
    events.drain(..events.len().saturating_sub(MAX_EVENTS));
    while events.pop_front_if(|oldest| oldest.expires_at <= tick).is_some() {}
}
