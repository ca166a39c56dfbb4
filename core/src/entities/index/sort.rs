//! Sorting sectors again: which, and how. Splitting, merging and balancing are all this.

use worldcell_kernels::{Bounds, LANES, set_bits};

use super::seats::{CLUSTER_SEATS, Seat, Source, State};
use super::tree::{Class, Cluster, Index, NONE, Node, Unseated};

const MOST_IN_SECTOR: usize = 256;
/// Neighbouring sectors are sorted together up to this size. What has crossed from one to another
/// is then sorted with the rest, and does not arrive in disorder.
const MOST_IN_DISTRICT: usize = 2048;
/// A part of a district is sorted alone only at this many times the regret.
const PATIENCE_WITHIN_DISTRICT: f32 = 3.0;
/// Sectors that hold fewer than this on average are merged.
const FEWEST_IN_SECTOR: u32 = 48;
/// Moving a block's pairs costs a witness as much as looking at the block this often.
const MOVE_COST: f32 = 5.0;
/// Sorting a block's entities costs as much as this many looks at it.
const SORT_COST: f32 = 24.0;
/// A tick sorts one entity in this many for their regret, so that none takes much longer.
const TICKS_TO_SORT_ALL: usize = 24;
/// Entities are sorted by where they will be after this share of the way that they have come since
/// the last sort. Their blocks then shrink before they swell, and last about twice as long.
const LEAD: f32 = 0.45;
/// An entity that has not moved for this long, when its sector is sorted, counts as still.
const TICKS_TO_SETTLE: u64 = 8;

/// How witnesses used the index in the last tick, which decides what sorting is worth.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// The usual witness's radius.
    pub(crate) radius: f32,
    /// Blocks that were looked at, and the pairs that those held.
    pub(crate) looks: usize,
    pub(crate) pairs: usize,
}

/// What sorting a sector gains and costs.
#[derive(Clone, Copy)]
struct Tradeoff {
    radius: f32,
    /// In ticks' worth of looking at it.
    cost: f32,
}

impl Tradeoff {
    /// How much longer witnesses take over a sector than they would at its best.
    fn waste(&self, Node { sector, bounds, entities, .. }: &Node) -> f32 {
        // A block is looked at by the witnesses in its box, grown by their reach.
        let reach = (self.radius + bounds.appeal).min(bounds.range).clamp(1e-6, 1e7);
        let cost = |blocks: u32, side: f32| blocks as f32 * (side + 1.8 * reach).powi(2);
        let best = cost(entities.div_ceil(LANES as u32), sector.least_side.unwrap_or(0.0));
        (cost(sector.blocks, sector.side) / best - 1.0).max(0.0)
    }
}

/// In entities: how many more may be sorted for their regret in this tick, and how many together.
struct Limits {
    allowance: usize,
    district: usize,
}

impl Index {
    pub(super) fn seat_arrivals(&mut self, source: Source) {
        for at in 0..self.arrivals.len() {
            self.arrivals.get(at + 8).inspect(|later| source.prefetch(later.0 as usize));
            let (slot, class) = self.arrivals[at];
            self.insert(slot as usize, class, source);
        }
        self.arrivals.clear();
        self.refit();
    }

    /// Sorts what has grown out of shape, and as many as it can afford of the sectors in disorder.
    pub(super) fn sort_worst(&mut self, Usage { radius, looks, pairs }: Usage, source: Source) {
        let looks_each = (looks * LANES) as f32 / self.len().max(1) as f32;
        // If nearly every lane is in view, no order could do better.
        let tradeoff = (10 * pairs <= 9 * LANES * looks)
            .then(|| Tradeoff { radius, cost: MOVE_COST + SORT_COST / looks_each.max(2.0) });
        // The first round may overfill sectors with what it turns out of others.
        for is_first in [true, false] {
            for at in 0..self.roots.len() {
                let root = self.roots[at].1;
                let allowance = self.nodes[root as usize].entities as usize / TICKS_TO_SORT_ALL + 1;
                let mut limits = Limits { allowance, district: allowance.min(MOST_IN_DISTRICT) };
                self.choose(root, tradeoff.filter(|_| is_first), &mut limits);
            }
            if self.to_sort.is_empty() {
                return;
            }
            while let Some(id) = self.to_sort.pop() {
                self.rebuild(id, is_first, source);
            }
            self.refit();
            self.seat_arrivals(source);
        }
    }

