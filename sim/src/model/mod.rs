//! A brute-force twin of a [`World`], with a client behind a faulty link for each witness.
//!
//! A [`Checker`] makes every call on both, and after each tick holds the world's views and packets
//! to what brute force allows. Seeded tests and fuzzers supply the calls.

mod client;
mod op;
mod truth;
mod verdict;

use std::time::Duration;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use worldcell::{Config, Curve, TickOutput, World};

pub use op::Op;
use truth::Truth;

/// What goes wrong on the links of acknowledged witnesses, in both directions.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkFaults {
    /// The chance that a message is dropped.
    pub loss: f64,
    /// The chance that a message comes twice.
    pub repeat: f64,
    /// Each message takes from 0 to this many ticks, so messages overtake each other.
    pub longest_delay_ticks: u64,
}

/// How the world departed from its twin.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

/// Returns a [`Mismatch`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::model::Mismatch(format!($($message)*)));
        }
    };
}
use ensure;

impl From<worldcell::Error> for Mismatch {
    fn from(error: worldcell::Error) -> Self {
        Self(format!("a sound call was refused: {error}"))
    }
}

const LEAVE_BYTES: u32 = 4;
const ACK_TIMEOUT_TICKS: u32 = 24;
/// A budget that any view of the model fits in.
const AMPLE_BYTES: u32 = 1 << 30;

/// A world and its twin.
#[derive(Debug)]
pub struct Checker {
    world: World,
    output: TickOutput,
    truth: Truth,
    faults: LinkFaults,
    rng: Pcg64,
}

impl Checker {
    /// Takes the threads, instruction set and detail levels from `config`.
    pub fn new(config: Config, faults: LinkFaults, seed: u64) -> Result<Self, Mismatch> {
        let mut world =
            World::new(config.leave_bytes(LEAVE_BYTES).ack_timeout_ticks(ACK_TIMEOUT_TICKS))?;
        world.add_curve("steep", Curve::new(1.0, 101.0)?.range(50.0)?)?;
        world.add_curve("coincident", Curve::COINCIDENT)?;
        let (output, truth) = (TickOutput::new(), Truth::default());
        Ok(Self { world, output, truth, faults, rng: Pcg64::seed_from_u64(seed) })
    }

    /// The latest tick's output.
    pub fn output(&self) -> &TickOutput {
        &self.output
    }

    /// Runs a tick and checks it. The host sends at most `most_items` of each packet.
    fn tick(&mut self, most_items: usize) -> Result<(), Mismatch> {
        self.world.tick(Duration::from_millis(self.world.tick_number() * 100), &mut self.output)?;
        let tick = self.output.tick_number();
        let mut packets = 0;
        for index in 0..self.truth.witnesses.len() {
            let id = self.truth.witnesses[index].id;
            let packet = self.output.packets().find(|packet| packet.witness() == id);
            packets += usize::from(packet.is_some());
            verdict::check(&self.world, &mut self.truth, index, packet)?;
            let letter =
                packet.map(|packet| client::Letter::write(&self.truth, &packet, most_items));
            if let Some(packet) = packet.filter(|packet| packet.item_count() > most_items) {
                self.world.report_sent(&packet, most_items)?;
            }
            let witness = &mut self.truth.witnesses[index];
            witness.view = self.world.view(id)?.collect();
            let faults = if witness.is_acknowledged { self.faults } else { LinkFaults::default() };
            for (number, arrived) in witness.client.exchange(letter, tick, faults, &mut self.rng)? {
                match arrived {
                    true => self.world.acknowledge(id, number)?,
                    false => self.world.report_lost(id, number)?,
                }
            }
        }
        ensure!(packets == self.output.packets().count(), "a packet is for nobody");
        Ok(())
    }

    /// Lifts the budgets and the faults, and checks that every client comes to hold the truth.
    pub fn converge(&mut self) -> Result<(), Mismatch> {
        self.faults = LinkFaults::default();
        for witness in &mut self.truth.witnesses {
            witness.budget_bytes = AMPLE_BYTES;
            self.world.set_budget_bytes(witness.id, AMPLE_BYTES)?;
        }
        // A timeout, the slowest curve at the weakest boost, and a round trip a generation.
        for _ in 0..ACK_TIMEOUT_TICKS + 45 + 16 {
            self.tick(usize::MAX)?;
        }
        ensure!(self.output.packets().next().is_none(), "a still world never falls silent");
        self.truth
            .witnesses
            .iter()
            .try_for_each(|witness| witness.client.holds(&self.truth, witness))
    }
}
