//! Enters and leaves from a general-purpose spatial index.

use flat_spatial::Grid;
use flat_spatial::grid::GridHandle;
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rstar::RTree;
use rstar::primitives::GeomWithData;
use worldcell_sim::{Frame, Scenario};

use crate::support::entities::{
    Entities, Witnesses, distance_squared, new_positions, slot, typical_reach,
};
use crate::support::outbox::{Kind, Outbox, Sender, Sent, Sink};
use crate::support::race::Contender;

pub(crate) trait Index {
    fn new(reach: f32) -> Self;
    /// Catches up with a frame that `entities` already reflects.
    fn update(&mut self, frame: &Frame, entities: &Entities);
    /// Visits the index and squared distance of at least every entity within `reach`.
    fn within(&self, from: [f32; 2], reach: f32, visit: impl FnMut(u32, f32));
}

/// kiddo's docs advise the immutable tree for query speed and rebuilds under heavy churn, and the
/// unsorted radius query. Its visitor form allocates nothing.
pub(crate) struct Kiddo {
    tree: Option<ImmutableKdTree<f32, 2>>,
    points: Vec<[f32; 2]>,
}

impl Index for Kiddo {
    fn new(_reach: f32) -> Self {
        Self { tree: None, points: Vec::new() }
    }

    /// A scenario refills a freed index in the same frame, so a point's place is its index.
    fn update(&mut self, _frame: &Frame, entities: &Entities) {
        self.points.clear();
        self.points.extend(entities.all.iter().map(|entity| entity.at));
        self.tree = Some(ImmutableKdTree::new_from_slice(&self.points).unwrap());
    }

    fn within(&self, from: [f32; 2], reach: f32, mut visit: impl FnMut(u32, f32)) {
        let Some(tree) = &self.tree else { return };
        let query = tree.query(&from).within::<SquaredEuclidean<f32>>(reach * reach);
        query.unsorted().visit(|found| visit(found.item, found.distance));
    }
}

/// rstar cannot move a point, and its docs advise bulk loading over inserting one by one.
pub(crate) struct Rstar(RTree<GeomWithData<[f32; 2], u32>>);

impl Index for Rstar {
    fn new(_reach: f32) -> Self {
        Self(RTree::new())
    }

    fn update(&mut self, _frame: &Frame, entities: &Entities) {
        let points = entities.alive().map(|(index, entity)| GeomWithData::new(entity.at, index));
        self.0 = RTree::bulk_load(points.collect());
    }

    fn within(&self, from: [f32; 2], reach: f32, mut visit: impl FnMut(u32, f32)) {
        for point in self.0.locate_within_distance(from, reach * reach) {
            visit(point.data, distance_squared(from, *point.geom()));
        }
    }
}

/// flat_spatial's docs advise cells about the size of a query, lazy moves and one `maintain`.
pub(crate) struct FlatSpatial {
    grid: Grid<u32, [f32; 2]>,
    handles: Vec<GridHandle>,
}

impl Index for FlatSpatial {
    fn new(reach: f32) -> Self {
        Self { grid: Grid::new(reach.ceil() as i32), handles: Vec::new() }
    }

    fn update(&mut self, frame: &Frame, _entities: &Entities) {
        for despawn in &frame.despawns {
            self.grid.remove(self.handles[despawn.index as usize]);
        }
        for spawn in &frame.spawns {
            *slot(&mut self.handles, spawn.index) =
                self.grid.insert([spawn.x, spawn.y], spawn.index);
        }
        for (index, x, y) in new_positions(frame) {
            self.grid.set_position(self.handles[index as usize], [x, y]);
        }
        self.grid.maintain();
    }

    /// `query_around` leaves out points on the circle itself, so this takes the visitor beneath it.
    fn within(&self, from: [f32; 2], reach: f32, mut visit: impl FnMut(u32, f32)) {
        let (low, high) = (from.map(|v| v - reach), from.map(|v| v + reach));
        self.grid.query_visitor(low, high, |(handle, at)| {
            let squared = distance_squared(from, at);
            if squared <= reach * reach {
                visit(*self.grid.get(handle).expect("the grid listed it").1, squared);
            }
        });
    }
}

/// Keeps each witness's view as a list, and compares it with a fresh query through a table of
/// marks, which is much faster than a hash set for each witness. It has no budget.
pub(crate) struct Visibility<I> {
    index: I,
    reach: f32,
    entities: Entities,
    witnesses: Witnesses<Vec<Seen>>,
    /// By index: the entity's key, and whether the present witness had it in view.
    marks: Vec<(u32, bool)>,
    next_view: Vec<Seen>,
    outbox: Outbox,
}

#[derive(Clone, Copy)]
struct Seen {
    index: u32,
    key: u32,
}

impl<I: Index> Visibility<I> {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let reach = typical_reach(scenario);
        Self {
            index: I::new(reach),
            reach,
            entities: Entities::default(),
            witnesses: Witnesses::default(),
            marks: Vec::new(),
            next_view: Vec::new(),
            outbox: Outbox::default(),
        }
    }
}

impl<I: Index> Contender for Visibility<I> {
    fn apply(&mut self, frame: &Frame) {
        self.entities.apply(frame);
        self.witnesses.apply(frame);
        self.index.update(frame, &self.entities);
        for spawn in &frame.spawns {
            *slot(&mut self.marks, spawn.index) = (spawn.key as u32, false);
        }
    }

    fn tick(&mut self) {
        let Self { index, entities, witnesses, marks, next_view, outbox, .. } = self;
        outbox.clear();
        witnesses.in_spatial_order(
            |index| entities.position(index),
            self.reach,
            |witness, view, seen| {
                let witness = &entities.all[witness as usize];
                for old in seen.iter() {
                    let (key, was_seen) = &mut marks[old.index as usize];
                    *was_seen = *key == old.key;
                }

                next_view.clear();
                index.within(witness.at, view.radius + view.hysteresis, |index, squared| {
                    let (key, was_seen) = &mut marks[index as usize];
                    if std::mem::take(was_seen) {
                        next_view.push(Seen { index, key: *key });
                    } else if squared <= view.radius * view.radius && *key != witness.key {
                        next_view.push(Seen { index, key: *key });
                        outbox.push(*key);
                    }
                });
                outbox.label(witness.key, Kind::Enter);

                for old in seen.iter() {
                    let (key, was_seen) = &mut marks[old.index as usize];
                    if std::mem::take(was_seen) || *key != old.key {
                        outbox.push(old.key);
                    }
                }
                outbox.label(witness.key, Kind::Leave);
                seen.clone_from(next_view);
            },
        );
    }

    fn read(&self) -> u64 {
        self.outbox.sum_of_keys()
    }
}

impl<I> Sender for Visibility<I> {
    fn sent(&self) -> impl Iterator<Item = Sent> {
        self.outbox.iter()
    }
}
