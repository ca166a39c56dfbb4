//! The data that the interest kernels run over.

use wide::f32x8;

use crate::lanes::{LANES, PAGE_LANES};

/// Where eight neighbouring entities are on the ground. A vacant seat is at NaN.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Block {
    /// Positions on x.
    pub xs: [f32; LANES],
    /// Positions on y.
    pub ys: [f32; LANES],
}

impl Block {
    /// A block without entities.
    pub const VACANT: Self = Self { xs: [f32::NAN; LANES], ys: [f32::NAN; LANES] };

    /// The box round its entities.
    #[inline]
    pub fn bounds(&self) -> Bounds {
        let [x, y] = [&self.xs, &self.ys];
        Bounds { min: [lowest(x), lowest(y)], max: [highest(x), highest(y)], ..Bounds::EMPTY }
    }

    /// Whether a seat's entity is in a box, edges included.
    #[inline]
    pub fn is_inside(&self, lane: usize, Bounds { min, max, .. }: &Bounds) -> bool {
        (min[0]..=max[0]).contains(&self.xs[lane]) && (min[1]..=max[1]).contains(&self.ys[lane])
    }

    /// Whether any of its entities is outside a box.
    #[inline]
    pub fn pokes_out_of(&self, Bounds { min, max, .. }: &Bounds) -> bool {
        let (x, y) = (f32x8::from(self.xs), f32x8::from(self.ys));
        let [west, south, east, north] = [min[0], min[1], max[0], max[1]].map(f32x8::splat);
        (x.simd_lt(west) | x.simd_gt(east) | y.simd_lt(south) | y.simd_gt(north)).any()
    }
}

/// The heights of a block's entities.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Heights(pub [f32; LANES]);

/// What else decides who sees a block's entities. A flat world without rules never reads it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Conditions {
    /// What each adds to a witness's radius. It is infinite for one that is always visible.
    pub appeals: [f32; LANES],
    /// The farthest that each is seen from.
    pub ranges: [f32; LANES],
    /// Layers of which a witness needs one.
    pub layers: [u32; LANES],
    /// Layers of which a witness needs all.
    pub required_layers: [u32; LANES],
}

/// A box on the ground round some entities, with the largest appeal and range among them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest x and y.
    pub min: [f32; 2],
    /// The highest x and y.
    pub max: [f32; 2],
    /// The largest appeal.
    pub appeal: f32,
    /// The largest range.
    pub range: f32,
}

/// The lower of two numbers, or `a` if `b` is NaN. It is one instruction, unlike `f32::min`.
#[inline(always)]
fn lower(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}

#[inline(always)]
fn higher(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// Folds eight numbers by halves, which vectorizes. `pick` passes over a NaN on its right.
#[inline(always)]
fn reduce(lanes: &[f32; LANES], start: f32, pick: impl Fn(f32, f32) -> f32) -> f32 {
    let half: [f32; 4] = std::array::from_fn(|at| pick(pick(start, lanes[at]), lanes[at + 4]));
    pick(pick(half[0], half[2]), pick(half[1], half[3]))
}

#[inline(always)]
fn lowest(lanes: &[f32; LANES]) -> f32 {
    reduce(lanes, f32::INFINITY, lower)
}

#[inline(always)]
fn highest(lanes: &[f32; LANES]) -> f32 {
    reduce(lanes, f32::NEG_INFINITY, higher)
}

impl Bounds {
    /// The box round nothing, which nobody can see into.
    pub const EMPTY: Self =
        Self { min: [f32::INFINITY; 2], max: [f32::NEG_INFINITY; 2], appeal: 0.0, range: 0.0 };

    /// The box round a point.
    #[inline]
    pub const fn at(x: f32, y: f32) -> Self {
        Self { min: [x, y], max: [x, y], ..Self::EMPTY }
    }

    /// The box round both. A NaN in `other` is passed over.
    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: [lower(self.min[0], other.min[0]), lower(self.min[1], other.min[1])],
            max: [higher(self.max[0], other.max[0]), higher(self.max[1], other.max[1])],
            appeal: higher(self.appeal, other.appeal),
            range: higher(self.range, other.range),
        }
    }

    /// Its width and depth, or 0 if it is empty.
    #[inline]
    pub fn size(&self) -> [f32; 2] {
        [0, 1].map(|axis| higher(0.0, self.max[axis] - self.min[axis]))
    }

    /// The squared gap between two boxes. Rounding keeps order, so it is never more than the
    /// squared distance that a kernel finds between a point of each.
    #[inline]
    pub fn gap_squared(&self, other: &Self) -> f32 {
        let [dx, dy] = [0, 1].map(|axis| {
            higher(0.0, higher(self.min[axis] - other.max[axis], other.min[axis] - self.max[axis]))
        });
        dx * dx + dy * dy
    }

    /// Whether something in it could be within reach, plus `margin`, of a witness in `from`.
    #[inline]
    pub fn is_in_reach(&self, from: &Self, radius: f32, margin: f32) -> bool {
        let reach = lower(radius + self.appeal, self.range) + margin;
        self.gap_squared(from) <= reach * reach
    }
}

