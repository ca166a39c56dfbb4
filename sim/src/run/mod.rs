//! Plays frames through the engine as a game server would, and shows what each tick did.

mod settings;
mod space;
mod tick;
mod wire;

use std::time::{Duration, Instant};

use worldcell::Result;

pub use settings::RunSettings;
pub use tick::{CellTick, PhaseTimes, Tick};

use self::space::Space;
use self::wire::Wire;
use crate::frame::Frame;
use crate::link::Link;
use crate::quality::{Letter, Quality};

/// What became of one packet.
#[derive(Clone, Copy, Debug)]
struct Receipt {
    witness_key: u64,
    number: u64,
    lost: bool,
}

/// What is in flight: letters to the model clients, and receipts back to the server.
#[derive(Debug, Default)]
struct Wires {
    letters: Wire<Letter>,
    receipts: Wire<Receipt>,
}

/// A server, its chunk loader, its network and its clients.
pub struct Run {
    space: Space,
    link: Option<Link>,
    wires: Wires,
    quality: Quality,
    tick_rate: f64,
    warmup: u64,
    entity_load: f32,
    next_tick: u64,
}

impl Run {
    /// Builds the worlds, which are empty until the first frame.
    ///
    /// # Errors
    /// If the engine refuses a setting.
    pub fn new(settings: &RunSettings) -> Result<Self> {
        let scenario = &settings.scenario;
        let share = Quality::affordable_share(settings.peak_witnesses(), settings.peak_entities);
        Ok(Self {
            space: Space::new(settings)?,
            link: scenario.link(),
            wires: Wires::default(),
            quality: Quality::new(settings.radius(), share),
            tick_rate: scenario.tick_rate,
            warmup: scenario.warmup,
            entity_load: settings.entity_load(),
            next_tick: 0,
        })
    }

    /// Runs one tick.
    ///
    /// # Errors
    /// If the engine refuses something in the frame. The run cannot go on.
    pub fn step<'a>(&'a mut self, frame: &'a Frame) -> Result<Tick<'a>> {
        let number = self.next_tick;
        self.next_tick += 1;
        let nanoseconds = (number as f64 * 1e9 / self.tick_rate).round() as u128;
        let now = Duration::from_nanos_u128(nanoseconds.min(Duration::MAX.as_nanos()));
        let handoffs_before = self.space.handoffs();

        let times = PhaseTimes {
            input: timed(|| self.take_receipts(number).and_then(|()| self.space.apply(frame)))?,
            first_half: timed(|| self.space.begin_tick(now))?,
            second_half: timed(|| self.space.finish_tick())?,
        };

        let cells = self.space.cells(self.entity_load);
        let is_warmup = number < self.warmup;
        self.quality.advance(frame);
        transmit(&cells, number, self.link, &mut self.wires, &mut self.quality);
        if !is_warmup {
            self.quality.measure();
        }
        Ok(Tick {
            number,
            now,
            is_warmup,
            times,
            frame,
            cells,
            map: self.space.map(),
            plan: self.space.plan(),
            handoffs: self.space.handoffs() - handoffs_before,
            quality: &self.quality,
            link: self.link,
        })
    }

    /// The model clients, and what has been measured since the warm-up.
    pub fn quality(&self) -> &Quality {
        &self.quality
    }

    fn take_receipts(&mut self, tick: u64) -> Result<()> {
        while let Some(Receipt { witness_key, number, lost }) = self.wires.receipts.receive(tick) {
            match self.space.witness_mut(witness_key) {
                Some((world, witness)) if lost => world.report_lost(witness, number)?,
                Some((world, witness)) => world.acknowledge(witness, number)?,
                None => {}
            }
        }
        Ok(())
    }
}

/// Puts this tick's packets on the wires, and hands the clients those that arrive.
fn transmit(
    cells: &[CellTick<'_>],
    tick: u64,
    link: Option<Link>,
    wires: &mut Wires,
    quality: &mut Quality,
) {
    let latency = link.map_or(0, |link| u64::from(link.latency_ticks));
    for packet in cells.iter().flat_map(|cell| cell.output.packets()) {
        let witness_key = packet.witness_key();
        let lost = link.is_some_and(|link| link.loses(witness_key, tick));
        if link.is_some() {
            let receipt = Receipt { witness_key, number: packet.number(), lost };
            wires.receipts.send(receipt, tick + 2 * latency);
        }
        let leaves = packet.leaves().map(|item| item.key());
        let enters = packet.enters().map(|item| item.key());
        let updates = packet.updates().map(|item| item.key());
        if !lost && let Some(letter) = quality.write(witness_key, leaves, enters, updates) {
            wires.letters.send(letter, tick + latency);
        }
    }
    while let Some(letter) = wires.letters.receive(tick) {
        quality.deliver(letter);
    }
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}
