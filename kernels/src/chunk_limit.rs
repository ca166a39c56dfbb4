//! The chunk limit scan: how far a loaded box of chunks can grow before it meets a missing one.

use wide::i32x8;

const LANES: usize = 8;

/// A box of chunks. The lower edges are inside it, and the upper edges are not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChunkBox {
    /// The first column.
    pub min_x: i32,
    /// The first row.
    pub min_y: i32,
    /// One past the last column.
    pub max_x: i32,
    /// One past the last row.
    pub max_y: i32,
}

/// Pulls in the edges of `limits` until it holds none of the missing chunks at `xs` and `ys`.
///
/// Each chunk limits one edge: that of `core` which it lies farthest beyond, x before y and lower
/// before upper on a tie. So if `core` is within `limits` and none of its own chunks is missing,
/// it is within the result. The result of one call can be the `limits` of the next, in any order.
///
/// Arithmetic wraps, and the longer slice's excess is ignored.
pub fn chunk_limits(xs: &[i32], ys: &[i32], core: ChunkBox, limits: ChunkBox) -> ChunkBox {
    let len = xs.len().min(ys.len());
    let (x_blocks, x_tail) = xs[..len].as_chunks::<LANES>();
    let (y_blocks, y_tail) = ys[..len].as_chunks::<LANES>();
    let splat = i32x8::splat;
    let (mut min_x, mut min_y) = (splat(limits.min_x), splat(limits.min_y));
    let (mut max_x, mut max_y) = (splat(limits.max_x), splat(limits.max_y));

    for (&x, &y) in x_blocks.iter().zip(y_blocks) {
        let (x, y) = (i32x8::from_array(x), i32x8::from_array(y));
        let (next_x, next_y) = (x + splat(1), y + splat(1));
        let (west, east) = (splat(core.min_x) - x, next_x - splat(core.max_x));
        let (south, north) = (splat(core.min_y) - y, next_y - splat(core.max_y));
        let on_y = south.max(north).simd_gt(west.max(east));
        let upper = on_y.select(north.simd_gt(south), east.simd_gt(west));
        min_x = (!on_y & !upper).select(min_x.max(next_x), min_x);
        max_x = (!on_y & upper).select(max_x.min(x), max_x);
        min_y = (on_y & !upper).select(min_y.max(next_y), min_y);
        max_y = (on_y & upper).select(max_y.min(y), max_y);
    }

    let limits = ChunkBox {
        min_x: min_x.reduce_max(),
        min_y: min_y.reduce_max(),
        max_x: max_x.reduce_min(),
        max_y: max_y.reduce_min(),
    };
    chunk_limits_naive(x_tail, y_tail, core, limits)
}

/// The scalar twin of [`chunk_limits`].
pub fn chunk_limits_naive(
    xs: &[i32],
    ys: &[i32],
    core: ChunkBox,
    mut limits: ChunkBox,
) -> ChunkBox {
    for (&x, &y) in xs.iter().zip(ys) {
        let (next_x, next_y) = (x.wrapping_add(1), y.wrapping_add(1));
        let (west, east) = (core.min_x.wrapping_sub(x), next_x.wrapping_sub(core.max_x));
        let (south, north) = (core.min_y.wrapping_sub(y), next_y.wrapping_sub(core.max_y));
        let farthest = west.max(east).max(south).max(north);
        if west == farthest {
            limits.min_x = limits.min_x.max(next_x);
        } else if east == farthest {
            limits.max_x = limits.max_x.min(x);
        } else if south == farthest {
            limits.min_y = limits.min_y.max(next_y);
        } else {
            limits.max_y = limits.max_y.min(y);
        }
    }
    limits
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    const fn square(radius: i32) -> ChunkBox {
        ChunkBox { min_x: -radius, min_y: -radius, max_x: radius, max_y: radius }
    }

    #[test]
    fn equals_its_twin_at_every_length() {
        let mut rng = Pcg64::seed_from_u64(1);
        for len in 0..=515 {
            for reach in [6, 5000, i32::MAX] {
                let mut column =
                    || (0..len).map(|_| rng.random_range(!reach..=reach)).collect::<Vec<_>>();
                let (xs, ys) = (column(), column());
                let core = square(rng.random_range(0..=reach / 2));
                assert_eq!(
                    chunk_limits(&xs, &ys, core, square(reach)),
                    chunk_limits_naive(&xs, &ys, core, square(reach)),
                    "{len} chunks within {reach}"
                );
            }
        }
    }

    #[test]
    fn each_missing_chunk_limits_the_edge_it_lies_farthest_beyond() {
        let xs = [-5, 7, 3, 0, 9, -9, 9, -9];
        let ys = [0, 3, -6, 4, 9, 9, -9, -9];
        let expected = ChunkBox { min_x: -4, min_y: -5, max_x: 7, max_y: 4 };
        assert_eq!(chunk_limits(&xs, &ys, square(2), square(10)), expected);
    }
}
