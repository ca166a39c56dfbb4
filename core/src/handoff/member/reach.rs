//! Which entities one cell's witnesses could see.

use super::table::Tracked;
use crate::base::geometry::Rect;
use crate::base::ids::CellId;
use crate::handoff::config::Config;
use crate::handoff::store::Store;
use crate::handoff::wire::{Area, Demand};
use crate::interest::EmittedEvent;
use crate::partition::Map;

/// Where a cell's witnesses may stand, and what else they see.
#[derive(Clone, Debug)]
pub(super) struct Reach {
    /// How far a witness sees.
    sight: f32,
    /// Its territory and offload margin.
    pub(super) home: Rect,
    pub(super) demand: Demand,
    pub(super) areas: Vec<Area>,
}

impl Reach {
    pub(super) fn new(config: &Config) -> Self {
        let (demand, areas) = Default::default();
        Self { sight: config.sight(), home: Rect::NOWHERE, demand, areas }
    }

    pub(super) fn follow(&mut self, map: &Map, cell: CellId, config: &Config) {
        let territory = map.territory(cell).ok().flatten();
        self.home =
            territory.map_or(Rect::NOWHERE, |own| own.grown(config.partition.offload_margin));
    }

    /// Whether it needs more than the map implies.
    pub(super) fn has_demand(&self) -> bool {
        self.demand != Demand::default() || !self.areas.is_empty()
    }

    pub(super) fn is_near_home(&self, tracked: &Tracked) -> bool {
        let distance = self.sight + tracked.details.visibility.appeal;
        is_near(self.home, tracked.motion.x, tracked.motion.y, distance)
    }

    /// Whether one of the cell's witnesses could see the entity, were it `margin` nearer.
    pub(super) fn covers(&self, tracked: &Tracked, margin: f32, store: &impl Store) -> bool {
        let Demand { strays, interests } = &self.demand;
        let (slot, visibility) = (tracked.entity.index(), &tracked.details.visibility);
        let is_within =
            |rect, reach| is_near(rect, tracked.motion.x, tracked.motion.y, reach + margin);
        let sees = |area: &Area| {
            let reach = (area.radius + visibility.appeal).min(store.range(slot));
            is_within(Rect::from_edges(area.edges), reach + area.hysteresis)
        };
        is_within(self.home, self.sight + visibility.appeal)
            || is_within(*strays, self.sight + visibility.appeal)
            || interests.keys.binary_search(&tracked.key).is_ok()
            || visibility.has_groups && store.is_visible_to(slot, &interests.groups)
            || self.areas.iter().any(sees)
    }

    pub(super) fn hears(&self, &EmittedEvent { at: [x, y, _], radius, .. }: &EmittedEvent) -> bool {
        // The extra covers rounding, as witnesses do other arithmetic.
        self.lookouts().any(|(rect, _)| is_near(rect, x, y, radius * 1.001))
    }

    /// Each rectangle in which a witness or a viewpoint may be, and how far it sees from there.
    pub(super) fn lookouts(&self) -> impl Iterator<Item = (Rect, f32)> {
        let areas = self.areas.iter();
        [(self.home, self.sight), (self.demand.strays, self.sight)]
            .into_iter()
            .filter(|&(rect, _)| rect != Rect::NOWHERE)
            .chain(areas.map(|area| (Rect::from_edges(area.edges), area.radius + area.hysteresis)))
    }
}

#[inline]
pub(super) fn is_near(rect: Rect, x: f32, y: f32, distance: f32) -> bool {
    rect != Rect::NOWHERE && rect.is_within(distance, Rect::new(x, y, x, y))
}
