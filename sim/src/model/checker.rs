//! A world, its twin, and the tick that compares them.

use std::collections::BTreeMap;
use std::time::Duration;

use worldcell::{Config, TickOutput, World};

use super::connection::LinkFaults;
use super::datagram::Datagram;
use super::mismatch::{Mismatch, ensure};
use super::op::Link;
use super::review::Review;
use super::setup::{self, DETAIL_EDGES};
use super::truth::{Scene, TrueWitness, Truth};
use super::{hearing, pace, questions};

/// Longer than the slowest curve at the weakest boost holds a change back.
const QUIET_TICKS: u32 = 45;
const MOST_TICKS_TO_CONVERGE: u32 = 2000;
/// Every event of the model fits in half of it, and not every enter in all of it.
const LEAST_FINAL_BUDGET: u32 = 400;

/// A world and its twin.
#[derive(Debug)]
pub struct Checker {
    pub(super) world: World,
    pub(super) truth: Truth,
    /// By name.
    pub(super) witnesses: BTreeMap<u8, TrueWitness>,
    /// The entities as of the last tick.
    pub(super) scene: Scene,
    pub(super) seed: u64,
    output: TickOutput,
    detail_edges: &'static [f32],
    faults: LinkFaults,
}

impl Checker {
    /// Takes the threads and instruction set from `config`. `detail_levels` is from 1 to 4.
    pub fn new(
        config: Config,
        detail_levels: usize,
        faults: LinkFaults,
        seed: u64,
    ) -> Result<Self, Mismatch> {
        let detail_edges = &DETAIL_EDGES[..detail_levels - 1];
        let (truth, witnesses, scene, output) = Default::default();
        let world = setup::world(config, detail_edges)?;
        Ok(Self { world, truth, witnesses, scene, seed, output, detail_edges, faults })
    }

    /// The latest tick's output.
    pub fn output(&self) -> &TickOutput {
        &self.output
    }

    /// Runs a tick and checks it. The host sends at most `most_items` of each packet.
    pub(super) fn tick(&mut self, most_items: usize) -> Result<(), Mismatch> {
        let Self { world, truth, witnesses, scene, output, detail_edges, faults, .. } = self;
        world.tick(Duration::from_millis(world.tick_number() * 100), output)?;
        *scene = truth.scene();
        let tick = output.tick_number();
        let mut packets: BTreeMap<_, _> = output.packets().map(|it| (it.witness(), it)).collect();
        for (name, witness) in witnesses.iter_mut() {
            let packet = packets.remove(&witness.id);
            let observer = scene.observer(witness);
            let review = Review { tick, truth, scene, detail_edges, observer, packet, most_items };
            let faults =
                if witness.link == Link::Reliable { LinkFaults::default() } else { *faults };
            serve(world, review, witness, faults).map_err(|Mismatch(fault)| {
                Mismatch(format!("tick {tick}, witness {name}: {fault}; sent {packet:?}"))
            })?;
        }
        ensure!(packets.is_empty(), "tick {tick}: a packet is for nobody");
        truth.events.clear();
        let mut asked = scene.ids.iter().skip(tick as usize % 16).step_by(16);
        asked.try_for_each(|&id| questions::check_viewers(world, witnesses, id))
    }

    /// Ends the losses but not the delays, and checks that every client comes to hold the truth.
    pub fn converge(&mut self) -> Result<(), Mismatch> {
        let delay = self.faults.shortest_delay_ticks;
        self.faults = LinkFaults { shortest_delay_ticks: delay, ..LinkFaults::default() };
        for witness in self.witnesses.values_mut() {
            witness.budget_bytes = witness.budget_bytes.max(LEAST_FINAL_BUDGET);
            self.world.set_budget_bytes(witness.id, witness.budget_bytes)?;
        }
        let (mut quiet_ticks, mut verdict) = (0, Ok(()));
        for _ in 0..MOST_TICKS_TO_CONVERGE {
            self.tick(usize::MAX)?;
            let packet = self.output.packets().next();
            quiet_ticks = if packet.is_some() { 0 } else { quiet_ticks + 1 };
            if quiet_ticks == 0 {
                verdict = Err(Mismatch(format!("a still world never falls silent: {packet:?}")));
            } else if quiet_ticks % QUIET_TICKS == 0 {
                verdict = self.check_clients();
                // By now even a slow link's timeout has passed.
                if verdict.is_ok() || quiet_ticks > 8 * QUIET_TICKS {
                    break;
                }
            }
        }
        verdict
    }

    fn check_clients(&self) -> Result<(), Mismatch> {
        let Self { truth, scene, detail_edges, .. } = self;
        for (name, witness) in &self.witnesses {
            let (tick, observer) = (self.world.tick_number(), scene.observer(witness));
            let review =
                Review { tick, truth, scene, detail_edges, observer, packet: None, most_items: 0 };
            let verdict = review.check_mirror(witness).and(hearing::check_all_arrived(witness));
            verdict.map_err(|Mismatch(fault)| Mismatch(format!("witness {name}: {fault}")))?;
        }
        Ok(())
    }
}

/// Checks one witness's tick, sends its packet, and reports the answers that have come.
fn serve(
    world: &mut World,
    review: Review,
    witness: &mut TrueWitness,
    faults: LinkFaults,
) -> Result<(), Mismatch> {
    let Review { tick, truth, scene, packet, most_items, .. } = review;
    hearing::listen(&review, witness);
    review.check_view(witness, &world.view(witness.id)?.collect::<Vec<_>>())?;
    review.check_packet(witness)?;
    hearing::check(&review, witness)?;
    pace::check(&review, witness)?;

    if let Some(packet) = packet.filter(|packet| packet.item_count() > most_items) {
        world.report_sent(&packet, most_items)?;
    }
    pace::record(&review, witness, &world.view(witness.id)?.collect::<Vec<_>>())?;
    questions::check_explanations(
        world,
        &Review { observer: scene.observer(witness), ..review },
        witness,
    )?;

    let datagram = packet.map(|packet| Datagram::write(&packet, most_items, truth));
    let answers = witness.client.exchange(datagram, tick, faults, &mut witness.rng)?;
    Ok(answers.into_iter().try_for_each(|answer| answer.report(world, witness.id))?)
}
