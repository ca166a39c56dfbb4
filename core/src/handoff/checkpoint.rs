//! What a cell leaves behind in case it dies.
//!
//! | Version | Body |
//! |---|---|
//! | 1 | The head, the list of entities, the tail |
//! | 2 | Entities up to an empty one, the indices of those that are void, the head, the tail, extensions |
//!
//! Version 2 puts the entities first so that those at rest can be written over many ticks.

use super::wire::{CheckpointHead, CheckpointTail, EncodedEntity, check_counters};
use crate::base::error::Result;
use crate::base::format::{Format, HEADER_BYTES, append};
use crate::base::ids::CellId;

pub(super) const CHECKPOINT: Format = Format { name: "checkpoint", mark: *b"WCCP", version: 2 };

/// A cell's entities at one moment, for the host to store. Only a cell's latest is needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    cell: CellId,
    number: u64,
    entities: usize,
    bytes: Vec<u8>,
}

impl Checkpoint {
    /// Reads stored bytes.
    ///
    /// # Errors
    /// If they are truncated, corrupt or of a newer version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Contents { head: CheckpointHead { cell, number, .. }, owned, .. } =
            Contents::read(bytes)?;
        Ok(Self { cell: CellId(cell), number, entities: owned.len(), bytes: bytes.to_vec() })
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

/// A checkpoint that is being written.
#[derive(Debug, Default)]
pub(super) struct Writer {
    /// Room for the header, then the entities.
    bytes: Vec<u8>,
    /// Of the body's first `hashed_bytes`.
    crc: crc32fast::Hasher,
    hashed_bytes: usize,
    written: u32,
    void: Vec<u32>,
    /// The size of the last checkpoint. Reserving it spares a copy on growing.
    expected_bytes: usize,
}

impl Writer {
    /// Adds an encoded entity, and gives its index.
    pub(super) fn add(&mut self, entity: &[u8]) -> u32 {
        self.start();
        append(&entity.len(), &mut self.bytes);
        self.bytes.extend_from_slice(entity);
        self.written += 1;
        self.written - 1
    }

    fn start(&mut self) {
        if self.bytes.is_empty() {
            self.bytes.reserve(self.expected_bytes + self.expected_bytes / 4);
            self.bytes.resize(HEADER_BYTES, 0);
        }
    }

    /// Takes back an entity that has changed since it was added.
    pub(super) fn void(&mut self, index: u32) {
        self.void.push(index);
    }

    /// Brings the checksum up to date, while the latest bytes are in cache.
    pub(super) fn hash(&mut self) {
        let unhashed = self.bytes.get(HEADER_BYTES + self.hashed_bytes..).unwrap_or_default();
        self.crc.update(unhashed);
        self.hashed_bytes += unhashed.len();
    }

    /// Ends the checkpoint and starts the next. One with void entities needs version 2.
    pub(super) fn finish(
        &mut self,
        version: u16,
        head: &CheckpointHead,
        tail: &CheckpointTail,
    ) -> Checkpoint {
        self.start();
        if version == 1 && self.void.is_empty() {
            let entities = self.bytes.split_off(HEADER_BYTES);
            append(&(head, self.written), &mut self.bytes);
            self.bytes.extend_from_slice(&entities);
            append(tail, &mut self.bytes);
            CHECKPOINT.seal(1, crc32fast::hash(&self.bytes[HEADER_BYTES..]), &mut self.bytes);
        } else {
            append(&(0u8, &self.void, head, tail), &mut self.bytes);
            self.hash();
            CHECKPOINT.seal(2, self.crc.clone().finalize(), &mut self.bytes);
        }
        let next = Self { expected_bytes: self.bytes.len(), ..Self::default() };
        let Self { bytes, written, void, .. } = std::mem::replace(self, next);
        let entities = written as usize - void.len();
        Checkpoint { cell: CellId(head.cell), number: head.number, entities, bytes }
    }
}

/// A checkpoint of any version, read and checked.
#[derive(Debug)]
pub(super) struct Contents {
    pub(super) head: CheckpointHead,
    pub(super) owned: Vec<EncodedEntity>,
    pub(super) tail: CheckpointTail,
}

impl Contents {
    /// Every cell whose checkpoint still mattered when this one was made.
    pub(super) fn named_cells(&self) -> impl Iterator<Item = u32> {
        self.head.cells.iter().chain(&self.head.cluster.dead).copied()
    }

    pub(super) fn read(bytes: &[u8]) -> Result<Self> {
        let contents = match CHECKPOINT.open(bytes)? {
            (1, _) => {
                CHECKPOINT.decode(bytes).map(|(head, owned, tail)| Self { head, owned, tail })
            }
            (_, body) => Self::read_version_2(body),
        }?;
        check_counters(CHECKPOINT, &[contents.head.clock.epoch, contents.head.clock.era])?;
        let sent = contents.tail.sent.iter().map(|(_, saved)| saved);
        for saved in contents.owned.iter().chain(sent) {
            saved.open(CHECKPOINT)?;
            saved.feature(CHECKPOINT)?;
        }
        Ok(contents)
    }

    fn read_version_2(mut body: &[u8]) -> Result<Self> {
        let mut entities = Vec::new();
        loop {
            let entity: &[u8];
            (entity, body) = CHECKPOINT.take(body)?;
            if entity.is_empty() {
                break;
            }
            entities.push(Some(entity));
        }
        let (void, head, tail): (Vec<usize>, _, _) = CHECKPOINT.read(body)?;
        for index in void {
            let voided = entities.get_mut(index).and_then(Option::take);
            voided.ok_or_else(|| CHECKPOINT.corrupt("it voids an entity that it does not hold"))?;
        }
        let owned = entities.into_iter().flatten().map(|bytes| EncodedEntity(bytes.to_vec()));
        Ok(Self { head, owned: owned.collect(), tail })
    }
}
