//! The times at which ticks are due.

use std::time::{Duration, Instant};

/// Gives the deadlines for a node's `wait_until`, one period apart.
///
/// A process that is late does not hurry to make up the ticks that it missed.
///
/// ```
/// use std::time::Duration;
///
/// let mut pace = worldcell_nats::Pace::new(Duration::from_secs(3600));
/// let first = pace.next_deadline();
/// assert_eq!(pace.next_deadline() - first, Duration::from_secs(3600));
/// ```
#[derive(Clone, Debug)]
pub struct Pace {
    period: Duration,
    due: Instant,
}

impl Pace {
    /// The first tick is due one period from now. A period of over a day counts as a day.
    pub fn new(period: Duration) -> Self {
        Self { period: period.min(Duration::from_secs(24 * 3600)), due: Instant::now() }
    }

    /// When the next tick is due: a period after the last one, or now if that has passed.
    pub fn next_deadline(&mut self) -> Instant {
        self.due = (self.due + self.period).max(Instant::now());
        self.due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missed_ticks_are_not_made_up() {
        let mut pace = Pace::new(Duration::from_millis(1));
        std::thread::sleep(Duration::from_millis(20));
        let woken = Instant::now();
        let first = pace.next_deadline();
        assert!(first >= woken && pace.next_deadline() >= first + Duration::from_millis(1));
    }
}
