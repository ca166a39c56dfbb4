//! Checking that another design gives the same views as worldcell, before the two are timed.

use worldcell_sim::Scenario;

use super::engine::Engine;
use super::outbox::{Kind, Sender, Sent};
use super::race::{Contender, Runner};

/// Enough for entities to cross the hysteresis band, and so to leave.
pub const TICKS_CHECKED: u64 = 12;

/// worldcell's enters and leaves, tick by tick.
pub struct Expected<'a> {
    scenario: &'a Scenario,
    ticks: Vec<Vec<Sent>>,
}

impl<'a> Expected<'a> {
    pub fn of(scenario: &'a Scenario) -> Self {
        Self { scenario, ticks: enters_and_leaves(scenario, Engine::new).collect() }
    }

    /// Panics unless the design's enters and leaves are worldcell's on every tick. Counts them.
    pub fn check<C: Contender + Sender>(&self, name: &str, new: fn(&Scenario) -> C) -> usize {
        let ticks = enters_and_leaves(self.scenario, new).zip(&self.ticks);
        for (tick, (theirs, ours)) in ticks.enumerate() {
            let first = theirs.iter().zip(ours).find(|(theirs, ours)| theirs != ours);
            assert!(
                theirs == *ours,
                "{name} and worldcell differ on tick {tick}, first at {first:?}"
            );
        }
        self.ticks.iter().map(Vec::len).sum()
    }
}

/// Each tick's enters and leaves, sorted. Budgets and loss are lifted, as an enter that has to wait
/// depends on how ties between updates were broken, and the window is shut to spare the updates.
fn enters_and_leaves<C: Contender + Sender>(
    scenario: &Scenario,
    new: fn(&Scenario) -> C,
) -> impl Iterator<Item = Vec<Sent>> + use<C> {
    let mut ample = scenario.clone();
    ample.groups.iter_mut().for_each(|group| group.budget = Some(1 << 24));
    ample.link = None;
    ample.interest.window = 0.05;
    let mut runner = Runner::new(&ample, new(&ample));
    (0..TICKS_CHECKED).map(move |_| {
        runner.step();
        let mut sent = Vec::from_iter(runner.contender.sent().filter(|s| s.kind != Kind::Update));
        sent.sort_unstable();
        sent
    })
}
