//! What brute force allows of one witness's view, packet and client.

use std::collections::{BTreeMap, BTreeSet};

use worldcell::{EntityId, EventItem, Item, Packet};

use super::mismatch::{Mismatch, ensure};
use super::op::Link;
use super::setup::{AMPLE_BYTES, DETAIL_HYSTERESIS, LEAVE_BYTES, RETURN_BYTES};
use super::truth::{Scene, TrueWitness, Truth};
use super::visibility::{Observer, Verdict, widen};

/// One witness in one tick.
pub(super) struct Review<'a> {
    pub(super) tick: u64,
    pub(super) truth: &'a Truth,
    pub(super) scene: &'a Scene,
    pub(super) detail_edges: &'a [f32],
    /// With the view that it had before the tick.
    pub(super) observer: Observer<'a>,
    pub(super) packet: Option<Packet<'a>>,
    /// How many of the packet's items the host sends.
    pub(super) most_items: usize,
}

impl Review<'_> {
    pub(super) fn enters(&self) -> impl Iterator<Item = Item> + Clone {
        self.packet.iter().flat_map(Packet::enters)
    }

    pub(super) fn updates(&self) -> impl Iterator<Item = Item> + Clone {
        self.packet.iter().flat_map(Packet::updates)
    }

    pub(super) fn index_of(&self, id: EntityId) -> Result<usize, Mismatch> {
        self.scene.index_of(id).ok_or_else(|| Mismatch(format!("{id:?} is seen, but despawned")))
    }

    /// An entity, for a message.
    pub(super) fn describe(&self, index: usize) -> String {
        let key = self.truth.entities[&self.scene.ids[index]].key;
        format!("{key} ({:?}, {:?})", self.scene.subjects[index], self.observer.pairs[index])
    }

    /// The finest and the coarsest detail level that a pair may have, once it is in view.
    pub(super) fn levels(&self, index: usize, hysteresis: f32) -> [u8; 2] {
        let [least, most] = widen(self.observer.nearness(index));
        let level = |it: f32| self.detail_edges.iter().filter(|&&edge| it > edge).count() as u8;
        [level(least - hysteresis), level(most)]
    }

    pub(super) fn check_view(
        &self,
        witness: &TrueWitness,
        view: &[EntityId],
    ) -> Result<(), Mismatch> {
        let Observer { subjects, pairs, own, sight, .. } = &self.observer;
        let (mut is_seen, mut enters) = (vec![false; subjects.len()], vec![false; subjects.len()]);
        for &id in view {
            ensure!(
                !std::mem::replace(&mut is_seen[self.index_of(id)?], true),
                "{id:?} is doubled"
            );
        }
        for item in self.enters() {
            enters[self.index_of(item.entity())?] = true;
        }
        let (is_ample, is_reliable) =
            (witness.budget_bytes >= AMPLE_BYTES, witness.link == Link::Reliable);
        let belonging = self.observer.belonging();
        let certain = belonging.iter().filter(|&&it| it == Verdict::Yes).count();
        for (index, wanted) in self.observer.cap(belonging).into_iter().enumerate() {
            let (was_seen, parent) = (pairs[index].in_view, subjects[index].parent);
            // On a lossy link a child waits for its parent to be acknowledged.
            let may_wait = !was_seen && (!is_ample || !is_reliable && parent.is_some());
            let fault = match is_seen[index] {
                true if wanted == Verdict::No => "must not be seen",
                true if !was_seen && !enters[index] => "is in view without an enter",
                true if was_seen && enters[index] && is_reliable => "enters twice",
                true if parent.is_some_and(|it| it != *own && !is_seen[it]) && !was_seen => {
                    "enters without its parent"
                }
                false if enters[index] => "enters, but is not in view",
                false if wanted == Verdict::Yes && !may_wait => "is missing",
                _ => continue,
            };
            return Err(Mismatch(format!("{} {fault}", self.describe(index))));
        }
        let limit = sight.max_entities.map_or(usize::MAX, |limit| limit as usize);
        let is_short = is_ample && is_reliable && view.len() < limit.min(certain);
        ensure!(view.len() <= limit && !is_short, "{} in view, under a cap of {limit}", view.len());
        let stranger = self
            .updates()
            .find(|it| !self.scene.index_of(it.entity()).is_some_and(|it| is_seen[it]));
        ensure!(stranger.is_none(), "{stranger:?} is updated, but not in view");
        Ok(())
    }

    /// Checks the packet's header, items and size, and charges it to the witness.
    pub(super) fn check_packet(&self, witness: &mut TrueWitness) -> Result<(), Mismatch> {
        witness.unspent_bytes += u64::from(witness.budget_bytes);
        let Some(packet) = self.packet else { return Ok(()) };
        let own_key = u64::from(self.truth.entities[&witness.entity].key);
        let header = (packet.witness_key(), packet.session(), packet.number());
        ensure!(
            header == (own_key, witness.session, witness.next_packet),
            "the header is {header:?}"
        );
        witness.next_packet += 1;

        let mut sizes = vec![LEAVE_BYTES; packet.leaves().len()];
        for item in packet.leaves() {
            ensure!(witness.ever_entered.contains(&item.entity()), "a stranger leaves");
            let entity = self.truth.entities.get(&item.entity());
            let may_keep = entity.is_none_or(|entity| entity.was_ever_retained);
            ensure!(may_keep || !item.is_retained(), "{item:?} is not a retained entity");
        }
        let mut sent = BTreeSet::new();
        let items = self.enters().map(|it| (it, true)).chain(self.updates().map(|it| (it, false)));
        for (item, is_enter) in items {
            let (index, entity) =
                (self.index_of(item.entity())?, &self.truth.entities[&item.entity()]);
            ensure!(sent.insert(index), "{item:?} is sent twice");
            let is_named =
                item.key() == entity.key.into() && item.is_own() == (item.key() == own_key);
            ensure!(is_named, "{item:?} is misnamed");
            let is_new = !self.observer.pairs[index].in_view;
            let [finest, coarsest] =
                self.levels(index, if is_new { 0.0 } else { DETAIL_HYSTERESIS });
            ensure!(
                (finest..=coarsest).contains(&item.detail()),
                "{} has level {}, not {finest} to {coarsest}",
                self.describe(index),
                item.detail()
            );
            sizes.push(match is_enter {
                true if item.is_retained() => RETURN_BYTES,
                true => entity.sizes_at(item.detail()).enter_bytes,
                false => entity.sizes_at(item.detail()).update_bytes,
            });
        }
        sizes.extend(packet.events().map(EventItem::bytes));

        let bytes = sizes.iter().sum::<u32>();
        let has_oversized = sizes.iter().any(|&size| size > witness.budget_bytes);
        ensure!(bytes == packet.bytes(), "the size is not {bytes}");
        ensure!(bytes <= witness.budget_bytes || has_oversized, "the packet is over budget");
        ensure!(u64::from(bytes) <= witness.unspent_bytes, "{bytes} bytes were never saved up");
        witness.unspent_bytes -= u64::from(bytes);
        witness.ever_entered.extend(self.enters().map(Item::entity));
        if has_oversized { Ok(()) } else { self.check_order_of_enters(witness) }
    }

    /// Enters go by distance over boost, unless parents or long waits decide.
    fn check_order_of_enters(&self, witness: &TrueWitness) -> Result<(), Mismatch> {
        let may_have_waited = witness.link != Link::Reliable
            || witness.budget_bytes < AMPLE_BYTES
            || witness.hindered_at + 1 >= self.tick;
        let has_boosts = witness.pairs.values().any(|rules| rules.boost.is_some());
        if may_have_waited && has_boosts || self.truth.links_made > 0 {
            return Ok(());
        }
        let mut passed = 0.0;
        for item in self.enters() {
            let index = self.index_of(item.entity())?;
            let [least, most] = widen(self.observer.nearness(index))
                .map(|it| it / self.observer.pairs[index].boost);
            let is_in_order = most >= passed;
            ensure!(is_in_order, "{} enters out of order", self.describe(index));
            passed = least.max(passed);
        }
        Ok(())
    }

    /// Checks that a client at rest has just what belongs in its view, in the latest state.
    pub(super) fn check_mirror(&self, witness: &TrueWitness) -> Result<(), Mismatch> {
        let mirror = &witness.client.mirror;
        // A reset shows only with the next packet, and an empty view sends none.
        if mirror.session() != witness.session && witness.view.is_empty() {
            return self
                .observer
                .wanted()
                .iter()
                .all(|it| it.allows(false))
                .then_some(())
                .ok_or_else(|| Mismatch("the view stays empty".into()));
        }
        let mut held: BTreeMap<_, _> = mirror.states().collect();
        for (index, wanted) in self.observer.wanted().into_iter().enumerate() {
            let (id, pair) = (self.scene.ids[index], self.observer.pairs[index]);
            let (key, truth) = (self.truth.entities[&id].key.into(), self.truth.state_of(id));
            let state = held.remove(&key);
            let is_right = wanted.allows(pair.in_view) && state == pair.in_view.then_some(truth);
            ensure!(
                is_right,
                "{} is held as {state:?}: {wanted:?} {truth:?}",
                self.describe(index)
            );
            let [_, level] = self.levels(index, 0.0);
            let is_whole = state.is_none() || mirror.shows_as(key, level, id == witness.entity);
            ensure!(is_whole, "{} is too coarse, or wrongly marked as own", self.describe(index));
        }
        ensure!(held.is_empty(), "the client holds what is no more: {held:?}");
        let is_live = |life| self.truth.entities.contains_key(&EntityId::from_bits(life));
        let dead = mirror.retained().find(|(_, state)| !is_live(state.life));
        ensure!(dead.is_none(), "the client retains what is no more: {dead:?}");
        let count = mirror.retained().count();
        ensure!(count <= witness.max_retained as usize, "the client retains {count} entities");
        Ok(())
    }
}
