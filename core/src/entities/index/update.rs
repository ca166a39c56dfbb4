//! Bringing the index up to date with a tick's news, at a cost that follows the news.

use worldcell_kernels::{Bounds, LANES, PAGE_LANES, matching, set_bits};

use super::seats::{CLUSTER_SEATS, CurveTraits, Seat, Source};
use super::sort::Usage;
use super::tree::{Class, Index};
use crate::entities::columns::{Entities, flag};
use crate::entities::rules::Rules;

/// The flags of an entity that has only moved, among those that the index minds.
const ONLY_MOVED: (u8, u8) = (flag::NEWS | flag::RETAINED, flag::CHANGED | flag::MOVED);

/// Scattered movers are listed until there are this many, so that their cache misses overlap.
const MOVERS_AT_ONCE: usize = 256;

/// An entity keeps its seat until it is at least this much of a witness's radius outside its sector.
const SLACK_RADII: f32 = 0.7;

impl Index {
    pub(crate) fn update(
        &mut self,
        entities: &mut Entities,
        rules: &Rules,
        curves: &[CurveTraits],
        (tick, usage): (u64, Usage),
    ) {
        (self.tick, self.jumps) = (tick, 0);
        self.reserve(entities.slots.len());
        self.seats.admit_slots(entities.flags.len());
        self.seats.needs.conditions |= entities.has_heights;
        self.forget_news();
        self.free_clusters.append(&mut self.emptied_clusters);
        self.find_runs(entities);
        if self.runs.is_empty() {
            // A seat that `seat_now` filled has touched its cluster, and its entity has news.
            return;
        }
        self.take_news(entities, rules, curves);
        let (source, mut first) = (Source { entities, rules, curves, tick }, 0);
        while let Some(cluster) = self.seats.next_moved(first) {
            self.follow_cluster(cluster, usage.radius, source);
            first = cluster + 1;
        }
        self.seat_arrivals(source);
        self.sort_worst(usage, source);
        self.touched.iter().for_each(|&cluster| self.seats.resolve_forwards(cluster as usize));
    }

    /// Seats an entity that has spawned since the last tick, so that a pair can name it already.
    pub(crate) fn seat_now(&mut self, slot: usize, source: Source) -> Seat {
        self.seats.admit_slots(slot + 1);
        if self.seats.seat(slot) == Seat::NONE {
            self.insert(slot, Class::of(slot, true, source), source);
        }
        self.seats.seat(slot)
    }

    fn forget_news(&mut self) {
        let Self { touched, clusters, seats, .. } = self;
        touched.retain(|&number| {
            seats.forget_news(number as usize);
            let cluster = &mut clusters[number as usize];
            cluster.is_touched = cluster.is_stale;
            cluster.is_touched
        });
    }

    fn find_runs(&mut self, entities: &Entities) {
        self.runs.clear();
        let (runs, rest) = entities.flags.as_chunks::<PAGE_LANES>();
        let has_news = |run: &[u8]| run.iter().fold(0, |all, flags| all | flags) & flag::NEWS != 0;
        self.runs.reserve(runs.len() + 1);
        for (first, run) in (0..).step_by(PAGE_LANES).zip(runs) {
            self.runs.push_if(has_news(run), first);
        }
        self.runs.push_if(has_news(rest), (runs.len() * PAGE_LANES) as u32);
    }

    fn take_news(&mut self, entities: &mut Entities, rules: &Rules, curves: &[CurveTraits]) {
        self.movers.reserve(MOVERS_AT_ONCE + PAGE_LANES);
        for at in 0..self.runs.len() {
            let first = self.runs[at] as usize;
            let flags = entities.flags[first..].first_chunk().copied().unwrap_or_else(|| {
                std::array::from_fn(|at| entities.flags.get(first + at).copied().unwrap_or(0))
            });
            let movers = matching(&flags, ONLY_MOVED.0, ONLY_MOVED.1);
            if movers == u64::MAX {
                self.seats.follow(entities, first..first + PAGE_LANES);
                continue;
            }
            set_bits(movers).for_each(|bit| self.movers.push((first + bit) as u32));
            if self.movers.len() >= MOVERS_AT_ONCE {
                self.follow_movers(entities);
            }
            for bit in set_bits(!(movers | matching(&flags, flag::NEWS, 0))) {
                self.take_other_news(first + bit, entities, rules, curves);
            }
        }
        self.follow_movers(entities);
    }

