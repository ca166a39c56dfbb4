//! Keeps other cells' ghosts of this cell's entities up to date.
//!
//! Ghosts are sent as states, not as a history, so a congested link loses nothing by waiting.

use super::diff;
use super::peers::Peer;
use super::reach::is_near;
use super::state::{Member, Neighbours};
use super::table::{Holder, Tracked, owed};
use crate::base::format::append;
use crate::handoff::store::Store;
use crate::handoff::wire::{Motion, PATCH, Patch, PeerRecord};

/// Neighbours from this one on share a bit that no shortcut has.
const LAST_BIT: usize = u32::BITS as usize - 1;

impl Member {
    /// Sends every ghost that is new, has changed or is out of range.
    pub(super) fn share(&mut self, store: &mut impl Store) {
        if std::mem::take(&mut self.due.families) {
            self.refresh_children(store);
        } else if !self.due.everything && self.due.slots.is_empty() {
            return;
        }
        self.list_neighbours();
        self.list_families(store);
        let mut slots = std::mem::take(&mut self.due.slots);
        if std::mem::take(&mut self.due.everything) {
            (0..self.table.slots()).for_each(|slot| self.share_one(slot, store));
        } else {
            for (at, &slot) in slots.iter().enumerate() {
                self.table.prefetch_ahead(&slots, at);
                self.share_one(slot as usize, store);
            }
        }
        slots.clear();
        self.due.slots = slots;

        let families = std::mem::take(&mut self.families);
        for family in families.chunk_by(|a, b| a.0 == b.0) {
            self.share_together(family.iter().map(|&(_, slot)| slot as usize), store);
        }
        self.families = families;
        self.peers.0.iter_mut().for_each(Peer::flush_steps);
    }

    fn list_neighbours(&mut self) {
        let Neighbours { peers: listed, zones, open } = &mut self.neighbours;
        let is_near = |peer: &Peer| {
            peer.reach.has_demand()
                || peer.reach.home.is_within(self.config.sight(), self.reach.home)
        };
        // A neighbour keeps its bit until it leaves the space, so that shortcuts stay valid.
        if listed.iter().any(|&(id, index)| self.peers.position(id) != Some(index)) {
            listed.clear();
            self.table.drop_shortcuts();
        }
        for (index, peer) in self.peers.0.iter().enumerate().filter(|(_, peer)| is_near(peer)) {
            if !listed.contains(&(peer.id, index)) {
                listed.push((peer.id, index));
            }
        }
        zones.clear();
        *open = 0;
        for (place, &(_, index)) in listed.iter().enumerate() {
            let (peer, bit) = (&self.peers.0[index], 1 << place.min(LAST_BIT));
            // The extra covers rounding, as the exact test does other arithmetic.
            zones.extend(peer.reach.lookouts().map(|(it, far)| (it.grown(1.01 * far + 2.0), bit)));
            *open |= if peer.version >= 2 && !peer.link.is_congested(self.now) { bit } else { 0 };
        }
    }

    /// Groups the members of each attached family, ghosts included.
    fn list_families(&mut self, store: &mut impl Store) {
        let mut former = std::mem::take(&mut self.listed_slots);
        former.clear();
        former.extend(self.families.drain(..).map(|(_, slot)| slot));
        for &slot in &former {
            self.table.get_mut(slot as usize).into_iter().for_each(|it| it.is_in_family = false);
        }
        for &slot in &self.table.children {
            let root = store.attached_root(slot as usize) as u32;
            if root != slot && self.table.get(root as usize).is_some() {
                self.families.extend([(root, root), (root, slot)]);
            }
        }
        self.families.sort_unstable();
        self.families.dedup();
        for &(_, slot) in &self.families {
            self.table[slot as usize].is_in_family = true;
            self.table[slot as usize].drop_shortcut();
        }
        for slot in former.iter().map(|&slot| slot as usize) {
            if self.table.get(slot).is_some_and(|tracked| !tracked.is_in_family) {
                self.share_soon(slot);
            }
        }
        self.listed_slots = former;
    }

