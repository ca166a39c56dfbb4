//! What each witness's client has been told, and whether the entities' real moves account for it.
//!
//! A cell may be behind, so a client may hear of things late. But it must never be told anything
//! that did not happen, nor be shown an earlier state than it has seen.

use std::collections::{BTreeMap, BTreeSet};

use super::audit::Audit;
use super::game::{Game, Point, distance};
use super::process::Process;
use super::{Breach, Checked, HYSTERESIS, Promise, RADIUS, ensure};

/// Why an entity left a view.
#[derive(Clone, Copy, Debug)]
struct Exit {
    /// The first place in its trail that explains the leave; past the end if only a despawn does.
    date: usize,
    /// The witness's handoffs until then.
    handoffs: u32,
}

#[derive(Debug, Default)]
struct Client {
    /// The entities in view, each with the latest place in its trail at which it was seen.
    held: BTreeMap<u64, usize>,
    /// Entities that left by a jump or a despawn.
    exits: BTreeMap<u64, Exit>,
    handoffs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ClientId(pub(super) u16);

#[derive(Debug, Default)]
pub(super) struct Clients {
    by_id: Vec<Client>,
    /// A death sets entities back in time, and their ghosts may vanish for a while.
    has_seen_death: bool,
}

impl Clients {
    pub(super) fn connect(&mut self) -> ClientId {
        self.by_id.push(Client::default());
        ClientId(self.by_id.len() as u16 - 1)
    }

    pub(super) fn count_handoff(&mut self, ClientId(id): ClientId) {
        self.by_id[usize::from(id)].handoffs += 1;
    }

    pub(super) fn allow_upheaval(&mut self) {
        self.has_seen_death = true;
    }

    pub(super) fn held(&self, ClientId(id): ClientId) -> BTreeSet<u64> {
        self.by_id[usize::from(id)].held.keys().copied().collect()
    }

    /// Applies and checks one tick's packets, and counts their enters and leaves.
    pub(super) fn receive(
        &mut self,
        process: &Process,
        game: &Game,
        audit: &Audit,
    ) -> Checked<u64> {
        let (mut sights, is_strict) = (0, !self.has_seen_death);
        let world = process.cell.world();
        for packet in process.output.packets() {
            let witness = packet.witness_key();
            let ClientId(id) = process.client_of(witness)?;
            let client = &mut self.by_id[usize::from(id)];
            let eye = world.position(world.entity_of(packet.witness())?)?;
            let blame = |key: u64| {
                move |fault| Breach(Promise::SteadyViews, format!("for {witness}, {key} {fault}"))
            };
            for key in packet.leaves().map(|item| item.key()) {
                client.leave(key, eye, (game, audit), is_strict).map_err(blame(key))?;
            }
            for (item, is_enter) in
                packet.enters().map(|it| (it, true)).chain(packet.updates().map(|it| (it, false)))
            {
                let (key, at) = (item.key(), world.position(item.entity())?);
                let date = game.date(key, at);
                ensure(
                    date.is_some(),
                    Promise::IntactDelivery,
                    format_args!("{key} was never at {at:?}"),
                )?;
                client.see(key, date.unwrap_or(0), is_enter, is_strict).map_err(blame(key))?;
            }
            sights += (packet.leaves().len() + packet.enters().len()) as u64;
        }
        Ok(sights)
    }
}

impl Client {
    fn leave(
        &mut self,
        key: u64,
        eye: Point,
        (game, audit): (&Game, &Audit),
        is_strict: bool,
    ) -> Result<(), &'static str> {
        let seen = self.held.remove(&key).ok_or("left without having entered")?;
        let trail = game.trail(key);
        let is_far = |&date: &usize| distance(eye, trail[date].at) > RADIUS + HYSTERESIS - 0.01;
        let date = match (seen..trail.len()).find(is_far) {
            Some(date) if date > seen && trail[date].is_jump => date,
            Some(_) => return Ok(()),
            None if audit.is_despawned(key) || !is_strict => usize::MAX,
            None => return Err("left, though it was in range all along"),
        };
        self.exits.insert(key, Exit { date, handoffs: self.handoffs });
        Ok(())
    }

    fn see(
        &mut self,
        key: u64,
        date: usize,
        is_enter: bool,
        is_strict: bool,
    ) -> Result<(), &'static str> {
        // News of a jump or despawn is passed to the witness's next cell, but not always beyond.
        let exit = self.exits.remove(&key).filter(|exit| self.handoffs <= exit.handoffs + 1);
        match self.held.insert(key, date) {
            Some(_) if is_enter => Err("entered twice"),
            None if !is_enter => Err("was updated without having entered"),
            Some(seen) if is_strict && date < seen => Err("went back in time"),
            None if is_strict && exit.is_some_and(|exit| date < exit.date) => {
                Err("came back as it was before it left")
            }
            _ => Ok(()),
        }
    }
}