    fn follow_movers(&mut self, entities: &Entities) {
        self.seats.follow(entities, self.movers.iter().map(|&slot| slot as usize));
        self.movers.clear();
    }

    /// Deals with an entity that has done something besides move.
    #[inline]
    fn take_other_news(
        &mut self,
        slot: usize,
        entities: &mut Entities,
        rules: &Rules,
        curves: &[CurveTraits],
    ) {
        let flags = entities.flags[slot];

        if flags & flag::RETAINED != 0 && flags & flag::CHANGED != 0 {
            entities.date_change(slot, self.tick);
        }
        let (seat, source) =
            (self.seats.seat(slot), Source { entities, rules, curves, tick: self.tick });
        if seat == Seat::NONE {
            if entities.is_live(slot) {
                // A newcomer is taken to do as most of its class do.
                let [still, moving] =
                    [false, true].map(|is_moving| Class::of(slot, is_moving, source));
                let count = |class| {
                    self.find_root(class).map_or(0, |root| self.nodes[root as usize].entities)
                };
                let is_moving = count(moving) > count(still);
                self.arrivals.push((slot as u32, if is_moving { moving } else { still }));
            }
            return;
        }
        self.touch(seat.cluster());
        if flags & flag::REVIEW == 0 {
            return self.seats.refresh(seat, slot, entities);
        }
        let old = self.nodes[self.clusters[seat.cluster()].sector as usize].class;
        let class = Class::of(slot, old.is_moving, source);
        if entities.is_live(slot) && class == old {
            return self.seats.fill(seat, slot, source);
        }
        self.seats.vacate(seat.cluster(), 1 << (seat.index() % CLUSTER_SEATS), |_| false);
        self.arrivals.extend(entities.is_live(slot).then_some((slot as u32, class)));
    }

    /// Turns out the movers of a still sector, and those that have gone far from a moving one.
    fn follow_cluster(&mut self, cluster: usize, radius: f32, source: Source) {
        let moved = self.seats.take_moves(cluster);
        self.touch(cluster);
        let node = &self.nodes[self.clusters[cluster].sector as usize];
        let strays = if node.class.is_moving {
            let (Bounds { min, max, .. }, slack) =
                (node.region, node.sector.slack.max(SLACK_RADII * radius.min(node.bounds.range)));
            let fence = Bounds {
                min: min.map(|it| it - slack),
                max: max.map(|it| it + slack),
                ..node.region
            };
            let blocks = &self.seats.blocks.as_chunks::<LANES>().0[cluster];
            let is_out = |&bit: &usize| !blocks[bit / LANES].is_inside(bit % LANES, &fence);
            match blocks.iter().fold(false, |any, block| any | block.pokes_out_of(&fence)) {
                true => set_bits(moved).filter(is_out).fold(0, |mask, bit| mask | 1 << bit),
                false => return,
            }
        } else {
            moved
        };
        self.jumps += if node.class.is_moving { strays.count_ones() as usize } else { 0 };
        let arrivals = &mut self.arrivals;
        self.seats.vacate(cluster, strays, |slot| {
            arrivals.push((slot as u32, Class::of(slot, true, source)));
            let Source { entities, rules, .. } = source;
            rules.of(slot).is_none()
                && entities.flags[slot] & flag::RETAINED == 0
                && entities.reach(slot).0 == 0.0
        });
    }
}
