//! One direction of a link.

use std::collections::VecDeque;

/// Things that arrive in the order they were sent.
#[derive(Debug)]
pub(super) struct Wire<T>(VecDeque<(u64, T)>);

impl<T> Wire<T> {
    pub(super) fn send(&mut self, item: T, arrival_tick: u64) {
        self.0.push_back((arrival_tick, item));
    }

    pub(super) fn receive(&mut self, tick: u64) -> Option<T> {
        self.0.pop_front_if(|(arrival_tick, _)| *arrival_tick <= tick).map(|(_, item)| item)
    }
}

impl<T> Default for Wire<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}