    /// Lists the highest nodes with news that should be built afresh. Returns the sum of their
    /// entities' regrets.
    fn choose(&mut self, id: u32, tradeoff: Option<Tradeoff>, limits: &mut Limits) -> f32 {
        let node = &mut self.nodes[id as usize];
        if node.news_at != self.tick {
            return 0.0;
        }
        let (entities, chosen_before) = (node.entities as usize, self.to_sort.len());
        let (is_small, mut is_ripe) = (entities <= limits.district || node.is_leaf(), false);
        let (mut regret, mut is_due) = (0.0, false);
        if node.is_leaf() {
            let waste = tradeoff.filter(|_| entities > LANES).map_or(0.0, |it| it.waste(node));
            node.sector.regret += waste;
            let is_sparse =
                node.sector.clusters as usize > 2 * entities.div_ceil(CLUSTER_SEATS) + 1;
            // A sector may get no more news, so one that is far gone does not wait for its regret.
            is_due = entities > MOST_IN_SECTOR || is_sparse || waste > 2.0;
            (regret, is_ripe) = (node.sector.regret * entities as f32, waste > 0.9);
        } else if node.height > 2 * node.leaves.ilog2() + 4
            || node.entities < node.leaves * FEWEST_IN_SECTOR
        {
            self.to_sort.push(id);
            return 0.0;
        } else {
            let patience = if entities <= limits.district && self.is_district(id, limits) {
                PATIENCE_WITHIN_DISTRICT
            } else {
                1.0
            };
            let within = tradeoff.map(|it| Tradeoff { cost: it.cost * patience, ..it });
            for child in self.nodes[id as usize].children {
                regret += self.choose(child, within, limits);
            }
        }
        is_ripe |= is_small && tradeoff.is_some_and(|it| regret > it.cost * entities as f32);
        if !is_due && (!is_ripe || limits.allowance == 0) {
            return regret;
        }
        limits.allowance = limits.allowance.saturating_sub(entities);
        self.to_sort.truncate(chosen_before);
        self.to_sort.push(id);
        0.0
    }

    /// Whether a node that is small enough to be a district is the highest such.
    fn is_district(&self, id: u32, limits: &Limits) -> bool {
        let parent = self.nodes[id as usize].parent;
        parent == NONE || self.nodes[parent as usize].entities as usize > limits.district
    }

    /// Builds a node's subtree afresh from its entities.
    fn rebuild(&mut self, id: u32, may_turn_out: bool, source: Source) {
        let old = self.nodes[id as usize];
        let mut unseated = std::mem::take(&mut self.unseated);
        self.dismantle(id, may_turn_out.then_some(&old.region), source, &mut unseated);
        let node = &mut self.nodes[id as usize];
        *node = Node {
            news: old.news,
            news_at: old.news_at,
            built_at: self.tick,
            ..Node::leaf(old.parent, old.region, old.class)
        };
        node.add_news(self.tick, old.bounds);
        self.build(id, &mut unseated, source);
        unseated.clear();
        unseated.shrink_to(128 * CLUSTER_SEATS);
        self.unseated = unseated;
    }

