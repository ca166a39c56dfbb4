//! Pair state: what one witness has in view, in pages drawn from pools that all witnesses share.

mod lanes;
mod link;
mod moving;
mod pool;

pub(super) use lanes::{PagePools, Pair, Pairs, split};
pub(super) use link::{FORGOTTEN_AGE, Levels, LinkPage};

pub(super) use pool::Pool;
