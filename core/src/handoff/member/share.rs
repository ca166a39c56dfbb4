//! Keeps other cells' ghosts of this cell's entities up to date, and tells them what it wants.

use std::time::Duration;

use super::Member;
use super::peers::Peer;
use super::table::Tracked;
use crate::base::geometry::Rect;
use crate::handoff::store::{Row, Store};
use crate::handoff::wire::{Demand, PeerRecord};

impl Member {
    /// Remembers an entity that makes this cell need ghosts: a witness, or a child.
    pub(super) fn note_viewer(&mut self, row: &Row) {
        if row.has_witness || row.parent.is_some() {
            self.viewers.push(row.entity);
            self.due.demand = true;
        }
    }

    /// Works out what this cell needs ghosts of, and tells the others what the map does not.
    pub(super) fn review_demand(&mut self, store: &impl Store) {
        let Demand { strays, interests } = &mut self.reach.demand;
        *strays = Rect::NOWHERE;
        interests.groups.clear();
        interests.keys.clear();
        let mut has_stray = false;
        for Tracked { row, .. } in self.viewers.iter().filter_map(|&entity| self.table.of(entity)) {
            interests.keys.extend(row.parent);
            if row.has_witness && store.find(row.key) == Some(row.entity) {
                store.add_interests(row.entity, interests);
                *strays = strays.hull(Rect::new(row.x, row.y, row.x, row.y));
                has_stray |= !self.reach.home.holds(row.x, row.y);
            }
        }
        for list in [&mut interests.groups, &mut interests.keys] {
            list.sort_unstable();
            list.dedup();
        }

        // Most of that is implied by the map. Saying only the rest keeps the usual tick silent.
        let Demand { strays, interests } = &self.reach.demand;
        let comes_anyway = |key: u64| {
            let row = store.find(key).and_then(|entity| store.row(entity.index()));
            row.is_some_and(|row| self.reach.is_near_home(&row, self.config.sight()))
        };
        let keys = interests.keys.iter().copied().filter(|&key| !comes_anyway(key));
        let strays = if has_stray { *strays } else { Rect::NOWHERE };
        let told = &mut self.told_demand;
        if told.strays != strays
            || told.interests.groups != interests.groups
            || !keys.clone().eq(told.interests.keys.iter().copied())
        {
            told.strays = strays;
            told.interests.groups.clone_from(&interests.groups);
            told.interests.keys = keys.collect();
            self.peers.0.iter_mut().for_each(|peer| peer.is_owed_demand = true);
        }
    }

    pub(super) fn tell_demand(&mut self) {
        for peer in &mut self.peers.0 {
            if peer.is_owed_demand && !peer.link.is_congested(self.now) {
                peer.link.push(&PeerRecord::Demand(self.told_demand.clone()));
                peer.is_owed_demand = false;
            }
        }
    }

    /// Sends every ghost that is new, has changed or is out of range.
    pub(super) fn share_all(&mut self, store: &impl Store) {
        let (home, sight) = (self.reach.home, self.config.sight());
        let has_demand = |peer: &Peer| peer.reach.demand != Demand::default();
        let mut near = std::mem::take(&mut self.near_peers);
        near.clear();
        near.extend((0..self.peers.0.len()).filter(|&index| {
            let peer = &self.peers.0[index];
            has_demand(peer) || peer.reach.home.is_within(sight, home)
        }));
        // Other cells' margins reach as far in as this one's reaches out.
        let unseen = match self.peers.0.iter().any(has_demand) {
            true => Rect::NOWHERE,
            false => home.grown(-2.0 * self.config.partition.offload_margin - 1.01 * sight - 2.0),
        };
        for slot in 0..self.table.slots() {
            let Some(tracked) = self.table.get_mut(slot) else { continue };
            let Row { x, y, appeal, .. } = tracked.row;
            let Some(owned) = tracked.owned() else { continue };
            if appeal > 0.0 || !home.holds(x, y) {
                self.share(slot, 0..self.peers.0.len(), store);
            } else if !(owned.holders.is_empty() && unseen.holds(x, y)) {
                self.share(slot, near.iter().copied(), store);
            }
        }
        self.near_peers = near;
    }

    /// Serves the holders of one entity's ghost, after looking for new ones among `candidates`.
    pub(super) fn share(
        &mut self,
        slot: usize,
        candidates: impl Iterator<Item = usize>,
        store: &impl Store,
    ) {
        let Some(row) = self.refresh(slot, store) else { return };
        let tracked = &mut self.table[slot];
        let Some(owned) = tracked.owned() else { return };
        let sight = self.config.sight();
        for peer in candidates.map(|index| &self.peers.0[index]) {
            if peer.reach.covers(&row, sight, store) {
                owned.include_holder(peer.id);
            }
        }

        let (mut holders, described_at) = (std::mem::take(&mut owned.holders), owned.described_at);
        let (version, keep_sight) =
            (tracked.stamp.version, sight + self.config.ghost_keep_margin());
        holders.retain_mut(|holder| {
            let Some(peer) = self.peers.get(holder.cell) else {
                return self.session.may_be_joining(holder.cell);
            };
            let stays = peer.reach.covers(&row, keep_sight, store);
            if stays && holder.version == Some(version) || !may_send(peer, self.now) {
                return true;
            }
            let Row { key, x, y, .. } = row;
            peer.link.push(&match holder.version.replace(version) {
                _ if !stays => PeerRecord::Release(tracked.image(store, &mut self.encoded)),
                Some(sent) if sent >= described_at => PeerRecord::Step { key, version, x, y },
                _ => PeerRecord::Ghost(tracked.image(store, &mut self.encoded)),
            });
            self.totals.ghost_updates_sent += u64::from(stays);
            stays
        });
        if let Some(owned) = tracked.owned() {
            owned.holders = holders;
        }
    }
}

/// Ghosts are sent as states, not as a history, so a congested link loses nothing by waiting.
fn may_send(peer: &mut Peer, now: Duration) -> bool {
    let is_congested = peer.link.is_congested(now);
    peer.is_behind |= is_congested;
    !is_congested
}
