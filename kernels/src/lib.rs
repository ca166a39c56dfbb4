//! SIMD functions over slices: the inner loops of worldcell.
//!
//! Every kernel is written on [`wide`] and has a naive twin that it equals bit for bit. The hot
//! ones also have an AVX2 form, which a [`Simd`] value picks at run time. To keep the forms equal,
//! none uses a fused multiply-add, an approximate reciprocal or a float sum in lane order.
//!
//! This crate is an implementation detail of `worldcell`, and its API may change in any release.

mod chunk_limit;
mod simd;

pub use chunk_limit::{ChunkBox, chunk_limits, chunk_limits_naive};
pub use simd::Simd;
