//! A brute-force twin of a [`World`], with a client behind a faulty link for each witness.
//!
//! A [`Checker`] makes every call on both, and after each tick holds the world's views and packets
//! to what brute force allows. Seeded tests and fuzzers supply the calls.

pub(crate) mod connection;
pub(crate) mod datagram;
mod mirror;
mod mismatch;
mod op;
mod truth;
mod verdict;
pub(crate) mod visibility;

use std::time::Duration;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use worldcell::{Config, Curve, TickOutput, World};

pub use connection::LinkFaults;
use datagram::Datagram;
pub use mismatch::Mismatch;
use mismatch::ensure;
pub use op::Op;
use truth::Truth;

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
            let datagram =
                packet.map(|packet| Datagram::write(&packet, 0, most_items, &self.truth));
            if let Some(packet) = packet.filter(|packet| packet.item_count() > most_items) {
                self.world.report_sent(&packet, most_items)?;
            }
            let witness = &mut self.truth.witnesses[index];
            witness.view = self.world.view(id)?.collect();
            let faults = if witness.is_acknowledged { self.faults } else { LinkFaults::default() };
            for answer in witness.client.exchange(datagram, tick, faults, &mut self.rng)? {
                answer.report(&mut self.world, id)?;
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
        self.truth.witnesses.iter().try_for_each(|witness| self.truth.check_mirror(witness))
    }
}
