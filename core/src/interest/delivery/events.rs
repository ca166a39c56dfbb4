//! Events: who is in range of each, and sending those that fit.

use std::sync::Arc;

use worldcell_kernels::{Bounds, Lens};

use super::event::{EmittedEvent, PendingEvent};
use crate::base::limits::MAX_EVENTS;
use crate::entities::Entities;
use crate::interest::context::{Shared, Turn};
use crate::interest::packet::outbox::Batch;
use crate::interest::visibility::sight::{PairVisibility, Sight};
use crate::interest::witness::{Extras, WitnessState};

impl WitnessState {
    /// Takes an event on if it is in range, and says whether that had to be refused for want of room.
    #[inline]
    pub(in crate::interest) fn offer(
        &mut self,
        event: &Arc<EmittedEvent>,
        own: &Lens,
        entities: &Entities,
        tick: u64,
    ) -> bool {
        let is_near = |lens: &Lens| lens.distance_squared(event.at) <= event.radius * event.radius;
        if event.layers & own.layers == 0
            || !is_near(own) && !self.viewpoints(own, entities).any(|(_, lens, _)| is_near(&lens))
        {
            return false;
        }
        let is_hidden = |(sight, key): (&Sight, u64)| {
            // An entity's last event often comes in the tick of its despawn.
            let despawned = || entities.despawned.iter().map(|&slot| slot as usize);
            let slot = entities
                .slot_of(key)
                .or_else(|| despawned().find(|&slot| entities.identities[slot].key == key));
            slot.and_then(|slot| sight.visibilities.get(&entities.identities[slot].id))
                == Some(&PairVisibility::Hidden)
        };
        let sight = self.sight.as_deref().filter(|sight| !sight.visibilities.is_empty());
        if sight.zip(event.entity).is_some_and(is_hidden) {
            return false;
        }
        let Extras { events: pending, last_events, .. } =
            &mut **self.extras.get_or_insert_default();
        if last_events.covers(event.serial) {
            return false;
        }
        // A cell's events come in order, and its count will wrap.
        last_events.forget(event.serial);
        self.is_settled = false;
        let is_full = pending.len() >= MAX_EVENTS;
        pending.extend((!is_full).then(|| PendingEvent::new(event.clone(), tick)));
        is_full
    }
}

impl Shared<'_> {
    /// Lists the events that reach the box round a batch's witnesses.
    pub(in crate::interest) fn find_audible(&self, batch: &mut Batch) {
        batch.audible.clear();
        batch.audible.extend((0..self.events.len() as u32).filter(|&at| {
            let EmittedEvent { at: [x, y, _], radius, .. } = *self.events[at as usize];
            batch.extent.centres.gap_squared(&Bounds::at(x, y)) <= radius * radius
        }));
    }

    pub(in crate::interest) fn hear(
        &self,
        witness: &mut WitnessState,
        lens: &Lens,
        batch: &mut Batch,
    ) {
        let has_viewpoints =
            witness.sight.as_ref().is_some_and(|sight| !sight.viewpoints.is_empty());
        let offer = |event: &Arc<EmittedEvent>| {
            usize::from(witness.offer(event, lens, self.entities, self.tick))
        };
        batch.stats.expired_events += match has_viewpoints {
            true => self.events.iter().map(offer).sum::<usize>(),
            false => batch.audible.iter().map(|&at| &self.events[at as usize]).map(offer).sum(),
        };
    }
}

impl Turn<'_> {
    /// Drops the events whose time is up. Returns the number and size of those that are due.
    #[inline]
    pub(in crate::interest) fn due_events(&mut self) -> (usize, u64) {
        let Some(extras) = &mut self.witness.extras else { return (0, 0) };
        let (tick, before) = (self.shared.tick, extras.events.len());
        extras.events.retain(|pending| pending.expires_at > tick);
        self.batch.stats.expired_events += before - extras.events.len();
        let due = extras.events.iter().filter(|pending| pending.due_at <= tick);
        due.fold((0, 0), |(count, bytes), pending| {
            (count + 1, bytes + u64::from(pending.event.bytes))
        })
    }

    /// Adds the due events that fit to the outbox, the oldest first, and returns their size.
    pub(in crate::interest) fn send_events(&mut self, room: &mut u32) -> u32 {
        let Self { shared, witness, batch, .. } = self;
        let Some(extras) = &mut witness.extras else { return 0 };
        let offered = *room;
        extras.events.retain_mut(|pending| {
            if pending.due_at > shared.tick || pending.event.bytes > *room {
                return true;
            }
            *room -= pending.event.bytes;
            batch.events.push(pending.event.clone());
            let Some(flights) = witness.flights.as_ref().filter(|_| pending.event.is_reliable)
            else {
                return false;
            };
            // It does not wait for the timeout, which may be longer than the event lives.
            pending.due_at = shared.tick + u64::from(flights.round_trip) + 1;
            pending.put_in(witness.next_packet);
            true
        });
        offered - *room
    }
}
