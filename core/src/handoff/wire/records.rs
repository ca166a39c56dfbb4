//! Checks and small operations on the frozen records.

use super::v1::{Clock, Demand, EncodedEntity, GhostState, Interests, SavedEntity, Stamp};
use super::v2::NEEDS;
use crate::base::check;
use crate::base::error::Result;
use crate::base::format::{Format, append};
use crate::base::geometry::Rect;

/// No honest counter gets here, so counters that were checked against it cannot overflow.
pub(crate) const COUNTER_LIMIT: u64 = 1 << 62;

#[inline]
pub(crate) fn check_counters(format: Format, counters: &[u64]) -> Result<()> {
    if counters.iter().any(|&counter| counter >= COUNTER_LIMIT) {
        return Err(format.corrupt("a counter is impossibly high"));
    }
    Ok(())
}

impl Clock {
    pub(crate) fn catch_up(&mut self, other: Self) {
        self.epoch = self.epoch.max(other.epoch);
        self.era = self.era.max(other.era);
    }

    pub(crate) fn next_epoch(&mut self) -> u64 {
        self.epoch += 1;
        self.epoch
    }
}

impl Stamp {
    pub(crate) fn new(born: u64) -> Self {
        Self { born, version: 0, changed_at: 0 }
    }

    /// Whether a client that holds one of the two states needs no update to hold the other.
    pub(crate) fn looks_like(self, other: Self) -> bool {
        (self.born, self.changed_at) == (other.born, other.changed_at)
    }
}

impl GhostState<'_> {
    pub(crate) fn check(&self, format: Format) -> Result<()> {
        check_counters(format, &[self.epoch, self.stamp.version, self.payload_version])?;
        check::position(self.x, self.y).map_err(|error| format.corrupt(error))
    }
}

impl Default for Demand {
    fn default() -> Self {
        Self { strays: Rect::NOWHERE, interests: Interests::default() }
    }
}

impl SavedEntity<'_> {
    /// Replaces `bytes`. `feature` names something of the entity's that version 1 cannot hold.
    pub(crate) fn encode(&self, feature: Option<&str>, bytes: &mut Vec<u8>) {
        bytes.clear();
        append(self, bytes);
        feature.inspect(|feature| NEEDS.append(feature, bytes));
    }
}

impl EncodedEntity {
    pub(crate) fn open(&self, format: Format) -> Result<SavedEntity<'_>> {
        let saved: SavedEntity = format.read(&self.0)?;
        saved.state.check(format)?;
        Ok(saved)
    }

    /// The feature that keeps the entity out of a version 1 cell.
    pub(crate) fn feature(&self, format: Format) -> Result<Option<&str>> {
        format.read_extended::<SavedEntity>(&self.0, &[])?.1.get(NEEDS)
    }

    /// A copy that is restored in this epoch. It keeps extensions that this release does not know.
    pub(crate) fn restored(&self, epoch: u64, format: Format) -> Result<Self> {
        let (mut saved, extensions) = format.take::<SavedEntity>(&self.0)?;
        (saved.state.epoch, saved.state.stamp) = (epoch, Stamp::new(epoch));
        let mut bytes = Vec::new();
        append(&saved, &mut bytes);
        bytes.extend_from_slice(extensions);
        Ok(Self(bytes))
    }
}
