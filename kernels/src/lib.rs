//! SIMD functions over slices: the inner loops of worldcell.
//!
//! Each kernel has one body, written over a small vector trait with [`wide`] behind it for SSE2 and
//! NEON and intrinsics for AVX2. A [`Simd`] value picks between them at run time. Each also has a
//! naive twin that it equals bit for bit, so none uses a fused multiply-add, an approximate
//! reciprocal or a float sum in lane order.
//!
//! This crate is an implementation detail of `worldcell`, and its API may change in any release.

#![allow(clippy::assign_op_pattern, reason = "the vector trait has no assigning operators")]

mod buffer;
mod chunk_limit;
mod detail;
mod due;
mod entity_limit;
mod lanes;
mod layout;
mod lens;
mod measure;
mod mirror;
mod prefetch;
mod scan;
mod select;
mod simd;
mod small_sort;
mod sparse_mask;
mod vector;

pub use buffer::Buffer;
pub use chunk_limit::{ChunkBox, chunk_limits, chunk_limits_naive};
pub use detail::{Bands, LEVEL_BITS, crossed_bands};
pub use due::{
    Backlog, CurveColumns, CurveRow, Curves, Due, NEVER, due, longest_queued, lower_due,
};
pub use entity_limit::{LOAD_PER_UNIT, LoadBin, LoadColumns, LoadGrid, bin_loads, bin_loads_naive};
pub use lanes::{LANES, PAGE_LANES, matching, set_bits, set_blocks, transpose};
pub use layout::{Block, Bounds, Boxes, Conditions, Heights, Page};
pub use lens::{Cone, Lens};
pub use measure::{Depth, Scene, collect, measure};
pub use mirror::{ErrorRank, Mirror, MirrorBlock, MirrorPage, Tolerances, rank_by_error};
pub use prefetch::{prefetch, prefetch_slice};
pub use scan::{Lookouts, Nearby, descend, scan};
pub use select::{Quota, Selection, Selector, count_below};
pub use simd::Simd;
pub use sparse_mask::SparseMask;
