//! Damaged checkpoints and coordinator state, restored into a live space.
#![no_main]

use worldcell_fuzz::{Cluster, Input, Weakness};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| Cluster::run(Weakness::Storage, &mut Input(bytes)));
