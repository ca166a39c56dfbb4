//! Rectangles that are held loaded.

use super::chunks::{ChunkState, Chunks, Claim};
use super::footprint::Footprint;
use super::grid::{self, Chunk, ChunkBox};
use super::pages::Slot;
use super::queues::QueueId;
use crate::base::error::Result;
use crate::base::handle::{Slots, handle};
use crate::base::limits::MAX_REGIONS;

handle! {
    /// A rectangle that one streamer holds loaded.
    RegionId, "region"
}

#[derive(Debug, Default)]
pub(super) struct Regions {
    slots: Slots<RegionId>,
    areas: Vec<ChunkBox>,
    /// Scratch: newly held chunks, each after its squared distance from where the loads spread.
    gained: Vec<(u64, Slot)>,
}

fn distance_squared(area: ChunkBox, chunk: Chunk) -> u64 {
    let gap = |at: i32, min: i32, max: i32| u64::from(at.abs_diff(at.clamp(min, max - 1))).pow(2);
    gap(chunk.x, area.min_x, area.max_x) + gap(chunk.y, area.min_y, area.max_y)
}

impl Regions {
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn add(&mut self, chunks: &mut Chunks, area: ChunkBox) -> Result<RegionId> {
        chunks.pages.check_room(area)?;
        let region = self.slots.insert("regions", MAX_REGIONS)?;
        if region.index() == self.areas.len() {
            self.areas.push(ChunkBox::default());
        }
        self.reshape(chunks, region.index(), area);
        Ok(region)
    }

    pub(super) fn set(
        &mut self,
        chunks: &mut Chunks,
        region: RegionId,
        area: ChunkBox,
    ) -> Result<()> {
        let index = self.slots.resolve(region)?;
        if area != self.areas[index] {
            chunks.pages.check_room(area)?;
            self.reshape(chunks, index, area);
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, chunks: &mut Chunks, region: RegionId) -> Result<()> {
        let index = self.slots.remove(region)?;
        self.reshape(chunks, index, ChunkBox::default());
        Ok(())
    }

    pub(super) fn holding(&self, chunk: Chunk) -> impl Iterator<Item = RegionId> {
        self.slots.iter().filter(move |id| Footprint::from(self.areas[id.index()]).contains(chunk))
    }

    /// A region that grows loads outwards from what it had, and a new one from its centre.
    fn reshape(&mut self, chunks: &mut Chunks, index: usize, new: ChunkBox) {
        let old = std::mem::replace(&mut self.areas[index], new);
        chunks.claim(Claim::Hold, new.into(), old.into(), |slot| self.gained.push((0, slot)));
        chunks.unclaim(Claim::Hold, old.into(), new.into());

        let source = if grid::overlap(old, new) { old } else { grid::square(grid::centre(new), 0) };
        self.gained.retain_mut(|(distance, slot)| {
            *distance = distance_squared(source, chunks.pages.chunk(*slot));
            chunks.state(*slot) == ChunkState::Queued
        });
        self.gained.sort_unstable();
        for (_, slot) in self.gained.drain(..) {
            chunks.queues.push_back(QueueId::HELD, slot);
        }
    }
}
