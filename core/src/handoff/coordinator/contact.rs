//! What the coordinator knows of one process.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::geometry::Rect;
use crate::handoff::config::Config;
use crate::handoff::link::Link;
use crate::handoff::wire::{Edition, Heartbeat};

/// A spawn or despawn that the cell's stored checkpoint does not know of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note {
    pub(super) despawned_at: Option<u64>,
    /// The epoch of a spawn, or 0 if it is unknown.
    pub(super) spawned_at: u64,
    pub(super) after_checkpoint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Admission {
    /// Its greeting has not arrived yet.
    Unknown,
    /// It has never been in a map.
    New,
    /// It has been in a map, under an earlier coordinator.
    Returning,
    /// It is in this coordinator's map, and gets cluster states and leases.
    Admitted,
}

#[derive(Debug)]
pub(super) struct Contact {
    pub(super) link: Link,
    pub(super) admission: Admission,
    /// The version of the protocol that it has agreed on.
    pub(super) version: u16,
    /// When every lease that it was granted has surely run out.
    pub(super) deadline: Duration,
    pub(super) heartbeat: Heartbeat,
    /// The map version of its latest report.
    pub(super) reported_version: Option<u64>,
    /// The last era in which it had area, so that others could hand entities to it.
    pub(super) area_era: u64,
    pub(super) had_area: bool,
    pub(super) synced: u64,
    pub(super) notes: BTreeMap<u64, Note>,
    pub(super) told_edition: Option<Edition>,
    pub(super) told_interest: Option<Rect>,
    /// How many cells had been admitted when it was last told their versions.
    pub(super) told_admissions: u64,
}

impl Contact {
    pub(super) fn new(config: &Config, deadline: Duration) -> Self {
        Self {
            link: Link::new(config),
            admission: Admission::Unknown,
            version: 1,
            deadline,
            heartbeat: Heartbeat::default(),
            reported_version: None,
            area_era: 0,
            had_area: false,
            synced: 0,
            notes: BTreeMap::new(),
            told_edition: None,
            told_interest: None,
            told_admissions: 0,
        }
    }
}
