//! Walking the trees: to what witnesses may see, and to what has news.

use worldcell_kernels::{Bounds, Buffer, Lens, Lookouts, Nearby, Simd, descend, prefetch};

use super::tree::{Index, NONE, Node};

impl Index {
    /// Visits the clusters whose boxes, and those of all the nodes above, pass a test.
    #[inline]
    pub(super) fn walk(
        &self,
        test: &impl Fn(&Bounds) -> bool,
        visit: &mut impl FnMut(usize, &Bounds),
    ) {
        let roots = self.roots.iter().map(|&(_, root)| &self.nodes[root as usize]);
        roots.filter(|root| test(&root.bounds)).for_each(|root| self.walk_below(root, test, visit));
    }

    /// Takes a node that has passed the test. Both children are tested before either is entered, so
    /// that their cache misses overlap.
    fn walk_below<'a>(
        &'a self,
        mut node: &'a Node,
        test: &impl Fn(&Bounds) -> bool,
        visit: &mut impl FnMut(usize, &Bounds),
    ) {
        while !node.is_leaf() {
            let [low, high] = node.children.map(|child| &self.nodes[child as usize]);
            node = match (test(&low.bounds), test(&high.bounds)) {
                (false, false) => return,
                (true, false) => low,
                (false, true) => high,
                (true, true) => {
                    self.walk_below(low, test, visit);
                    high
                }
            };
        }
        for cluster in self.clusters_of(node) {
            let bounds = &self.clusters[cluster].bounds;
            if test(bounds) {
                visit(cluster, bounds);
            }
        }
    }

    /// Lists the clusters that one lens could reach, given a margin. It is lookout 0.
    pub(crate) fn find_near_lens(&self, lens: &Lens, margin: f32, nearby: &mut Nearby) {
        nearby.clear();
        let from = Bounds::at(lens.at[0], lens.at[1]);
        let is_near = |bounds: &Bounds| {
            bounds.is_in_reach(&from, lens.radius, margin)
                && lens.cone.is_none_or(|cone| cone.may_cover(lens.at, bounds))
        };
        self.walk(&is_near, &mut |cluster, _| nearby.push(cluster as u32, 1));
    }

    /// Lists the clusters that any of several witnesses could reach, and asks for their memory.
    /// `fetch` is given each one's number.
    pub(crate) fn find_near_lookouts(
        &self,
        (simd, lookouts): (Simd, &Lookouts),
        [to_nodes, to_clusters]: &mut [Buffer<u32>; 2],
        nearby: &mut Nearby,
        fetch: impl Fn(usize),
    ) {
        nearby.clear();
        to_nodes.clear();
        to_clusters.clear();
        self.roots.iter().for_each(|&(_, root)| to_nodes.push(root));
        let (nodes, clusters) = (&*self.nodes, &*self.clusters);
        let bounds = |id: u32| &nodes[id as usize].bounds;
        descend(
            simd,
            lookouts,
            to_nodes,
            bounds,
            #[inline(always)]
            |id, reaching, queue| {
                // Whatever is out of reach becomes `NONE`, since a branch here is a toss of a coin.
                let (node, is_near) = (&nodes[id as usize], u32::from(reaching != 0));
                for child in node.children.map(|child| child * is_near) {
                    prefetch(bounds(child));
                    queue.push_if(child != NONE, child);
                }
                let cluster = node.sector.newest_cluster * is_near;
                prefetch(&clusters[cluster as usize]);
                to_clusters.push_if(cluster != NONE, cluster);
            },
        );
        let bounds = |number: u32| &clusters[number as usize].bounds;
        descend(
            simd,
            lookouts,
            to_clusters,
            bounds,
            #[inline(always)]
            |number, reaching, queue| {
                let older = clusters[number as usize].older;
                prefetch(&clusters[older as usize]);
                queue.push_if(older != NONE, older);
                if reaching != 0 {
                    nearby.push(number, reaching);
                    fetch(number as usize);
                    self.seats.prefetch_outline(number as usize);
                    // One witness alone reads only a few of the blocks.
                    if !reaching.is_power_of_two() {
                        self.seats.prefetch_contents(number as usize);
                    }
                }
            },
        );
    }

    /// Whether anything had news in this tick that a lens here could see, or did see before.
    pub(crate) fn has_news_near(&self, from: &Bounds, radius: f32, hysteresis: f32) -> bool {
        let is_near = |news: &Bounds| news.is_in_reach(from, radius, hysteresis);
        self.roots.iter().any(|&(_, root)| self.has_news_below(root, &is_near))
    }

    fn has_news_below(&self, id: u32, is_near: &impl Fn(&Bounds) -> bool) -> bool {
        let node = &self.nodes[id as usize];
        node.news_at == self.tick
            && is_near(&node.news)
            && (node.is_leaf()
                || node.built_at == self.tick
                || node.children.into_iter().any(|child| self.has_news_below(child, is_near)))
    }
}
