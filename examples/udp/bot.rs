//! A client. It needs nothing from worldcell: it applies records, and says which packets it got.

use std::collections::{BTreeMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::Fallible;
use crate::game::Walker;
use crate::server::TICK;
use crate::wire::{
    self, DATAGRAM_BYTES, HISTORY_TICKS, Header, Input, Receipts, Record, State, Writer,
};

pub(crate) struct Bot {
    pub(crate) address: SocketAddr,
    pub(crate) changes_applied: usize,
    socket: UdpSocket,
    receipts: Receipts,
    /// By key: the entity's recent states with their ticks, oldest first.
    known: BTreeMap<u64, VecDeque<(u64, State)>>,
    /// Loopback loses nothing, so the bot itself drops this share of datagrams, each way.
    loss: f64,
    dice: Pcg32,
}

impl Bot {
    pub(crate) fn connect(server: SocketAddr, seed: u64, loss: f64) -> Fallible<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(server)?;
        socket.set_read_timeout(Some(TICK / 4))?;
        Ok(Self {
            address: socket.local_addr()?,
            changes_applied: 0,
            socket,
            receipts: Receipts::default(),
            known: BTreeMap::new(),
            loss,
            dice: Pcg32::seed_from_u64(seed),
        })
    }

    /// Walks for so many ticks, then stands and watches until it is told to stop.
    pub(crate) fn run(mut self, walking_ticks: u64, stop: &AtomicBool) -> Fallible<Self> {
        let mut walker = Walker::anywhere(&mut self.dice);
        for sequence in (0..).take_while(|_| !stop.load(Ordering::Relaxed)) {
            let position = if sequence < walking_ticks { walker.step() } else { walker.position };
            let input = Input { sequence, position, receipts: self.receipts };
            if !self.dice.random_bool(self.loss) {
                self.socket.send(Writer::starting_with(&input).bytes())?;
            }
            self.listen_until(Instant::now() + TICK)?;
        }
        Ok(self)
    }

    /// The newest state of an entity, if the bot has it in view.
    pub(crate) fn state_of(&self, key: u64) -> Option<State> {
        Some(self.known.get(&key)?.back()?.1)
    }

    pub(crate) fn entities_in_view(&self) -> usize {
        self.known.len()
    }

    fn listen_until(&mut self, deadline: Instant) -> Fallible {
        let mut buffer = [0; DATAGRAM_BYTES];
        while Instant::now() < deadline {
            if let Some((mut datagram, _)) = wire::receive(&self.socket, &mut buffer)
                && !self.dice.random_bool(self.loss)
                && let Some(Header { packet_number, tick }) = datagram.take()
                && self.receipts.accept(packet_number)
            {
                while let Some(record) = datagram.take() {
                    self.apply(record, tick)?;
                }
            }
        }
        Ok(())
    }

    /// After a lost acknowledgement the server may repeat itself, so an entity to forget may be
    /// unknown, and a whole one may be known already.
    fn apply(&mut self, record: Record, tick: u64) -> Fallible {
        match record {
            Record::Forget { key } => drop(self.known.remove(&key)),
            Record::Whole { key, state } => self.learn(key, tick, state),
            Record::Changed { key, ticks_ago, change } => {
                let baseline = tick.saturating_sub(ticks_ago.into());
                let mut history = self.known.get(&key).into_iter().flatten();
                let &(_, old) = history
                    .rfind(|&&(held, _)| held <= baseline)
                    .ok_or_else(|| format!("entity {key} has no state for tick {baseline}"))?;
                self.learn(key, tick, old.after(change));
                self.changes_applied += 1;
            }
        }
        Ok(())
    }

    fn learn(&mut self, key: u64, tick: u64, state: State) {
        let history = self.known.entry(key).or_default();
        history.push_back((tick, state));
        // A state is needed for as long as it was the newest one in some tick of the history.
        while history.get(1).is_some_and(|&(next, _)| tick.saturating_sub(next) >= HISTORY_TICKS) {
            history.pop_front();
        }
    }
}
