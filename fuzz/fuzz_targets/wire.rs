//! Damaged messages, delivered to live cells and their coordinator.
#![no_main]

use worldcell_fuzz::{Cluster, Input, Weakness};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| Cluster::run(Weakness::Messages, &mut Input(bytes)));
