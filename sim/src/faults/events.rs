//! The game's events: emitting them, and checking that each client gets them once.

use rand::Rng;
use worldcell::{CellId, GameEvent, Packet};

use super::clients::Client;
use super::game::Game;
use super::host::Host;
use super::player::Player;
use super::promise::{Breach, Checked, Promise, ensure};
use super::setup::LEASE_TICKS;
use super::shared::Shared;

/// Reaches every witness, wherever it has walked to.
const EVERYWHERE: f32 = 5000.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Emitted {
    cell: CellId,
    tick: u32,
    is_reliable: bool,
    is_for_all: bool,
}

impl Player<'_> {
    pub(super) fn emit(&mut self) -> Checked {
        let cell = self.host.cell.id();
        let Shared { game, rng, tick, .. } = self.shared;
        let (id, event) = (game.events.len() as u64, GameEvent::at(game.destination(rng)));
        let (is_reliable, is_for_all) = (rng.random(), rng.random_ratio(1, 3));
        let event = event.radius(if is_for_all { EVERYWHERE } else { 80.0 }).layers(u32::MAX);
        let event = event.id(id).bytes(12).reliable(is_reliable).lifetime_ticks(1000);
        game.events.push(Emitted { cell, tick: *tick, is_reliable, is_for_all });
        self.shared.log.about_space(self.shared.tick, format_args!("cell {cell} emits {event:?}"));
        Ok(self.host.cell.world_mut().emit_with_payload(event, &id.to_le_bytes())?)
    }
}

/// Checks and counts the events among the first `items` of a packet.
pub(super) fn check_sent(
    packet: &Packet,
    items: usize,
    client: &mut Client,
    game: &Game,
) -> Checked<u64> {
    let count = packet.events().len().saturating_sub(packet.item_count() - items);
    for event in packet.events().take(count) {
        let (id, key) = (event.id() as usize, packet.witness_key());
        let is_intact = event.payload() == event.id().to_le_bytes();
        let Some(emitted) = game.events.get(id).filter(|_| is_intact) else {
            return Err(Breach(Promise::EventsOnce, format!("nobody emitted {event:?}")));
        };
        let is_right =
            client.sent_events.insert(id) || emitted.is_reliable && client.options.is_lossy;
        ensure(is_right, Promise::EventsOnce, format_args!("{key} gets event {id} again"))?;
    }
    Ok(count as u64)
}

/// For a run in which no cell died or dropped an event. One may still be missed if its own cell
/// retires, or by a witness that changes cells while it is on its way.
pub(super) fn check_all_arrived(host: &Host, shared: &Shared) -> Checked {
    for (key, (_, payload)) in &host.owned {
        let Some(witness) = payload.witness else { continue };
        let client = &shared.clients[shared.game.witnesses[witness].client];
        for (id, event) in shared.game.events.iter().enumerate().skip(client.first_event) {
            let has_arrived = match event.is_reliable {
                true => client.connection.mirror.has_applied(id as u64),
                false => client.sent_events.contains(&id),
            };
            let detail = format_args!("{key} never gets event {id}, of tick {}", event.tick);
            let is_owed = event.is_for_all
                && client.travelled_at + LEASE_TICKS < event.tick
                && host.cell.map().is_some_and(|map| map.contains(event.cell));
            ensure(has_arrived || !is_owed, Promise::Convergence, detail)?;
        }
    }
    Ok(())
}
