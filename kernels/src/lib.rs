//! SIMD functions over slices: the inner loops of worldcell.
//!
//! Every kernel is written on [`wide`] and has a naive twin that it equals bit for bit. The hot
//! ones also have an AVX2 form, which a [`Simd`] value picks at run time. To keep the forms equal,
//! none uses a fused multiply-add, an approximate reciprocal or a float sum in lane order.
//!
//! This crate is an implementation detail of `worldcell`, and its API may change in any release.

mod bucket;
mod buffer;
mod chunk_limit;
mod detail;
mod due;
mod entity_limit;
mod lanes;
mod layout;
mod marks;
pub mod naive;
mod scan;
mod select;
mod simd;
mod small_sort;
mod sweep;
mod threshold;

pub use bucket::{Lattice, NO_BUCKET};
pub use buffer::Buffer;
pub use chunk_limit::{ChunkBox, chunk_limits, chunk_limits_naive};
pub use detail::{Bands, detail};
pub use due::{Backlog, CurveRow, Due, NEVER, due};
pub use entity_limit::{LOAD_PER_UNIT, LoadBin, LoadColumns, LoadGrid, bin_loads, bin_loads_naive};
pub use lanes::{LANES, prefetch, prefetch_slice};
pub use layout::{Disc, INDEX_BITS, PAGE_PAIRS, Page, Record, pair};
pub use marks::Marks;
pub use scan::{Candidates, Places, count_within, scan};
pub use select::{LOWEST_KEY, Quota, Selection, Selector};
pub use simd::Simd;
pub use sweep::{Sweep, Swept, sweep};
pub use threshold::{count_below, find_between};
