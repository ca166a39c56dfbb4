//! The columns that kernels read, by seat.

use worldcell_kernels::{
    Block, Bounds, Boxes, Conditions, CurveColumns, CurveRow, LANES, PAGE_LANES, Tolerances,
};

use crate::entities::columns::{Entities, Identity, flag};
use crate::entities::rules::Rules;

/// Seats in a cluster.
pub(super) const CLUSTER_SEATS: usize = PAGE_LANES;

/// Bits of a [`Forward`] as it is stored.
const DESPAWNED: u32 = 1 << 31;
const CHANGED: u32 = 1 << 30;

/// An entity's place in the index. It may change in any tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seat(pub(crate) u32);

impl Seat {
    /// Of an entity that is not in the index. The first cluster is always vacant.
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn new(block: u32, lane: usize) -> Self {
        Self(block * LANES as u32 + (lane % LANES) as u32)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub(crate) fn block(self) -> usize {
        self.index() / LANES
    }

    #[inline]
    pub(crate) fn lane(self) -> usize {
        self.index() % LANES
    }

    #[inline]
    pub(super) fn cluster(self) -> usize {
        self.index() / CLUSTER_SEATS
    }
}

/// One bit that each seat has. The first five are news, and last for one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tag {
    Changed,
    /// See [`flag::MARKED`].
    Marked,
    /// See [`flag::MOVED`].
    Moved,
    /// See [`flag::REVIEW`].
    Review,
    /// Its entity of the last tick has gone; see [`Seats::forward`].
    Vacated,
    Occupied,
    /// Its entity has moved since its sector was sorted.
    Active,
    Child,
    Parent,
    /// Its entity is in an attached family.
    Attached,
    Coincident,
    /// Its entity's curve ranks by error.
    ByError,
}

const TAGS: usize = Tag::ByError as usize + 1;
const NEWS_TAGS: usize = Tag::Vacated as usize + 1;

/// What became of a vacated seat's entity.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Forward {
    To { seat: Seat, is_changed: bool },
    Despawned { slot: usize },
}

/// A curve, as the index copies it to seats.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CurveTraits {
    pub(crate) row: CurveRow,
    pub(crate) is_coincident: bool,
    /// If it ranks by error: the precision, and the ticks for which clients extrapolate.
    pub(crate) tolerance: Option<(f32, u32)>,
}

/// What seats are filled from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) entities: &'a Entities,
    pub(crate) rules: &'a Rules,
    pub(crate) curves: &'a [CurveTraits],
    pub(crate) tick: u64,
}

impl Source<'_> {
    /// Asks for what filling a seat with this entity will read.
    #[inline]
    pub(super) fn prefetch(&self, slot: usize) {
        worldcell_kernels::prefetch(&self.entities.settings[slot]);
        worldcell_kernels::prefetch(&self.entities.identities[slot]);
    }
}

/// Which of the optional columns any entity has needed. Kernels skip the others.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    pub(crate) conditions: bool,
    /// Some entity has had other layers than the default, or none at all.
    layers: bool,
    no_layers: bool,
    pub(crate) curves: bool,
    pub(crate) coincidence: bool,
    pub(crate) tolerances: bool,
    pub(crate) retention: bool,
}

impl Needs {
    /// Whether layers could keep anything from a witness that has these.
    #[inline]
    pub(crate) fn may_filter(&self, layers: u32) -> bool {
        self.no_layers || layers != u32::MAX && (self.layers || layers & 1 == 0)
    }
}

/// An entity's place in its family.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ties {
    /// Its parent's slot, if it has [`Tag::Child`].
    pub(crate) parent: u32,
    pub(crate) is_attached: bool,
    /// No fewer than are attached to it.
    pub(crate) attached_children: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Seats {
    pub(crate) needs: Needs,
    /// By slot, and only as long as needed.
    by_slot: Vec<Seat>,

    // By seat.
    slots: Vec<u32>,
    pub(crate) identities: Vec<Identity>,
    /// For a vacated seat: the slot that it held in the last tick, and once the index is up to date
    /// that entity's new seat, or its slot with [`DESPAWNED`].
    forwards: Vec<u32>,
    /// Empty until an entity has a parent.
    pub(crate) ties: Vec<Ties>,
    /// These two have an item for each detail level.
    update_bytes: Vec<u16>,
    enter_bytes: Vec<u32>,
    levels: usize,

    // By block.
    pub(crate) blocks: Vec<Block>,
    pub(crate) conditions: Vec<Conditions>,
    pub(crate) curves: Vec<CurveColumns>,
    pub(crate) tolerances: Vec<Tolerances>,

    // By cluster.
    pub(crate) boxes: Vec<Boxes>,
    tags: [Vec<[u8; LANES]>; TAGS],
    /// The last tick in which one of its seats had a new entity.
    pub(crate) filled_at: Vec<u64>,
}

