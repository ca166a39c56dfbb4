//! Works out what this cell needs ghosts of, and tells the others what the map does not.

use super::state::Member;
use super::table::Tracked;
use crate::base::check;
use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::handoff::store::{Needs, Store};
use crate::handoff::wire::{AREAS, Area, Demand, PeerRecord};

/// Every entity that another cell shares is tested against each of this cell's areas.
const MAX_AREAS: usize = 32;

impl Member {
    pub(super) fn review_demand(&mut self, store: &impl Store) {
        if std::mem::take(&mut self.due.demand) {
            self.gather_needs(store);
            self.choose_what_to_tell();
        }
    }

    fn gather_needs(&mut self, store: &impl Store) {
        let Needs { places, viewpoints, interests, follows_ghost } = &mut self.needs;
        places.clear();
        viewpoints.clear();
        interests.groups.clear();
        interests.keys.clear();
        *follows_ghost = false;
        store.add_needs(&mut self.needs);

        let Needs { places, viewpoints, interests, .. } = &mut self.needs;
        let children = self.table.children.iter().map(|&slot| &self.table[slot as usize]);
        interests.keys.extend(children.filter_map(|child| child.details.visibility.parent));
        for list in [&mut interests.groups, &mut interests.keys] {
            list.sort_unstable();
            list.dedup();
        }
        let (reach, sight) = (&mut self.reach, self.config.sight());
        std::mem::swap(&mut reach.demand.interests, interests);
        let points = places.iter().map(|&(x, y)| Rect::new(x, y, x, y));
        reach.demand.strays = points.fold(Rect::NOWHERE, Rect::hull);
        let is_implied = |area: &Area| {
            reach.home.holds(area.edges[0], area.edges[1]) && area.radius + area.hysteresis <= sight
        };
        viewpoints.retain(|area| !is_implied(area));
        merge_on_grid(viewpoints, grid_size(sight));
        std::mem::swap(&mut reach.areas, viewpoints);
    }

    /// Most needs are implied by the map. Saying only the rest keeps the usual tick silent.
    fn choose_what_to_tell(&mut self) {
        let Demand { strays, interests } = &self.reach.demand;
        let has_stray = self.needs.places.iter().any(|&(x, y)| !self.reach.home.holds(x, y));
        let size = grid_size(self.config.sight());
        let strays = if has_stray { snapped(*strays, size) } else { Rect::NOWHERE };
        // A dead cell's entity may be restored anywhere, so its last position implies nothing.
        let is_implied = |tracked: &Tracked| {
            self.reach.is_near_home(tracked)
                && tracked.ghost().is_none_or(|ghost| !self.is_abandoned(ghost))
        };
        let is_told =
            |&key: &u64| !self.table.slot_of(key).is_some_and(|it| is_implied(&self.table[it]));
        let keys = interests.keys.iter().copied().filter(is_told);
        let told = &self.told.demand;
        if told.strays != strays
            || told.interests.groups != interests.groups
            || self.told.areas != self.reach.areas
            || !keys.clone().eq(told.interests.keys.iter().copied())
        {
            self.told.demand.interests.keys = keys.collect();
            self.told.demand.interests.groups.clone_from(&interests.groups);
            self.told.demand.strays = strays;
            self.told.areas.clone_from(&self.reach.areas);
            self.peers.0.iter_mut().for_each(|peer| peer.is_owed_demand = true);
            self.is_demand_owed = true;
        }
    }

    pub(super) fn tell_demand(&mut self) {
        if !std::mem::take(&mut self.is_demand_owed) {
            return;
        }
        for peer in self.peers.0.iter_mut().filter(|peer| peer.is_owed_demand) {
            if peer.link.is_congested(self.now) {
                self.is_demand_owed = true;
                continue;
            }
            let mut demand = self.told.demand.clone();
            if peer.version >= 2 {
                peer.link.push_extension(AREAS, &self.told.areas);
            } else {
                // Version 1 has one rectangle for all that the map does not imply.
                let seen =
                    |area: &Area| Rect::from_edges(area.edges).grown(area.radius + area.hysteresis);
                demand.strays = self.told.areas.iter().map(seen).fold(demand.strays, Rect::hull);
            }
            peer.link.push(&PeerRecord::Demand(demand));
            peer.is_owed_demand = false;
        }
    }

    pub(super) fn on_demand(&mut self, from: CellId, demand: Demand) {
        let Some(peer) = self.peers.get(from) else { return };
        let old = std::mem::replace(&mut peer.reach.demand, demand);
        let new = &peer.reach.demand;
        self.due.game_events = true;
        self.due.everything |=
            (old.strays, &old.interests.groups) != (new.strays, &new.interests.groups);
        let only_in = |(keys, others): (&[u64], &[u64])| -> Vec<u64> {
            keys.iter().copied().filter(|key| others.binary_search(key).is_err()).collect()
        };
        let (old, new) = (&old.interests.keys[..], &new.interests.keys[..]);
        for key in [(old, new), (new, old)].map(only_in).into_iter().flatten() {
            if let Some(slot) = self.table.slot_of(key) {
                self.table[slot].drop_shortcut();
                self.share_soon(slot);
                self.due.families = true;
            }
        }
    }

    pub(super) fn on_areas(&mut self, from: CellId, areas: Vec<Area>) -> Result<()> {
        check::count("areas of interest", areas.len(), MAX_AREAS)?;
        if let Some(peer) = self.peers.get(from).filter(|peer| peer.reach.areas != areas) {
            (peer.reach.areas, self.due.everything, self.due.game_events) = (areas, true, true);
        }
        Ok(())
    }
}

/// Places are told to the nearest square of this size, so that a walk seldom changes the demand.
fn grid_size(sight: f32) -> f32 {
    (sight / 4.0).max(1.0)
}

/// The smallest rectangle of whole squares that holds `rect`.
fn snapped(rect: Rect, size: f32) -> Rect {
    let down = |value: f32| (value / size).floor() * size;
    let [min_x, min_y, max_x, max_y] = rect.edges().map(down);
    Rect::new(min_x, min_y, max_x + size, max_y + size).hull(rect)
}

/// Merges the areas that share a square, on a grid that is coarse enough to leave few.
fn merge_on_grid(areas: &mut Vec<Area>, mut size: f32) {
    let square = |area: &Area, size: f32| {
        let [min_x, min_y, max_x, max_y] = area.edges;
        [min_x + max_x, min_y + max_y].map(|twice| (twice / 2.0 / size).floor() as i32)
    };
    areas.iter_mut().for_each(|it| it.edges = snapped(Rect::from_edges(it.edges), size).edges());
    loop {
        areas.sort_unstable_by_key(|area| square(area, size));
        areas.dedup_by(|area, kept| {
            let is_shared = square(area, size) == square(kept, size);
            if is_shared {
                kept.edges =
                    Rect::from_edges(kept.edges).hull(Rect::from_edges(area.edges)).edges();
                kept.radius = kept.radius.max(area.radius);
                kept.hysteresis = kept.hysteresis.max(area.hysteresis);
            }
            is_shared
        });
        if areas.len() <= MAX_AREAS {
            return;
        }
        size *= 2.0;
    }
}
