//! Each kernel beside a twin that takes one lane at a time. The fuzzer runs these too.

use std::array::from_fn;

use worldcell_kernels::*;

/// Compares a kernel with its twin, on about `len` items.
pub(crate) type Check = fn(Simd, usize, &mut Dice);

pub(crate) const CHECKS: [Check; 9] =
    [masks, measuring, descending, scanning, detail, due_times, queues, errors, selection];

const BLOCKS: usize = 24;

/// Makes values of any source of bits.
pub(crate) struct Dice<'a>(pub(crate) &'a mut dyn FnMut() -> u32);

impl Dice<'_> {
    fn below(&mut self, end: usize) -> usize {
        self.0() as usize % end
    }

    fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)]
    }

    /// Of any magnitude up to 2 to the power of `bits`.
    fn integer(&mut self, bits: usize) -> i32 {
        self.0() as i32 >> (31 - self.below(bits + 1))
    }

    fn mask(&mut self) -> u64 {
        let bits = u64::from(self.0()) << 32 | u64::from(self.0());
        self.pick([0, u64::MAX, bits, bits, bits & bits << 7 & 0xFF00_FF00_00FF])
    }

    /// Whole numbers put entities exactly on the edge of a range, and on top of each other.
    fn coordinate(&mut self) -> f32 {
        match self.below(40) {
            0 => self.pick([-0.0, 1e-40, 1e7, -1e7]),
            1..20 => self.below(13) as f32 - 6.0,
            _ => self.below(1 << 20) as f32 / 87_000.0 - 6.0,
        }
    }

    fn distance(&mut self) -> f32 {
        self.coordinate().abs()
    }

    fn distances(&mut self) -> [f32; PAGE_LANES] {
        from_fn(|_| self.distance().powi(2))
    }

    fn lens(&mut self) -> Lens {
        let direction = [self.coordinate(), self.coordinate() + 0.001, self.coordinate()];
        let cone =
            Cone::new(direction, self.pick([0.0, 10.0, 90.0, 170.0, 360.0]), self.pick([0.0, 5.0]));
        Lens {
            at: from_fn(|_| self.coordinate()),
            height_scale: self.pick([0.0, 1.0, 2.5]),
            radius: self.distance(),
            hysteresis: self.pick([0.0, 1.0]),
            layers: self.pick([1, 6, u32::MAX]),
            cone: self.pick([None, Some(cone)]),
        }
    }

    /// Blocks of close neighbours, with some seats vacant.
    fn scene(&mut self) -> (Vec<Block>, Vec<Heights>, Vec<Conditions>) {
        let block = |_| {
            let [xs, ys] = [(); 2].map(|()| {
                let middle = self.coordinate();
                from_fn(|_| middle + self.below(3) as f32 / 2.0)
            });
            let (mut block, vacant) = (Block { xs, ys }, self.below(4 * LANES));
            if vacant < LANES {
                (block.xs[vacant], block.ys[vacant]) = (f32::NAN, f32::NAN);
            }
            let conditions = Conditions {
                appeals: [self.pick([0.0, 0.0, 2.0, f32::INFINITY]); LANES],
                ranges: [self.pick([f32::INFINITY, 3.0]); LANES],
                layers: from_fn(|_| self.pick([1, 1, 3, 4, 0])),
                required_layers: from_fn(|_| self.pick([0, 0, 2, 7])),
            };
            (block, Heights(from_fn(|_| self.coordinate() / 2.0)), conditions)
        };
        (0..BLOCKS).map(block).collect()
    }

    fn blocks(&mut self) -> [u32; LANES] {
        from_fn(|_| self.below(BLOCKS) as u32)
    }

    fn curve(&mut self) -> CurveRow {
        let (min, rise) = (2.0 + self.integer(27).abs() as f32, self.integer(27).abs() as f32);
        CurveRow { min, rise, per_range: self.pick([-1.0, 0.3, f32::MAX]) }
    }
}

fn has(mask: u64, lane: usize) -> bool {
    mask >> lane & 1 == 1
}

fn mask_of(test: impl Fn(usize) -> bool) -> u64 {
    (0..PAGE_LANES).map(|lane| u64::from(test(lane)) << lane).sum()
}

fn seat(blocks: &[u32; LANES], lane: usize) -> (usize, usize) {
    (blocks[lane / LANES] as usize, lane % LANES)
}

