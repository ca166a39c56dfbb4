//! Where parallel phases run. This is the only user of rayon.

use std::sync::Arc;

use rayon::prelude::*;

use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::limits::MAX_THREADS;

/// The threads that a world's tick runs on. Clones share them, so many worlds can use one pool.
///
/// The outputs do not depend on the choice. Rayon's global pool is never used.
#[derive(Clone, Debug, Default)]
pub struct Executor {
    pool: Option<Arc<rayon::ThreadPool>>,
}

impl Executor {
    /// Runs everything on the calling thread. This is the default.
    pub fn serial() -> Self {
        Self::default()
    }

    /// Starts a pool of this many threads; for 1, it is [`Executor::serial`].
    pub fn with_threads(threads: usize) -> Result<Self> {
        match check::count("threads", threads, MAX_THREADS)? {
            0 => Err(Error::invalid("the number of threads", 0.0, "at least 1")),
            1 => Ok(Self::serial()),
            _ => rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .thread_name(|index| format!("worldcell-{index}"))
                .build()
                .map(|pool| Self::with_pool(Arc::new(pool)))
                .map_err(|cause| {
                    Error::conflict(format!("cannot start {threads} threads: {cause}"))
                }),
        }
    }

    /// Runs on a rayon 1.x pool that the host already has.
    pub fn with_pool(pool: Arc<rayon::ThreadPool>) -> Self {
        Self { pool: Some(pool) }
    }

    /// The number of threads that work at once.
    pub fn threads(&self) -> usize {
        self.pool.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// Runs on each chunk of `size` items, with the index of its first. It is public for
    /// `worldcell-replica` alone, and may change.
    #[doc(hidden)]
    pub fn for_each_chunk<T: Send>(
        &self,
        items: &mut [T],
        size: usize,
        run: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let run = |(number, chunk): (usize, &mut [T])| run(number * size, chunk);
        match &self.pool {
            Some(pool) if items.len() > size => {
                pool.install(|| items.par_chunks_mut(size).enumerate().for_each(run));
            }
            _ => items.chunks_mut(size).enumerate().for_each(run),
        }
    }

    /// Runs on each chunk of `size` items, with an output of its own.
    pub(crate) fn for_each_batch<T: Send, O: Send>(
        &self,
        items: &mut [T],
        size: usize,
        outputs: &mut [O],
        run: impl Fn(&mut [T], &mut O) + Sync,
    ) {
        let run = |(batch, output): (&mut [T], &mut O)| run(batch, output);
        match &self.pool {
            Some(pool) if items.len() > size => {
                // Batches differ widely in cost, so any one of them may be stolen.
                pool.install(|| {
                    items.par_chunks_mut(size).zip(outputs).with_max_len(1).for_each(run)
                });
            }
            _ => items.chunks_mut(size).zip(outputs).for_each(run),
        }
    }
}
