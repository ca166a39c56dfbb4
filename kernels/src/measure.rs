//! The distance from a lens to every seat of some blocks, and which seats it sees.

use bytemuck::{cast, cast_slice_mut};

use crate::buffer::Buffer;
use crate::lanes::{LANES, PAGE_LANES};
use crate::layout::{Block, Conditions, Heights};
use crate::lens::Lens;
use crate::simd::{Simd, dispatch};
use crate::sparse_mask::SparseMask;
use crate::vector::{Appender, Vector};

/// The entities, by block.
#[derive(Clone, Copy, Debug)]
pub struct Scene<'a> {
    /// Their places on the ground.
    pub blocks: &'a [Block],
    /// Without this, all are at the lens's height and in its layers, and a cone is ignored.
    pub depth: Option<Depth<'a>>,
}

/// What a [`Scene`] has besides places on the ground.
#[derive(Clone, Copy, Debug)]
pub struct Depth<'a> {
    /// By block.
    pub heights: &'a [Heights],
    /// By block, its place in `conditions`. Blocks that are alike share one, which stays in cache.
    pub conditions_of: &'a [u32],
    /// The conditions.
    pub conditions: &'a [Conditions],
    /// Without this, all are in the lens's layers.
    pub has_layers: bool,
}

/// For each page of `blocks`, writes the squared distance of every lane, and the lanes that the
/// lens sees. The hysteresis applies to those in `seen`.
#[inline]
pub fn measure(
    simd: Simd,
    (lens, scene): (&Lens, &Scene),
    (blocks, seen): (&[[u32; LANES]], &[u64]),
    distances: &mut [[f32; PAGE_LANES]],
    sees: &mut [u64],
) {
    // The commonest cases are compiled apart, without the branches that they never take.
    macro_rules! measure_with {
        ($lens:expr, $depth:expr) => {
            dispatch!(simd, V => {
                let (lens, scene) = ($lens, Scene { depth: $depth, ..*scene });
                for (((blocks, seen), distances), sees) in blocks.iter().zip(seen).zip(distances).zip(sees) {
                    let [enter, stay] = measure_page::<V>(&lens, scene, blocks, distances);
                    *sees = enter | stay & seen;
                }
            })
        };
    }
    match &scene.depth {
        None => measure_with!(*lens, None),
        Some(depth) if !depth.has_layers && lens.cone.is_none() => {
            measure_with!(Lens { cone: None, ..*lens }, Some(Depth { has_layers: false, ..*depth }))
        }
        Some(depth) => measure_with!(*lens, Some(*depth)),
    }
}

/// Returns the lanes that may enter, and those that may stay.
#[inline(always)]
fn measure_page<V: Vector>(
    &Lens { at, height_scale, radius, hysteresis, layers, ref cone }: &Lens,
    Scene { blocks: positions, depth }: Scene,
    blocks: &[u32; LANES],
    distances: &mut [f32; PAGE_LANES],
) -> [u64; 2] {
    let mut masks = [0; 2];
    for half in 0..2 {
        let (mut enters, mut stays) = ([V::splat_int(-1); 4], [V::splat_int(-1); 4]);
        for (place, (enter, stay)) in (4 * half..).zip(enters.iter_mut().zip(&mut stays)) {
            let block = blocks[place] as usize;
            let Block { xs, ys } = &positions[block];
            let (dx, dy) = (V::splat(at[0]) - V::load(*xs), V::splat(at[1]) - V::load(*ys));
            let (mut squared, mut reach) = (dx * dx + dy * dy, V::splat(radius));
            if let Some(Depth { heights, conditions_of, conditions, has_layers }) = depth {
                let Conditions { appeals, ranges, layers: any, required_layers: all } =
                    &conditions[conditions_of[..positions.len()][block] as usize];
                if has_layers {
                    let zero = V::splat_int(0);
                    let has_none =
                        V::equal(cast::<_, V::I>(*any) & V::splat_int(layers as i32), zero);
                    let has_all =
                        V::equal(cast::<_, V::I>(*all) & V::splat_int(!layers as i32), zero);
                    *enter = V::above(has_none, has_all);
                    *stay = *enter;
                }
                let dz = V::splat(at[2]) - V::load(heights[..positions.len()][block].0);
                if let Some(cone) = cone {
                    let [x, y, z] = cone.direction;
                    let along = dx * V::splat(-x) + dy * V::splat(-y) + dz * V::splat(-z);
                    let length = V::sqrt(squared + dz * dz);
                    *enter = *enter & V::at_most(V::splat(cone.cosines[0]) * length, along);
                    *stay = *stay & V::at_most(V::splat(cone.cosines[1]) * length, along);
                }
                let dz = V::splat(height_scale) * dz;
                squared = squared + dz * dz;
                reach = V::min(reach + V::load(*appeals), V::load(*ranges));
            }
            distances.as_chunks_mut::<LANES>().0[place] = cast(squared);
            let far = reach + V::splat(hysteresis);
            *enter = *enter & V::at_most(squared, reach * reach);
            *stay = *stay & V::at_most(squared, far * far);
        }
        masks[0] |= u64::from(V::bits_of_four(enters)) << (32 * half);
        masks[1] |= u64::from(V::bits_of_four(stays)) << (32 * half);
    }
    masks
}

/// Drains `mask` into a list of its lanes, each with the bits of its distance, which sort as it does.
#[inline]
pub fn collect(
    simd: Simd,
    mask: &mut SparseMask,
    distances: &[[f32; PAGE_LANES]],
    lanes: &mut Buffer<u32>,
    keys: &mut Buffer<i32>,
) {
    lanes.clear();
    keys.clear();
    let room = mask.pages().len() * PAGE_LANES;
    let (all_lanes, all_keys) = (cast_slice_mut(lanes.spare(room)), keys.spare(room));
    let len = dispatch!(simd, V => {
        let mut out = [Appender::new(all_lanes), Appender::new(all_keys)];
        if mask.pages().iter().map(|(_, mask)| mask.count_ones() as usize).sum::<usize>() > room / LANES {
            for &(page, mask) in mask.pages() {
                for first in (0..LANES).map(|place| place * LANES) {
                    collect_block::<V>((page, first, mask >> first), distances, &mut out);
                }
            }
        } else {
            for block in mask.drain_by::<LANES>() {
                collect_block::<V>(block, distances, &mut out);
            }
        }
        out[0].len()
    });
    lanes.set_len(len);
    keys.set_len(len);
}

#[inline(always)]
fn collect_block<V: Vector>(
    (page, first, mask): (usize, usize, u64),
    distances: &[[f32; PAGE_LANES]],
    [lanes, keys]: &mut [Appender; 2],
) {
    lanes.push_numbers::<V>(page * PAGE_LANES + first, mask as u8);
    keys.push::<V, 1>([(cast(distances[page].as_chunks::<LANES>().0[first / LANES]), mask as u8)]);
}
