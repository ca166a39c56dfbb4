//! Clients of `worldcell-replica`, which decode real datagrams, and their link to the server.

use std::collections::BTreeMap;

use worldcell_replica::{Client, Result, Schema, Value};

use super::outgoing::Outgoing;
use super::space::Space;
use super::threads::join;
use super::wire::Wire;
use crate::frame::Frame;
use crate::link::Link;
use crate::quality::{Quality, Shown};

/// Fewer clients than this are not worth a second thread.
const MIN_CLIENTS_TO_SPLIT: usize = 256;

/// A position counts as right within this many steps: one for rounding, and one that the server
/// leaves uncorrected.
const TOLERANCE_STEPS: f32 = 2.0;

#[derive(Debug)]
pub(super) struct ReplicaClients {
    schema: Schema,
    precision: f32,
    latency_ticks: u64,
    threads: usize,
    /// By witness key.
    players: BTreeMap<u64, Player>,
}

#[derive(Debug)]
struct Player {
    client: Client,
    datagrams: Wire<Vec<u8>>,
    answers: Wire<Vec<u8>>,
    /// The run's tick on which the newest applied datagram was sent.
    newest_sent_on: u64,
}

impl ReplicaClients {
    pub(super) fn new(schema: Schema, precision: f32, link: Option<Link>, threads: usize) -> Self {
        let latency_ticks = link.map_or(0, |link| link.latency_ticks.into());
        Self { schema, precision, latency_ticks, threads, players: BTreeMap::new() }
    }

    /// Gives the server the acknowledgements that reach it on this tick.
    pub(super) fn answer(&mut self, tick: u64, space: &mut Space) -> Result<()> {
        for (&key, player) in &mut self.players {
            while let Some(bytes) = player.answers.receive(tick) {
                space.receive(key, &bytes)?;
            }
        }
        Ok(())
    }

    /// Sends this tick's datagrams, has the clients decode those that arrive, and tells `quality`
    /// what they show.
    pub(super) fn receive(
        &mut self,
        tick: u64,
        frame: &Frame,
        sent: &[Outgoing<'_>],
        quality: &mut Quality,
    ) -> Result<()> {
        frame.despawns.iter().for_each(|despawn| _ = self.players.remove(&despawn.key));
        for spawn in frame.spawns.iter().filter(|spawn| spawn.view.is_some()) {
            let (client, [datagrams, answers]) = (Client::new(&self.schema), Default::default());
            self.players
                .insert(spawn.key, Player { client, datagrams, answers, newest_sent_on: 0 });
        }
        for it in sent.iter().filter(|it| !it.is_lost) {
            if let Some((player, bytes)) = self.players.get_mut(&it.witness_key).zip(it.datagram) {
                player.datagrams.send(bytes.to_vec(), tick + self.latency_ticks);
            }
        }
        let mut players = Vec::from_iter(self.players.values_mut());
        decode(&mut players, tick, self.latency_ticks, self.threads)?;
        for (&key, player) in &self.players {
            quality.show(key, player.shown(tick), TOLERANCE_STEPS * self.precision);
        }
        Ok(())
    }
}

fn decode(players: &mut [&mut Player], tick: u64, latency: u64, threads: usize) -> Result<()> {
    if threads > 1 && players.len() >= MIN_CLIENTS_TO_SPLIT {
        let (first, second) = players.split_at_mut(players.len() * (threads / 2) / threads);
        let first = || decode(first, tick, latency, threads / 2);
        let (first, second) =
            join(true, first, || decode(second, tick, latency, threads.div_ceil(2)));
        return first.and(second);
    }
    for Player { client, datagrams, answers, newest_sent_on } in
        players.iter_mut().map(|it| &mut **it)
    {
        while let Some(datagram) = datagrams.receive(tick) {
            if client.receive(&datagram)? {
                *newest_sent_on = tick - latency;
            }
        }
        answers.send(client.acknowledgement().to_vec(), tick + latency);
    }
    Ok(())
}

impl Player {
    /// Each entity that it holds, extrapolated to the server's present.
    fn shown(&self, tick: u64) -> impl Iterator<Item = Shown> {
        let present = self.client.tick() + (tick - self.newest_sent_on);
        self.client.entities().filter_map(move |mirror| {
            let Value::Position(position) = mirror.field_at(0, present as f64)? else {
                return None;
            };
            Some(Shown { key: mirror.key(), position, age_ticks: present - mirror.tick() })
        })
    }
}
