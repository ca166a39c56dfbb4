//! What one anchor claims from where it stands.

use super::chunks::{Chunks, Claim};
use super::config::Config;
use super::footprint::{Footprint, Heading};
use super::grid::{self, Chunk, ChunkBox};
use super::order::{Band, Walk};

/// All that an anchor's claims depend on. While it stays the same, the anchor touches no chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Placement {
    pub(super) centre: Chunk,
    pub(super) wanted_radius: i32,
    pub(super) heading: Heading,
}

impl Placement {
    fn kept(self, config: &Config) -> ChunkBox {
        grid::square(self.centre, config.kept_radius(self.wanted_radius))
    }

    pub(super) fn walk(self, config: &Config) -> Walk {
        let Self { centre, wanted_radius, heading } = self;
        let steps_ahead = if heading == Heading::NONE { 0 } else { config.prefetch_radius as i32 };
        let reach = Footprint::extended(grid::square(centre, wanted_radius), heading, steps_ahead);
        Walk { centre, wanted_radius, steps_ahead, reach }
    }

    pub(super) fn bounds(self, config: &Config) -> ChunkBox {
        grid::hull(self.kept(config), self.walk(config).reach.bounds())
    }

    pub(super) fn keeps(self, config: &Config, chunk: Chunk) -> bool {
        Footprint::from(self.kept(config)).contains(chunk) || self.band(config, chunk).is_some()
    }

    /// The band that this anchor alone gives a chunk.
    pub(super) fn band(self, config: &Config, chunk: Chunk) -> Option<Band> {
        self.walk(config).reach.contains(chunk).then(|| {
            let ring = (chunk.x - self.centre.x).abs().max((chunk.y - self.centre.y).abs());
            if ring <= self.wanted_radius { Band::of_ring(ring) } else { Band::Prefetch }
        })
    }
}

fn footprints(config: &Config, placement: Option<Placement>) -> [(Claim, Footprint); 2] {
    let both = placement.map(|at| (at.kept(config).into(), at.walk(config).reach));
    let (kept, reach) = both.unwrap_or_default();
    [(Claim::Keep, kept), (Claim::Want, reach)]
}

/// A change in an anchor's claims. Each half touches only the chunks that differ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub(super) old: Option<Placement>,
    pub(super) new: Option<Placement>,
}

impl Shift {
    fn footprints(self, config: &Config) -> impl Iterator<Item = (Claim, Footprint, Footprint)> {
        let pairs = footprints(config, self.old).into_iter().zip(footprints(config, self.new));
        pairs.map(|((claim, old), (_, new))| (claim, old, new))
    }

    /// The first half. The caller has checked the room.
    pub(super) fn claim_new(self, chunks: &mut Chunks, config: &Config) {
        self.footprints(config).for_each(|(claim, old, new)| chunks.claim(claim, new, old, drop));
    }

    pub(super) fn unclaim_old(self, chunks: &mut Chunks, config: &Config) {
        self.footprints(config).for_each(|(claim, old, new)| chunks.unclaim(claim, old, new));
    }
}

/// At least as many chunks as an anchor of this radius keeps, whatever its heading.
pub(super) fn most_chunks_kept(config: &Config, wanted_radius: i32) -> usize {
    let side = 2 * config.kept_radius(wanted_radius) as usize + 1;
    side * (side + 2 * config.prefetch_radius as usize)
}
