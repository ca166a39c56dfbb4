//! The fault simulator: a game on several cells, checked while things go wrong. One seed fixes a run.
//!
//! Messages are dropped, repeated, reordered and delayed. Cells and the coordinator are cut off,
//! paused, and crashed between any two protocol steps, and the checkpoint store stalls. Then the
//! faults stop, and everything must converge.

mod audit;
mod chaos;
mod clients;
mod convergence;
mod coordinator;
mod counts;
mod events;
mod game;
mod host;
mod log;
mod machine;
mod network;
mod past_views;
mod play;
mod player;
mod promise;
mod rules;
mod scene;
mod serve;
mod setup;
mod shared;
mod space;
mod tiling;
mod turn;

pub use counts::FaultCounts;
use promise::{Breach, Checked};
pub use promise::{Promise, Violation};
use setup::{FAULTY_TICKS, LEASE_TICKS, MAX_CALM_TICKS};
pub use setup::{Feature, Features, PlantedBug};
use space::Space;

/// Runs one seed, which picks some of `features`. Checks every [`Promise`] on every tick and at the end.
///
/// # Errors
///
/// The first promise that is broken.
pub fn run_faults(
    seed: u64,
    features: Features,
    bug: Option<PlantedBug>,
) -> Result<FaultCounts, Violation> {
    let violation = |tick, Breach(promise, detail)| Violation { seed, tick, promise, detail };
    let mut space = Space::new(seed, features, bug).map_err(|breach| violation(0, breach))?;
    match run(&mut space) {
        Ok(()) => Ok(FaultCounts { ticks: space.shared.tick.into(), ..space.shared.counts }),
        Err(breach) => Err(violation(space.shared.tick, breach)),
    }
}

fn run(space: &mut Space) -> Checked {
    while !space.shared.is_calm() {
        space.inject_fault()?;
        space.tick()?;
    }
    space.stop_faults();
    // Being right for longer than a lease shows that no timer was about to spoil it.
    let mut right_since = space.shared.tick;
    while space.shared.tick < right_since + 2 * LEASE_TICKS {
        space.keep_a_cell()?;
        space.tick()?;
        match convergence::check(space) {
            Err(breach) if space.shared.tick > FAULTY_TICKS + MAX_CALM_TICKS => return Err(breach),
            Err(_) => right_since = space.shared.tick,
            Ok(()) => {}
        }
    }
    space.shared.counts.lost_unnamed = space.shared.audit.close(&space.hosts)?;
    Ok(())
}