    #[inline]
    fn share_one(&mut self, slot: usize, store: &impl Store) {
        let Some(tracked) = self.table.get_mut(slot) else { return };
        let (Motion { x, y, .. }, is_in_family) = (tracked.motion, tracked.is_in_family);
        let Some(owned) = tracked.owned() else { return };
        owned.is_due = false;
        let Neighbours { peers: neighbours, zones, open } = &mut self.neighbours;
        let holders = |bits: u32| set_bits(bits).map(|place| neighbours[place].1);
        let keep_distance = self.config.sight() + self.config.ghost_keep_margin();
        let keeps_its_holders = |&bits: &u32| {
            let wanting = zones.iter().map(|&(zone, bit)| if zone.holds(x, y) { bit } else { 0 });
            let stays = |index: usize| is_near(self.peers.0[index].reach.home, x, y, keep_distance);
            self.reach.home.holds(x, y)
                && (wanting.fold(0, |all, bit| all | bit) & !bits) | (bits & !*open) == 0
                && holders(bits).all(stays)
        };
        let Some(bits) = owned.shortcut.filter(keeps_its_holders) else {
            if !is_in_family {
                self.share_together([slot].into_iter(), store);
            }
            return;
        };
        if std::mem::take(&mut owned.has_unsent_step) {
            for (place, index) in set_bits(bits).zip(holders(bits)) {
                let peer = &mut self.peers.0[index];
                tracked.step(false).append(&mut peer.steps);
                self.totals.ghost_updates_sent += 1;
                if peer.steps.len() >= peer.link.room_bytes() {
                    peer.flush_steps();
                    *open &= !(1 << place);
                }
            }
        }
    }

    /// Serves the holders of some entities, of which a cell gets all if it needs any.
    fn share_together(&mut self, slots: impl Iterator<Item = usize> + Clone, store: &impl Store) {
        let is_plain = |tracked: &Tracked| {
            tracked.details.visibility.appeal == 0.0
                && self.reach.home.holds(tracked.motion.x, tracked.motion.y)
        };
        if slots.clone().all(|slot| is_plain(&self.table[slot])) {
            for place in 0..self.neighbours.peers.len() {
                self.offer_ghosts(slots.clone(), self.neighbours.peers[place].1, store);
            }
        } else {
            (0..self.peers.0.len())
                .for_each(|index| self.offer_ghosts(slots.clone(), index, store));
        }

        // Whether a holder stays is the same for every member, so it is asked once in a row.
        let (margin, mut known) =
            (self.config.ghost_keep_margin(), arrayvec::ArrayVec::<_, 8>::new());
        for slot in slots.clone() {
            self.table[slot].spread_step();
            let mut holders = std::mem::take(&mut self.table[slot].details.holders);
            holders.retain_mut(|holder| {
                let Some(index) = self.peers.position(holder.cell) else {
                    return self.uplink.may_be_joining(holder.cell);
                };
                let remembered =
                    known.iter().find(|&&(it, _)| it == index).map(|&(_, stays)| stays);
                let stays = remembered.unwrap_or_else(|| {
                    let reach = &self.peers.0[index].reach;
                    let stays =
                        slots.clone().any(|it| reach.covers(&self.table[it], margin, store));
                    known.try_push((index, stays)).ok();
                    stays
                });
                self.serve(slot, (holder, index), stays, store)
            });
            self.table[slot].details.holders = holders;
            self.renew_shortcut(slot);
        }
    }

    fn offer_ghosts(
        &mut self,
        slots: impl Iterator<Item = usize> + Clone,
        index: usize,
        store: &impl Store,
    ) {
        let peer = &self.peers.0[index];
        if slots.clone().any(|slot| peer.reach.covers(&self.table[slot], 0.0, store)) {
            slots.for_each(|slot| self.table[slot].add_holder(peer.id, 0));
        }
    }

