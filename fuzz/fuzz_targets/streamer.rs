//! The streamer under any calls and completions: against the naive streamer, or with any numbers
//! and little room, after which it must still unload everything.
#![no_main]

#[path = "../../core/tests/streaming/model.rs"]
mod model;

use std::collections::BTreeSet;
use std::time::Duration;

use worldcell::Result;
use worldcell::streaming::*;
use worldcell_fuzz::Input;

const REACH: f32 = 400.0;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut input = Input(bytes);
    if input.flag() {
        let mut model = model::Model::new(input.bytes());
        while !input.is_empty() {
            model.step(input.bytes());
        }
    } else if let Ok(mut host) = Host::new(&mut input) {
        while !input.is_empty() {
            // A refusal is a fine answer to most of these.
            host.call(&mut input).ok();
        }
        host.wind_down();
    }
});

struct Host {
    streamer: Streamer,
    max_chunks: usize,
    now: Duration,
    anchors: Vec<AnchorId>,
    regions: Vec<RegionId>,
    requests: Vec<Request>,
    /// What the events say is in memory.
    resident: BTreeSet<Chunk>,
}

impl Host {
    fn new(input: &mut Input) -> Result<Self> {
        let max_chunks = 64 * (1 + input.below(32));
        let config = Config::new()
            .max_chunks(max_chunks)
            .chunk_size(input.amount(100.0))
            .load_radius(input.count(4))
            .unload_radius(input.count(8))
            .prefetch_radius(input.count(12))
            .prefetch_speed(input.amount(100.0))
            .loads_per_tick(input.count(100))
            .unloads_per_tick(input.count(100).max(1))
            .loads_in_flight(input.count(200))
            .unload_delay(input.duration())
            .timeout(input.duration())
            .retry_delay(input.duration());
        Ok(Self {
            streamer: Streamer::new(config)?,
            max_chunks,
            now: Duration::ZERO,
            anchors: Vec::new(),
            regions: Vec::new(),
            requests: Vec::new(),
            resident: BTreeSet::new(),
        })
    }

    fn call(&mut self, input: &mut Input) -> Result<()> {
        let streamer = &mut self.streamer;
        let anchor = input.pick(&self.anchors).unwrap_or(AnchorId::from_bits(0));
        let region = input.pick(&self.regions).unwrap_or(RegionId::from_bits(0));
        let (x, y) = input.point(REACH);
        match input.below(16) {
            0 => {
                let settings = Anchor::at(x, y).weight(input.amount(3.0));
                self.anchors.push(streamer.add_anchor(settings)?);
            }
            1 | 2 => streamer.move_anchor(anchor, x, y)?,
            3 => streamer.teleport_anchor(anchor, x, y)?,
            4 => streamer.set_anchor_weight(anchor, input.amount(3.0))?,
            5 => streamer.remove_anchor(anchor)?,
            6 => self.regions.push(streamer.add_region(input.rect(REACH))?),
            7 => streamer.set_region(region, input.rect(REACH))?,
            8 => streamer.remove_region(region)?,
            9 => streamer.mark_dirty(streamer.chunk_at(x, y)?)?,
            10 => {
                let outcome = if input.flag() { Outcome::Done } else { Outcome::Failed };
                for request in self.requests.iter().rev().skip(input.below(256)).take(40) {
                    streamer.complete(Completion::new(request.ticket(), outcome));
                }
            }
            11 => {
                streamer.complete(Completion::new(Ticket::from_bits(input.u64()), Outcome::Done));
                let chunk = Chunk::new(input.u32() as i32, input.u32() as i32);
                let is_held = streamer.holders(chunk).count() > 0;
                assert!(is_held || streamer.band(chunk).is_none());
            }
            12 => self.check_coverage(input)?,
            _ => self.tick(input.duration()),
        }
        Ok(())
    }

    fn check_coverage(&self, input: &mut Input) -> Result<()> {
        let [logical, interest, space] = [(); 3].map(|()| input.rect(REACH));
        let coverage = self.streamer.coverage(logical, input.amount(REACH), interest, space)?;
        assert!((0.0..=space.area() * 1.001).contains(&coverage.unloaded_area()));
        let loaded = coverage.loaded();
        if loaded.area() > 0.0 {
            for x in [loaded.min_x, loaded.max_x.next_down()] {
                for y in [loaded.min_y, loaded.max_y.next_down()] {
                    let corner = self.streamer.chunk_at(x, y).unwrap();
                    assert!(self.streamer.is_loaded(corner), "{corner:?} of {loaded:?}");
                }
            }
        }
        Ok(())
    }

    fn tick(&mut self, elapsed: Duration) {
        self.now += elapsed;
        let mut output = Output::new();
        self.streamer.tick(self.now, &mut output).unwrap();
        for event in output.events() {
            match event.kind() {
                EventKind::Loaded => assert!(self.resident.insert(event.chunk())),
                EventKind::Unloaded => assert!(self.resident.remove(&event.chunk())),
                _ => {}
            }
        }
        for &request in output.requests() {
            let chunk = request.chunk();
            let is_load = request.kind() == RequestKind::Load;
            assert_eq!(self.resident.contains(&chunk), !is_load);
            assert_eq!(self.streamer.holders(chunk).next().is_some(), is_load);
            assert_eq!(self.streamer.is_dirty(chunk), request.kind() == RequestKind::Save);
            self.requests.push(request);
        }
        let stats = self.streamer.stats();
        assert_eq!(stats.loaded + stats.unloading, self.resident.len());
        assert!(stats.tracked <= self.max_chunks);
    }

    fn wind_down(&mut self) {
        self.anchors.iter().for_each(|&anchor| drop(self.streamer.remove_anchor(anchor)));
        self.regions.iter().for_each(|&region| drop(self.streamer.remove_region(region)));
        // At worst one request a tick, and a save and an unload for each chunk.
        for _ in 0..2 * self.max_chunks + 4 {
            for request in std::mem::take(&mut self.requests) {
                self.streamer.complete(request.done());
            }
            if self.streamer.stats() == Stats::default() {
                return;
            }
            self.tick(Duration::from_secs(1 << 40));
        }
        panic!("{:?} is left", self.streamer.stats());
    }
}
