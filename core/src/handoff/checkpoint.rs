//! What a cell leaves behind in case it dies.

use serde::{Deserialize, Serialize};

use super::roster::Roster;
use super::wire::{Clock, Packed, check_counters};
use crate::base::error::Result;
use crate::base::format::Format;
use crate::base::ids::CellId;

pub(super) const CHECKPOINT: Format = Format { name: "checkpoint", mark: *b"WCCP", version: 1 };

/// A cell's entities at one moment, for the host to store. Only a cell's latest is needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    cell: CellId,
    number: u64,
    entities: usize,
    bytes: Vec<u8>,
}

impl Checkpoint {
    pub(super) fn new(contents: &Contents) -> Self {
        let mut bytes = Vec::new();
        CHECKPOINT.encode(contents, &mut bytes);
        Self::describe(contents, bytes)
    }

    fn describe(contents: &Contents, bytes: Vec<u8>) -> Self {
        let Contents { cell, number, .. } = *contents;
        Self { cell: CellId(cell), number, entities: contents.owned.len(), bytes }
    }

    /// Reads stored bytes, and refuses them if they are truncated, corrupt or of a newer version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::describe(&Contents::read(bytes)?, bytes.to_vec()))
    }

    /// The cell that made it.
    pub fn cell(&self) -> CellId {
        self.cell
    }

    /// Counts that cell's checkpoints, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// How many entities the cell owned.
    pub fn entity_count(&self) -> usize {
        self.entities
    }

    /// What to store.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What to store, without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) space: u32,
    pub(super) cell: u32,
    pub(super) number: u64,
    pub(super) clock: Clock,
    /// The last roster that the cell knew, and the cells of its map.
    pub(super) roster: Roster,
    pub(super) cells: Vec<u32>,
    pub(super) owned: Vec<Packed>,
    /// Unsettled handoffs, each with the era in which it was sent.
    pub(super) sent: Vec<(u64, Packed)>,
    /// The keys and last epochs of unsettled despawns.
    pub(super) despawned: Vec<(u64, u64)>,
}

impl Contents {
    /// Every cell whose checkpoint still mattered when this one was made.
    pub(super) fn named_cells(&self) -> impl Iterator<Item = u32> {
        self.cells.iter().chain(&self.roster.dead).copied()
    }

    pub(super) fn read(bytes: &[u8]) -> Result<Self> {
        let contents: Self = CHECKPOINT.decode(bytes)?;
        check_counters(CHECKPOINT, &[contents.clock.epoch, contents.clock.era])?;
        for parcel in contents.owned.iter().chain(contents.sent.iter().map(|(_, parcel)| parcel)) {
            parcel.open(CHECKPOINT)?;
        }
        Ok(contents)
    }
}
