//! What a witness's client holds and is owed, in a form that another world can carry on from.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::ids::{EntityId, WitnessId};
use crate::entities::{Identity, flag};
use crate::pairs::{Pair, Word};
use crate::priority::set_back;
use crate::worksheet::Leave;
use crate::world::World;
use crate::world::roster::WitnessState;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct View {
    next_packet: u64,
    pairs: Vec<Viewed>,
    leaves: Vec<Named>,
}

/// An entity, with what it takes to put its leave in order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Named {
    key: u64,
    parent_key: u64,
    depth: u8,
}

#[derive(Debug, Serialize, Deserialize)]
struct Viewed {
    entity: Named,
    detail: u8,
    /// How far its anchor is behind the witness's clock.
    lag: i32,
    wait: i16,
    is_unconfirmed: bool,
}

impl Named {
    fn of(Leave { identity, parent_key, depth }: Leave) -> Self {
        Self { key: identity.key, parent_key, depth }
    }

    /// It has no handle in this world, so it gets one that is always stale.
    fn leave(self) -> Leave {
        let Self { key, parent_key, depth } = self;
        Leave { identity: Identity { key, id: EntityId::from_bits(0) }, parent_key, depth }
    }
}

impl World {
    /// Answers to packets in flight will come to the wrong cell, so those count as lost.
    pub(super) fn export_view(&self, WitnessState { pairs, schedule, .. }: &WitnessState) -> View {
        let mut leaves: Vec<_> = schedule.leaves.iter().copied().map(Named::of).collect();
        let mut in_doubt = FxHashSet::default();
        if let Some((sent_leaves, sent_seats)) = schedule.flights.as_ref().map(|it| it.in_doubt()) {
            leaves.extend(sent_leaves.copied().map(Named::of));
            in_doubt.extend(sent_seats.map(|seat| self.entities.slot(seat)));
        }
        let mut viewed = Vec::with_capacity(pairs.len());
        for Pair { word, anchor, wait } in pairs.iter() {
            let slot = self.entities.slot(word.seat());
            let entity = Named::of(self.rules.leave(&self.entities, slot));
            if !self.entities.is_live(slot) {
                leaves.push(entity);
                continue;
            }
            let is_owed =
                self.entities.flags[slot] & flag::CHANGED != 0 || in_doubt.contains(&slot);
            viewed.push(Viewed {
                entity,
                detail: word.detail() as u8,
                lag: schedule.clock.saturating_sub(anchor),
                wait: wait.max(is_owed.into()),
                is_unconfirmed: word.has(Word::UNCONFIRMED),
            });
        }
        View { next_packet: schedule.next_number, pairs: viewed, leaves }
    }

    /// Gives a new witness its view. Tick numbers differ between worlds, so no baseline survives.
    pub(super) fn import_view(
        &mut self,
        witness: WitnessId,
        view: View,
        is_newer_here: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let WitnessState { sight, pairs, schedule, .. } = self.roster.wake(witness)?;
        sight.must_review = true;
        let next_packet = view.next_packet.min(u64::MAX / 2);
        (schedule.next_number, schedule.closed_below) = (next_packet, next_packet);
        schedule.leaves.extend(view.leaves.into_iter().map(Named::leave));
        let mut taken = FxHashSet::from_iter([sight.slot as usize]);
        for Viewed { entity, detail, lag, wait, is_unconfirmed } in view.pairs {
            let Some(slot) = self.entities.slot_of(entity.key) else {
                schedule.leaves.push(entity.leave());
                continue;
            };
            if !taken.insert(slot) {
                continue;
            }
            let word =
                Word::new(self.entities.seat(slot), u32::from(detail & 3)).with(Word::NO_BASELINE);
            let anchor = set_back(schedule.clock, lag.max(0));
            let wait = wait.max(is_newer_here(entity.key).into());
            pairs.push(Pair { word, anchor, wait }, &self.pool);
            if let Some(flights) = &mut schedule.flights {
                pairs.baselines.push(self.tick_number.saturating_sub(1));
                if is_unconfirmed {
                    flights.lose_enter(pairs, pairs.len() - 1);
                }
            }
        }
        self.pair_count += pairs.len();
        Ok(())
    }
}
