//! What the optional features add to a plain tick. The host's calls that they need are timed too.

use worldcell::partition::{self, Controller, Map};
use worldcell::{SpaceId, streaming};
use worldcell_sim::{Frame, Scenario};

use crate::support::engine::Engine;
use crate::support::options::Options;
use crate::support::race::{Contender, Runner};
use crate::table::{Target, compare};

pub(crate) fn acknowledged(options: &Options, scenario: &Scenario) {
    let mut lossy = scenario.clone();
    let link = lossy.link.insert(Default::default());
    (link.loss, link.latency) = (0.05, 2);
    lossy.interest.detail_levels = vec![30.0, 60.0];
    let (mut lossy, mut plain) = (Engine::warm(&lossy), Engine::warm(scenario));
    compare(
        options,
        "acknowledged, 5 % loss, 3 detail levels, over plain",
        Target::AtMost(1.4),
        [&mut lossy, &mut plain],
    );
    let (ours, theirs) = (lossy.contender.output.stats(), plain.contender.output.stats());
    println!(
        "    last tick: {} of {} packets lost; {} updates, against {}",
        ours.lost_packets, ours.packets, ours.updates, theirs.updates
    );
}

/// Chunks are small, so that anchors keep crossing them, and the balancer has no tolerance, so that
/// it plans and moves splits on every tick though the load is nearly even.
pub(crate) fn streaming_and_balancing(options: &Options, scenario: &Scenario) {
    let chunks = streaming::Config::new().chunk_size(64.0).loads_per_tick(64).unloads_per_tick(64);
    let map = Map::new(SpaceId(0), scenario.bounds(), 16).unwrap();
    let balancing = partition::Config::new().ghost_distance(120.0).tolerance(0.0);
    let controller = Controller::new(map, balancing).unwrap();
    let engine = Engine::with(scenario, |config| config.streaming(chunks).partition(controller));
    let mut streamed = Runner::warm(scenario, Streamed { engine, chunk_requests: 0, offloads: 0 });
    compare(
        options,
        "an anchor a witness and 16 balancing cells, over plain",
        Target::AtMost(1.15),
        [&mut streamed, &mut Engine::warm(scenario)],
    );
    let Streamed { chunk_requests, offloads, .. } = streamed.contender;
    let ticks = streamed.ticks();
    println!("    in {ticks} ticks: {chunk_requests} chunk requests, {offloads} offloads");
}

struct Streamed {
    engine: Engine,
    chunk_requests: usize,
    offloads: usize,
}

impl Contender for Streamed {
    fn apply(&mut self, frame: &Frame) {
        self.engine.apply(frame);
        let Engine { world, output, .. } = &mut self.engine;
        for request in output.chunk_requests() {
            world.streamer_mut().unwrap().complete(request.done());
        }
    }

    fn tick(&mut self) {
        self.engine.tick();
    }

    fn read(&self) -> u64 {
        self.engine.read()
    }

    fn deliver(&mut self) {
        self.chunk_requests += self.engine.output.chunk_requests().len();
        self.offloads += self.engine.output.offloads().len();
    }
}
