//! The figures of a cluster's run, and how they are printed.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use serde::Serialize;
use worldcell_sim::Recorder;

use super::arguments::{Launch, ReportFlags};
use super::census::Census;
use super::messages::{Overview, Progress};
use super::watch::Watch;
use crate::error::Result;
use crate::json::Short;
use crate::output_file::OutputFile;
use crate::summary::{OUTPUT_VERSION, Percentiles};

/// Measurements from the end of the warm-up to the scenario's last tick.
#[derive(Default)]
pub(super) struct Tally {
    /// When its first and its latest tick were heard of.
    span: Option<(Instant, Instant)>,
    has_ended: bool,
    ticks: u64,
    ghosts: u64,
    visible_pairs: u64,
    ghost_updates: u64,
    bytes_sent: u64,
    tick_micros: Recorder,
    handoff_micros: Recorder,
    /// By coordinator: the cells that died under it, and the entities lost.
    casualties: BTreeMap<u64, (u64, u64)>,
}

impl Tally {
    pub(super) fn add_overview(&mut self, overview: &Overview) {
        self.casualties.insert(overview.coordinator, (overview.died, overview.lost));
    }

    pub(super) fn add_tick<'a>(
        &mut self,
        cells: impl Iterator<Item = &'a Progress>,
        is_last: bool,
    ) {
        let now = Instant::now();
        self.span = Some((self.span.map_or(now, |(start, _)| start), now));
        self.has_ended = is_last;
        self.ticks += 1;
        for cell in cells {
            self.ghosts = self.ghosts.saturating_add(cell.ghosts as u64);
            self.visible_pairs = self.visible_pairs.saturating_add(cell.visible_pairs);
        }
    }

    pub(super) fn add_progress(&mut self, now: &Progress, before: Option<&Progress>) {
        if self.span.is_none() || self.has_ended {
            return;
        }
        self.tick_micros.record(now.tick_micros);
        now.handoff_micros.iter().for_each(|&micros| self.handoff_micros.record(micros));
        let since =
            |total: fn(&Progress) -> u64| total(now).saturating_sub(before.map_or(0, total));
        self.ghost_updates = self.ghost_updates.saturating_add(since(|it| it.ghost_updates));
        self.bytes_sent = self.bytes_sent.saturating_add(since(|it| it.bytes_sent));
    }
}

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

#[derive(Serialize)]
struct Ownership {
    last_tick: u64,
    cells: usize,
    owned: usize,
    missing: usize,
    doubled: usize,
}

impl Ownership {
    fn new(census: &Census) -> Self {
        let &Census { tick: last_tick, missing, doubled, .. } = census;
        Self { last_tick, cells: census.owned.len(), owned: census.ids().count(), missing, doubled }
    }
}

pub(super) fn print_census(census: &Census, flags: &ReportFlags) -> Result<()> {
    print(&Ownership::new(census), flags)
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
        cells_died: tally.casualties.values().map(|&(died, _)| died).fold(0, u64::saturating_add),
        restored: sum(|cell| cell.restored),
        lost: tally.casualties.values().map(|&(_, lost)| lost).fold(0, u64::saturating_add),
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

/// Text makes way for events on standard output.
fn print(summary: &(impl Serialize + fmt::Display), flags: &ReportFlags) -> Result<()> {
    let is_crowded = !flags.json && flags.events.as_deref().is_some_and(|path| path == "-");
    let mut out = if is_crowded { OutputFile::stderr() } else { OutputFile::stdout() };
    if flags.json { out.write_json_line(summary) } else { out.write_text(summary) }?;
    out.flush()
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

fn times(Percentiles { p50, p99, max, .. }: Percentiles) -> String {
    format!("{p50:.2} ms (p50), {p99:.2} ms (p99), {max:.2} ms (max)")
}
