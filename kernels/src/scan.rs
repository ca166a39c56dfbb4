//! Finding the blocks that a witness may see into and does not have yet.

use bytemuck::{cast, cast_slice_mut};

use crate::buffer::Buffer;
use crate::lanes::LANES;
use crate::layout::{Bounds, Boxes};
use crate::lens::Lens;
use crate::simd::{Simd, dispatch};
use crate::vector::{Vector, append};

/// The clusters round a few neighbouring witnesses. Cluster `n` is blocks `8n` to `8n + 7`.
#[derive(Clone, Debug, Default)]
pub struct Nearby {
    boxes: Buffer<Boxes>,
    clusters: Buffer<[u32; LANES]>,
    len: usize,
    in_reach: Buffer<i32>,
}

impl Nearby {
    /// Makes room for this many clusters.
    pub fn reserve(&mut self, clusters: usize) {
        self.boxes.reserve(clusters / LANES);
        self.clusters.reserve(clusters / LANES);
        self.in_reach.reserve(clusters + LANES);
    }

    /// Empties it.
    pub fn clear(&mut self) {
        self.boxes.clear();
        self.clusters.clear();
        self.len = 0;
    }

    /// Adds a cluster.
    #[inline]
    pub fn push(&mut self, cluster: u32, bounds: Bounds) {
        let (vector, lane) = (self.len / LANES, self.len % LANES);
        if lane == 0 {
            self.boxes.push(Boxes::default());
            self.clusters.push([0; LANES]);
        }
        self.boxes[vector].set(lane, bounds);
        self.clusters[vector][lane] = cluster;
        self.len += 1;
    }
}

/// Appends to `found` each nearby block that is within the lens's reach plus `margin`, unless its
/// mark is at least `first_mark`. `boxes` and `marks` are by cluster.
pub fn scan(
    simd: Simd,
    (lens, margin): (&Lens, f32),
    nearby: &mut Nearby,
    boxes: &[Boxes],
    (marks, first_mark): (&[[i32; LANES]], i32),
    found: &mut Buffer<u32>,
) {
    dispatch!(simd, V => {
        // A copy can stay in registers.
        let lens = &{ *lens };
        let (clusters, mut count) = (nearby.in_reach.spare(nearby.len + LANES), 0);
        for (boxes, &ids) in nearby.boxes.iter().zip(&*nearby.clusters) {
            count = append::<V>(cast(ids), V::bits(in_reach::<V>(lens, margin, boxes)), clusters, count);
        }
        let (first, mut len) = (found.len(), 0);
        let blocks = cast_slice_mut(found.spare(count * LANES));
        for &cluster in &clusters[..count] {
            let is_new = V::above(V::splat_int(first_mark), cast(marks[cluster as usize]));
            let mask = V::bits(in_reach::<V>(lens, margin, &boxes[cluster as usize]) & is_new);
            len = append::<V>(V::count_from(cluster * LANES as i32), mask, blocks, len);
        }
        found.set_len(first + len);
    })
}

#[inline(always)]
fn in_reach<V: Vector>(lens: &Lens, margin: f32, boxes: &Boxes) -> V::I {
    let (x, y, zero) = (V::splat(lens.at[0]), V::splat(lens.at[1]), V::splat(0.0));
    let (west, east) = (V::load(boxes.min[0]) - x, x - V::load(boxes.max[0]));
    let (south, north) = (V::load(boxes.min[1]) - y, y - V::load(boxes.max[1]));
    let (dx, dy) = (V::max(V::max(west, east), zero), V::max(V::max(south, north), zero));
    let reach = V::min(V::splat(lens.radius) + V::load(boxes.appeals), V::load(boxes.ranges));
    let reach = reach + V::splat(margin);
    let mut mask = V::at_most(dx * dx + dy * dy, reach * reach);
    if let Some(cone) = &lens.cone {
        for [nx, ny] in cone.fences {
            // The corner that lies farthest inside the fence.
            let along_x = V::max(V::splat(nx) * west, V::splat(-nx) * east);
            let along_y = V::max(V::splat(ny) * south, V::splat(-ny) * north);
            mask = mask & V::at_most(zero, along_x + along_y);
        }
    }
    mask
}
