//! A client's mirror, and the faulty link that it is behind.

use rand::Rng;
use rand_pcg::Pcg64;
use worldcell::{Cell, WitnessId, World};

use super::datagram::Datagram;
use super::mirror::Mirror;
use super::mismatch::Mismatch;

/// What goes wrong on the links of acknowledged witnesses, in both directions.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkFaults {
    /// The chance that a message is dropped.
    pub loss: f64,
    /// The chance that a message comes twice.
    pub repeat: f64,
    /// The ticks that every message takes.
    pub shortest_delay_ticks: u64,
    /// Each message takes up to this many more, so messages overtake each other.
    pub jitter_ticks: u64,
}

impl LinkFaults {
    /// The ticks at which copies of a message arrive.
    fn arrivals(self, tick: u64, rng: &mut Pcg64) -> Vec<u64> {
        let copies = match rng.random_bool(self.loss) {
            true => 0,
            false => 1 + usize::from(rng.random_bool(self.repeat)),
        };
        let earliest = tick + self.shortest_delay_ticks;
        (0..copies).map(|_| earliest + rng.random_range(0..=self.jitter_ticks)).collect()
    }
}

/// What the host learns about a packet.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Answer {
    Acknowledged(u64),
    /// The newest packet that has arrived, and a bit for each of the 32 before it.
    Window(u64, u32),
    Lost(u64),
}

impl Answer {
    pub(crate) fn report(self, world: &mut World, witness: WitnessId) -> worldcell::Result<()> {
        match self {
            Self::Acknowledged(number) => world.acknowledge(witness, number),
            Self::Window(newest, earlier) => world.acknowledge_window(witness, newest, earlier),
            Self::Lost(number) => world.report_lost(witness, number),
        }
    }

    /// For the witness on the entity with this key, wherever that is now.
    pub(crate) fn report_to_cell(self, cell: &mut Cell, key: u64) -> worldcell::Result<()> {
        match self {
            Self::Acknowledged(number) => cell.acknowledge(key, number),
            Self::Window(newest, earlier) => cell.acknowledge_window(key, newest, earlier),
            Self::Lost(number) => cell.report_lost(key, number),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Connection {
    pub(crate) mirror: Mirror,
    /// If the client answers with windows, the newest number and a bit for it and each before.
    window: Option<(u64, u64)>,
    /// What is on its way to the client and back, with the tick of its arrival.
    datagrams: Vec<(u64, Datagram)>,
    answers: Vec<(u64, Answer)>,
}

impl Connection {
    pub(crate) fn new(has_windows: bool, has_early_updates: bool) -> Self {
        let mut connection = Self { window: has_windows.then_some((0, 0)), ..Self::default() };
        connection.mirror.has_early_updates = has_early_updates;
        connection
    }

    /// Sends this tick's datagram, and returns the answers that reach the host in this tick.
    pub(crate) fn exchange(
        &mut self,
        datagram: Option<Datagram>,
        tick: u64,
        faults: LinkFaults,
        rng: &mut Pcg64,
    ) -> Result<Vec<Answer>, Mismatch> {
        if let Some(datagram) = datagram {
            let arrivals = faults.arrivals(tick, rng);
            // The host notices only some losses, and now and then reports one that was none.
            if rng.random_bool(if arrivals.is_empty() { 0.7 } else { faults.loss / 8.0 }) {
                self.answers.push((tick + faults.jitter_ticks, Answer::Lost(datagram.number)));
            }
            let copies = std::iter::repeat_n(datagram, arrivals.len());
            self.datagrams.extend(arrivals.into_iter().zip(copies));
        }
        for (_, datagram) in self.datagrams.extract_if(.., |(arrival, _)| *arrival <= tick) {
            if self.mirror.receive(&datagram)? {
                let answer = self.window.as_mut().map_or(
                    Answer::Acknowledged(datagram.number),
                    |(newest, bits)| {
                        let gap = (datagram.number - *newest).min(64) as u32;
                        (*newest, *bits) = (datagram.number, bits.unbounded_shl(gap) | 1);
                        Answer::Window(*newest, (*bits >> 1) as u32)
                    },
                );
                self.answers.extend(faults.arrivals(tick, rng).into_iter().map(|at| (at, answer)));
            }
        }
        let arrived = self.answers.extract_if(.., |(arrival, _)| *arrival <= tick);
        Ok(arrived.map(|(_, answer)| answer).collect())
    }
}
