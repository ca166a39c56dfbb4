//! The host of one cell. It can crash between any two of its steps.

use std::collections::{BTreeMap, VecDeque};

use rand::Rng;
use rand::seq::IteratorRandom;
use worldcell::handoff::{Checkpoint, Dismissal, Event, Node, Status};
use worldcell::{Cell, CellId, Config, Entity, EntityId, SpaceId, TickOutput, Witness, World};

use super::clients::ClientId;
use super::game::Body;
use super::{
    Breach, Checked, HYSTERESIS, Machine, PlantedBug, Promise, RADIUS, Shared, ensure, tiling,
};

pub(super) struct Process {
    pub(super) cell: Cell,
    pub(super) machine: Machine,
    /// What the host believes that it owns, from nothing but its own calls and the cell's events.
    pub(super) bodies: BTreeMap<u64, (EntityId, Body)>,
    pub(super) last_acted: u32,
    pub(super) is_retiring: bool,
    pub(super) store_stalled_until: u32,
    checkpoints_taken: u64,
    /// Checkpoints on their way to the store, each with the tick at which it gets there.
    storing: VecDeque<(u32, Checkpoint)>,
    pub(super) output: TickOutput,
}

impl Process {
    pub(super) fn new(id: CellId, shared: &mut Shared) -> Checked<Self> {
        let world = World::new(Config::new().space(SpaceId(1)).inbox_commands(1))?;
        Ok(Self {
            cell: Cell::new(world, id, shared.config.clone())?,
            machine: Machine::new(&mut shared.rng),
            bodies: BTreeMap::new(),
            last_acted: 0,
            is_retiring: false,
            store_stalled_until: 0,
            checkpoints_taken: 0,
            storing: VecDeque::new(),
            output: TickOutput::new(),
        })
    }

    pub(super) fn node(&self) -> Node {
        Node::Cell(self.cell.id())
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.machine.has_crashed() && !matches!(self.cell.status(), Status::Dismissed(_))
    }

    /// Whether it ended in a way that takes what it had not saved with it.
    pub(super) fn has_died(&self) -> bool {
        !self.is_alive() && self.cell.status() != Status::Dismissed(Dismissal::Retired)
    }

    pub(super) fn client_of(&self, key: u64) -> Checked<ClientId> {
        let client = self.bodies.get(&key).map(|(_, body)| body.client);
        client.ok_or_else(|| Breach(Promise::OneOwner, format!("{key} is not the host's")))
    }

    pub(super) fn turn(&mut self, shared: &mut Shared) -> Checked {
        // A write that has left the process lands even if the process is no more.
        let mut stored = None;
        while self.store_stalled_until <= shared.tick
            && let Some((_, checkpoint)) = self.storing.pop_front_if(|(due, _)| *due <= shared.tick)
        {
            stored = Some(checkpoint.number());
            shared.audit.store(checkpoint, shared.bug);
        }
        if !self.is_alive() || !self.machine.is_running(shared.tick) {
            return Ok(());
        }
        stored.map(|number| self.cell.checkpoint_stored(number)).transpose()?;
        let steps =
            [Self::receive, Self::begin, Self::hand_off, Self::transmit, Self::finish, Self::save];
        for step in steps {
            if self.machine.step() {
                step(self, shared)?;
            }
        }
        self.cell.map().map_or(Ok(()), tiling::check_map)
    }

    fn receive(&mut self, shared: &mut Shared) -> Checked {
        while self.machine.step()
            && let Some(bytes) = shared.network.receive(self.node(), shared.tick)
        {
            self.cell.handle_message(self.machine.now(shared.tick), &bytes)?;
            while let Some(event) = self.cell.poll_event() {
                self.handle(event, shared)?;
            }
        }
        Ok(())
    }

    fn handle(&mut self, event: Event, shared: &mut Shared) -> Checked {
        let id = self.cell.id();
        match event {
            Event::Arrived { entity, key, from, .. } => {
                let body = self.take_in(entity, key, shared)?;
                shared.audit.arrive(key, (from, id), body)?;
                shared.counts.handoffs += 1;
                let witness = self.cell.world().witness_of(entity)?;
                if let Some(witness) = witness.filter(|_| shared.has_bug(PlantedBug::ForgetView)) {
                    self.cell.world_mut().reset_witness(witness)?;
                }
                if shared.has_bug(PlantedBug::ForgetArrival) && shared.rng.random_ratio(1, 20) {
                    self.bodies.remove(&key);
                    self.cell.world_mut().despawn(entity)?;
                }
            }
            Event::Restored { entity, key, .. } => {
                let body = self.take_in(entity, key, shared)?;
                let client = shared.clients.connect();
                self.bodies.insert(key, (entity, Body { client, ..body }));
                shared.audit.restore(key)?;
                shared.counts.restored += 1;
            }
            Event::Message { key, bytes, .. } => {
                let copies = 1 + u32::from(shared.has_bug(PlantedBug::DeliverTwice));
                (0..copies).try_for_each(|_| shared.audit.deliver(key, &bytes))?;
            }
            Event::Lost { key, .. } => {
                return Err(Breach(Promise::NothingLost, format!("cell {id} gave {key} up")));
            }
            _ => {}
        }
        Ok(())
    }

