//! The Rust half of `programs/transcript.h`: what a scripted run draws on and writes down.

use worldcell::{Packet, Rect};

/// Adds a line of values with spaces between them.
macro_rules! say {
    ($transcript:expr, $($value:expr),+) => {{
        let line = [$($value.to_string()),+].join(" ");
        $transcript.lines.push(line);
    }};
}
pub(crate) use say;

#[derive(Default)]
pub(crate) struct Transcript {
    pub(crate) lines: Vec<String>,
    dice: u64,
}

impl Transcript {
    pub(crate) fn roll(&mut self, sides: usize) -> usize {
        self.dice = self.dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.dice >> 33) as usize % sides
    }

    pub(crate) fn rect(&mut self, label: &str, rect: Rect) {
        let [a, b, c, d] = [rect.min_x, rect.min_y, rect.max_x, rect.max_y].map(f32::to_bits);
        say!(self, label, a, b, c, d);
    }

    pub(crate) fn bytes(&mut self, label: &str, bytes: &[u8]) {
        let mix = |hash: u64, &byte| hash.wrapping_mul(31).wrapping_add(u64::from(byte));
        say!(self, label, bytes.len(), bytes.iter().fold(0, mix));
    }

    pub(crate) fn packet(&mut self, packet: &Packet) {
        let (leaves, enters, updates) = (packet.leaves(), packet.enters(), packet.updates());
        say!(self, "packet", packet.witness().to_bits(), packet.witness_key(), packet.number());
        say!(self, "holds", packet.bytes(), leaves.len(), enters.len(), updates.len());
        for item in leaves.chain(enters).chain(updates) {
            let baseline = item.baseline().unwrap_or(u64::MAX);
            say!(self, "item", item.key(), item.entity().to_bits(), item.detail(), baseline);
        }
    }

    /// Checks that a C program prints the same, and that the script reached all of `topics`.
    pub(crate) fn assert_matches(&self, program: &str, topics: &[&str]) {
        let printed = crate::run_program(program);
        for (index, (in_c, in_rust)) in printed.lines().zip(&self.lines).enumerate() {
            let before = &self.lines[index.saturating_sub(3)..index];
            assert_eq!(in_c, in_rust, "at line {index}, after {before:?}");
        }
        assert_eq!(printed.lines().count(), self.lines.len());
        for topic in topics {
            assert!(printed.contains(topic), "the script never gets to {topic:?}");
        }
    }
}
