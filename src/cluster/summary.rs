//! The figures of a cluster's run, and how they are printed.

use std::fmt;

use serde::Serialize;

use super::arguments::Launch;
use super::census::{Census, Ownership};
use super::messages::Progress;
use super::output::print;
use super::watch::Watch;
use crate::error::Result;
use crate::json::Short;
use crate::summary::{OUTPUT_VERSION, Percentiles};

#[derive(Serialize)]
struct Summary<'a> {
    version: u32,
    name: &'a str,
    ticks: u64,
    warmup: u64,
    seconds: Short,
    /// Distinct ids, those that despawned included.
    entities: u64,
    #[serde(flatten)]
    ownership: Ownership,
    cells_died: u64,
    restored: u64,
    lost: u64,
    handoffs: u64,
    ghosts: Short,
    visible_pairs: Short,
    tick_ms: Percentiles,
    handoff_ms: Percentiles,
    ghost_updates_per_second: u64,
    bytes_per_second: u64,
    simd: &'static str,
    threads: u32,
}

pub(super) fn print_run(watch: &Watch, census: &Census, flags: &Launch) -> Result<()> {
    let (tally, scenario) = (&watch.tally, &watch.setup.run.scenario);
    let seconds = tally.span.map_or(0.0, |(start, end)| (end - start).as_secs_f64());
    let rate = |total| if seconds > 0.0 { (total as f64 / seconds) as u64 } else { 0 };
    let tenths = |value: f64| Short(((value * 10.0).round() / 10.0) as f32);
    let mean = |total| tenths(total as f64 / tally.ticks.max(1) as f64);
    let sum =
        |count: fn(&Progress) -> u64| watch.cells.values().map(count).fold(0, u64::saturating_add);
    let summary = Summary {
        version: OUTPUT_VERSION,
        name: &scenario.name,
        ticks: scenario.ticks,
        warmup: scenario.warmup,
        seconds: tenths(seconds),
        // Ids are given out in order, and the latest is always alive.
        entities: census.ids().max().map_or(0, |id| id + 1),
        ownership: Ownership::new(census),
        cells_died: tally.losses.values().map(|&(died, _)| died).fold(0, u64::saturating_add),
        restored: sum(|cell| cell.restored),
        lost: tally.losses.values().map(|&(_, lost)| lost).fold(0, u64::saturating_add),
        handoffs: sum(|cell| cell.handoffs),
        ghosts: mean(tally.ghosts),
        visible_pairs: mean(tally.visible_pairs),
        tick_ms: tally.tick_micros.spread(1e-3).into(),
        handoff_ms: tally.handoff_micros.spread(1e-3).into(),
        ghost_updates_per_second: rate(tally.ghost_updates),
        bytes_per_second: rate(tally.bytes_sent),
        simd: watch.setup.run.simd.name(),
        threads: flags.threads,
    };
    print(&summary, &flags.output)
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ticks, cells_died, restored, lost, handoffs, .. } = self;
        let (updates, megabytes) =
            (self.ghost_updates_per_second, self.bytes_per_second as f64 / 1e6);
        writeln!(f, "{name}: {ticks} ticks in {} s", self.seconds.0)?;
        writeln!(f, "Cell tick   {}", times(self.tick_ms))?;
        writeln!(f, "Pairs       {:.0} visible a tick", self.visible_pairs.0)?;
        writeln!(f, "Ghosts      {:.0} a tick, {updates} updates a second", self.ghosts.0)?;
        writeln!(f, "Handoffs    {handoffs}, taking {}", times(self.handoff_ms))?;
        writeln!(f, "Traffic     {megabytes:.2} MB a second from cells, checkpoints aside")?;
        writeln!(
            f,
            "Cells died  {cells_died}: {restored} entities restored, {lost} spawned again"
        )?;
        self.ownership.fmt(f)
    }
}

fn times(Percentiles { p50, p99, max, .. }: Percentiles) -> String {
    format!("{p50:.2} ms (p50), {p99:.2} ms (p99), {max:.2} ms (max)")
}
