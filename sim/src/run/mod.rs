//! Plays frames through the engine as a game server would, and shows what each tick did.

mod digest;
mod model_clients;
mod outgoing;
mod replica_clients;
mod replication;
mod settings;
mod space;
mod threads;
mod tick;
mod wire;

use std::time::{Duration, Instant};

use worldcell_replica::Result;

pub use digest::Digest;
pub use outgoing::Outgoing;
pub use replication::Replication;
pub use settings::RunSettings;
pub use space::CellTick;
pub use tick::{PhaseTimes, Tick};

use self::model_clients::ModelClients;
use self::replica_clients::ReplicaClients;
use self::space::Space;
use crate::frame::Frame;
use crate::link::Link;
use crate::quality::Quality;

/// With fewer moves and packets than this in a tick, starting a thread costs more than it saves.
const MIN_WORK_TO_SHARE: usize = 10_000;

/// A server, its chunk loader, its network and its clients.
pub struct Run {
    space: Space,
    link: Option<Link>,
    clients: Clients,
    quality: Quality,
    digest: Digest,
    has_threads: bool,
    tick_rate: f64,
    warmup: u64,
    entity_load: f32,
    next_tick: u64,
}

enum Clients {
    Models(ModelClients),
    Replicas(ReplicaClients),
}

impl Run {
    /// Builds the worlds, which are empty until the first frame.
    ///
    /// # Errors
    /// If the engine refuses a setting.
    pub fn new(settings: &RunSettings) -> Result<Self> {
        let (scenario, threads) = (&settings.scenario, settings.executor.threads());
        let share = Quality::affordable_share(settings.peak_witnesses(), settings.peak_entities);
        let (link, has_windows) = (scenario.link(), scenario.link.is_some_and(|it| it.ack_windows));
        let clients = match settings.replication {
            Some(it) => {
                Clients::Replicas(ReplicaClients::new(it.schema()?, it.precision, link, threads))
            }
            None => Clients::Models(ModelClients::new(link, has_windows)),
        };
        Ok(Self {
            space: Space::new(settings)?,
            link,
            clients,
            quality: Quality::new(settings.radius(), share),
            digest: Digest::default(),
            has_threads: threads > 1,
            tick_rate: scenario.tick_rate,
            warmup: scenario.warmup,
            entity_load: settings.entity_load(),
            next_tick: 0,
        })
    }

    /// Runs one tick. Once the engine is done, `meanwhile` runs beside the clients, to make the
    /// next frame.
    ///
    /// # Errors
    /// If the engine refuses something in the frame. The run cannot go on.
    pub fn step<'a>(
        &'a mut self,
        frame: &'a Frame,
        meanwhile: impl FnOnce() + Send,
    ) -> Result<Tick<'a>> {
        let Self { space, clients, quality, digest, .. } = self;
        let number = self.next_tick;
        self.next_tick += 1;
        let nanoseconds = (number as f64 * 1e9 / self.tick_rate).round() as u128;
        let now = Duration::from_nanos_u128(nanoseconds.min(Duration::MAX.as_nanos()));
        let handoffs_before = space.handoffs();

        let times = PhaseTimes {
            input: timed(|| clients.answer(number, space).and_then(|()| space.apply(frame)))?,
            first_half: timed(|| space.begin_tick(now))?,
            second_half: timed(|| space.finish_tick())?,
        };

        let (cells, plan) = (space.cells(self.entity_load), space.plan());
        let sent = Outgoing::gather(&cells, self.link, number);
        let (is_warmup, handoffs) = (number < self.warmup, space.handoffs() - handoffs_before);
        let play_clients = || {
            quality.advance(frame);
            let received = clients.receive(number, frame, &sent, quality);
            if !is_warmup {
                quality.measure();
            }
            received
        };
        let is_large = frame.moves.indices.len() + sent.len() >= MIN_WORK_TO_SHARE;
        let (received, ()) = threads::join(self.has_threads && is_large, play_clients, || {
            digest.add_tick([number, handoffs], &cells, &sent, plan);
            meanwhile();
        });
        received?;
        let map = space.map();
        Ok(Tick { number, now, is_warmup, times, frame, cells, sent, map, plan, handoffs, quality })
    }

    /// The model clients, and what has been measured since the warm-up.
    pub fn quality(&self) -> &Quality {
        &self.quality
    }

    /// A hash of every output so far, warm-up included.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Clients {
    fn answer(&mut self, tick: u64, space: &mut Space) -> Result<()> {
        match self {
            Self::Models(clients) => Ok(clients.answer(tick, space)?),
            Self::Replicas(clients) => clients.answer(tick, space),
        }
    }

    fn receive(
        &mut self,
        tick: u64,
        frame: &Frame,
        sent: &[Outgoing<'_>],
        quality: &mut Quality,
    ) -> Result<()> {
        match self {
            Self::Models(clients) => clients.receive(tick, frame, sent, quality),
            Self::Replicas(clients) => clients.receive(tick, frame, sent, quality)?,
        }
        Ok(())
    }
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}
