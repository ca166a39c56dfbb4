//! Each interest kernel equals its naive twin, at every length and on both instruction sets.

mod twins;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell_kernels::{NEVER, Quota, Selection, Selector, Simd};

fn at_every_length(check: twins::Check) {
    for simd in [Simd::portable(), Simd::detect()] {
        for len in 0..=515 {
            let mut rng = Pcg64::seed_from_u64(len as u64);
            check(simd, len, &mut twins::Dice(&mut || rng.random()));
        }
    }
}

#[test]
fn every_kernel_equals_its_twin() {
    twins::CHECKS.into_iter().for_each(at_every_length);
}

#[test]
fn items_that_cost_nothing_all_fit_a_budget_of_nothing() {
    let quota = Quota { below: NEVER, budget: 0, expected_count: 0, expected_key: 0 };
    let take = |items: &[u32], room| Selection::within(items, room, |_| 0);
    for len in 0..=515 {
        let keys = Vec::from_iter(0..len as i32);
        assert_eq!(Selector::default().select(Simd::detect(), &keys, quota, take).count, len);
    }
}