/// Eight [`Bounds`], in columns.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Boxes {
    pub(crate) min: [[f32; LANES]; 2],
    pub(crate) max: [[f32; LANES]; 2],
    pub(crate) appeals: [f32; LANES],
    pub(crate) ranges: [f32; LANES],
}

impl Default for Boxes {
    fn default() -> Self {
        let Bounds { min, max, appeal, range } = Bounds::EMPTY;
        let column = |value: f32| [value; LANES];
        let (appeals, ranges) = (column(appeal), column(range));
        Self { min: min.map(column), max: max.map(column), appeals, ranges }
    }
}

impl Boxes {
    /// One of the eight.
    #[inline]
    pub fn get(&self, at: usize) -> Bounds {
        Bounds {
            min: [self.min[0][at], self.min[1][at]],
            max: [self.max[0][at], self.max[1][at]],
            appeal: self.appeals[at],
            range: self.ranges[at],
        }
    }

    /// The box round all eight, and the sum of their mean sides.
    #[inline]
    pub fn summary(&self) -> (Bounds, f32) {
        let (min, max) = (self.min.each_ref().map(lowest), self.max.each_ref().map(highest));
        let sides: [f32; LANES] = std::array::from_fn(|at| {
            let [width, depth] = self.get(at).size();
            width + depth
        });
        let bounds =
            Bounds { min, max, appeal: highest(&self.appeals), range: highest(&self.ranges) };
        (bounds, reduce(&sides, 0.0, |a, b| a + b) / 2.0)
    }

    /// Replaces one of the eight.
    #[inline]
    pub fn set(&mut self, at: usize, bounds: Bounds) {
        [self.min[0][at], self.min[1][at]] = bounds.min;
        [self.max[0][at], self.max[1][at]] = bounds.max;
        (self.appeals[at], self.ranges[at]) = (bounds.appeal, bounds.range);
    }
}

/// One witness's pairs with the entities of eight blocks, a lane for each seat.
#[derive(Clone, Debug, PartialEq)]
#[repr(C, align(64))]
pub struct Page {
    /// The blocks. An unused place names block 0, which is always vacant.
    pub blocks: [u32; LANES],
    /// The lanes that are in view.
    pub seen: u64,
    /// Those of them that have a change to send.
    pub changed: u64,
    /// The lanes whose enter is waiting for budget.
    pub queued: u64,
    /// Keeps the columns in whole cache lines.
    pub padding: u64,
    /// Ticks for which each change has waited, this one included; 0 in the other lanes.
    pub waits: [i16; PAGE_LANES],
    /// The time on the witness's clock that a pair's next delta is added to. In a queued lane, the
    /// tick in which the enter began to wait.
    pub anchors: [i32; PAGE_LANES],
}

impl Default for Page {
    fn default() -> Self {
        let (waits, anchors) = ([0; PAGE_LANES], [0; PAGE_LANES]);
        Self { blocks: [0; LANES], seen: 0, changed: 0, queued: 0, padding: 0, waits, anchors }
    }
}