impl Seats {
    pub(super) fn new(detail_levels: usize) -> Self {
        let mut seats = Self { levels: detail_levels, ..Self::default() };
        seats.grow(1);
        seats
    }

    /// Makes it hold this many clusters.
    pub(super) fn grow(&mut self, clusters: usize) {
        fn grow<T: Clone>(column: &mut Vec<T>, len: usize, vacant: T) {
            column.reserve_exact(len - column.len());
            column.resize(len, vacant);
        }
        let (blocks, seats) = (clusters * LANES, clusters * CLUSTER_SEATS);
        grow(&mut self.slots, seats, 0);
        grow(&mut self.identities, seats, Identity::absent(0));
        grow(&mut self.forwards, seats, 0);
        grow(&mut self.update_bytes, seats * self.levels, 0);
        grow(&mut self.enter_bytes, seats * self.levels, 0);
        grow(&mut self.blocks, blocks, Block::VACANT);
        grow(&mut self.conditions, blocks, Conditions::default());
        grow(&mut self.curves, blocks, CurveColumns::default());
        grow(&mut self.tolerances, blocks, Tolerances::default());
        grow(&mut self.boxes, clusters, Boxes::default());
        self.tags.iter_mut().for_each(|tags| grow(tags, clusters, [0; LANES]));
        grow(&mut self.filled_at, clusters, 0);
    }

    pub(super) fn admit_slots(&mut self, slots: usize) {
        self.by_slot.resize(slots.max(self.by_slot.len()), Seat::NONE);
    }

    /// [`Seat::NONE`] for an entity that has spawned since the last tick.
    #[inline]
    pub(crate) fn seat(&self, slot: usize) -> Seat {
        self.by_slot.get(slot).copied().unwrap_or(Seat::NONE)
    }

    #[inline]
    pub(crate) fn slot(&self, seat: Seat) -> usize {
        self.slots[seat.index()] as usize
    }

    #[inline]
    pub(crate) fn position(&self, seat: Seat) -> [f32; 3] {
        let (Block { xs, ys }, lane) = (&self.blocks[seat.block()], seat.lane());
        let z = if self.needs.conditions { self.conditions[seat.block()].zs[lane] } else { 0.0 };
        [xs[lane], ys[lane], z]
    }

    #[inline]
    pub(crate) fn update_bytes(&self, seat: Seat, level: u8) -> u32 {
        self.update_bytes[seat.index() * self.levels + usize::from(level)].into()
    }

    /// By block, in a world that has one detail level.
    #[inline]
    pub(crate) fn finest_update_bytes(&self) -> &[[u16; LANES]] {
        self.update_bytes.as_chunks().0
    }

    #[inline]
    pub(crate) fn enter_bytes(&self, seat: Seat, level: u8) -> u32 {
        self.enter_bytes[seat.index() * self.levels + usize::from(level)]
    }

    /// Where the entity went that a [`Tag::Vacated`] seat held in the last tick.
    #[inline]
    pub(crate) fn forward(&self, seat: Seat) -> Forward {
        match self.forwards[seat.index()] {
            to @ ..DESPAWNED => {
                Forward::To { seat: Seat(to & !CHANGED), is_changed: to >= CHANGED }
            }
            slot => Forward::Despawned { slot: (slot - DESPAWNED) as usize },
        }
    }

    /// Looks up where a cluster's entities went, once for all the witnesses that will ask.
    pub(super) fn resolve_forwards(&mut self, cluster: usize) {
        for bit in worldcell_kernels::set_bits(self.mask(Tag::Vacated, cluster)) {
            let slot = self.forwards[cluster * CLUSTER_SEATS + bit];
            self.forwards[cluster * CLUSTER_SEATS + bit] = match self.by_slot[slot as usize] {
                Seat::NONE => slot | DESPAWNED,
                seat => seat.0 | (u32::from(self.has(Tag::Changed, seat)) * CHANGED),
            };
        }
    }

    /// Asks for what [`Seats::seat`] will read.
    #[inline]
    pub(crate) fn prefetch_seat(&self, slot: usize) {
        self.by_slot.get(slot).into_iter().for_each(worldcell_kernels::prefetch);
    }

    /// Asks for what sending an enter will read.
    #[inline]
    pub(crate) fn prefetch_enter(&self, seat: Seat) {
        worldcell_kernels::prefetch(&self.enter_bytes[seat.index() * self.levels]);
    }

    #[inline]
    pub(crate) fn has(&self, tag: Tag, seat: Seat) -> bool {
        self.tags[tag as usize].as_flattened()[seat.block()] >> seat.lane() & 1 == 1
    }

