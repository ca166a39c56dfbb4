//! The other cells of the space, and what each wants ghosts of.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::handoff::config::Config;
use crate::handoff::link::Link;
use crate::handoff::store::{Row, Store};
use crate::handoff::wire::{Demand, PeerRecord};
use crate::partition::Map;

/// Where a cell's witnesses may stand, and what else they see.
#[derive(Clone, Debug)]
pub(super) struct Reach {
    /// Its territory and offload margin.
    pub(super) home: Rect,
    pub(super) demand: Demand,
}

impl Default for Reach {
    fn default() -> Self {
        Self { home: Rect::NOWHERE, demand: Demand::default() }
    }
}

impl Reach {
    pub(super) fn follow(&mut self, map: &Map, cell: CellId, config: &Config) {
        let territory = map.territory(cell).ok().flatten();
        self.home =
            territory.map_or(Rect::NOWHERE, |own| own.grown(config.partition.offload_margin));
    }

    pub(super) fn is_near_home(&self, row: &Row, sight: f32) -> bool {
        is_near(self.home, row, sight)
    }

    /// Whether one of the cell's witnesses could see the entity.
    pub(super) fn covers(&self, row: &Row, sight: f32, store: &impl Store) -> bool {
        let Demand { strays, interests } = &self.demand;
        is_near(self.home, row, sight)
            || is_near(*strays, row, sight)
            || interests.keys.binary_search(&row.key).is_ok()
            || row.has_groups && store.is_visible_to(row.entity, &interests.groups)
    }
}

fn is_near(rect: Rect, row: &Row, sight: f32) -> bool {
    rect != Rect::NOWHERE
        && rect.is_within(sight + row.appeal, Rect::new(row.x, row.y, row.x, row.y))
}

#[derive(Debug)]
pub(super) struct Peer {
    pub(super) id: CellId,
    pub(super) link: Link,
    pub(super) reach: Reach,
    /// Ghost updates were held back while the link was congested.
    pub(super) is_behind: bool,
    /// This cell's demand has changed since it was told.
    pub(super) is_owed_demand: bool,
    /// Covers what was sent before this era.
    pub(super) era_mark: u64,
    /// Covers the handoffs that the map called for when it was new.
    pub(super) map_mark: u64,
    /// A mark for each handoff in flight.
    pub(super) handoff_marks: VecDeque<u64>,
    /// Viewed entities that are already in the open frame.
    pub(super) viewed_in_frame: FxHashSet<u64>,
    /// How much of this cell's news, counted from the start, it has been told with a view.
    pub(super) news_told: u64,
}

/// By ascending id.
#[derive(Debug, Default)]
pub(super) struct Peers(pub(super) Vec<Peer>);

impl Peers {
    pub(super) fn position(&self, cell: CellId) -> Option<usize> {
        self.0.binary_search_by_key(&cell, |peer| peer.id).ok()
    }

    pub(super) fn contains(&self, cell: CellId) -> bool {
        self.position(cell).is_some()
    }

    pub(super) fn get(&mut self, cell: CellId) -> Option<&mut Peer> {
        self.position(cell).map(|index| &mut self.0[index])
    }

    /// Queues a record, and says whether the cell is still in the space to get it.
    pub(super) fn tell(&mut self, cell: CellId, record: &PeerRecord) -> bool {
        self.get(cell).map(|peer| peer.link.push(record)).is_some()
    }

    /// Follows a new map. A cell that has left it is fenced off: with its link goes all that it
    /// has sent or may still send. Gives those that left.
    pub(super) fn follow(
        &mut self,
        map: &Map,
        own: CellId,
        told: &Demand,
        config: &Config,
    ) -> Vec<CellId> {
        let left = self.0.extract_if(.., |peer| !map.contains(peer.id));
        let left = left.map(|peer| peer.id).collect();
        for id in map.cells().filter(|&id| id != own) {
            let index = self.0.binary_search_by_key(&id, |peer| peer.id).unwrap_or_else(|index| {
                self.0.insert(index, Peer::new(id, told, config));
                index
            });
            self.0[index].reach.follow(map, id, config);
        }
        left
    }
}

impl Peer {
    fn new(id: CellId, told: &Demand, config: &Config) -> Self {
        Self {
            id,
            link: Link::new(config),
            is_owed_demand: *told != Demand::default(),
            reach: Reach::default(),
            is_behind: false,
            era_mark: 0,
            map_mark: 0,
            handoff_marks: VecDeque::new(),
            viewed_in_frame: FxHashSet::default(),
            news_told: 0,
        }
    }
}
