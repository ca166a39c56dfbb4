//! The k-d trees of sectors: their shape, their boxes, and walking them.

use std::ops::Range;

use worldcell_kernels::{Bounds, Buffer, LANES, PAGE_LANES};

use super::seats::{CLUSTER_SEATS, Seat, Seats, Source, State};

/// No node, or no cluster: number 0 of each is never used.
pub(super) const NONE: u32 = 0;

const EVERYWHERE: Bounds =
    Bounds { min: [f32::NEG_INFINITY; 2], max: [f32::INFINITY; 2], ..Bounds::EMPTY };

/// The entities that share a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Class {
    pub(super) is_moving: bool,
    /// The order of magnitude of their appeal and of their range, so that one landmark does not
    /// have every witness look at the pebbles round it.
    reach: [u8; 2],
}

impl Class {
    #[inline]
    pub(super) fn of(slot: usize, is_moving: bool, source: Source) -> Self {
        let (appeal, range) = source.entities.reach(slot);
        // The top seven bits of an exponent: a class for each factor of four.
        Self { is_moving, reach: [appeal, range].map(|it| (it.abs().to_bits() >> 24) as u8) }
    }

    pub(super) fn with_motion(self, is_moving: bool) -> Self {
        Self { is_moving, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cluster {
    pub(super) sector: u32,
    /// The sector's cluster before this one.
    pub(super) older: u32,
    pub(super) bounds: Bounds,
    /// Its blocks that hold anything, and the sum of the mean sides of their boxes.
    pub(super) blocks: u32,
    pub(super) sides: f32,
    /// The tick in which it was taken into use.
    pub(super) born_at: u64,
    /// It has news in this tick.
    pub(super) is_touched: bool,
    /// Its boxes must be fitted again.
    pub(super) is_stale: bool,
}

impl Cluster {
    pub(super) const FREE: Self = Self {
        sector: NONE,
        older: NONE,
        bounds: Bounds::EMPTY,
        blocks: 0,
        sides: 0.0,
        born_at: 0,
        is_touched: false,
        is_stale: false,
    };
}

/// What a leaf has besides a [`Node`]'s fields.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Sector {
    pub(super) newest_cluster: u32,
    /// Where the next arrival sits, unless that starts a cluster.
    pub(super) next_seat: Seat,
    pub(super) clusters: u32,
    /// Its blocks that hold anything, and the mean side of their boxes, now and at its least
    /// since it was sorted.
    pub(super) blocks: u32,
    pub(super) side: f32,
    pub(super) least_side: Option<f32>,
    pub(super) sorted_at: u64,
    /// How far outside the region an entity may go before it must change sector.
    pub(super) slack: f32,
    /// What disorder has cost since it was sorted, in ticks' worth of looking at it.
    pub(super) regret: f32,
}

/// What a walk reads comes first, in one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(super) struct Node {
    /// The box round its entities.
    pub(super) bounds: Bounds,
    /// Both are [`NONE`] in a leaf.
    pub(super) children: [u32; 2],
    pub(super) sector: Sector,
    pub(super) parent: u32,
    pub(super) axis: usize,
    pub(super) plane: f32,
    /// The part of the ground that it is for, edges included.
    pub(super) region: Bounds,
    pub(super) class: Class,
    pub(super) entities: u32,
    pub(super) leaves: u32,
    pub(super) height: u32,
    pub(super) is_stale: bool,
    /// The last tick with news below it, and the box round where that was and is.
    pub(super) news_at: u64,
    pub(super) news: Bounds,
    /// The last tick in which it was built afresh, so that its children know nothing of the past.
    pub(super) built_at: u64,
}

impl Node {
    pub(super) fn leaf(parent: u32, region: Bounds, class: Class) -> Self {
        Self {
            bounds: Bounds::EMPTY,
            children: [NONE; 2],
            parent,
            axis: 0,
            plane: 0.0,
            region,
            class,
            entities: 0,
            leaves: 1,
            height: 0,
            is_stale: false,
            news_at: 0,
            news: Bounds::EMPTY,
            built_at: 0,
            sector: Sector::default(),
        }
    }

    #[inline]
    pub(super) fn is_leaf(&self) -> bool {
        self.children[0] == NONE
    }

    pub(super) fn add_news(&mut self, tick: u64, news: Bounds) {
        self.news = if self.news_at == tick { self.news.union(news) } else { news };
        self.news_at = tick;
    }
}

/// An entity on its way to a seat.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unseated {
    pub(super) at: [f32; 2],
    pub(super) slot: u32,
}