    /// One bit for each lane of a page of these blocks.
    #[inline(always)]
    pub(crate) fn gather(&self, tag: Tag, blocks: &[u32; LANES]) -> u64 {
        self.gather_all([tag], blocks)[0]
    }

    /// The same for several tags, with one check of each block's number.
    #[inline(always)]
    pub(crate) fn gather_all<const N: usize>(
        &self,
        tags: [Tag; N],
        blocks: &[u32; LANES],
    ) -> [u64; N] {
        let len = self.tags[tags[0] as usize].len();
        let (columns, mut masks) =
            (tags.map(|tag| self.tags[tag as usize][..len].as_flattened()), [0; N]);
        for (place, &block) in blocks.iter().enumerate() {
            for (mask, column) in masks.iter_mut().zip(columns) {
                *mask |= u64::from(column[block as usize]) << (place * LANES);
            }
        }
        masks
    }

    /// One bit for each seat of a cluster.
    #[inline]
    pub(super) fn mask(&self, tag: Tag, cluster: usize) -> u64 {
        u64::from_le_bytes(self.tags[tag as usize][cluster])
    }

    #[inline]
    pub(super) fn set_mask(&mut self, tag: Tag, cluster: usize, mask: u64) {
        self.tags[tag as usize][cluster] = mask.to_le_bytes();
    }

    #[inline]
    pub(super) fn set(&mut self, tag: Tag, seat: Seat, is_set: bool) {
        let bits = &mut self.tags[tag as usize].as_flattened_mut()[seat.block()];
        *bits = *bits & !(1 << seat.lane()) | u8::from(is_set) << seat.lane();
    }

    pub(super) fn forget_news(&mut self, cluster: usize) {
        self.tags[..NEWS_TAGS].iter_mut().for_each(|tags| tags[cluster] = [0; LANES]);
    }

    /// Copies the positions of the entities in `slots` whose only news is that they have moved,
    /// and tags them. Returns whether any of the others has news.
    #[inline]
    pub(super) fn follow(&mut self, entities: &Entities, slots: std::ops::Range<usize>) -> bool {
        let (flags, seats) = (&entities.flags[slots.clone()], &self.by_slot[slots.clone()]);
        let (xs, ys) = (&entities.xs[slots.clone()], &entities.ys[slots.clone()]);
        let (blocks, moved) =
            (&mut *self.blocks, self.tags[Tag::Moved as usize].as_flattened_mut());
        if !entities.has_heights
            && flags.iter().fold(true, |all, &flags| all & Self::has_only_moved(flags))
        {
            let moved = &mut moved[..blocks.len()];
            for (&seat, (&x, &y)) in seats.iter().zip(xs.iter().zip(ys)) {
                let (block, lane) = (&mut blocks[seat.block()], seat.lane());
                (block.xs[lane], block.ys[lane]) = (x, y);
                moved[seat.block()] |= 1 << lane;
            }
            return false;
        }
        let mut other_news = 0;
        for (at, ((&flags, &seat), (&x, &y))) in
            flags.iter().zip(seats).zip(xs.iter().zip(ys)).enumerate()
        {
            if !Self::has_only_moved(flags) {
                other_news |= flags;
                continue;
            }
            let (block, lane) = (seat.block(), seat.lane());
            (blocks[block].xs[lane], blocks[block].ys[lane]) = (x, y);
            moved[block] |= 1 << lane;
            if entities.has_heights {
                self.conditions[block].zs[lane] = entities.zs[slots.start + at];
            }
        }
        other_news & flag::NEWS != 0
    }

    #[inline]
    pub(super) fn has_only_moved(flags: u8) -> bool {
        flags & (flag::NEWS | flag::RETAINED) == flag::CHANGED | flag::MOVED
    }

    /// Copies an entity's position and news to its seat.
    #[inline]
    pub(super) fn refresh(&mut self, seat: Seat, slot: usize, entities: &Entities) {
        let (block, lane, flags) = (seat.block(), seat.lane(), entities.flags[slot]);
        (self.blocks[block].xs[lane], self.blocks[block].ys[lane]) =
            (entities.xs[slot], entities.ys[slot]);
        self.conditions[block].zs[lane] =
            if entities.has_heights { entities.zs[slot] } else { 0.0 };
        self.set(Tag::Changed, seat, flags & flag::CHANGED != 0);
        self.set(Tag::Marked, seat, flags & flag::MARKED != 0);
        self.set(Tag::Moved, seat, flags & flag::MOVED != 0);
        self.set(Tag::Review, seat, flags & flag::REVIEW != 0);
    }

