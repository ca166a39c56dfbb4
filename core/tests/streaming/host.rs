//! A host that ticks at 10 Hz and answers requests as a test tells it to.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use worldcell::streaming::{
    Anchor, AnchorId, Chunk, Completion, Config, Event, Output, Request, RequestKind, Streamer,
};

pub(crate) const TICK: Duration = Duration::from_millis(100);
pub(crate) const ORIGIN: Chunk = Chunk::new(0, 0);

pub(crate) struct Host {
    pub(crate) streamer: Streamer,
    pub(crate) events: Vec<Event>,
    /// The time of the next tick.
    pub(crate) now: Duration,
}

impl Host {
    pub(crate) fn new(config: Config) -> Self {
        Self { streamer: Streamer::new(config).unwrap(), events: Vec::new(), now: Duration::ZERO }
    }

    /// A host with one anchor, in the middle of chunk (0, 0).
    pub(crate) fn anchored(config: Config) -> (Self, AnchorId) {
        let mut host = Self::new(config);
        let anchor = host.streamer.add_anchor(Anchor::at(middle(0), middle(0))).unwrap();
        (host, anchor)
    }

    /// One tick, whose requests are left unanswered.
    pub(crate) fn tick(&mut self) -> Vec<Request> {
        let mut output = Output::new();
        self.streamer.tick(self.now, &mut output).unwrap();
        self.now += TICK;
        self.events.extend(output.events());
        output.requests().to_vec()
    }

    pub(crate) fn run_with(
        &mut self,
        ticks: usize,
        mut answer: impl FnMut(Request) -> Option<Completion>,
    ) -> Vec<Request> {
        let mut all = Vec::new();
        for _ in 0..ticks {
            for request in self.tick() {
                if let Some(completion) = answer(request) {
                    assert!(self.streamer.complete(completion));
                }
                all.push(request);
            }
        }
        all
    }

    /// Ticks in which every request succeeds at once.
    pub(crate) fn run(&mut self, ticks: usize) -> Vec<Request> {
        self.run_with(ticks, |request| Some(request.done()))
    }

    /// Ticks until there is a request, which must come alone, and leaves it unanswered.
    pub(crate) fn next_request(&mut self) -> Request {
        let requests = (0..1000).map(|_| self.tick()).find(|r| !r.is_empty()).expect("a request");
        assert_eq!(requests.len(), 1, "{requests:?}");
        requests[0]
    }
}

/// The middle of a column or row of the default size.
pub(crate) fn middle(index: i32) -> f32 {
    index as f32 * 512.0 + 256.0
}

pub(crate) fn no_prefetch() -> Config {
    Config::new().prefetch_radius(0)
}

/// An anchor wants and keeps its own chunk alone.
pub(crate) fn one_chunk() -> Config {
    no_prefetch().load_radius(0).unload_radius(0)
}

pub(crate) fn block(xs: RangeInclusive<i32>, ys: RangeInclusive<i32>) -> BTreeSet<Chunk> {
    xs.flat_map(|x| ys.clone().map(move |y| Chunk::new(x, y))).collect()
}

/// The chunks of the requests of one kind, none of which may repeat.
pub(crate) fn once_each(kind: RequestKind, requests: &[Request]) -> BTreeSet<Chunk> {
    let mut chunks = BTreeSet::new();
    for request in requests.iter().filter(|request| request.kind() == kind) {
        assert!(chunks.insert(request.chunk()), "{request:?} is a repeat");
    }
    chunks
}
