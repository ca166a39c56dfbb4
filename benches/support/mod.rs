//! What the benchmarks share.

#![allow(dead_code, unreachable_pub, reason = "each benchmark uses its own part of this module")]

pub mod agreement;
pub mod conventional;
pub mod engine;
pub mod entities;
pub mod game;
pub mod game_entities;
pub mod hash_grid;
pub mod options;
pub mod outbox;
pub mod policy;
pub mod race;
pub mod shortlist;
pub mod sight;

use std::time::Duration;

use criterion::Criterion;

/// mimalloc, counting the bytes that are asked of it.
#[global_allocator]
static ALLOCATOR: cap::Cap<mimalloc::MiMalloc> = cap::Cap::new(mimalloc::MiMalloc, usize::MAX);

/// The heap memory that `value` owns, spare capacity included.
pub fn bytes_freed_by_dropping<T>(value: T) -> usize {
    let before = ALLOCATOR.allocated();
    drop(value);
    before - ALLOCATOR.allocated()
}

/// A quarter of criterion's usual times, which its flags can still override.
pub fn brief_criterion() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(750))
        .measurement_time(Duration::from_millis(1250))
}
