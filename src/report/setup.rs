//! The settings that the page shows and the summary leaves out.

use serde::Serialize;

use crate::json::{Short, corners};
use crate::session::Session;

#[derive(Serialize)]
pub(super) struct Setup {
    version: &'static str,
    /// As text, since a script would round a large one.
    seed: String,
    bounds: [Short; 4],
    curve: [Short; 2],
    window: Short,
    /// The opening angle and range of the cone that witnesses have unless their group has its own.
    cone: Option<[Short; 2]>,
    height_scale: Short,
    update_bytes: [u32; 2],
    enter_bytes: u32,
    leave_bytes: u32,
    balance_every: u64,
    holds_cells: bool,
    /// Whether the rate of unloads was set, and so does not follow the backlog.
    limits_unloads: bool,
}

impl Setup {
    pub(super) fn new(Session { settings, .. }: &Session) -> Self {
        let (scenario, interest) = (&settings.scenario, &settings.scenario.interest);
        Self {
            version: env!("CARGO_PKG_VERSION"),
            seed: scenario.seed.to_string(),
            bounds: corners(settings.bounds),
            curve: interest.curve.map(Short),
            window: Short(interest.window),
            cone: interest.cone.map(|cone| cone.map(Short)),
            height_scale: Short(interest.height_scale),
            update_bytes: [interest.update_bytes.low, interest.update_bytes.high],
            enter_bytes: interest.enter_bytes,
            leave_bytes: interest.leave_bytes,
            balance_every: scenario.cells.balance_every,
            holds_cells: scenario.cells.hold,
            limits_unloads: scenario.streaming.as_ref().is_some_and(|it| it.max_unloads.is_some()),
        }
    }
}