    fn take_in(&mut self, entity: EntityId, key: u64, shared: &mut Shared) -> Checked<Body> {
        let body = Body::from_bytes(self.cell.payload(entity)?);
        let has_witness = self.cell.world().witness_of(entity)?.is_some();
        let Some(body) = body.filter(|_| has_witness == is_witness(key)) else {
            return Err(Breach(Promise::IntactDelivery, format!("{key} arrived incomplete")));
        };
        let is_new = self.bodies.insert(key, (entity, body)).is_none();
        ensure(is_new, Promise::OneOwner, format_args!("{key} arrived twice"))?;
        shared.audit.acquire(key, self.cell.id(), self.checkpoints_taken);
        Ok(body)
    }

    fn begin(&mut self, shared: &mut Shared) -> Checked {
        self.cell.begin_tick(self.machine.now(shared.tick), &mut self.output)?;
        let status = self.cell.status();
        let is_rogue = status == Status::Suspended && shared.has_bug(PlantedBug::ActWithoutLease);
        if status == Status::Active || is_rogue {
            self.last_acted = shared.tick;
            if !shared.is_calm() {
                self.play(shared)?;
            }
        }
        Ok(())
    }

    fn play(&mut self, shared: &mut Shared) -> Checked {
        let (id, Shared { rng, game, audit, .. }) = (self.cell.id(), &mut *shared);
        for (&key, (entity, body)) in &mut self.bodies {
            let at = self.cell.world().position(*entity)?;
            if let Some((x, y)) = game.advance((key, body), at, rng) {
                self.cell.world_mut().set_position(*entity, x, y)?;
            }
            if rng.random_ratio(1, 10) {
                self.cell.set_ghost_payload(*entity, &body.to_bytes())?;
            }
        }
        if rng.random_ratio(1, 12)
            && let Some(&key) = self.bodies.keys().choose(rng)
            && let Some((entity, _)) = self.bodies.remove(&key)
        {
            self.cell.world_mut().despawn(entity)?;
            audit.despawn(key, id, self.checkpoints_taken);
        }
        if let Some((entity, key)) = self.cell.ghosts().choose(rng) {
            // It is refused while the way to the owner is cut.
            self.cell.send(entity, &audit.write_letter(key)).ok();
        }
        let wanted = game.population.saturating_sub(audit.population()).min(8);
        if self.cell.map().is_some_and(|map| !map.is_retiring(id)) && !self.is_retiring {
            (0..wanted).try_for_each(|_| self.spawn(shared))?;
        }
        Ok(())
    }

    fn spawn(&mut self, shared: &mut Shared) -> Checked {
        let (key, (x, y), body) = shared.game.create(shared.clients.connect(), &mut shared.rng);
        let world = self.cell.world_mut();
        let entity = world.spawn(Entity::at(x, y).key(key).load(0.01))?;
        if is_witness(key) {
            let witness = Witness::on(entity).radius(RADIUS).hysteresis(HYSTERESIS);
            world.add_witness(witness.budget_bytes(1 << 20))?;
        }
        self.bodies.insert(key, (entity, body));
        shared.audit.spawn(shared.tick);
        shared.audit.acquire(key, self.cell.id(), self.checkpoints_taken);
        Ok(())
    }

    fn hand_off(&mut self, shared: &mut Shared) -> Checked {
        while let Some(offload) = self.cell.poll_offload() {
            let Some((entity, body)) = self.bodies.remove(&offload.key) else {
                return Err(Breach(Promise::OneOwner, format!("{offload:?} is not the host's")));
            };
            if !shared.has_bug(PlantedBug::HandOverStaleState) {
                self.cell.set_payload(entity, &body.to_bytes())?;
            }
            self.cell.hand_off(entity)?;
            shared.audit.depart(offload.key, (self.cell.id(), offload.to), body);
            shared.clients.count_handoff(body.client);
        }
        Ok(())
    }

    fn transmit(&mut self, shared: &mut Shared) -> Checked {
        let mut bytes = Vec::new();
        while self.machine.step()
            && let Some(to) = self.cell.poll_transmit(&mut bytes)
        {
            shared.send(self.node(), to, &bytes);
        }
        Ok(())
    }

    fn finish(&mut self, shared: &mut Shared) -> Checked {
        self.cell.finish_tick(&mut self.output)?;
        if self.cell.status() == Status::Active {
            let Shared { clients, game, audit, counts, .. } = shared;
            counts.sights += clients.receive(self, game, audit)?;
        }
        Ok(())
    }

    fn save(&mut self, shared: &mut Shared) -> Checked {
        if self.cell.checkpoint_due() {
            for (entity, body) in self.bodies.values() {
                self.cell.set_payload(*entity, &body.to_bytes())?;
            }
            let due = shared.tick + shared.rng.random_range(1..=4);
            self.storing.push_back((due, self.cell.checkpoint()));
            self.checkpoints_taken += 1;
        }
        Ok(())
    }
}

fn is_witness(key: u64) -> bool {
    key.is_multiple_of(3)
}
