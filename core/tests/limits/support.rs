use std::fmt::Debug;
use std::time::Duration;

use worldcell::partition::{self, Map};
use worldcell::*;

/// Room for an error's text, and for nothing that grows with the refused value.
const REFUSAL_BYTES: u64 = 4096;

/// The call must fail with a message that names `cause`, having allocated next to nothing.
#[track_caller]
pub(crate) fn refused<T: Debug>(cause: &str, call: impl FnOnce() -> Result<T>) {
    let (result, bytes) = with_peak_bytes(call);
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
    assert!(bytes <= REFUSAL_BYTES, "{message:?} took {bytes} bytes");
}

/// The most that `work` held at once, on this thread.
pub(crate) fn with_peak_bytes<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let mut result = None;
    let bytes = allocation_counter::measure(|| result = Some(work())).bytes_max;
    (result.unwrap(), bytes)
}

pub(crate) fn world() -> World {
    World::new(Config::new()).unwrap()
}

pub(crate) fn spawn(world: &mut World, x: f32) -> EntityId {
    world.spawn(Entity::at(x, 0.0)).unwrap()
}

pub(crate) fn tick(world: &mut World) -> TickStats {
    let mut output = TickOutput::new();
    world.tick(Duration::ZERO, &mut output).unwrap();
    *output.stats()
}

pub(crate) fn map(cells: usize) -> Result<Map> {
    Map::new(SpaceId(0), Rect::new(-1e3, -1e3, 1e3, 1e3), cells)
}

pub(crate) fn protocol() -> handoff::Config {
    handoff::Config::new(partition::Config::new().ghost_distance(150.0))
}
