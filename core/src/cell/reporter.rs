//! A cell's load report, and the chunks that it holds so that its splits can move.

use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::handoff::Config;
use crate::partition::{LoadBounds, Map, Report, Scanner, VACANT};
use crate::streaming::RegionId;
use crate::world::{Families, World};

#[derive(Debug)]
pub(super) struct Reporter {
    pub(super) is_ready: bool,
    pub(super) measured_load: Option<f32>,
    pub(super) bounds: Option<LoadBounds>,
    scanner: Scanner,
    report: Report,
    owners: Vec<CellId>,
    families: Families,
    ghost_distance: f32,
    holds_chunks: bool,
    held: Option<(RegionId, Rect)>,
}

impl Reporter {
    pub(super) fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            is_ready: true,
            measured_load: None,
            bounds: None,
            scanner: Scanner::new(&config.partition)?,
            report: Report::default(),
            owners: Vec::new(),
            families: Families::default(),
            ghost_distance: config.partition.ghost_distance,
            holds_chunks: config.hold_chunks,
            held: None,
        })
    }

    pub(super) fn load(&self) -> f32 {
        self.report.load()
    }

    pub(super) fn hold(&mut self, interest: Rect, world: &mut World) -> Result<()> {
        let streamer = world.streamer_mut()?;
        let region = match self.held {
            Some((region, _)) => streamer.set_region(region, interest).map(|()| region)?,
            None => streamer.add_region(interest)?,
        };
        self.held = Some((region, interest));
        Ok(())
    }

    pub(super) fn scan(&mut self, cell: CellId, map: &Map, world: &World) -> Result<&mut Report> {
        let (entities, report) = (&world.entities, &mut self.report);
        // The scanner only asks whether a ghost's owner is some other cell.
        let other = CellId(u32::from(cell.0 == 0));
        self.owners.clear();
        self.owners.extend((0..entities.xs.len()).map(|slot| match entities.is_live(slot) {
            true if entities.is_ghost(slot) => other,
            true => cell,
            false => VACANT,
        }));
        self.families.gather(entities, &world.rules);
        let columns = self.families.columns(entities);
        self.scanner.scan_cell(map, cell, columns.owners(&self.owners), report)?;
        report.set_ready(self.is_ready);
        if let Some(load) = self.measured_load {
            report.set_measured_load(load)?;
        }
        let (logical, ghost_margin) = (map.rect(cell)?, self.ghost_distance);
        let required = logical.grown(ghost_margin).clipped(map.bounds());
        let interest = self.held.map_or(required, |(_, interest)| interest);
        let mut loaded = None;
        if self.holds_chunks {
            let coverage =
                world.streamer()?.coverage(logical, ghost_margin, interest, map.bounds())?;
            report.set_chunks(coverage.loaded(), coverage.unloaded_area())?;
            loaded = Some(coverage.loaded());
        }
        self.bounds = Some(LoadBounds { logical, required, interest, loaded, ghost_margin });
        Ok(report)
    }
}