fn masks(_: Simd, len: usize, dice: &mut Dice) {
    let blocks: [[u8; 8]; LANES] = from_fn(|_| dice.mask().to_le_bytes());
    let twin = from_fn(|tag| mask_of(|lane| has(blocks[lane / LANES][tag].into(), lane % LANES)));
    assert_eq!(transpose(blocks), twin);

    let (bytes, mask) = (from_fn(|_| dice.below(256) as u8), dice.pick([0x81, 6, 0xF2]));
    let value = bytes[0] & mask;
    assert_eq!(matching(&bytes, mask, value), mask_of(|at| bytes[at] & mask == value));

    let (pages, mut sparse) =
        (Vec::from_iter((0..len / 40).map(|_| dice.mask())), SparseMask::default());
    sparse.fill(pages.iter().copied().enumerate());
    let lanes = (0..pages.len() * PAGE_LANES).map(|lane| (lane / PAGE_LANES, lane % PAGE_LANES));
    assert!(sparse.drain().eq(lanes.filter(|&(page, at)| has(pages[page], at))));
}

fn measuring(simd: Simd, len: usize, dice: &mut Dice) {
    let ((blocks, heights, conditions), lens) = (dice.scene(), dice.lens());
    let (is_plain, has_layers) = (dice.pick([false, true]), dice.pick([false, true]));
    let conditions_of: [u32; BLOCKS] = from_fn(|_| dice.below(BLOCKS) as u32);
    let (pages, seen): (Vec<_>, Vec<_>) =
        (0..len.div_ceil(PAGE_LANES)).map(|_| (dice.blocks(), dice.mask())).unzip();
    let (mut distances, mut sees) = (vec![[0.0; PAGE_LANES]; pages.len()], vec![0; pages.len()]);
    let depth = Depth {
        heights: &heights,
        conditions_of: &conditions_of,
        conditions: &conditions,
        has_layers,
    };
    let scene = Scene { blocks: &blocks, depth: (!is_plain).then_some(depth) };
    measure(simd, (&lens, &scene), (&pages, &seen), &mut distances, &mut sees);

    let plain = Conditions {
        ranges: [f32::INFINITY; LANES],
        layers: [u32::MAX; LANES],
        ..Conditions::default()
    };
    let lens = Lens { cone: lens.cone.filter(|_| !is_plain), ..lens };
    let mut wanted = Vec::new();
    for (number, page) in pages.iter().enumerate() {
        let twin = |lane: usize| {
            let is_seen = has(seen[number], lane);
            let (block, at) = seat(page, lane);
            let own = if is_plain { &plain } else { &conditions[conditions_of[block] as usize] };
            let z = if is_plain { lens.at[2] } else { heights[block].0[at] };
            let place = [blocks[block].xs[at], blocks[block].ys[at], z];
            let is_allowed = !has_layers
                || own.layers[at] & lens.layers != 0 && own.required_layers[at] & !lens.layers == 0;
            (is_allowed && lens.reaches(place, own.appeals[at], own.ranges[at], is_seen))
                .then(|| lens.distance_squared(place))
        };
        assert_eq!(sees[number], mask_of(|lane| twin(lane).is_some()));
        let listed =
            |lane| Some(((number * PAGE_LANES + lane) as u32, twin(lane)?.to_bits() as i32));
        wanted.extend((0..PAGE_LANES).filter_map(listed));
    }
    let (mut mask, mut lanes, mut keys) =
        (SparseMask::default(), Buffer::default(), Buffer::default());
    mask.fill(sees.into_iter().enumerate());
    collect(simd, &mut mask, &distances, &mut lanes, &mut keys);
    assert_eq!(Vec::from_iter(lanes.iter().copied().zip(keys.iter().copied())), wanted);
}

