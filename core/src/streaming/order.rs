//! The order in which the chunks around an anchor load.

use super::footprint::Footprint;
use super::grid::Chunk;

/// How urgent a load is, most urgent first. A chunk's ring is its distance in chunks, along the
/// longer axis, from the nearest anchor that wants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Band {
    /// Ring 0: an anchor stands in it.
    Immediate,
    /// Ring 1.
    High,
    /// Rings 2 to 4, and chunks that a region holds.
    Normal,
    /// Ring 5 and beyond.
    Low,
    /// Nobody wants it yet, but it lies ahead of a moving anchor.
    Prefetch,
}

impl Band {
    pub(super) fn of_ring(ring: i32) -> Self {
        match ring {
            0 => Self::Immediate,
            1 => Self::High,
            2..=4 => Self::Normal,
            _ => Self::Low,
        }
    }
}

/// A place in the order. Every anchor walks the same steps, so the smaller of two anchors' steps
/// is the more urgent load.
pub(super) type Step = u32;

/// Prefetching walks the offsets a second time, from this step on.
const PREFETCH: Step = 1 << 24;

const MIRRORS: Step = 8;

/// An offset in the first octant, standing for its up to eight mirror images.
#[derive(Clone, Copy, Debug)]
struct Offset {
    ring: i32,
    across: i32,
}

impl Offset {
    fn urgency(self) -> (Band, i32) {
        (Band::of_ring(self.ring), self.ring * self.ring + self.across * self.across)
    }

    /// `None` for an image that repeats an earlier one.
    #[inline]
    fn mirrored(self, mirror: Step, centre: Chunk) -> Option<Chunk> {
        let Self { ring, across } = self;
        let distinct = if ring == 0 {
            1
        } else if across == 0 || across == ring {
            4
        } else {
            8
        };
        let across = if mirror < 4 { across } else { -across };
        let quarter_turns = [(ring, across), (-across, ring), (-ring, -across), (across, -ring)];
        let (dx, dy) = quarter_turns[mirror as usize % 4];
        (mirror < distinct).then(|| Chunk::new(centre.x + dx, centre.y + dy))
    }
}

/// Offsets by band, and nearest first within a band.
#[derive(Debug, Default)]
pub(super) struct LoadOrder {
    /// A whole disc, so that growing it only appends and no step changes its meaning.
    offsets: Vec<Offset>,
    radius: i32,
}

impl LoadOrder {
    /// Makes the order reach the corners of a square of this radius.
    pub(super) fn cover(&mut self, radius: i32) {
        // Below 4 the disc would miss offsets of the Normal band, which cannot be appended.
        let radius = (radius.max(4) as u32).next_power_of_two() as i32;
        if radius <= self.radius {
            return;
        }
        self.radius = radius;
        self.offsets = (0..2 * radius)
            .flat_map(|ring| (0..=ring).map(move |across| Offset { ring, across }))
            .filter(|offset| offset.urgency().1 <= 2 * radius * radius)
            .collect();
        self.offsets.sort_unstable_by_key(|offset| (offset.urgency(), offset.ring));
    }

    pub(super) fn band(&self, step: Step) -> Band {
        match step {
            PREFETCH.. => Band::Prefetch,
            _ => Band::of_ring(self.offsets[(step / MIRRORS) as usize].ring),
        }
    }

    /// Walks one anchor's chunks from a step on, until `pick` takes one.
    #[inline]
    pub(super) fn find<T>(
        &self,
        from: Step,
        walk: Walk,
        pick: impl Fn(Chunk) -> Option<T>,
    ) -> Option<(Step, T)> {
        let Walk { centre, wanted_radius, steps_ahead, reach } = walk;
        if from < PREFETCH
            && let Some(found) = self.find_in_rings(from, centre, 0, wanted_radius, &pick)
        {
            return Some(found);
        }
        if steps_ahead == 0 {
            return None;
        }
        let pick = |chunk| if reach.contains(chunk) { pick(chunk) } else { None };
        let (inner, outer) = (wanted_radius + 1, wanted_radius + steps_ahead);
        let (step, picked) =
            self.find_in_rings(from.saturating_sub(PREFETCH), centre, inner, outer, pick)?;
        Some((PREFETCH + step, picked))
    }

    #[inline]
    fn find_in_rings<T>(
        &self,
        from: Step,
        centre: Chunk,
        inner: i32,
        outer: i32,
        pick: impl Fn(Chunk) -> Option<T>,
    ) -> Option<(Step, T)> {
        let corner = Offset { ring: outer, across: outer }.urgency();
        let first = from / MIRRORS;
        (first..)
            .zip(&self.offsets[first as usize..])
            .take_while(|(_, offset)| offset.urgency() <= corner)
            .filter(|(_, offset)| (inner..=outer).contains(&offset.ring))
            .find_map(|(index, offset)| {
                (from.max(index * MIRRORS)..(index + 1) * MIRRORS)
                    .find_map(|step| Some((step, pick(offset.mirrored(step % MIRRORS, centre)?)?)))
            })
    }
}

/// The chunks that one anchor wants or prefetches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Walk {
    pub(super) centre: Chunk,
    pub(super) wanted_radius: i32,
    pub(super) steps_ahead: i32,
    pub(super) reach: Footprint,
}
