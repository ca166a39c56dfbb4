//! The other cells of the space, and what each wants ghosts of.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::reach::Reach;
use crate::base::ids::CellId;
use crate::handoff::config::Config;
use crate::handoff::link::Link;
use crate::handoff::wire::{PeerRecord, STEPS};
use crate::partition::Map;

#[derive(Debug)]
pub(super) struct Peer {
    pub(super) id: CellId,
    pub(super) link: Link,
    /// The version of the protocol that the two cells speak.
    pub(super) version: u16,
    /// It is in the map but has not greeted the coordinator, so its version may not be known.
    pub(super) is_absent: bool,
    /// Steps that are not in the link's open frame yet.
    pub(super) steps: Vec<u8>,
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
    /// The keys of entities in the open frame that have others attached.
    pub(super) handed_in_frame: FxHashSet<u64>,
    /// How much of this cell's news, counted from the start, it has been told with a view.
    pub(super) news_told: u64,
    /// The host has been told that it gets no game events.
    pub(super) is_too_old_for_events: bool,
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
        has_demand: bool,
        config: &Config,
    ) -> Vec<CellId> {
        let left = self.0.extract_if(.., |peer| !map.contains(peer.id));
        let left = left.map(|peer| peer.id).collect();
        for id in map.cells().filter(|&id| id != own) {
            let index = self.0.binary_search_by_key(&id, |peer| peer.id).unwrap_or_else(|index| {
                self.0.insert(index, Peer::new(id, has_demand, config));
                index
            });
            self.0[index].reach.follow(map, id, config);
        }
        left
    }
}

impl Peer {
    pub(super) fn flush_steps(&mut self) {
        if !self.steps.is_empty() {
            self.link.push_encoded_extension(STEPS, &self.steps);
            self.steps.clear();
        }
    }

    fn new(id: CellId, has_demand: bool, config: &Config) -> Self {
        Self {
            id,
            link: Link::new(config),
            is_owed_demand: has_demand,
            version: 1,
            is_absent: false,
            steps: Vec::new(),
            reach: Reach::new(config),
            is_behind: false,
            era_mark: 0,
            map_mark: 0,
            handoff_marks: VecDeque::new(),
            viewed_in_frame: FxHashSet::default(),
            handed_in_frame: FxHashSet::default(),
            news_told: 0,
            is_too_old_for_events: false,
        }
    }
}
