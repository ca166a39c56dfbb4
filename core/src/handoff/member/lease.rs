//! What a cell has from its coordinator: its lease, the map and the cluster state.

use std::collections::VecDeque;
use std::time::Duration;

use super::peers::Peer;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::handoff::config::Config;
use crate::handoff::link::Link;
use crate::handoff::node::Dismissal;
use crate::handoff::wire::{ClusterState, Term};
use crate::partition::Map;

#[derive(Debug)]
pub(super) struct Uplink {
    pub(super) term: Term,
    pub(super) link: Link,
    /// The version of the protocol that the coordinator has agreed on.
    pub(super) version: u16,
    pub(super) cluster: ClusterState,
    pub(super) map: Option<Map>,
    pub(super) is_urgent: bool,
    pub(super) interest: Option<Rect>,
    pub(super) dismissal: Option<Dismissal>,
    pub(super) wants_to_retire: bool,
    /// The last cells to have left the map.
    pub(super) former_peers: VecDeque<CellId>,
    /// Whether the handoffs that the latest map calls for are yet to be made.
    pub(super) is_map_new: bool,
    pub(super) lease_until: Option<Duration>,
    /// The latest era before which everything that was sent has been acknowledged.
    pub(super) flushed_era: u64,
}

impl Uplink {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            term: Term::default(),
            link: Link::new(config),
            cluster: ClusterState::default(),
            version: 1,
            map: None,
            is_urgent: false,
            interest: None,
            dismissal: None,
            wants_to_retire: false,
            former_peers: VecDeque::new(),
            is_map_new: false,
            lease_until: None,
            flushed_era: 0,
        }
    }

    pub(super) fn has_joined(&self, peer: &Peer) -> bool {
        !peer.is_absent && !self.cluster.awaited.contains(&peer.id.0)
    }

    /// Whether the cluster state is from the present coordinator. One that reconciles sends none.
    pub(super) fn has_spoken(&self) -> bool {
        self.cluster.edition.term == self.term
    }

    /// Whether a cell that is not in the map could be in one that is still on its way here.
    pub(super) fn may_be_joining(&self, cell: CellId) -> bool {
        !self.former_peers.contains(&cell)
    }
}