#[derive(Debug)]
pub(crate) struct Index {
    pub(crate) seats: Seats,
    pub(super) clusters: Vec<Cluster>,
    pub(super) nodes: Vec<Node>,
    pub(super) roots: Vec<(Class, u32)>,
    pub(super) free_clusters: Vec<u32>,
    /// Those emptied in this tick. None is filled again until the pairs have left it, so a pair
    /// that follows its entity always finds its new lane empty.
    pub(super) emptied_clusters: Vec<u32>,
    pub(super) free_nodes: Vec<u32>,
    /// The tick that it is as of.
    pub(super) tick: u64,
    /// The moving entities that have gone far from their sectors in it.
    pub(super) jumps: usize,
    /// The clusters that have news.
    pub(super) touched: Vec<u32>,
    /// The first slot of each run of 64 that had news.
    pub(super) runs: Buffer<u32>,

    // Scratch space.
    pub(super) movers: Buffer<u32>,
    pub(super) arrivals: Vec<(u32, Class)>,
    pub(super) unseated: Vec<Unseated>,
    pub(super) to_sort: Vec<u32>,
}

impl Index {
    pub(crate) fn new(detail_levels: usize) -> Self {
        Self {
            seats: Seats::new(detail_levels),
            clusters: vec![Cluster::FREE],
            nodes: vec![Node::leaf(NONE, EVERYWHERE, Class::default())],
            roots: Vec::new(),
            free_clusters: Vec::new(),
            emptied_clusters: Vec::new(),
            free_nodes: Vec::new(),
            tick: 0,
            jumps: 0,
            touched: Vec::new(),
            runs: Buffer::default(),
            movers: Buffer::default(),
            arrivals: Vec::new(),
            unseated: Vec::new(),
            to_sort: Vec::new(),
        }
    }

    /// Takes enough memory for this many entities, however they move.
    pub(crate) fn reserve(&mut self, entities: usize) {
        let clusters = entities / 36 + 8;
        if clusters > self.clusters.len() {
            self.grow(clusters.max(self.clusters.len() * 5 / 4));
        }
    }

    fn grow(&mut self, clusters: usize) {
        fn fit<T>(list: &mut Vec<T>, capacity: usize) {
            list.reserve_exact(capacity.saturating_sub(list.len()));
        }
        self.seats.grow(clusters);
        fit(&mut self.free_clusters, clusters);
        self.free_clusters.splice(..0, (self.clusters.len() as u32..clusters as u32).rev());
        self.clusters.resize(clusters, Cluster::FREE);
        fit(&mut self.nodes, clusters);
        for list in
            [&mut self.emptied_clusters, &mut self.free_nodes, &mut self.touched, &mut self.to_sort]
        {
            fit(list, clusters);
        }

        fit(&mut self.arrivals, clusters * LANES);
        fit(&mut self.unseated, clusters.min(128) * CLUSTER_SEATS);
    }

    /// The clusters that it has room for.
    pub(crate) fn cluster_capacity(&self) -> usize {
        self.clusters.len()
    }

    /// The number of entities in it.
    pub(crate) fn len(&self) -> usize {
        self.roots.iter().map(|&(_, root)| self.nodes[root as usize].entities as usize).sum()
    }

    pub(crate) fn share_that_jumped(&self) -> f32 {
        self.jumps as f32 / self.len().max(1) as f32
    }

    /// Whether any entity had news in the last tick.
    #[inline]
    pub(crate) fn has_news(&self) -> bool {
        !self.touched.is_empty()
    }

    pub(crate) fn runs_with_news(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        self.runs.iter().map(|&first| first as usize..first as usize + PAGE_LANES)
    }

    pub(super) fn add_node(&mut self, node: Node) -> u32 {
        let id = self.free_nodes.pop().unwrap_or(self.nodes.len() as u32);
        crate::entities::columns::put(&mut self.nodes, id as usize, node);
        id
    }

    pub(super) fn find_root(&self, class: Class) -> Option<u32> {
        self.roots.iter().find(|root| root.0 == class).map(|root| root.1)
    }

    /// Seats an entity in whichever sector of a class it lies in.
    pub(super) fn insert(&mut self, slot: usize, class: Class, source: Source) {
        let mut id = self.find_root(class).unwrap_or_else(|| {
            let root = self.add_node(Node::leaf(NONE, EVERYWHERE, class));
            self.roots.push((class, root));
            root
        });
        let at = [source.entities.xs[slot], source.entities.ys[slot]];
        while let node = &self.nodes[id as usize]
            && !node.is_leaf()
        {
            id = node.children[usize::from(at[node.axis % 2] >= node.plane)];
        }
        self.append(id, slot, source);
    }

