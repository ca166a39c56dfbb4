//! What a witness's client holds and is owed, by key, so that another world can carry on.
//!
//! Worlds number their ticks differently, so every time here is an age: ticks before the last one
//! that is over.
//!
//! Cells send these records to each other as they are, so their fields are frozen.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use worldcell_kernels::{LANES, Mirror};

use super::delivery::event::{EmittedEvent, LastEvents, PendingEvent};
use super::delivery::flights::Carried;
use super::delivery::leave::{Leave, key_with, tag};
use super::delivery::retained::{Kept, Retained};
use super::engine::Interest;
use super::pairs::{FORGOTTEN_AGE, Levels, Pair};
use super::priority::schedule::set_back;
use super::settings::WitnessSettings;
use super::visibility::sight::Sight;
use crate::base::error::Result;
use crate::base::ids::WitnessId;
use crate::base::limits::MAX_PARENT_DEPTH;
use crate::entities::index::Source;
use crate::entities::{Entities, Identity, Rules, flag};

/// The level of a retained copy that is no longer good. It is only listed to be dropped in time.
const OUTDATED: u8 = u8::MAX;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SavedView {
    pub(crate) session: u32,
    pub(crate) owes_session: bool,
    pub(crate) next_packet: u64,
    pub(crate) pairs: Vec<SavedPair>,
    pub(crate) leaves: Vec<SavedEntity>,
    /// The enters that wait for budget, each with the ticks that it has waited.
    pub(crate) waiting: Vec<(u64, u32)>,
    /// The copies that the client keeps, each with its detail level if it is still good.
    pub(crate) retained: Vec<(u64, Option<u8>)>,
    pub(crate) events: Vec<SavedEvent>,
    pub(crate) last_events: LastEvents,
    /// In the order of their numbers. A large packet takes several.
    pub(crate) flights: Vec<SavedFlight>,
    /// The ticks that the last answer took, and the timeout that slow ones have called for.
    pub(crate) round_trip: u32,
    pub(crate) slow_timeout: u32,
}

