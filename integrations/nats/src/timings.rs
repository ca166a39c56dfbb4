//! How long to wait for a server, given the cells' lease.
//!
//! A cell is declared dead after a lease and a quarter of silence. To outlive a frozen server, it
//! must notice (three pings), perhaps try that server once more under another name (a handshake),
//! and send a heartbeat through the next one, all within that time.

use std::time::Duration;

/// That of `handoff::Config`, assumed until a node brings its own.
pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(3);
pub(crate) const MIN_TAKEOVER: Duration = Duration::from_millis(10);
pub(crate) const MAX_TAKEOVER: Duration = Duration::from_secs(3600);
/// How long start-up calls go on trying. JetStream takes up to 9 s to elect a leader.
pub(crate) const START_PATIENCE: Duration = Duration::from_secs(20);
/// How long dropping something waits for its last messages to leave.
pub(crate) const PARTING_TIMEOUT: Duration = Duration::from_secs(2);

/// The client gives up on a server that is silent for three of these.
pub(crate) fn ping_interval(lease: Duration) -> Duration {
    (lease / 10).clamp(Duration::from_millis(20), Duration::from_secs(5))
}

pub(crate) fn handshake_timeout(lease: Duration) -> Duration {
    (lease / 3).clamp(Duration::from_millis(100), Duration::from_secs(5))
}

/// A request to a frozen JetStream leader is never answered. No lease rests on this one.
pub(crate) fn request_timeout(lease: Duration) -> Duration {
    lease.clamp(Duration::from_secs(3), Duration::from_secs(10))
}

/// A standby takes over before any cell's lease runs out.
pub(crate) fn takeover(lease: Duration) -> Duration {
    (lease / 2).clamp(MIN_TAKEOVER, MAX_TAKEOVER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frozen_server_is_left_well_within_the_lease() {
        assert_eq!(worldcell::handoff::Config::default().lease_time(), DEFAULT_LEASE);
        for lease in [250, 1000, 3000, 20_000, 3_600_000].map(Duration::from_millis) {
            assert!(3 * ping_interval(lease) + handshake_timeout(lease) <= lease * 3 / 4);
        }
    }
}
