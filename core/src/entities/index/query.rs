//! The game's own questions: what lies within a volume, and what is nearest.

use std::collections::BinaryHeap;

use worldcell_kernels::{Bounds, Cone, LANES};

use super::seats::Seat;
use super::tree::Index;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::ids::EntityId;

/// A part of space to search, surface included. Height is not scaled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Volume(Shape);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// With a cone's direction and opening angle, only that part of it.
    Sphere {
        centre: [f32; 3],
        radius: f32,
        cone: Option<([f32; 3], f32)>,
    },
    Cuboid {
        min: [f32; 3],
        max: [f32; 3],
    },
}

impl Volume {
    /// All within a radius of a point.
    pub const fn sphere(centre: [f32; 3], radius: f32) -> Self {
        Self(Shape::Sphere { centre, radius, cone: None })
    }

    /// A box along the axes, between two corners.
    pub const fn cuboid(min: [f32; 3], max: [f32; 3]) -> Self {
        Self(Shape::Cuboid { min, max })
    }

    /// All within `range` of `apex`, and within half of `degrees` of a direction.
    pub const fn cone(apex: [f32; 3], direction: [f32; 3], degrees: f32, range: f32) -> Self {
        Self(Shape::Sphere { centre: apex, radius: range, cone: Some((direction, degrees)) })
    }
}

fn offset(from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
    [0, 1, 2].map(|axis| to[axis] - from[axis])
}

fn length_squared([x, y, z]: [f32; 3]) -> f32 {
    x * x + y * y + z * z
}

impl Index {
    /// Replaces `found`, unless the volume is refused.
    pub(crate) fn find_within(
        &self,
        volume: Volume,
        layers: u32,
        found: &mut Vec<EntityId>,
    ) -> Result<()> {
        match volume.0 {
            Shape::Sphere { centre, radius, cone } => {
                let from = check::point(centre).map(|[x, y, _]| Bounds::at(x, y))?;
                let squared = check::distance("the radius", radius)? * radius;
                cone.map(|(direction, degrees)| check::cone(direction, degrees)).transpose()?;
                let cone = cone.map(|(direction, degrees)| Cone::new(direction, degrees, 0.0));
                let may_hold = |bounds: &Bounds| {
                    bounds.gap_squared(&from) <= squared
                        && cone.is_none_or(|it| it.may_cover(centre, bounds))
                };
                self.find(layers, found, may_hold, |at| {
                    let offset = offset(centre, at);
                    length_squared(offset) <= squared
                        && cone.is_none_or(|it| it.holds(offset, false))
                });
            }
            Shape::Cuboid { min, max } => {
                // Infinite sides are welcome, as in a column of any height.
                if let Some(axis) =
                    (0..3).find(|&axis| !(min[axis]..=max[axis]).contains(&min[axis]))
                {
                    let size = f64::from(max[axis]) - f64::from(min[axis]);
                    return Err(Error::invalid("a cuboid's side", size, "0 or more"));
                }
                let overlaps = |it: &Bounds| {
                    (0..2).all(|axis| it.min[axis] <= max[axis] && min[axis] <= it.max[axis])
                };
                self.find(layers, found, overlaps, |at| {
                    (0..3).all(|axis| (min[axis]..=max[axis]).contains(&at[axis]))
                });
            }
        }
        Ok(())
    }

    fn find(
        &self,
        layers: u32,
        found: &mut Vec<EntityId>,
        may_hold: impl Fn(&Bounds) -> bool,
        holds: impl Fn([f32; 3]) -> bool,
    ) {
        found.clear();
        self.walk(&may_hold, &mut |cluster, _| {
            let seats = self.seats_in(cluster, layers, &may_hold);
            let inside = seats.filter(|&seat| holds(self.seats.position(seat)));
            found.extend(inside.map(|seat| self.seats.identities[seat.index()].id));
        });
    }

    /// The seats in these layers, of those blocks of a cluster that pass a test. Some are vacant.
    fn seats_in(
        &self,
        cluster: usize,
        layers: u32,
        test: impl Fn(&Bounds) -> bool,
    ) -> impl Iterator<Item = Seat> {
        let places = (0..LANES).filter(move |&place| test(&self.seats.boxes[cluster].get(place)));
        places.flat_map(move |place| {
            let block = cluster * LANES + place;
            (0..LANES)
                .map(move |lane| Seat::new(block as u32, lane))
                .filter(move |&seat| self.seats.condition(seat).layers & layers != 0)
        })
    }

    /// Replaces `found` with the nearest `count`, nearest first.
    pub(crate) fn find_nearest(
        &self,
        (point, count, layers): ([f32; 3], usize, u32),
        found: &mut Vec<EntityId>,
    ) {
        found.clear();
        // The caller's buffer serves as the heap. Each item is a distance's bits above a slot.
        let mut search =
            NearestSearch { point, count, layers, best: BinaryHeap::from(std::mem::take(found)) };
        if count > 0 {
            self.roots.iter().for_each(|&(_, root)| self.search_below(root, &mut search));
        }
        *found = search.best.into_sorted_vec();
        found.iter_mut().for_each(|item| {
            *item = self.seats.identities[self.seats.seat(item.index()).index()].id
        });
    }

    fn search_below(&self, id: u32, search: &mut NearestSearch) {
        let (node, from) = (&self.nodes[id as usize], Bounds::at(search.point[0], search.point[1]));
        if node.bounds.gap_squared(&from) > search.worst() {
            return;
        }
        if !node.is_leaf() {
            let near = usize::from(search.point[node.axis] >= node.plane);
            return [near, 1 - near]
                .into_iter()
                .for_each(|side| self.search_below(node.children[side], search));
        }
        for cluster in self.clusters_of(node) {
            let worst = search.worst();
            for seat in self.seats_in(cluster, search.layers, |it| it.gap_squared(&from) <= worst) {
                let distance = length_squared(offset(search.point, self.seats.position(seat)));
                if distance <= search.worst() {
                    let bits = u64::from(distance.to_bits()) << 32 | self.seats.slot(seat) as u64;
                    search.best.push(EntityId::from_bits(bits));
                    if search.best.len() > search.count {
                        search.best.pop();
                    }
                }
            }
        }
    }
}

struct NearestSearch {
    point: [f32; 3],
    count: usize,
    layers: u32,
    best: BinaryHeap<EntityId>,
}

impl NearestSearch {
    /// The squared distance beyond which nothing can be among the best.
    fn worst(&self) -> f32 {
        let worst = self.best.peek().filter(|_| self.best.len() >= self.count);
        worst.map_or(f32::MAX, |item| f32::from_bits((item.to_bits() >> 32) as u32))
    }
}