    /// Copies all of an entity to a seat that is vacant, or its own.
    #[inline]
    pub(super) fn fill(&mut self, seat: Seat, slot: usize, source: Source) {
        let Source { entities, rules, curves, tick } = source;
        let (block, lane, settings) = (seat.block(), seat.lane(), &entities.settings[slot]);
        (self.by_slot[slot], self.slots[seat.index()]) = (seat, slot as u32);
        self.identities[seat.index()] = entities.identities[slot];
        self.filled_at[seat.cluster()] = tick;
        for (at, sizes) in
            (seat.index() * self.levels..).zip(settings.all_sizes().take(self.levels))
        {
            (self.update_bytes[at], self.enter_bytes[at]) =
                (sizes.update_bytes as u16, sizes.enter_bytes);
        }
        self.refresh(seat, slot, entities);

        let ((appeal, range), layers) = (entities.reach(slot), entities.layers(slot));
        let conditions = &mut self.conditions[block];
        (conditions.appeals[lane], conditions.ranges[lane]) = (appeal, range);
        (conditions.layers[lane], conditions.required_layers[lane]) =
            (layers, settings.required_layers);
        self.needs.conditions |= appeal > 0.0 || range.is_finite();
        self.needs.no_layers |= layers == 0;
        self.needs.layers |= layers != 1 || settings.required_layers != 0;
        self.needs.retention |= settings.retained;
        let (boxes, place) = (&mut self.boxes[seat.cluster()], block % LANES);
        boxes.set(place, boxes.get(place).union(Bounds { appeal, range, ..Bounds::EMPTY }));

        let curve = usize::from(entities.curve(slot).0);
        let CurveTraits { row, is_coincident, tolerance } = curves[curve];
        self.curves[block].set(lane, row);
        self.needs.curves |= curve != 0;
        self.needs.coincidence |= is_coincident;
        if let Some((precision, horizon)) = tolerance {
            self.tolerances[block].precisions_squared[lane] = precision * precision;
            self.tolerances[block].horizons[lane] = horizon as f32;
            self.needs.tolerances = true;
        }

        self.set(Tag::Occupied, seat, true);
        if self.needs.coincidence | self.needs.tolerances {
            self.set(Tag::Coincident, seat, is_coincident);
            self.set(Tag::ByError, seat, tolerance.is_some());
        }
        if rules.has_families() || entities.flags[slot] & flag::REVIEW != 0 {
            self.set(Tag::Child, seat, rules.parent(slot).is_some());
            self.set(Tag::Parent, seat, rules.children(slot).next().is_some());
            self.set(Tag::Attached, seat, rules.is_in_attached_family(slot));
            if let Some(own) = rules.of(slot).filter(|_| rules.has_families()) {
                self.ties.resize(self.slots.len(), Ties::default());
                let (is_attached, attached_children) = (own.is_attached, own.attached_children);
                self.ties[seat.index()] =
                    Ties { parent: own.parent.unwrap_or(0), is_attached, attached_children };
            }
        }
    }

    /// Empties the seats of a cluster that are in `mask`, and hands their slots to `take`.
    #[inline]
    pub(super) fn vacate(&mut self, cluster: usize, mask: u64, mut take: impl FnMut(usize)) {
        let vacated = self.mask(Tag::Vacated, cluster);
        for bit in worldcell_kernels::set_bits(mask) {
            let seat = Seat((cluster * CLUSTER_SEATS + bit) as u32);
            let slot = self.slots[seat.index()];
            // Pairs know only of the entity that was here first.
            if vacated >> bit & 1 == 0 {
                self.forwards[seat.index()] = slot;
            }
            let Block { xs, ys } = &mut self.blocks[seat.block()];
            (xs[seat.lane()], ys[seat.lane()]) = (f32::NAN, f32::NAN);
            self.by_slot[slot as usize] = Seat::NONE;
            take(slot as usize);
        }
        for tags in &mut self.tags {
            tags[cluster] = (u64::from_le_bytes(tags[cluster]) & !mask).to_le_bytes();
        }
        self.set_mask(Tag::Vacated, cluster, vacated | mask);
    }

    /// Fits the boxes of a cluster's blocks to their entities.
    #[inline]
    pub(super) fn fit_boxes(&mut self, cluster: usize) {
        let occupied = self.tags[Tag::Occupied as usize][cluster];
        let boxes = &mut self.boxes[cluster];
        for (place, block) in self.blocks.as_chunks::<LANES>().0[cluster].iter().enumerate() {
            let Bounds { appeal, range, .. } = boxes.get(place);
            let fitted = Bounds { appeal, range, ..block.bounds() };
            boxes.set(place, if occupied[place] == 0 { Bounds::EMPTY } else { fitted });
        }
    }
}
