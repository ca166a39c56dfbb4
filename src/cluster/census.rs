//! Asking every cell what it owns: `worldcell census`, and the end of `worldcell cluster`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use serde::Serialize;
use worldcell_nats::Connection;

use super::arguments::Count;
use super::description::Description;
use super::error::ClusterError;
use super::messages::{Bus, Control, Listener, OwnedKeys};
use super::output::{open_events, print};
use super::process::{StopSignal, unique_number};
use super::script::{id_of, index_of};
use super::watch::Watch;
use crate::error::Result;
use crate::json::Id;

/// Cells answer at different moments, so an entity on its way can be counted twice or not at all.
/// A miscount stands only after this many in a row, half a lease apart.
const ATTEMPTS: usize = 5;

pub(super) fn run(flags: &Count) -> Result<()> {
    let (stop, space) = (StopSignal::catch()?, &flags.broker.space);
    let connection = Connection::open(&flags.broker.settings()?)?;
    let stored = connection.description()?.ok_or_else(|| ClusterError::NoSpace(space.clone()))?;
    let setup = Description::with_scenario(&stored, space)?.setup()?;
    let bus = Bus { connection, space: setup.space };
    let mut watch = Watch::new(bus, &setup, open_events(&flags.output, None)?, &stop)?;
    let census = take(&mut watch, || Ok(()))?;
    census.write(&mut watch)?;
    print(&Ownership::new(&census), &flags.output)?;
    census.verdict()
}

pub(super) struct Census {
    pub(super) tick: u64,
    /// The keys that each cell owns, in order.
    pub(super) owned: BTreeMap<u32, Vec<u64>>,
    pub(super) missing: usize,
    pub(super) doubled: usize,
}

/// Holds the clock until the space is at rest and every cell has answered. `supervise` is called
/// throughout.
pub(super) fn take(watch: &mut Watch, supervise: impl FnMut() -> Result<()>) -> Result<Census> {
    let mut counter = Counter { answers: watch.bus.listen()?, watch, supervise };
    for _ in 1..ATTEMPTS {
        let census = counter.count()?;
        if census.verdict().is_ok() {
            return Ok(census);
        }
        let resume_at = Instant::now() + counter.watch.setup.lease / 2;
        while Instant::now() < resume_at {
            counter.hold()?;
        }
    }
    counter.count()
}

struct Counter<'a, 'b, F> {
    watch: &'a mut Watch<'b>,
    answers: Listener<OwnedKeys>,
    supervise: F,
}

impl<F: FnMut() -> Result<()>> Counter<'_, '_, F> {
    /// Waits a moment, and gives the tick and the cells if the space is at rest.
    fn hold(&mut self) -> Result<Option<(u64, Vec<u32>)>> {
        self.watch.bus.send(&Control::Hold)?;
        self.watch.poll()?;
        (self.supervise)()?;
        let overview = self.watch.overview.as_ref().filter(|overview| overview.is_at_rest);
        let cells = overview.zip(self.watch.current_cells());
        Ok(cells.map(|(overview, cells)| (overview.tick, cells.iter().map(|it| it.cell).collect())))
    }

    fn count(&mut self) -> Result<Census> {
        loop {
            if let Some(rest) = self.hold()?
                && let Some(owned) = self.collect_keys(&rest)?
            {
                return Ok(Census::new(rest.0, owned, self.watch.setup.run.scenario.entities()));
            }
        }
    }

    /// Gives up if the space is no longer at rest, or a cell does not answer within a lease.
    fn collect_keys(&mut self, rest: &(u64, Vec<u32>)) -> Result<Option<BTreeMap<u32, Vec<u64>>>> {
        let (round, deadline) = (unique_number(), Instant::now() + self.watch.setup.lease);
        self.watch.bus.send(&Control::Count { round })?;
        let (mut owned, mut awaited) = (BTreeMap::<_, Vec<_>>::new(), rest.1.clone());
        while Instant::now() < deadline && self.hold()?.as_ref() == Some(rest) {
            for page in self.answers.arrived().filter(|page| page.round == round) {
                let keys = owned.entry(page.cell).or_default();
                keys.extend(page.keys);
                awaited.retain(|&cell| cell != page.cell || keys.len() != page.total);
            }
            if awaited.is_empty() {
                return Ok(Some(owned));
            }
        }
        Ok(None)
    }
}

impl Census {
    fn new(tick: u64, mut owned: BTreeMap<u32, Vec<u64>>, entities: u32) -> Self {
        owned.values_mut().for_each(|keys| keys.sort_unstable());
        let mut owners = vec![0u32; entities as usize];
        for &key in owned.values().flatten() {
            owners.get_mut(index_of(key)).into_iter().for_each(|count| *count += 1);
        }
        let missing = owners.iter().filter(|&&count| count == 0).count();
        Self { tick, owned, missing, doubled: owners.iter().filter(|&&count| count > 1).count() }
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = u64> {
        self.owned.values().flatten().map(|&key| id_of(key))
    }

    pub(super) fn write(&self, watch: &mut Watch) -> Result<()> {
        let Some(events) = &mut watch.events else { return Ok(()) };
        for (&cell, keys) in &self.owned {
            let entities = keys.iter().map(|&key| Id::Generated(id_of(key))).collect();
            events.write_json_line(&OwnedRecord { cell, entities })?;
        }
        events.flush()
    }

    pub(super) fn verdict(&self) -> Result<()> {
        match *self {
            Self { missing: 0, doubled: 0, .. } => Ok(()),
            Self { missing, doubled, .. } => {
                Err(ClusterError::Miscount { missing, doubled }.into())
            }
        }
    }
}

/// A census, as summaries give it.
#[derive(Serialize)]
pub(super) struct Ownership {
    last_tick: u64,
    cells: usize,
    owned: usize,
    missing: usize,
    doubled: usize,
}

impl Ownership {
    pub(super) fn new(census: &Census) -> Self {
        let &Census { tick: last_tick, missing, doubled, .. } = census;
        Self { last_tick, cells: census.owned.len(), owned: census.ids().count(), missing, doubled }
    }
}

impl fmt::Display for Ownership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { last_tick, cells, owned, missing, doubled } = self;
        let cells = if *cells == 1 { "1 cell".into() } else { format!("{cells} cells") };
        write!(f, "Owned       {owned} entities on {cells} at tick {last_tick}, ")?;
        match missing + doubled {
            0 => writeln!(f, "each exactly once"),
            _ => writeln!(f, "{missing} missing, {doubled} doubled"),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "owned")]
struct OwnedRecord {
    cell: u32,
    entities: Vec<Id<'static>>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_doubled_entity_fails_the_census() {
        let census = |other| Census::new(0, [(0, vec![0, 1]), (1, other)].into(), 3);
        assert!(census(vec![2]).verdict().is_ok());
        let Census { missing, doubled, .. } = census(vec![1]);
        assert_eq!((missing, doubled), (1, 1));
        assert!(census(vec![]).verdict().is_err() && census(vec![1, 2]).verdict().is_err());
    }
}
