//! The columns that kernels read, by seat.

use worldcell_kernels::{
    Block, Bounds, Boxes, CurveColumns, CurveRow, Depth, Heights, LANES, Lens, PAGE_LANES, Scene,
    Tolerances, prefetch, prefetch_slice, set_bits, transpose,
};

use super::conditions::{Condition, ConditionTable};

use crate::entities::columns::{Entities, Identity, flag};
use crate::entities::rules::Rules;

/// Seats in a cluster.
pub(super) const CLUSTER_SEATS: usize = PAGE_LANES;

/// Bits of a [`Forward`] as it is stored.
const DESPAWNED: u32 = 1 << 31;
const CHANGED: u32 = 1 << 30;
const LOOSE: u32 = 1 << 29;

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

/// One bit that each seat has, for witnesses to read. The first four are news, and last for one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tag {
    Changed,
    /// Its entity of the last tick has gone; see [`Seats::forward`].
    Vacated,
    /// See [`flag::MARKED`].
    Marked,
    /// See [`flag::REVIEW`].
    Review,
    Child,
    /// Its entity is in an attached family.
    Attached,
    Coincident,
    /// Its entity's curve ranks by error.
    ByError,
}

const NEWS_TAGS: usize = Tag::Review as usize + 1;

/// For each [`Tag`], one bit for each lane of a page.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tags([u64; 8]);

impl Tags {
    /// Takes the tags of the page's blocks.
    #[inline(always)]
    pub(crate) fn of(blocks: [[u8; 8]; LANES]) -> Self {
        Self(transpose(blocks))
    }
}

impl std::ops::Index<Tag> for Tags {
    type Output = u64;

    #[inline(always)]
    fn index(&self, tag: Tag) -> &u64 {
        &self.0[tag as usize]
    }
}

/// One bit that each seat has, for the index itself.
#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Occupied,
    /// See [`flag::MOVED`].
    Moved,
    /// Its entity has moved since its sector was sorted.
    Active,
    Parent,
}

#[inline(always)]
fn assign(bits: &mut u8, seat: Seat, is_set: bool) {
    *bits = *bits & !(1 << seat.lane()) | u8::from(is_set) << seat.lane();
}

