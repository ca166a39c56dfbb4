//! The distance from a lens to every seat of some blocks, and which seats it sees.

use bytemuck::{Pod, Zeroable, cast, cast_mut, cast_slice_mut};

use crate::buffer::Buffer;
use crate::lanes::{LANES, PAGE_LANES, prefetch_line, set_blocks};
use crate::layout::{Block, Conditions, EARLY_LINES, Page};
use crate::lens::Lens;
use crate::simd::{Simd, dispatch};
use crate::vector::{Vector, append};

/// The entities, by block.
#[derive(Clone, Copy, Debug)]
pub struct Scene<'a> {
    /// Their positions.
    pub blocks: &'a [Block],
    /// Without these, all are at the lens's height and in its layers, and a cone is ignored.
    pub conditions: Option<&'a [Conditions]>,
    /// Without this, all are in the lens's layers.
    pub has_layers: bool,
    /// Pages whose early lines are fetched meanwhile.
    pub upcoming: &'a [Box<Page>],
}

/// What a lens sees of one page's lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Reach {
    /// Those that may enter.
    pub enter: u64,
    /// Those that may stay.
    pub stay: u64,
}

/// For each page of `blocks`, writes the squared distance of every lane, and the lanes in reach.
pub fn measure(
    simd: Simd,
    lens: &Lens,
    scene: Scene,
    blocks: &[[u32; LANES]],
    distances: &mut [[f32; PAGE_LANES]],
    reaches: &mut [Reach],
) {
    let pages = blocks.iter().zip(distances).zip(reaches).enumerate();
    let fetch = |number: usize| {
        if let Some(page) = scene.upcoming.get(number) {
            (0..EARLY_LINES).for_each(|line| prefetch_line::<Page>(&**page, line));
        }
    };
    match scene.conditions {
        None => dispatch!(simd, V => for (number, ((blocks, distances), reach)) in pages {
            fetch(number);
            measure_page::<V>(lens, Scene { conditions: None, ..scene }, blocks, distances, reach);
        }),
        Some(all) => dispatch!(simd, V => for (number, ((blocks, distances), reach)) in pages {
            fetch(number);
            measure_page::<V>(lens, Scene { conditions: Some(all), ..scene }, blocks, distances, reach);
        }),
    }
}

#[inline(always)]
fn measure_page<V: Vector>(
    &Lens { at, height_scale, radius, hysteresis, layers, ref cone }: &Lens,
    Scene { blocks: positions, conditions, has_layers, .. }: Scene,
    blocks: &[u32; LANES],
    distances: &mut [f32; PAGE_LANES],
    page: &mut Reach,
) {
    // A byte is stored with one instruction, and shifted into a word with two.
    let [enters, stays]: &mut [[u8; LANES]; 2] = cast_mut(page);
    for (place, (&block, distances)) in
        blocks.iter().zip(distances.as_chunks_mut::<LANES>().0).enumerate()
    {
        let Block { xs, ys } = &positions[block as usize];
        let (dx, dy) = (V::load(*xs) - V::splat(at[0]), V::load(*ys) - V::splat(at[1]));
        let (mut squared, mut reach) = (dx * dx + dy * dy, V::splat(radius));
        let (mut enter, mut stay) = (V::splat_int(-1), V::splat_int(-1));
        if let Some(conditions) = conditions {
            let Conditions { zs, appeals, ranges, layers: any, required_layers: all } =
                &conditions[block as usize];
            if has_layers {
                let zero = V::splat_int(0);
                let has_none = V::equal(cast::<_, V::I>(*any) & V::splat_int(layers as i32), zero);
                let has_all = V::equal(cast::<_, V::I>(*all) & V::splat_int(!layers as i32), zero);
                enter = V::above(has_none, has_all);
                stay = enter;
            }
            let dz = V::load(*zs) - V::splat(at[2]);
            if let Some(cone) = cone {
                let [x, y, z] = cone.direction;
                let along = dx * V::splat(x) + dy * V::splat(y) + dz * V::splat(z);
                let length = V::sqrt(squared + dz * dz);
                enter = enter & V::at_most(V::splat(cone.cosines[0]) * length, along);
                stay = stay & V::at_most(V::splat(cone.cosines[1]) * length, along);
            }
            let dz = V::splat(height_scale) * dz;
            squared = squared + dz * dz;
            reach = V::min(reach + V::load(*appeals), V::load(*ranges));
        }
        *distances = cast(squared);
        let far = reach + V::splat(hysteresis);
        let (enter, stay) =
            (enter & V::at_most(squared, reach * reach), stay & V::at_most(squared, far * far));
        (enters[place], stays[place]) = (V::bits(enter), V::bits(stay));
    }
    *page = Reach { enter: u64::from_le(page.enter), stay: u64::from_le(page.stay) };
}

/// Lists the lanes in `masks`, in order, each with the bits of its distance, which sort as it does.
pub fn collect(
    simd: Simd,
    masks: &[u64],
    distances: &[[f32; PAGE_LANES]],
    lanes: &mut Buffer<u32>,
    keys: &mut Buffer<i32>,
) {
    lanes.clear();
    keys.clear();
    let room = masks.len() * PAGE_LANES;
    let (all_lanes, all_keys) = (cast_slice_mut(lanes.spare(room)), keys.spare(room));
    let len = dispatch!(simd, V => {
        let mut len = 0;
        for (page, (&mask, distances)) in masks.iter().zip(distances).enumerate() {
            for (place, mask) in set_blocks(mask) {
                let first = (page * PAGE_LANES + place * LANES) as i32;
                append::<V>(V::count_from(first), mask, all_lanes, len);
                len = append::<V>(cast(distances.as_chunks::<LANES>().0[place]), mask, all_keys, len);
            }
        }
        len
    });
    lanes.set_len(len);
    keys.set_len(len);
}
