//! Errors from the background, on their way to the host.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::task::lock;

const MAX_WAITING: usize = 64;
const MAX_REMEMBERED: usize = 1024;
/// A fault that lasts is reported again after this long.
const REPEAT_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(crate) struct Faults {
    waiting: Mutex<VecDeque<Error>>,
    /// The messages of recent faults, oldest first.
    recent: Mutex<VecDeque<(Instant, String)>>,
}

impl Faults {
    pub(crate) fn report(&self, fault: Error) {
        self.report_at(Instant::now(), fault);
    }

    fn report_at(&self, now: Instant, fault: Error) {
        let (mut recent, message) = (lock(&self.recent), fault.to_string());
        while recent.pop_front_if(|(at, _)| now - *at >= REPEAT_AFTER).is_some() {}
        if recent.iter().all(|(_, earlier)| *earlier != message) {
            push_within(&mut recent, (now, message), MAX_REMEMBERED);
            push_within(&mut lock(&self.waiting), fault, MAX_WAITING);
        }
    }

    pub(crate) fn poll(&self) -> Option<Error> {
        lock(&self.waiting).pop_front()
    }
}

fn push_within<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_thinned_and_unread_faults_do_not_pile_up() {
        let (faults, start) = (Faults::default(), Instant::now());
        let fault = |number: usize| Error::Refused { cause: number.to_string() };
        let drain = || Vec::from_iter(std::iter::from_fn(|| Some(faults.poll()?.to_string())));
        (0..25).for_each(|second| faults.report_at(start + Duration::from_secs(second), fault(0)));
        assert_eq!(drain().len(), 3);
        (1..=2000).for_each(|number| faults.report(fault(number)));
        let left = drain();
        assert!(left.len() == MAX_WAITING && left[MAX_WAITING - 1].ends_with(" 2000"));
    }
}