    /// Sends a holder what it is owed, or its release. Says whether it is still a holder.
    fn serve(
        &mut self,
        slot: usize,
        (holder, index): (&mut Holder, usize),
        stays: bool,
        store: &impl Store,
    ) -> bool {
        if stays && holder.owed == 0 {
            return true;
        }
        let peer = &mut self.peers.0[index];
        if peer.steps.len() >= peer.link.room_bytes() {
            peer.flush_steps();
        }
        if peer.link.is_congested(self.now) {
            peer.is_behind = true;
            return true;
        }
        if stays {
            self.send_owed(slot, std::mem::take(&mut holder.owed), index, store);
        } else {
            peer.link.push(&PeerRecord::Release(self.table[slot].state(store, &mut self.encoded)));
        }
        stays
    }

    /// Brings a peer's ghost up to date, in the shortest form that the peer reads.
    fn send_owed(&mut self, slot: usize, owed: u8, index: usize, store: &impl Store) {
        let (peer, tracked) = (&mut self.peers.0[index], &mut self.table[slot]);
        self.totals.ghost_updates_sent += 1;
        let step = tracked.step(owed & (owed::MARK | owed::PAYLOAD) != 0);
        let (is_new, owed) = (owed & owed::WHOLE_STATE != 0, owed & !owed::MARK);
        if owed == owed::STEP && peer.version >= 2 {
            step.append(&mut peer.steps);
        } else if owed == owed::STEP && step.motion.is_flat() {
            let (key, version, Motion { x, y, .. }) = (step.key, step.version, step.motion);
            peer.link.push(&PeerRecord::Step { key, version, x, y });
        } else if is_new || peer.version < 2 {
            store.export_settings(tracked.entity, &mut tracked.details.shared_settings);
            peer.link.push(&PeerRecord::Ghost(tracked.state(store, &mut self.encoded)));
        } else {
            let ([settings, payload_diff], details) = (&mut self.spare, &tracked.details);
            settings.clear();
            if owed & owed::SETTINGS != 0 {
                tracked.state(store, settings);
            }
            payload_diff.clear();
            let (mut old, new) = (&details.ghost_payload, &details.ghost_payload);
            if owed & owed::PAYLOAD != 0 {
                old = &details.old_ghost_payload;
                diff::write(&old.bytes, &new.bytes, payload_diff);
            }
            let unseen_versions = tracked.stamp.version.saturating_sub(tracked.stamp.changed_at);
            let payload_versions = (old.version, new.version);
            self.encoded.clear();
            step.append(&mut self.encoded);
            let patch = Patch { unseen_versions, settings, payload_versions, payload_diff };
            append(&patch, &mut self.encoded);
            peer.link.push_encoded_extension(PATCH, &self.encoded);
        }
    }

    fn renew_shortcut(&mut self, slot: usize) {
        let tracked = &mut self.table[slot];
        let (visibility, neighbours) = (tracked.details.visibility, &self.neighbours.peers);
        let is_plain = visibility.appeal == 0.0 && !visibility.has_groups && !tracked.is_in_family;
        let bits = tracked.details.holders.iter().try_fold(0, |bits, holder| {
            let place = neighbours.iter().take(LAST_BIT).position(|&(id, _)| id == holder.cell)?;
            (holder.owed == 0).then_some(bits | 1 << place)
        });
        tracked.owned().into_iter().for_each(|it| it.shortcut = bits.filter(|_| is_plain));
    }
}

fn set_bits(bits: u32) -> impl Iterator<Item = usize> {
    let rest = |bits: u32| Some(bits).filter(|&bits| bits != 0);
    std::iter::successors(rest(bits), move |bits| rest(bits & (bits - 1)))
        .map(|bits| bits.trailing_zeros() as usize)
}