/// Each block's box is a node of a binary tree, whose children are queued if it is in reach.
fn descending(simd: Simd, len: usize, dice: &mut Dice) {
    let (blocks, _, conditions) = dice.scene();
    let boxes: [Bounds; BLOCKS] = from_fn(|at| match dice.below(8) {
        0 => Bounds::EMPTY,
        _ => Bounds {
            appeal: conditions[at].appeals[0],
            range: conditions[at].ranges[0],
            ..blocks[at].bounds()
        },
    });
    let lenses = Vec::from_iter((0..len % (Lookouts::MOST + 1)).map(|_| dice.lens()));
    let (mut queue, mut visited) = (Buffer::default(), Vec::new());
    queue.push(1);
    let lookouts = Lookouts::new(lenses.iter().map(|it| (it.at, it.radius)));
    descend(
        simd,
        &lookouts,
        &mut queue,
        |id| &boxes[id as usize],
        |id, reaching, queue| {
            visited.push((id, reaching));
            [2 * id, 2 * id + 1]
                .into_iter()
                .for_each(|it| queue.push_if(reaching != 0 && it < BLOCKS as u32, it));
        },
    );
    let mut twin: Vec<(u32, u32)> = Vec::new();
    for id in 1..BLOCKS as u32 {
        let reaches = |it: &Lens| {
            boxes[id as usize].is_in_reach(&Bounds::at(it.at[0], it.at[1]), it.radius, 0.0)
        };
        if id == 1 || twin.iter().any(|&(parent, reaching)| parent == id / 2 && reaching != 0) {
            twin.push((id, mask_of(|at| lenses.get(at).is_some_and(reaches)) as u32));
        }
    }
    assert_eq!(visited, twin);
}

/// A scan may find a block in vain behind a cone's fences, but must miss none.
fn scanning(simd: Simd, len: usize, dice: &mut Dice) {
    let ((blocks, heights, conditions), lens, margin) =
        (dice.scene(), dice.lens(), dice.pick([0.0, 1.0]));
    let (clusters, mut nearby) = (len % 40, Nearby::default());
    let sources = Vec::from_iter((0..clusters).map(|_| dice.blocks()));
    let marks = Vec::from_iter((0..clusters).map(|_| from_fn(|_| dice.below(5) as i32)));
    let (lookout, lookouts) =
        (dice.below(Lookouts::MOST), Vec::from_iter((0..clusters).map(|_| dice.mask())));
    let mut boxes = vec![Boxes::default(); clusters];
    for (cluster, (boxes, sources)) in (0..).zip(boxes.iter_mut().zip(&sources)) {
        for (at, block) in sources.map(|block| block as usize).into_iter().enumerate() {
            let (appeal, range) = (conditions[block].appeals[0], conditions[block].ranges[0]);
            boxes.set(at, Bounds { appeal, range, ..blocks[block].bounds() });
        }
        nearby.push(cluster, lookouts[cluster as usize] as u32);
    }
    let mut found = Buffer::default();
    scan(simd, (&lens, margin), (&mut nearby, lookout), &boxes, (&marks, 4), &mut found);
    assert!(found.is_sorted_by(|a, b| a < b));
    for (cluster, at) in (0..clusters * LANES).map(|block| (block / LANES, block % LANES)) {
        let (bounds, source) = (boxes[cluster].get(at), sources[cluster][at] as usize);
        let is_near = marks[cluster][at] < 4
            && has(lookouts[cluster], lookout)
            && bounds.is_in_reach(&Bounds::at(lens.at[0], lens.at[1]), lens.radius, margin);
        let is_inside = |lane: usize| {
            let place = [blocks[source].xs[lane], blocks[source].ys[lane], heights[source].0[lane]];
            lens.cone
                .is_none_or(|cone| cone.holds(from_fn(|axis| place[axis] - lens.at[axis]), true))
        };
        match found.contains(&((cluster * LANES + at) as u32)) {
            true => assert!(is_near),
            false => assert!(!is_near || !(0..LANES).any(is_inside)),
        }
    }
}

fn detail(simd: Simd, _: usize, dice: &mut Dice) {
    let mut edges = [dice.distance(), dice.distance(), dice.pick([5.0, f32::INFINITY])];
    edges.sort_by(f32::total_cmp);
    let squared = |margin: f32| edges.map(|edge| (edge + margin).powi(2));
    let bands =
        Bands { inner_squared: squared(0.0), outer_squared: squared(dice.pick([0.0, 1.0])) };
    let (seen, distances, states) =
        (dice.mask(), dice.distances(), from_fn(|_| dice.below(36) as u8));
    let twin = mask_of(|lane| {
        let level = states[lane] & LEVEL_BITS;
        has(seen, lane) && bands.level(distances[lane], level) != level
    });
    let mut crossed = SparseMask::default();
    crossed_bands(simd, &bands, [(seen, &distances, &states)].into_iter(), &mut crossed);
    assert!(crossed.drain().eq(set_bits(twin).map(|lane| (0, lane))));
}

