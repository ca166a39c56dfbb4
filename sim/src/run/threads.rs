//! Sharing the work between two ticks among threads.

use std::panic::resume_unwind;
use std::thread;

/// Runs both, the second on a thread of its own if `in_parallel`.
pub(super) fn join<A, B: Send>(
    in_parallel: bool,
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if !in_parallel {
        return (first(), second());
    }
    thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