/// What became of a vacated seat's entity.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Forward {
    /// If it `is_loose`, it may have gone far, and is seen only within a witness's own reach.
    /// [`Seats::destination`] then says where it went.
    To {
        seat: Seat,
        is_changed: bool,
        is_loose: bool,
    },
    Despawned {
        slot: usize,
    },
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
        prefetch(&self.entities.settings[slot]);
        prefetch(&self.entities.identities[slot]);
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
    /// The largest that any has been.
    pub(crate) largest_bytes: u32,

    // By block.
    pub(crate) blocks: Vec<Block>,
    /// Where each entity was when it took its seat, or when it gave it up.
    origins: Vec<Block>,
    pub(crate) heights: Vec<Heights>,
    conditions: ConditionTable,
    /// For each [`Tag`], one bit a lane.
    tags: Vec<[u8; 8]>,
    pub(crate) curves: Vec<CurveColumns>,
    pub(crate) tolerances: Vec<Tolerances>,

    // By cluster.
    pub(crate) boxes: Vec<Boxes>,
    states: [Vec<[u8; LANES]>; State::Parent as usize + 1],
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
        grow(&mut self.origins, blocks, Block::VACANT);
        grow(&mut self.heights, blocks, Heights::default());
        grow(&mut self.tags, blocks, [0; 8]);
        self.conditions.grow(blocks);
        grow(&mut self.curves, blocks, CurveColumns::default());
        grow(&mut self.tolerances, blocks, Tolerances::default());
        grow(&mut self.boxes, clusters, Boxes::default());
        self.states.iter_mut().for_each(|states| grow(states, clusters, [0; LANES]));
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
        let z = if self.needs.conditions { self.heights[seat.block()].0[lane] } else { 0.0 };
        [xs[lane], ys[lane], z]
    }

    /// How far its entity has come on the ground since it took the seat.
    #[inline]
    pub(super) fn travel(&self, seat: Seat) -> [f32; 2] {
        let (now, then, lane) =
            (&self.blocks[seat.block()], &self.origins[seat.block()], seat.lane());
        [now.xs[lane] - then.xs[lane], now.ys[lane] - then.ys[lane]]
    }

    #[inline]
    pub(crate) fn condition(&self, seat: Seat) -> Condition {
        self.conditions.get(seat.block(), seat.lane())
    }

    /// What a kernel must read to judge through a lens.
    #[inline]
    pub(crate) fn scene(&self, lens: &Lens) -> Scene<'_> {
        let has_layers = self.needs.may_filter(lens.layers);
        let is_deep =
            self.needs.conditions || has_layers || lens.at[2] != 0.0 || lens.cone.is_some();
        let depth = || {
            let (conditions_of, conditions) = self.conditions.columns();
            Depth { heights: &self.heights, conditions_of, conditions, has_layers }
        };
        Scene { blocks: &self.blocks, depth: is_deep.then(depth) }
    }

    #[inline]
    pub(crate) fn update_bytes(&self, seat: Seat, level: u8) -> u32 {
        self.update_bytes[seat.index() * self.levels + usize::from(level)].into()
    }

    /// By seat and then by level, and the number of levels.
    #[inline]
    pub(crate) fn all_update_bytes(&self) -> (&[u16], usize) {
        (&self.update_bytes, self.levels)
    }

    #[inline]
    pub(crate) fn enter_bytes(&self, seat: Seat, level: u8) -> u32 {
        self.enter_bytes[seat.index() * self.levels + usize::from(level)]
    }

    /// Where the entity went that a [`Tag::Vacated`] seat held in the last tick.
    #[inline]
    pub(crate) fn forward(&self, seat: Seat) -> Forward {
        match self.forwards[seat.index()] {
            to @ ..DESPAWNED => Forward::To {
                seat: Seat(to % LOOSE),
                is_changed: to >= CHANGED,
                is_loose: to & LOOSE != 0,
            },
            slot => Forward::Despawned { slot: (slot - DESPAWNED) as usize },
        }
    }

    /// Where on the ground a vacated seat's entity is now. Its new seat would be a cache miss away.
    #[inline]
    pub(crate) fn destination(&self, seat: Seat) -> Bounds {
        let Block { xs, ys } = &self.origins[seat.block()];
        Bounds::at(xs[seat.lane()], ys[seat.lane()])
    }

    /// Looks up where a cluster's entities went, once for all the witnesses that will ask.
    pub(super) fn resolve_forwards(&mut self, cluster: usize) {
        let vacated = self.tags.as_chunks::<LANES>().0[cluster].map(|it| it[Tag::Vacated as usize]);
        for bit in set_bits(u64::from_le_bytes(vacated)) {
            let stored = self.forwards[cluster * CLUSTER_SEATS + bit];
            let (slot, loose) = (stored % LOOSE, stored & LOOSE);
            self.forwards[cluster * CLUSTER_SEATS + bit] = match self.by_slot[slot as usize] {
                Seat::NONE => slot | DESPAWNED,
                seat => seat.0 | loose | (u32::from(self.has(Tag::Changed, seat)) * CHANGED),
            };
        }
    }

    /// Asks for what [`Seats::seat`] will read.
    #[inline]
    pub(crate) fn prefetch_seat(&self, slot: usize) {
        self.by_slot.get(slot).into_iter().for_each(prefetch);
    }

    /// Asks for what sending an enter will read.
    #[inline]
    pub(crate) fn prefetch_enter(&self, seat: Seat) {
        prefetch(&self.enter_bytes[seat.index() * self.levels]);
    }

    /// Asks for what a witness that looks at a cluster reads first.
    #[inline]
    pub(super) fn prefetch_outline(&self, cluster: usize) {
        prefetch(&self.boxes[cluster]);
        prefetch(&self.tags.as_chunks::<LANES>().0[cluster]);
    }

    /// Asks for what it reads of the seats.
    #[inline]
    pub(super) fn prefetch_contents(&self, cluster: usize) {
        prefetch(&self.blocks.as_chunks::<LANES>().0[cluster]);
        prefetch_slice(
            &self.update_bytes[cluster * CLUSTER_SEATS * self.levels..]
                [..CLUSTER_SEATS * self.levels],
        );
        if self.needs.conditions {
            prefetch(&self.heights.as_chunks::<LANES>().0[cluster]);
        }
        if self.needs.curves {
            prefetch(&self.curves.as_chunks::<LANES>().0[cluster]);
        }
    }

    #[inline]
    pub(crate) fn has(&self, tag: Tag, seat: Seat) -> bool {
        self.tags[seat.block()][tag as usize] >> seat.lane() & 1 == 1
    }

    #[inline]
    pub(crate) fn is_parent(&self, seat: Seat) -> bool {
        self.mask(State::Parent, seat.cluster()) >> (seat.index() % CLUSTER_SEATS) & 1 == 1
    }

    /// By block.
    #[inline(always)]
    pub(crate) fn tags(&self) -> &[[u8; 8]] {
        &self.tags
    }

    /// One bit for each seat of a cluster.
    #[inline]
    pub(super) fn mask(&self, state: State, cluster: usize) -> u64 {
        u64::from_le_bytes(self.states[state as usize][cluster])
    }

    #[inline]
    fn set(&mut self, tag: Tag, seat: Seat, is_set: bool) {
        assign(&mut self.tags[seat.block()][tag as usize], seat, is_set);
    }

    #[inline]
    fn set_state(&mut self, state: State, seat: Seat, is_set: bool) {
        assign(&mut self.states[state as usize].as_flattened_mut()[seat.block()], seat, is_set);
    }

    /// The clusters in which anything has moved, from this one on.
    #[inline]
    pub(super) fn next_moved(&self, first: usize) -> Option<usize> {
        let moved = &self.states[State::Moved as usize][first..];
        moved.iter().position(|&mask| mask != [0; LANES]).map(|at| first + at)
    }

    /// Counts a cluster's moves as changes, and returns them.
    #[inline]
    pub(super) fn take_moves(&mut self, cluster: usize) -> u64 {
        let moved = std::mem::take(&mut self.states[State::Moved as usize][cluster]);
        for (tags, moved) in self.tags.as_chunks_mut::<LANES>().0[cluster].iter_mut().zip(moved) {
            tags[Tag::Changed as usize] |= moved;
        }
        let active = self.mask(State::Active, cluster) | u64::from_le_bytes(moved);
        self.states[State::Active as usize][cluster] = active.to_le_bytes();
        u64::from_le_bytes(moved)
    }

    pub(super) fn forget_news(&mut self, cluster: usize) {
        self.states[State::Moved as usize][cluster] = [0; LANES];
        let blocks = &mut self.tags.as_chunks_mut::<LANES>().0[cluster];
        blocks.iter_mut().for_each(|tags| tags[..NEWS_TAGS].fill(0));
    }

    /// Copies the positions of entities whose only news is that they have moved.
    #[inline]
    pub(super) fn follow(
        &mut self,
        entities: &Entities,
        slots: impl Iterator<Item = usize> + Clone,
    ) {
        let (blocks, seats) = (&mut *self.blocks, &*self.by_slot);
        let moved = &mut self.states[State::Moved as usize].as_flattened_mut()[..blocks.len()];
        let (xs, ys) = (&entities.xs[..seats.len()], &entities.ys[..seats.len()]);
        for slot in slots.clone() {
            let (block, lane) = (seats[slot].block(), seats[slot].lane());
            (blocks[block].xs[lane], blocks[block].ys[lane]) = (xs[slot], ys[slot]);
            moved[block] |= 1 << lane;
        }
        if entities.has_heights {
            slots.for_each(|slot| {
                self.heights[seats[slot].block()].0[seats[slot].lane()] = entities.zs[slot]
            });
        }
    }

    /// Copies an entity's position and news to its seat.
    #[inline]
    pub(super) fn refresh(&mut self, seat: Seat, slot: usize, entities: &Entities) {
        let (block, lane, flags) = (seat.block(), seat.lane(), entities.flags[slot]);
        (self.blocks[block].xs[lane], self.blocks[block].ys[lane]) =
            (entities.xs[slot], entities.ys[slot]);
        if entities.has_heights {
            self.heights[block].0[lane] = entities.zs[slot];
        }
        self.set(Tag::Changed, seat, flags & flag::CHANGED != 0);
        self.set(Tag::Marked, seat, flags & flag::MARKED != 0);
        self.set_state(State::Moved, seat, flags & flag::MOVED != 0);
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
            self.largest_bytes = self.largest_bytes.max(sizes.update_bytes).max(sizes.enter_bytes);
        }
        self.refresh(seat, slot, entities);

        (self.origins[block].xs[lane], self.origins[block].ys[lane]) =
            (entities.xs[slot], entities.ys[slot]);

        let ((appeal, range), layers) = (entities.reach(slot), entities.layers(slot));
        let condition =
            Condition { appeal, range, layers, required_layers: settings.required_layers };
        let is_alone =
            self.states[State::Occupied as usize].as_flattened()[block] & !(1 << lane) == 0;
        self.conditions.set((block, lane), condition, is_alone);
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

        self.set_state(State::Occupied, seat, true);
        if self.needs.coincidence | self.needs.tolerances {
            self.set(Tag::Coincident, seat, is_coincident);
            self.set(Tag::ByError, seat, tolerance.is_some());
        }
        if rules.has_families() || entities.flags[slot] & flag::REVIEW != 0 {
            self.set(Tag::Child, seat, rules.parent(slot).is_some());
            self.set_state(State::Parent, seat, rules.children(slot).next().is_some());
            self.set(Tag::Attached, seat, rules.is_in_attached_family(slot));
            if let Some(own) = rules.of(slot).filter(|_| rules.has_families()) {
                self.ties.resize(self.slots.len(), Ties::default());
                let (is_attached, attached_children) = (own.is_attached, own.attached_children);
                self.ties[seat.index()] =
                    Ties { parent: own.parent.unwrap_or(0), is_attached, attached_children };
            }
        }
    }

    /// Empties the seats of a cluster that are in `mask`. `take` is handed their slots, and says
    /// whether each is [loose](Forward::To).
    #[inline]
    pub(super) fn vacate(
        &mut self,
        cluster: usize,
        mask: u64,
        mut take: impl FnMut(usize) -> bool,
    ) {
        for bit in set_bits(mask) {
            let seat = Seat((cluster * CLUSTER_SEATS + bit) as u32);
            let (slot, lane) = (self.slots[seat.index()], seat.lane());
            self.forwards[seat.index()] = slot | (u32::from(take(slot as usize)) * LOOSE);
            let (place, kept) = (&mut self.blocks[seat.block()], &mut self.origins[seat.block()]);
            kept.xs[lane] = std::mem::replace(&mut place.xs[lane], f32::NAN);
            kept.ys[lane] = std::mem::replace(&mut place.ys[lane], f32::NAN);
            self.by_slot[slot as usize] = Seat::NONE;
        }
        for states in &mut self.states {
            states[cluster] = (u64::from_le_bytes(states[cluster]) & !mask).to_le_bytes();
        }
        for (tags, mask) in
            self.tags.as_chunks_mut::<LANES>().0[cluster].iter_mut().zip(mask.to_le_bytes())
        {
            *tags = tags.map(|bits| bits & !mask);
            tags[Tag::Vacated as usize] |= mask;
        }
    }

    /// Fits the boxes of a cluster's blocks to their entities.
    #[inline]
    pub(super) fn fit_boxes(&mut self, cluster: usize) {
        let occupied = self.states[State::Occupied as usize][cluster];
        let boxes = &mut self.boxes[cluster];
        for (place, block) in self.blocks.as_chunks::<LANES>().0[cluster].iter().enumerate() {
            let Bounds { appeal, range, .. } = boxes.get(place);
            let fitted = Bounds { appeal, range, ..block.bounds() };
            boxes.set(place, if occupied[place] == 0 { Bounds::EMPTY } else { fitted });
        }
    }
}
