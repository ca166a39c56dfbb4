//! Finding the blocks that a witness may see into and does not have yet.

use bytemuck::{cast, cast_slice_mut};

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::layout::{Bounds, Boxes};
use crate::lens::Lens;
use crate::simd::{Simd, dispatch};
use crate::vector::{Appender, Vector};

/// Where a few witnesses are and how far they see, so that one walk of the index serves them all.
#[derive(Clone, Copy, Debug)]
pub struct Lookouts {
    xs: [f32; Self::MOST],
    ys: [f32; Self::MOST],
    radii: [f32; Self::MOST],
    all: u32,
}

impl Lookouts {
    /// The most that there can be.
    pub const MOST: usize = 4 * LANES;

    /// Takes each one's position and radius.
    #[inline]
    pub fn new(lookouts: impl Iterator<Item = ([f32; 3], f32)>) -> Self {
        let mut new = Self { xs: [0.0; _], ys: [0.0; _], radii: [0.0; _], all: 0 };
        for (at, ([x, y, _], radius)) in (0..Self::MOST).zip(lookouts) {
            (new.xs[at], new.ys[at], new.radii[at], new.all) = (x, y, radius, new.all | 1 << at);
        }
        new
    }

    /// One bit for each that may see into a box.
    #[inline(always)]
    fn reaching<V: Vector>(&self, &Bounds { min, max, appeal, range }: &Bounds) -> u32 {
        let mut masks = [V::splat_int(0); Self::MOST / LANES];
        for (at, mask) in masks.iter_mut().enumerate() {
            let (x, y) = (V::load(self.xs.as_chunks().0[at]), V::load(self.ys.as_chunks().0[at]));
            let dx = x - V::min(V::max(x, V::splat(min[0])), V::splat(max[0]));
            let dy = y - V::min(V::max(y, V::splat(min[1])), V::splat(max[1]));
            let reach = V::load(self.radii.as_chunks().0[at]) + V::splat(appeal);
            let reach = V::min(reach, V::splat(range));
            *mask = V::at_most(dx * dx + dy * dy, reach * reach);
        }
        V::bits_of_four(masks) & self.all
    }
}

/// Walks a tree breadth first, so that its cache misses overlap. Each item of `queue` goes to
/// `visit` with the lookouts that may see into its box, and `visit` may add to the queue.
#[inline]
pub fn descend<'a>(
    simd: Simd,
    lookouts: &Lookouts,
    queue: &mut Buffer<u32>,
    bounds: impl Fn(u32) -> &'a Bounds,
    mut visit: impl FnMut(u32, u32, &mut Buffer<u32>),
) {
    dispatch!(simd, V => {
        let (lookouts, mut at) = (*lookouts, 0);
        while let Some(&item) = queue.get(at) {
            visit(item, lookouts.reaching::<V>(bounds(item)), queue);
            at += 1;
        }
    })
}

/// The clusters near some lookouts. Cluster `n` is blocks `8n` to `8n + 7`.
#[derive(Clone, Debug, Default)]
pub struct Nearby {
    clusters: Buffer<i32>,
    /// For each cluster, the lookouts that may see into it.
    lookouts: Buffer<i32>,
    in_reach: Buffer<i32>,
}

impl Nearby {
    /// Makes room for this many clusters.
    pub fn reserve(&mut self, clusters: usize) {
        self.clusters.reserve(clusters);
        self.lookouts.reserve(clusters);
        self.in_reach.reserve(clusters + LANES);
    }

    /// Empties it.
    #[inline]
    pub fn clear(&mut self) {
        self.clusters.clear();
        self.lookouts.clear();
    }

    /// Adds a cluster, with a bit for each lookout that may see into it.
    #[inline]
    pub fn push(&mut self, cluster: u32, lookouts: u32) {
        self.clusters.push(cluster as i32);
        self.lookouts.push(lookouts as i32);
    }
}

/// Appends to `found` each block near a lookout that is within its lens's reach plus `margin`,
/// unless its mark is at least `first_mark`. `boxes` and `marks` are by cluster.
#[inline]
pub fn scan(
    simd: Simd,
    (lens, margin): (&Lens, f32),
    (nearby, lookout): (&mut Nearby, usize),
    boxes: &[Boxes],
    (marks, first_mark): (&[[i32; LANES]], i32),
    found: &mut Buffer<u32>,
) {
    dispatch!(simd, V => {
            let (clusters, shift) = (nearby.in_reach.spare(nearby.clusters.len()), 31 - lookout as u32);
            let mut in_reach = Appender::new(clusters);
            for (&ids, &lookouts) in nearby.clusters.vectors(0).iter().zip(nearby.lookouts.vectors(0)) {
                in_reach.push::<V, 1>([(cast(ids), V::bits(V::shift_left(cast(lookouts), shift)))]);
            }
            let count = in_reach.len();
    let (first, marks) = (found.len(), (&marks[..boxes.len()], first_mark));
            let (clusters, blocks) = (&clusters[..count], cast_slice_mut(found.spare(count * LANES)));
            let len = match lens.cone {
                None => scan_clusters::<V>((Lens { cone: None, ..*lens }, margin), clusters, boxes, marks, blocks),
                Some(_) => scan_clusters::<V>((*lens, margin), clusters, boxes, marks, blocks),
            };
            found.set_len(first + len);
        })
}

#[inline(always)]
fn scan_clusters<V: Vector>(
    (lens, margin): (Lens, f32),
    clusters: &[i32],
    boxes: &[Boxes],
    (marks, first_mark): (&[[i32; LANES]], i32),
    found: &mut [i32],
) -> usize {
    let mut found = Appender::new(found);
    for cluster in clusters.iter().map(|&cluster| cluster as u32 as usize) {
        let is_new = V::above(V::splat_int(first_mark), cast(marks[cluster]));
        let mask = V::bits(in_reach::<V>(&lens, margin, &boxes[cluster]) & is_new);
        found.push_numbers::<V>(cluster * LANES, mask);
    }
    found.len()
}

#[inline(always)]
fn in_reach<V: Vector>(lens: &Lens, margin: f32, boxes: &Boxes) -> V::I {
    let (x, y) = (V::splat(lens.at[0]), V::splat(lens.at[1]));
    // The offset to the box's nearest point, which is infinite if it is empty.
    let dx = V::min(V::max(x, V::load(boxes.min[0])), V::load(boxes.max[0])) - x;
    let dy = V::min(V::max(y, V::load(boxes.min[1])), V::load(boxes.max[1])) - y;
    let reach = V::min(V::splat(lens.radius) + V::load(boxes.appeals), V::load(boxes.ranges));
    let reach = reach + V::splat(margin);
    let mut mask = V::at_most(dx * dx + dy * dy, reach * reach);
    if let Some(cone) = &lens.cone {
        let (west, east) = (V::load(boxes.min[0]) - x, x - V::load(boxes.max[0]));
        let (south, north) = (V::load(boxes.min[1]) - y, y - V::load(boxes.max[1]));
        for [nx, ny] in cone.fences {
            // The corner that lies farthest inside the fence.
            let along_x = V::max(V::splat(nx) * west, V::splat(-nx) * east);
            let along_y = V::max(V::splat(ny) * south, V::splat(-ny) * north);
            mask = mask & V::at_most(V::splat(0.0), along_x + along_y);
        }
    }
    mask
}
