//! worldcell as a contender.

use std::collections::VecDeque;
use std::time::Duration;

use worldcell::{Config, Delivery, EntityId, Error, Simd, TickOutput, WitnessId, World};
use worldcell_sim::{Feed, Frame, Link, Scenario};

use super::bytes_freed_by_dropping;
use super::outbox::{Kind, Sender, Sent};
use super::race::{Contender, Runner, Timed};

/// The levels that this processor has.
pub fn simd_levels() -> Vec<Simd> {
    let mut levels = vec![Simd::portable(), Simd::detect()];
    levels.dedup();
    levels
}

pub struct Engine {
    pub world: World,
    pub feed: Feed,
    pub output: TickOutput,
    now: Duration,
    period: Duration,
    link: Option<Link>,
    /// The packets of the last round trip's ticks, oldest first, and whether each is lost.
    in_flight: VecDeque<Vec<(WitnessId, u64, bool)>>,
}

impl Engine {
    /// On one thread, with the scenario's interest settings and link, and nothing else.
    pub fn new(scenario: &Scenario) -> Self {
        Self::with(scenario, |config| config)
    }

    pub fn with(scenario: &Scenario, adjust: impl FnOnce(Config) -> Config) -> Self {
        let world = scenario.world(adjust(scenario.config().unwrap())).unwrap();
        let link = scenario.link();
        let delivery = if link.is_some() { Delivery::Acknowledged } else { Delivery::Reliable };
        let feed = Feed::new(scenario).delivery(delivery);
        let in_flight =
            vec![Vec::new(); link.map_or(1, |it| it.round_trip_ticks() as usize)].into();
        let period = Duration::from_secs_f64(1.0 / scenario.tick_rate);
        Self {
            world,
            feed,
            output: TickOutput::new(),
            now: Duration::ZERO,
            period,
            link,
            in_flight,
        }
    }

    /// A plain engine that has been through the scenario's warm-up.
    pub fn warm(scenario: &Scenario) -> Runner<Self> {
        Runner::warm(scenario, Self::new(scenario))
    }

    /// The living entity at a frame's index.
    pub fn entity(&self, index: u32) -> EntityId {
        self.feed.place(index).unwrap().1
    }

    pub fn pairs(&self) -> f64 {
        self.output.stats().visible_pairs as f64
    }

    /// The world's heap memory. The output buffer is the host's.
    pub fn into_bytes(self) -> f64 {
        bytes_freed_by_dropping(self.world) as f64
    }

    /// The heap memory of the scenario's world when it has no witnesses.
    pub fn bytes_without_witnesses(scenario: &Scenario) -> f64 {
        let mut unwatched = scenario.clone();
        unwatched.witnesses = 0;
        let mut runner = Runner::new(&unwatched, Self::new(&unwatched));
        runner.run(3);
        runner.contender.into_bytes()
    }
}

impl Contender for Engine {
    fn apply(&mut self, frame: &Frame) {
        for (witness, number, is_lost) in self.in_flight[0].drain(..) {
            let answered = match is_lost {
                true => self.world.report_lost(witness, number),
                false => self.world.acknowledge(witness, number),
            };
            // A witness that has despawned since is the only one that may be refused.
            assert!(matches!(answered, Ok(()) | Err(Error::StaleHandle { .. })));
        }
        self.feed.apply(frame, &mut self.world).unwrap();
    }

    fn tick(&mut self) {
        self.now += self.period;
        self.world.tick(self.now, &mut self.output).unwrap();
    }

    fn read(&self) -> u64 {
        let mut sum = 0;
        for packet in self.output.packets() {
            sum += packet.witness_key();
            sum += packet.leaves().map(|item| item.key()).sum::<u64>();
            sum += packet.enters().map(|item| item.key()).sum::<u64>();
            sum += packet.updates().map(|item| item.key()).sum::<u64>();
        }
        sum
    }

    fn deliver(&mut self) {
        let (Some(link), tick) = (self.link, self.output.tick_number()) else { return };
        let packets = self.output.packets();
        self.in_flight[0].extend(
            packets.map(|it| (it.witness(), it.number(), link.loses(it.witness_key(), tick))),
        );
        self.in_flight.rotate_left(1);
    }
}

impl Sender for Engine {
    fn sent(&self) -> impl Iterator<Item = Sent> {
        self.output.packets().flat_map(|packet| {
            let witness = packet.witness_key() as u32;
            let leaves = packet.leaves().map(|item| (Kind::Leave, item.key()));
            let enters = packet.enters().map(|item| (Kind::Enter, item.key()));
            let updates = packet.updates().map(|item| (Kind::Update, item.key()));
            let items = leaves.chain(enters).chain(updates);
            items.map(move |(kind, key)| Sent { witness, kind, entity: key as u32 })
        })
    }
}
