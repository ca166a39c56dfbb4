//! `--report`: a run as one HTML page.
//!
//! The page gets two kinds of data. Snapshots hold the map on the ticks that `sampling` and `reel`
//! can afford; the series behind the charts cover every tick. `page/types.d.ts` describes both.

mod cells;
mod census;
mod document;
mod reel;
mod sampling;
mod series;
mod setup;
mod views;
mod watchlist;

use serde::Serialize;
use worldcell_sim::Tick;

use self::cells::{CellPicture, Decisions, Opening, SplitPicture};
use self::census::{Census, Points};
use self::reel::Reel;
use self::sampling::Sampling;
use self::series::Series;
use self::setup::Setup;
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
    reel: Reel,
    series: Series,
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
    opening: Option<Opening>,
    snapshot_ticks: Vec<u64>,
    witnesses: Vec<Watched<'a>>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(file: OutputFile, session: &'a Session) -> Self {
        let sampling = Sampling::for_session(session);
        Self {
            file,
            session,
            reel: Reel::new(session.total_ticks(), sampling.snapshots, sampling::LIMIT_BYTES),
            series: Series::new(session.total_ticks()),
            watchlist: Watchlist::new(sampling.view_rows),
            decisions: Decisions::default(),
            opening: None,
            sampling,
        }
    }

    fn snapshot(&mut self, tick: &Tick<'_>) -> Snapshot<'a> {
        let (census, grid) = (Census::take(tick), self.sampling.grid);
        let subjects = self.watchlist.subjects(tick, &census);
        Snapshot {
            tick: tick.number,
            entities: tick.cells.iter().map(|cell| cell.entities).sum(),
            dots: census.sample(&self.sampling),
            cells: cells::picture_cells(tick),
            splits: self.decisions.picture_splits(tick, grid),
            views: Views::picture(tick, &subjects, self.session, grid),
        }
    }
}

impl Observer for Report<'_> {
    fn observe(&mut self, tick: &Tick<'_>) -> Result<()> {
        if tick.number == 0 {
            self.opening = Opening::before(tick, self.session);
        }
        self.series.add(tick);
        self.watchlist.advance(tick);
        self.decisions.advance(tick);
        if self.reel.wants(tick.number) {
            let packed = document::pack(&self.snapshot(tick));
            self.reel.push(tick.number, packed);
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> Result<()> {
        let overview = Overview {
            summary,
            setup: Setup::new(self.session),
            sampling: &self.sampling,
            series: &self.series,
            opening: self.opening.take(),
            snapshot_ticks: self.reel.ticks().collect(),
            witnesses: self.watchlist.history(self.session),
        };
        document::write(&mut self.file, &document::pack(&overview), self.reel.snapshots())?;
        self.file.flush()
    }
}
