//! `--report`: a run as one HTML page.
//!
//! The page gets two kinds of data. Snapshots hold the map on the ticks that `sampling`
//! can afford; the series behind the charts cover every tick. `page/types.d.ts` describes both.

mod cells;
mod document;
mod evidence;
mod losses;
mod positions;
mod sampling;
mod series;
mod setup;
mod snapshots;
mod splits;
mod viewpoints;
mod views;
mod watchlist;

use serde::Serialize;
use worldcell_sim::Tick;

use self::cells::{CellPicture, Opening};
use self::evidence::Evidence;
use self::losses::Losses;
use self::positions::{Points, Positions};
use self::sampling::Sampling;
use self::series::Series;
use self::setup::Setup;
use self::snapshots::Snapshots;
use self::splits::{Decisions, Reshapes, SplitPicture};
use self::views::Views;
use self::watchlist::{Watched, Watchlist};
use crate::error::Result;
use crate::observer::Observer;
use crate::output_file::OutputFile;
use crate::session::Session;
use crate::summary::Summary;

pub(crate) struct Report<'a> {
    file: OutputFile,
    session: &'a Session,
    sampling: Sampling,
    snapshots: Snapshots,
    series: Series,
    evidence: Evidence,
    losses: Losses,
    watchlist: Watchlist,
    decisions: Decisions,
    opening: Option<Opening>,
}

/// The map on one tick. It refers to no other snapshot, so any can be dropped or unpacked alone.
#[derive(Serialize)]
struct Snapshot<'a> {
    tick: u64,
    entities: usize,
    dots: Points,
    cells: Vec<CellPicture>,
    splits: Vec<SplitPicture>,
    reshapes: Reshapes,
    #[serde(flatten)]
    views: Views<'a>,
}

/// What holds for the whole run.
#[derive(Serialize)]
struct Overview<'a> {
    summary: &'a Summary,
    setup: Setup,
    sampling: &'a Sampling,
    series: &'a Series,
    evidence: &'a Evidence,
    opening: Option<Opening>,
    snapshot_ticks: Vec<u64>,
    /// Warm-up included, unlike the summary's.
    reshape_count: u64,
    first_reshape_ticks: &'a [u64],
    witnesses: Vec<Watched<'a>>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(file: OutputFile, session: &'a Session) -> Self {
        let sampling = Sampling::for_session(session);
        Self {
            file,
            session,
            snapshots: Snapshots::new(
                session.total_ticks(),
                sampling.snapshots,
                sampling::LIMIT_BYTES,
            ),
            series: Series::new(session.total_ticks()),
            evidence: Evidence::default(),
            losses: Losses::default(),
            watchlist: Watchlist::new(sampling.view_rows),
            decisions: Decisions::default(),
            opening: None,
            sampling,
        }
    }

    fn snapshot(&mut self, tick: &Tick<'_>) -> Snapshot<'a> {
        let (positions, grid) = (Positions::take(tick), self.sampling.grid);
        let followed = self.watchlist.follow(tick, &positions);
        Snapshot {
            tick: tick.number,
            entities: tick.cells.iter().map(|cell| cell.entities).sum(),
            dots: positions.sample(&self.sampling),
            cells: cells::picture_cells(tick),
            splits: self.decisions.picture_splits(tick, grid),
            reshapes: self.decisions.reshapes.clone(),
            views: Views::picture(tick, &followed, &self.losses, self.session, grid),
        }
    }
}

impl Observer for Report<'_> {
    fn observe(&mut self, tick: &Tick<'_>) -> Result<()> {
        if tick.number == 0 {
            self.opening = Opening::before(tick, self.session);
        }
        self.series.add(tick);
        self.evidence.add(tick, self.session.settings.entity_load());
        self.losses.advance(tick);
        self.watchlist.advance(tick);
        self.decisions.advance(tick);
        if self.snapshots.wants(tick.number) {
            let packed = document::pack(&self.snapshot(tick));
            self.snapshots.push(tick.number, packed);
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> Result<()> {
        let overview = Overview {
            summary,
            setup: Setup::new(self.session),
            sampling: &self.sampling,
            series: &self.series,
            evidence: &self.evidence,
            opening: self.opening.take(),
            snapshot_ticks: self.snapshots.ticks().collect(),
            reshape_count: self.decisions.reshape_count,
            first_reshape_ticks: &self.decisions.first_reshape_ticks,
            witnesses: self.watchlist.history(self.session),
        };
        document::write(&mut self.file, &document::pack(&overview), self.snapshots.packed())?;
        self.file.flush()
    }
}
