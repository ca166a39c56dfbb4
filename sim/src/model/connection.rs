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
    /// Each message takes from 0 to this many ticks, so messages overtake each other.
    pub longest_delay_ticks: u64,
}

impl LinkFaults {
    /// The ticks at which copies of a message arrive.
    fn arrivals(self, tick: u64, rng: &mut Pcg64) -> Vec<u64> {
        let copies = match rng.random_bool(self.loss) {
            true => 0,
            false => 1 + usize::from(rng.random_bool(self.repeat)),
        };
        (0..copies).map(|_| tick + rng.random_range(0..=self.longest_delay_ticks)).collect()
    }
}

/// What the host learns about a packet.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Answer {
    Acknowledged(u64),
    Lost(u64),
}

impl Answer {
    pub(crate) fn report(self, world: &mut World, witness: WitnessId) -> worldcell::Result<()> {
        match self {
            Self::Acknowledged(number) => world.acknowledge(witness, number),
            Self::Lost(number) => world.report_lost(witness, number),
        }
    }

    /// For the witness on the entity with this key, wherever that is now.
    pub(crate) fn report_to_cell(self, cell: &mut Cell, key: u64) -> worldcell::Result<()> {
        match self {
            Self::Acknowledged(number) => cell.acknowledge(key, number),
            Self::Lost(number) => cell.report_lost(key, number),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Connection {
    pub(crate) mirror: Mirror,
    /// What is on its way to the client and back, with the tick of its arrival.
    datagrams: Vec<(u64, Datagram)>,
    answers: Vec<(u64, Answer)>,
}

impl Connection {
    /// The client starts again with nothing. Its old answers are still on their way.
    pub(crate) fn reconnect(&mut self) {
        self.mirror.forget();
        self.datagrams.clear();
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
                self.answers
                    .push((tick + faults.longest_delay_ticks, Answer::Lost(datagram.number)));
            }
            let copies = std::iter::repeat_n(datagram, arrivals.len());
            self.datagrams.extend(arrivals.into_iter().zip(copies));
        }
        for (_, datagram) in self.datagrams.extract_if(.., |(arrival, _)| *arrival <= tick) {
            if self.mirror.receive(&datagram)? {
                let answer = Answer::Acknowledged(datagram.number);
                self.answers.extend(faults.arrivals(tick, rng).into_iter().map(|at| (at, answer)));
            }
        }
        let arrived = self.answers.extract_if(.., |(arrival, _)| *arrival <= tick);
        Ok(arrived.map(|(_, answer)| answer).collect())
    }
}