    /// Gives an entity a sector's next seat.
    #[inline]
    pub(super) fn append(&mut self, id: u32, slot: usize, source: Source) {
        let mut seat = self.nodes[id as usize].sector.next_seat;
        if seat.index().is_multiple_of(CLUSTER_SEATS) {
            seat = self.add_cluster(id);
        }
        self.nodes[id as usize].sector.next_seat = Seat(seat.0 + 1);
        self.seats.fill(seat, slot, source);
        self.touch(seat.cluster());
    }

    /// Returns its first seat.
    fn add_cluster(&mut self, id: u32) -> Seat {
        if self.free_clusters.is_empty() {
            self.grow(self.clusters.len() * 5 / 4 + 1);
        }
        let cluster = self.free_clusters.pop().expect("there is room now");
        let sector = &mut self.nodes[id as usize].sector;
        let older = std::mem::replace(&mut sector.newest_cluster, cluster);
        sector.clusters += 1;
        let is_touched = self.clusters[cluster as usize].is_touched;
        self.clusters[cluster as usize] =
            Cluster { sector: id, older, born_at: self.tick, is_touched, ..Cluster::FREE };
        Seat(cluster * CLUSTER_SEATS as u32)
    }

    /// Notes that a cluster has news, so that the boxes above it are fitted again.
    #[inline]
    pub(super) fn touch(&mut self, number: usize) {
        let cluster = &mut self.clusters[number];
        if std::mem::replace(&mut cluster.is_stale, true) {
            return;
        }
        if !std::mem::replace(&mut cluster.is_touched, true) {
            self.touched.push(number as u32);
        }
        let sector = cluster.sector;
        self.touch_node(sector);
    }

    pub(super) fn touch_node(&mut self, mut id: u32) {
        while id != NONE && !std::mem::replace(&mut self.nodes[id as usize].is_stale, true) {
            id = self.nodes[id as usize].parent;
        }
    }

    pub(super) fn clusters_of(&self, node: &Node) -> impl Iterator<Item = usize> + '_ {
        let older = |&cluster: &u32| Some(self.clusters[cluster as usize].older);
        let all = std::iter::successors(Some(node.sector.newest_cluster), older);
        all.take_while(|&cluster| cluster != NONE).map(|cluster| cluster as usize)
    }

    /// Fits every stale box, and brings the counts up to date.
    pub(super) fn refit(&mut self) {
        (0..self.roots.len()).for_each(|at| self.refit_node(self.roots[at].1));
    }

    fn refit_node(&mut self, id: u32) {
        let node = &mut self.nodes[id as usize];
        if !std::mem::take(&mut node.is_stale) {
            return;
        }
        if node.is_leaf() {
            return self.refit_sector(id);
        }
        let (children, tick) = (node.children, self.tick);
        children.into_iter().for_each(|child| self.refit_node(child));
        let [low, high] = children.map(|child| &self.nodes[child as usize]);
        let news = |child: &Node| if child.news_at == tick { child.news } else { Bounds::EMPTY };
        let (bounds, news) = (low.bounds.union(high.bounds), news(low).union(news(high)));
        let counts = (
            low.entities + high.entities,
            low.leaves + high.leaves,
            low.height.max(high.height) + 1,
        );
        let node = &mut self.nodes[id as usize];
        (node.bounds, (node.entities, node.leaves, node.height)) = (bounds, counts);
        node.add_news(tick, news);
    }

    fn refit_sector(&mut self, id: u32) {
        let node = &mut self.nodes[id as usize];
        let (mut number, mut news, mut sides) = (node.sector.newest_cluster, Bounds::EMPTY, 0.0);
        (node.bounds, node.entities, node.sector.blocks) = (Bounds::EMPTY, 0, 0);
        while number != NONE {
            let cluster = &mut self.clusters[number as usize];
            let occupied = self.seats.mask(State::Occupied, number as usize);
            if std::mem::take(&mut cluster.is_stale) {
                self.seats.fit_boxes(number as usize);
                let (bounds, sides) = self.seats.boxes[number as usize].summary();
                news = news.union(std::mem::replace(&mut cluster.bounds, bounds)).union(bounds);
                cluster.blocks =
                    occupied.to_le_bytes().iter().filter(|&&block| block != 0).count() as u32;
                cluster.sides = sides;
            }
            node.bounds = node.bounds.union(cluster.bounds);
            node.entities += occupied.count_ones();
            node.sector.blocks += cluster.blocks;
            (sides, number) = (sides + cluster.sides, cluster.older);
        }
        node.sector.side = sides / node.sector.blocks.max(1) as f32;
        let sector = &mut node.sector;
        if sector.sorted_at == self.tick && sector.least_side.is_none() {
            let [width, depth] = node.bounds.size();
            (sector.least_side, sector.slack) = (Some(sector.side), width.max(depth) / 3.0);
        }
        sector.least_side = sector.least_side.map(|least| least.min(sector.side));
        node.add_news(self.tick, news);
    }
}