    /// Frees all below a node. Entities that have left `region` or come to rest become arrivals.
    fn dismantle(
        &mut self,
        id: u32,
        region: Option<&Bounds>,
        source: Source,
        unseated: &mut Vec<Unseated>,
    ) {
        let Node { children, sector, class, .. } = self.nodes[id as usize];
        for child in children.into_iter().filter(|&child| child != NONE) {
            self.dismantle(child, region, source, unseated);
            self.free_nodes.push(child);
        }
        let may_settle = region.is_some() && self.tick >= sector.sorted_at + TICKS_TO_SETTLE;
        let mut number = sector.newest_cluster as usize;
        while number != NONE as usize {
            let active = if may_settle { self.seats.mask(State::Active, number) } else { u64::MAX };
            let occupied = self.seats.mask(State::Occupied, number);
            for bit in set_bits(occupied) {
                let seat = Seat((number * CLUSTER_SEATS + bit) as u32);
                let (slot, block) =
                    (self.seats.slot(seat) as u32, &self.seats.blocks[seat.block()]);
                let is_moving = class.is_moving && active >> bit & 1 == 1;
                if is_moving == class.is_moving
                    && region.is_none_or(|it| block.is_inside(seat.lane(), it))
                {
                    source.prefetch(slot as usize);

                    let [x, y] = self
                        .seats
                        .travel(seat)
                        .map(|it| (it * LEAD).min(sector.slack).max(-sector.slack));
                    unseated.push(Unseated {
                        at: [block.xs[seat.lane()] + x, block.ys[seat.lane()] + y],
                        slot,
                    });
                } else {
                    self.arrivals.push((slot, Class::with_motion(class, is_moving)));
                }
            }
            self.seats.vacate(number, occupied, |_| false);
            self.seats.fit_boxes(number);
            let Cluster { older, born_at, .. } = self.clusters[number];
            if !self.clusters[number].is_touched {
                self.touched.push(number as u32);
            }
            self.clusters[number] = Cluster { is_touched: true, ..Cluster::FREE };
            match born_at == self.tick {
                true => self.free_clusters.push(number as u32),
                false => self.emptied_clusters.push(number as u32),
            }
            number = older as usize;
        }
    }

    /// Makes a fresh leaf into a subtree of these entities.
    fn build(&mut self, id: u32, entities: &mut [Unseated], source: Source) {
        self.touch_node(id);
        if entities.len() <= MOST_IN_SECTOR * 7 / 8 {
            sort_into_blocks(entities);
            entities.iter().for_each(|entity| self.append(id, entity.slot as usize, source));
            // Arrivals start a block of their own, and so leave the sorted boxes tight.
            let sector = &mut self.nodes[id as usize].sector;
            sector.next_seat.0 = sector.next_seat.0.next_multiple_of(LANES as u32);
            sector.sorted_at = self.tick;
            return;
        }
        let (axis, low, high) = halve(entities);
        let Node { region, class, .. } = self.nodes[id as usize];
        let (plane, mut regions) = (high[0].at[axis], [region; 2]);
        (regions[0].max[axis], regions[1].min[axis]) = (plane, plane);
        let children = regions.map(|region| self.add_node(Node::leaf(id, region, class)));
        let node = &mut self.nodes[id as usize];
        (node.axis, node.plane, node.children) = (axis, plane, children);
        self.build(children[0], low, source);
        self.build(children[1], high, source);
    }
}

/// Splits entities between two blocks, across their longer side. The upper half starts with its lowest.
fn halve(entities: &mut [Unseated]) -> (usize, &mut [Unseated], &mut [Unseated]) {
    let grow = |bounds: Bounds, it: &Unseated| bounds.union(Bounds::at(it.at[0], it.at[1]));
    let [width, depth] = entities.iter().fold(Bounds::EMPTY, grow).size();
    let (axis, middle) = (usize::from(depth > width), entities.len().div_ceil(LANES) / 2 * LANES);
    entities.select_nth_unstable_by(middle, |a, b| a.at[axis].total_cmp(&b.at[axis]));
    let (low, high) = entities.split_at_mut(middle);
    (axis, low, high)
}

fn sort_into_blocks(entities: &mut [Unseated]) {
    if entities.len() > LANES {
        let (_, low, high) = halve(entities);
        sort_into_blocks(low);
        sort_into_blocks(high);
    }
}