fn due_times(simd: Simd, len: usize, dice: &mut Dice) {
    let (count, is_one) = (len.div_ceil(PAGE_LANES), dice.pick([false, true]));
    let mut rows: [[CurveRow; LANES]; BLOCKS] = from_fn(|_| from_fn(|_| dice.curve()));
    if is_one {
        rows = [[rows[0][0]; LANES]; BLOCKS];
    }
    let mut columns = [CurveColumns::default(); BLOCKS];
    (0..BLOCKS * LANES)
        .for_each(|at| columns[at / LANES].set(at % LANES, rows[at / LANES][at % LANES]));
    let input = Due {
        curves: if is_one { Curves::One(rows[0][0]) } else { Curves::Many(&columns) },
        per_radius: dice.pick([0.2, 0.01, f32::MAX]),
        clock: dice.integer(29).abs(),
        patience: dice.pick([0, 9, i16::MAX]),
    };
    let page = |_| {
        let changed = dice.mask();
        let waits = from_fn(|lane| {
            i16::from(has(changed, lane)) * dice.pick([0, 1, 8, 9, i16::MAX - 1, i16::MAX])
        });
        let anchors = from_fn(|_| input.clock + dice.integer(28));
        Box::new(Page {
            blocks: dice.blocks(),
            seen: changed,
            changed,
            waits,
            anchors,
            ..Page::default()
        })
    };
    let mut pages = Vec::from_iter((0..count).map(page));
    let (before, window, mut keys) =
        (pages.clone(), dice.integer(29).abs() + 1, vec![[0; PAGE_LANES]; count]);
    let [distances, other] = [(); 2].map(|()| Vec::from_iter((0..count).map(|_| dice.distances())));
    let backlog = due(simd, (input, window), &mut pages, &distances, &mut keys);
    let (masks, boost, mut lowered) = (
        Vec::from_iter((0..count).map(|_| dice.mask())),
        dice.pick([1e-6, 1.0, 3.0, 1e6]),
        keys.clone(),
    );
    lower_due(simd, (input, boost), &pages, (&masks, &other), &mut lowered);

    let mut twin = Backlog::default();
    for (number, lane) in (0..count * PAGE_LANES).map(|lane| (lane / PAGE_LANES, lane % PAGE_LANES))
    {
        let (page, (block, at)) = (&before[number], seat(&before[number].blocks, lane));
        let is_changed = has(page.changed, lane);
        let wait = page.waits[lane].saturating_add(is_changed.into());
        let key = |distance: f32, boost: f32| match is_changed {
            true => input.key(
                page.anchors[lane],
                wait,
                rows[block][at].delta(distance, input.per_radius, boost),
            ),
            false => NEVER,
        };
        let (own, through_other) =
            (key(distances[number][lane], 1.0), key(other[number][lane], boost));
        assert_eq!((keys[number][lane], pages[number].waits[lane]), (own, wait));
        assert_eq!(
            lowered[number][lane],
            if has(masks[number], lane) { own.min(through_other) } else { own }
        );
        twin.due += usize::from(own < window);
        twin.longest_wait = twin.longest_wait.max(wait as u32);
    }
    assert_eq!(
        (backlog, count_below(simd, keys.as_flattened().as_chunks().0, window)),
        (twin, twin.due)
    );
}

fn queues(simd: Simd, len: usize, dice: &mut Dice) {
    let (tick, bits) = (dice.integer(31), dice.pick([4, 15, 31]));
    let pages = Vec::from_iter((0..len / 100).map(|_| {
        let anchors = from_fn(|_| {
            tick.wrapping_sub(if bits == 31 {
                dice.integer(bits)
            } else {
                dice.integer(bits).abs()
            })
        });
        Box::new(Page { queued: dice.mask(), anchors, ..Page::default() })
    }));
    let waits = pages.iter().flat_map(|page| {
        set_bits(page.queued).map(|at| tick.wrapping_sub(page.anchors[at]) as u32)
    });
    assert_eq!(
        longest_queued(simd, &pages, tick) as u32,
        waits.max().unwrap_or(0).min(i16::MAX as u32)
    );
}

