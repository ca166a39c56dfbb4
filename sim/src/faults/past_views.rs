//! What the host of a witness that keeps its baselines takes from cell to cell.

use worldcell::Item;

use super::game::LifeId;
use super::scene::Snapshot;
use crate::model::datagram::{Source, State};

/// The states that were in a witness's view in each of its ticks, in whichever cell.
#[derive(Debug, Default)]
pub(super) struct PastViews {
    views: Vec<Vec<Snapshot>>,
    /// How many of them are from before its latest handoff.
    brought: usize,
}

impl PastViews {
    pub(super) fn add(&mut self, view: Vec<Snapshot>) {
        self.views.push(view);
    }

    pub(super) fn note_handoff(&mut self) {
        self.brought = self.views.len();
    }

    /// Whether the tick that is this old was another cell's. The one under way is not added yet.
    pub(super) fn was_elsewhere(&self, age: u64) -> bool {
        self.index(age).is_some_and(|index| index < self.brought)
    }

    fn index(&self, age: u64) -> Option<usize> {
        self.views.len().checked_sub(age as usize)
    }

    fn version(&self, life: LifeId, age: u64) -> Option<u64> {
        let view = self.views.get(self.index(age)?)?;
        view.iter().find(|it| it.life == life).map(|it| it.version())
    }
}

/// A cell's entities, with baselines looked up by their age among a witness's past views.
pub(super) struct WithPast<'a, S> {
    pub(super) present: &'a S,
    pub(super) past: &'a PastViews,
    pub(super) tick_number: u64,
}

impl<S: Source> Source for WithPast<'_, S> {
    fn state(&self, item: Item) -> State {
        self.present.state(item)
    }

    fn version_at(&self, item: Item, tick: u64) -> Option<u64> {
        self.past.version(self.state(item).life as LifeId, self.tick_number.wrapping_sub(tick))
    }

    fn child_links(&self, item: Item) -> Vec<u64> {
        self.present.child_links(item)
    }
}
