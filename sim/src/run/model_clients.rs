//! Clients that take packets as lists of keys, and their link to the server.

use rustc_hash::FxHashMap;
use worldcell::{CellId, Result};

use super::outgoing::Outgoing;
use super::space::{Answer, Space};
use super::wire::Wire;
use crate::frame::Frame;
use crate::link::Link;
use crate::quality::{ModelPacket, Quality};

#[derive(Debug, Default)]
pub(super) struct ModelClients {
    link: Option<Link>,
    packets: Wire<ModelPacket>,
    /// Each goes back to the cell that sent the packet, for the witness with that key.
    answers: Wire<(CellId, u64, Answer)>,
    /// By witness key: the newest packet that arrived, and a bit for each before it.
    windows: Option<FxHashMap<u64, (u64, u32)>>,
}

impl ModelClients {
    pub(super) fn new(link: Option<Link>, has_windows: bool) -> Self {
        Self { link, windows: has_windows.then(FxHashMap::default), ..Self::default() }
    }

    /// Gives the server the answers that reach it on this tick.
    pub(super) fn answer(&mut self, tick: u64, space: &mut Space) -> Result<()> {
        while let Some((cell, witness_key, answer)) = self.answers.receive(tick) {
            space.answer(cell, witness_key, answer)?;
        }
        Ok(())
    }

    /// Sends this tick's packets, and hands the clients those that arrive.
    pub(super) fn receive(
        &mut self,
        tick: u64,
        frame: &Frame,
        sent: &[Outgoing<'_>],
        quality: &mut Quality,
    ) {
        if let Some(windows) = &mut self.windows {
            frame.despawns.iter().for_each(|despawn| _ = windows.remove(&despawn.key));
        }
        let latency = self.link.map_or(0, |link| u64::from(link.latency_ticks));
        for it in sent {
            if let Some(answer) = self.link.and_then(|_| self.answer_to(it)) {
                self.answers.send((it.cell, it.witness_key, answer), tick + 2 * latency);
            }
            if !it.is_lost && quality.follows(it.witness_key) {
                let key = worldcell::Item::key;
                let (leaves, enters) = (it.leaves().map(key), it.enters().map(key));
                let packet = quality.write(it.witness_key, leaves, enters, it.updates().map(key));
                self.packets.send(packet.expect("it is followed"), tick + latency);
            }
        }
        while let Some(packet) = self.packets.receive(tick) {
            quality.deliver(packet);
        }
    }

    /// With windows, a loss shows only as a gap in a later answer.
    fn answer_to(&mut self, sent: &Outgoing<'_>) -> Option<Answer> {
        let number = sent.packet?.number();
        match (&mut self.windows, sent.is_lost) {
            (None, true) => Some(Answer::Lost(number)),
            (None, false) => Some(Answer::Arrived(number)),
            (Some(_), true) => None,
            (Some(windows), false) => {
                let earlier = windows.get(&sent.witness_key).map_or(0, |&(newest, earlier)| {
                    let gap = u32::try_from(number.wrapping_sub(newest + 1)).unwrap_or(u32::MAX);
                    (earlier << 1 | 1).unbounded_shl(gap)
                });
                windows.insert(sent.witness_key, (number, earlier));
                Some(Answer::Window { newest: number, earlier })
            }
        }
    }
}