fn errors(simd: Simd, _: usize, dice: &mut Dice) {
    let ((blocks, heights, _), page) = (dice.scene(), dice.blocks());
    let tolerances: [Tolerances; BLOCKS] = from_fn(|_| Tolerances {
        precisions_squared: from_fn(|_| dice.pick([1e-12, 0.01, 25.0])),
        horizons: from_fn(|_| dice.pick([0.0, 3.0, 32_767.0])),
    });
    let (tick, window) = (dice.integer(31), dice.integer(28).abs() + 4);
    let input = ErrorRank {
        blocks: &blocks,
        heights: &heights,
        tolerances: &tolerances,
        radius: dice.distance(),
        tick,
        window,
    };
    let mut mirrors = MirrorPage { unexplained: dice.mask(), ..MirrorPage::default() };
    for lane in 0..PAGE_LANES {
        let (position, velocity) =
            (from_fn(|_| dice.coordinate()), from_fn(|_| dice.coordinate() / 8.0));
        let (tick, wait) =
            (tick.wrapping_sub(dice.below(9) as i32), dice.pick([0, 1, 50, i16::MAX]));
        mirrors.set(lane, Mirror { position, velocity, tick, wait });
    }
    let is_occupied = |lane| !blocks[seat(&page, lane).0].xs[lane % LANES].is_nan();
    let (lanes, resting, distances) =
        (dice.mask() & mask_of(is_occupied), dice.mask(), dice.distances());
    let old_keys: [i32; PAGE_LANES] = from_fn(|_| dice.integer(31));
    let (before, mut keys) = (mirrors.clone(), old_keys);
    rank_by_error(simd, &input, (&page, lanes, resting), &mut mirrors, &distances, &mut keys);

    for lane in 0..PAGE_LANES {
        let ((block, at), mut mirror) = (seat(&page, lane), before.get(lane));
        let age = (tick.wrapping_sub(mirror.tick) as f32).min(tolerances[block].horizons[at]);
        let truth = [blocks[block].xs[at], blocks[block].ys[at], heights[block].0[at]];
        let off = |axis: usize| truth[axis] - (mirror.position[axis] + mirror.velocity[axis] * age);
        let (error, precision) = (
            (0..3).map(|axis| off(axis) * off(axis)).sum::<f32>(),
            tolerances[block].precisions_squared[at],
        );
        let is_kept =
            !has(lanes, lane) || has(resting | before.unexplained, lane) || old_keys[lane] < 0;
        let mut key = if is_kept { old_keys[lane] } else { NEVER };
        if has(lanes, lane) && error > precision {
            mirror.wait = mirror.wait.saturating_add(1);
            key = key.min(input.key(error, precision, distances[lane], mirror.wait));
        }
        assert_eq!((keys[lane], mirrors.get(lane)), (key, mirror));
    }
}

/// The keys are all equal, full of ties, smooth, or spread over the whole range.
fn selection(simd: Simd, len: usize, dice: &mut Dice) {
    let (len, mut selector) =
        (dice.pick([len, len.next_multiple_of(PAGE_LANES)]), Selector::default());
    for bits in [0, 2, 15, 31] {
        let never_in_ten = dice.below(2);
        let key = |_| match dice.below(10) < never_in_ten {
            true => NEVER,
            false => dice.integer(bits).max(i16::MIN.into()),
        };
        let keys = Vec::from_iter((0..len).map(key));
        let costs = Vec::from_iter((0..len).map(|_| dice.below(64) as u32));
        for budget in [0, 100, 1200, 6000, u32::MAX] {
            let (expected_count, expected_key) =
                (dice.below(200) / (1 + dice.below(20)), dice.integer(31));
            let quota = Quota {
                below: dice.pick([NEVER, 20_480, 20_480, 0]),
                budget,
                expected_count,
                expected_key,
            };
            let mut order =
                Vec::from_iter((0..len as u32).filter(|&at| keys[at as usize] < quota.below));
            order.sort_by_key(|&at| keys[at as usize]);
            let mut twin = Selection::default();
            for cost in order.iter().map(|&at| costs[at as usize]) {
                if cost > budget - twin.spent {
                    twin.blocked_by = Some(cost);
                    break;
                }
                (twin.spent, twin.count) = (twin.spent + cost, twin.count + 1);
            }
            let take = |items: &[u32], room| Selection::within(items, room, |at| costs[at]);
            assert_eq!(selector.select(simd, &keys, quota, take), twin);
            assert_eq!(selector.order()[..twin.count], order[..twin.count]);
        }
    }
}
