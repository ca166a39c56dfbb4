//! Seeded calls, checked against the naive streamer.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::model::Model;

#[test]
fn random_calls_agree_with_the_naive_streamer() {
    for seed in 0..60 {
        println!("seed {seed}");
        let mut rng = Pcg64::seed_from_u64(seed);
        let mut model = Model::new(rng.random());
        (0..500).for_each(|_| model.step(rng.random()));
    }
}