/// An entity, with what it takes to put its leave in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SavedEntity {
    pub(crate) key: u64,
    /// It means nothing at depth 0. If that parent is neither in view nor leaving, only its tag does.
    pub(crate) parent_key: u64,
    pub(crate) depth: u8,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SavedPair {
    pub(crate) entity: SavedEntity,
    pub(crate) detail: u8,
    /// The detail level of the state that its client holds, plus 4 if the host cannot name it.
    pub(crate) held_detail: Option<u8>,
    pub(crate) baseline_age: u16,
    /// How far its anchor is behind the witness's clock.
    pub(crate) lag: i32,
    pub(crate) is_changed: bool,
    pub(crate) wait: i16,
    pub(crate) is_unconfirmed: bool,
    /// Its enter must be sent again.
    pub(crate) is_lost: bool,
    /// The position and velocity that the client was last told, their age, and their wait.
    pub(crate) mirror: Option<([f32; 3], [f32; 3], i32, i16)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedEvent {
    pub(crate) event: EmittedEvent,
    pub(crate) ticks_left: u32,
    pub(crate) due_in_ticks: u32,
    /// The last packet that carried it. Bit `n` of `packets` is the one `n` before that.
    pub(crate) last_packet: u64,
    pub(crate) packets: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedFlight {
    pub(crate) number: u64,
    pub(crate) age: u32,
    /// Whether it arrived, if the host has said since the last tick.
    pub(crate) answer: Option<bool>,
    /// It has already been made good, after its timeout.
    pub(crate) is_overdue: bool,
    pub(crate) leaves: Vec<SavedEntity>,
    pub(crate) enters: Vec<SavedItem>,
    pub(crate) updates: Vec<SavedItem>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SavedItem {
    pub(crate) key: u64,
    pub(crate) detail: Option<u8>,
    pub(crate) step: i32,
    pub(crate) wait: i16,
}

impl SavedView {
    /// Counts every packet in flight as lost, for a peer that cannot take them over.
    pub(crate) fn without_flights(mut self) -> Self {
        let places: FxHashMap<u64, usize> =
            self.pairs.iter().map(|pair| pair.entity.key).zip(0..).collect();
        for flight in std::mem::take(&mut self.flights) {
            self.leaves
                .extend(flight.leaves.iter().filter(|leave| !places.contains_key(&leave.key)));
            for &place in flight.updates.iter().filter_map(|item| places.get(&item.key)) {
                (self.pairs[place].is_changed, self.pairs[place].mirror) = (true, None);
            }
        }
        self.pairs.iter_mut().for_each(|pair| pair.is_lost = pair.is_unconfirmed);
        self
    }
}

impl SavedEntity {
    /// It has no handle in this world, so it gets one that is always stale.
    fn leave(self) -> Leave {
        let depth = self.depth.min(MAX_PARENT_DEPTH as u8);
        Leave { parent: tag(self.parent_key), depth, ..Leave::plain(Identity::absent(self.key)) }
    }
}

impl Interest {
    /// Every witness, with its entity's slot, its settings and its rules.
    pub(crate) fn witness_states(
        &self,
    ) -> impl Iterator<Item = (WitnessId, usize, &WitnessSettings, Option<&Sight>)> {
        let states = self.witnesses.states.iter();
        states.map(|it| (it.id, it.slot as usize, &it.settings, it.sight.as_deref()))
    }

    fn retained_lists(&self) -> impl Iterator<Item = &Retained> {
        self.witnesses.states.iter().flat_map(|it| &it.extras).map(|extras| &extras.retained)
    }

    /// The keys of which clients keep copies, with repeats.
    pub(crate) fn retained_keys(&self) -> impl Iterator<Item = u64> {
        self.retained_lists().flat_map(Retained::keys).copied()
    }

    pub(crate) fn is_retained(&self, key: u64) -> bool {
        self.retained_lists().any(|list| list.contains_key(&key))
    }

    /// The slots of all that [`Interest::export_view`] names as being in view, waiting or retained.
    pub(crate) fn named_slots<'a>(
        &'a self,
        witness: WitnessId,
    ) -> Result<impl Iterator<Item = usize> + 'a> {
        let witness = self.witnesses.get(witness)?;
        let lanes = witness.pairs.lanes(|page| page.seen | page.queued);
        let kept = witness.extras.iter().flat_map(|extras| extras.retained.values());
        Ok(lanes
            .map(|lane| self.index.seats.slot(witness.pairs.seat(lane)))
            .chain(kept.map(|kept| kept.entity.index())))
    }

    /// The leaves that a witness has yet to send, or to hear of again.
    pub(crate) fn owed_leaves(
        &self,
        witness: WitnessId,
    ) -> Result<impl Iterator<Item = &Leave> + Clone> {
        let witness = self.witnesses.get(witness)?;
        let queued = witness.leaves.iter().flat_map(|queue| &queue.leaves);
        Ok(queued.chain(witness.flights.iter().flat_map(|flights| &flights.held)))
    }

    pub(crate) fn export_view(
        &self,
        id: WitnessId,
        entities: &Entities,
        rules: &Rules,
    ) -> Result<SavedView> {
        let (witness, tick) = (self.witnesses.get(id)?, self.tick);
        let (pairs, clock) =
            (&witness.pairs, witness.schedule.clock_after(tick, self.policy.window));
        let flights = witness.flights.iter().flat_map(|flights| &flights.packets);
        let slot_at = |lane: usize| self.index.seats.slot(pairs.seat(lane));
        // A despawned parent's children are not freed, and so not marked, until the next tick. A
        // withheld one may have its parent in the other world.
        let has_changed = |slot: usize| {
            entities.flags[slot] & (flag::CHANGED | flag::WITHHELD) != 0
                || rules.parent(slot).is_some_and(|parent| !entities.is_live(parent))
        };

        let leaves =
            self.owed_leaves(id)?.chain(flights.clone().flat_map(|flight| &flight.load.leaves));
        let mut keys_by_tag = FxHashMap::default();
        if rules.has_families() || leaves.clone().any(|leave| leave.depth > 0) {
            let keys = self.view(id)?.map(|slot| entities.identities[slot].key);
            keys_by_tag.extend(
                keys.chain(leaves.map(|leave| leave.identity.key)).map(|key| (tag(key), key)),
            );
        }
        let save = |leave: &Leave| SavedEntity {
            key: leave.identity.key,
            parent_key: keys_by_tag.get(&leave.parent).copied().unwrap_or(key_with(leave.parent)),
            depth: leave.depth,
        };

        let mut view = SavedView {
            session: witness.session,
            owes_session: witness.owes_session,
            next_packet: witness.next_packet,
            ..SavedView::default()
        };
        view.leaves.extend(self.owed_leaves(id)?.map(save));
        for (lane, slot) in
            pairs.lanes(|page| page.seen | page.queued).map(|lane| (lane, slot_at(lane)))
        {
            let (pair, entity) = (pairs.get(lane), save(&Leave::of(slot, entities, rules)));
            // What hangs from a ghost that has just been dropped leaves with it.
            let mut line = rules.lineage(slot).take_while(|&it| it != witness.slot as usize);
            let is_cut_off = line.any(|it| entities.is_withheld(it) && rules.parent(it).is_some());
            match (pair.is_seen, entities.is_live(slot) && !is_cut_off) {
                (false, false) => {}
                (false, true) => {
                    view.waiting.push((entity.key, (tick as u32).wrapping_sub(pair.anchor as u32)))
                }
                (true, false) => view.leaves.push(entity),
                (true, true) => view.pairs.push(SavedPair {
                    entity,
                    detail: pair.levels.level(),
                    held_detail: pair.levels.held(),
                    baseline_age: (tick as i64 - pair.baseline).clamp(0, FORGOTTEN_AGE) as u16,
                    lag: clock.saturating_sub(pair.anchor),
                    is_changed: pair.is_changed || has_changed(slot),
                    wait: pair.wait,
                    is_unconfirmed: pair.is_unconfirmed,
                    is_lost: pair.is_lost,
                    mirror: (pair.mirror.filter(|_| entities.flags[slot] & flag::MARKED == 0)).map(
                        |it| {
                            (it.position, it.velocity, (tick as i32).wrapping_sub(it.tick), it.wait)
                        },
                    ),
                }),
            }
        }
        if let Some(extras) = &witness.extras {
            for (&key, &Kept { entity, left_at, level }) in &extras.retained {
                if entities.slots.contains(entity) {
                    let is_good = level != OUTDATED
                        && entities.changed_at(entity.index()) <= left_at
                        && !has_changed(entity.index());
                    view.retained.push((key, is_good.then_some(level)));
                } else if !view.leaves.iter().any(|leave| leave.key == key) {
                    view.leaves.push(SavedEntity { key, parent_key: 0, depth: 0 });
                }
            }
            view.last_events = extras.last_events.clone();
            view.events.extend(extras.events.iter().map(|pending| SavedEvent {
                event: EmittedEvent::clone(&pending.event),
                ticks_left: pending.expires_at.saturating_sub(tick) as u32,
                due_in_ticks: pending.due_at.saturating_sub(tick) as u32,
                last_packet: pending.last_packet,
                packets: pending.packets,
            }));
        }
        // An item whose slot has a new entity is older than that one's pair, and so does nothing.
        let save_items = |items: &[Carried]| {
            let live = items.iter().filter(|item| entities.is_live(item.slot as usize));
            let key = |item: &Carried| entities.identities[item.slot as usize].key;
            live.map(|it| SavedItem { key: key(it), detail: it.held, step: it.step, wait: it.wait })
                .collect()
        };
        view.flights.extend(flights.map(|flight| SavedFlight {
            number: flight.number,
            age: (tick as i64 - flight.tick) as u32,
            answer: flight.answer.max(
                witness.acknowledgement.filter(|it| it.get() - 1 == flight.number).map(|_| true),
            ),
            is_overdue: flight.is_overdue,
            leaves: flight.load.leaves.iter().map(save).collect(),
            enters: save_items(flight.items().0),
            updates: save_items(flight.items().1),
        }));
        witness
            .flights
            .as_ref()
            .inspect(|it| (view.round_trip, view.slow_timeout) = (it.round_trip, it.slow_timeout));
        Ok(view)
    }

    /// A copy is retained only if the client has its last change. This world's date of that may be
    /// missing or before the view's baseline, so it takes that of the update in flight or to come.
    fn date_unconfirmed_changes(
        &self,
        view: &SavedView,
        entities: &mut Entities,
        is_newer: impl Fn(u64) -> Option<bool>,
    ) {
        let in_flight = view.flights.iter().flat_map(|flight| {
            let sent_at = self.tick.saturating_sub(flight.age.into());
            flight.updates.iter().map(move |item| (item.key, sent_at))
        });
        let is_owed = |it: &&SavedPair| it.is_changed || is_newer(it.entity.key) == Some(true);
        let owed = view.pairs.iter().filter(is_owed).map(|it| (it.entity.key, self.tick + 1));
        for (key, tick) in in_flight.chain(owed) {
            let is_retained = |&slot: &usize| entities.flags[slot] & flag::RETAINED != 0;
            if let Some(slot) = entities.slot_of(key).filter(is_retained) {
                entities.date_change(slot, entities.changed_at(slot).max(tick));
            }
        }
    }

    /// Gives a new witness its view, whose values may be anything.
    ///
    /// For a key, `is_newer` says whether this world has a change of it that the other had not, or
    /// gives `None` if the key has passed to another entity.
    pub(crate) fn import_view(
        &mut self,
        id: WitnessId,
        view: SavedView,
        (entities, rules): (&mut Entities, &Rules),
        is_newer: impl Fn(u64) -> Option<bool>,
    ) -> Result<()> {
        self.date_unconfirmed_changes(&view, entities, &is_newer);
        let entities = &*entities;
        let resolve = |key: u64| entities.slot_of(key).zip(is_newer(key));
        self.start_session(id, Some(view.session), view.next_packet)?;
        self.witnesses.far_sighted.insert(id);
        let Self { witnesses, index, pools, policy, .. } = self;
        let (witness, tick) = (witnesses.wake(id)?, self.tick);
        let (is_acknowledged, keeps_baselines) =
            (witness.flights.is_some(), witness.settings.keeps_baselines);
        let level = |level: u8| level.min(policy.levels as u8 - 1);
        let unnamed = if keeps_baselines { 0 } else { Levels::UNNAMED };
        let held = |detail: Option<u8>| {
            detail.map(|it| level(it & !Levels::UNNAMED) | it & Levels::UNNAMED | unnamed)
        };
        let source = Source { entities, rules, curves: policy.curves.traits(), tick: tick + 1 };
        let (pairs, mut places, mut leaves) =
            (&mut witness.pairs, FxHashMap::default(), view.leaves);
        pairs.keep_links(&pools.pages);
        pairs.advance_origin(tick as i64);
        if view.pairs.iter().any(|pair| pair.mirror.is_some()) {
            pairs.keep_mirrors(&pools.pages);
        }
        let mut put = |slot: usize, pair: Pair| {
            let seat = index.seat_now(slot, source);
            let place = *places
                .entry(seat.block())
                .or_insert_with(|| pairs.add_block(seat.block() as u32, &pools.pages));
            pairs.set(place * LANES + seat.lane(), &pair);
        };
        for (key, wait) in view.waiting {
            resolve(key).inspect(|&(slot, _)| {
                put(
                    slot,
                    Pair { anchor: (tick as u32).wrapping_sub(wait) as i32, ..Pair::default() },
                )
            });
        }
        for saved in view.pairs {
            let Some((slot, is_newer)) = resolve(saved.entity.key) else {
                leaves.push(saved.entity);
                continue;
            };
            // Each cell frees a despawned parent's children itself, which no version tells of.
            let is_newer = is_newer || saved.entity.depth > 0 && rules.parent(slot).is_none();
            let is_changed =
                (saved.is_changed || saved.wait > 0 || is_newer) && policy.sends_updates;
            put(
                slot,
                Pair {
                    is_seen: true,
                    is_changed,
                    wait: if is_changed { saved.wait.max(0) } else { 0 },
                    anchor: set_back(witness.schedule.clock, saved.lag.max(0)),
                    is_unconfirmed: is_acknowledged && (saved.is_unconfirmed || saved.is_lost),
                    is_lost: is_acknowledged && saved.is_lost,
                    levels: Levels::new(level(saved.detail), held(saved.held_detail)),
                    baseline: tick as i64 - i64::from(saved.baseline_age),
                    mirror: saved.mirror.filter(|_| !is_newer).map(
                        |(position, velocity, age, wait)| {
                            let tick = (tick as i32).wrapping_sub(age);
                            Mirror { position, velocity, tick, wait: wait.max(0) }
                        },
                    ),
                },
            );
        }
        self.pair_count += pairs.len();

        for (key, detail) in view.retained {
            match resolve(key).filter(|&(slot, _)| entities.flags[slot] & flag::RETAINED != 0) {
                Some((slot, is_newer)) => {
                    let level = detail.filter(|_| !is_newer).map_or(OUTDATED, level);
                    let kept = Kept { entity: entities.identities[slot].id, left_at: tick, level };
                    witness.extras.get_or_insert_default().retained.insert(key, kept);
                }
                None => leaves.push(SavedEntity { key, parent_key: 0, depth: 0 }),
            }
        }
        if view.last_events.serials().next().is_some() {
            witness.extras.get_or_insert_default().last_events = view.last_events;
        }
        for SavedEvent { event, ticks_left, due_in_ticks, last_packet, packets } in view.events {
            let (expires_at, due_at) =
                (tick + u64::from(ticks_left), tick + u64::from(due_in_ticks));
            witness.extras.get_or_insert_default().events.push(PendingEvent {
                event: Arc::new(event),
                expires_at,
                due_at,
                last_packet,
                packets,
            });
        }
        if let Some(flights) = &mut witness.flights {
            flights.resume(view.round_trip, view.slow_timeout);
            for saved in view.flights.iter().filter(|flight| flight.number < witness.next_packet) {
                if flights.packets.last().is_some_and(|last| last.number > saved.number) {
                    continue;
                }
                let carry = |it: &SavedItem| {
                    Some(Carried {
                        slot: resolve(it.key)?.0 as u32,
                        step: it.step,
                        wait: it.wait.max(0),
                        held: held(it.detail),
                    })
                };
                let items = [&saved.enters, &saved.updates]
                    .map(|items| Vec::from_iter(items.iter().filter_map(carry)).into_iter());
                let first = flights.packets.len();
                let leaves: Vec<Leave> = saved.leaves.iter().map(|leave| leave.leave()).collect();
                let when = (saved.number, tick as i64 - i64::from(saved.age));
                flights.launch(when, &leaves, items, || pools.loads.take());
                flights.packets[first..]
                    .iter_mut()
                    .for_each(|it| (it.answer, it.is_overdue) = (saved.answer, saved.is_overdue));
            }
        }
        // A leave whose key is in view is void, and sending it would undo the pair.
        let seen: rustc_hash::FxHashSet<u64> = witness
            .pairs
            .lanes(|page| page.seen)
            .map(|lane| index.seats.identities[witness.pairs.seat(lane).index()].key)
            .collect();
        leaves.retain(|leave| !seen.contains(&leave.key));
        leaves.sort_by_key(|leave| std::cmp::Reverse(leave.depth));
        witness.leave_queue(pools).extend(leaves.into_iter().map(SavedEntity::leave));
        (witness.must_review, witness.owes_session) = (true, view.owes_session);
        Ok(())
    }
}
