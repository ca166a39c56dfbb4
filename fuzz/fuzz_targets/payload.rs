//! Two cells with replica servers, and damage to the payloads of ghosts and handoffs, which hold
//! clients' sessions. Every cell goes on ticking.
#![no_main]

use std::time::Duration;

use worldcell::handoff::{self, Coordinator, Node, Status};
use worldcell::partition::{self, Map};
use worldcell::{Cell, CellId, Config, EntityId, Host, Rect, SpaceId, TickOutput, Witness, World};
use worldcell_fuzz::{Input, Thing, edit, play, read_all, schema};
use worldcell_replica::{Client, Server};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (schema, input) = (schema(), &mut Input(bytes));
    let config = handoff::Config::new(partition::Config::new().ghost_distance(60.0));
    let config = config.checkpoint_every(None);
    let map = Map::new(SpaceId(0), Rect::new(-100.0, -100.0, 100.0, 100.0), 2).unwrap();
    let mut coordinator = Coordinator::new(map, config.clone(), 1).unwrap();
    let mut cells = [0, 1].map(|id| {
        let mut world = World::new(Config::new()).unwrap();
        let mut server = Server::new(&schema, &mut world).unwrap();
        if id == 0 {
            let me = server.spawn(&mut world, 0, &Thing::default()).unwrap();
            server.connect(&mut world, Witness::on(me).radius(40.0).budget_bytes(90)).unwrap();
        }
        (server, Cell::new(world, CellId(id), config.clone()).unwrap())
    });
    let (mut client, mut output) = (Client::new(&schema), TickOutput::new());
    let (mut now, mut mail, mut message) = (Duration::ZERO, Vec::new(), Vec::new());

    while !input.is_empty() {
        now += Duration::from_millis(100);
        let choices = input.byte();
        for (server, cell) in &mut cells {
            while let Some(event) = cell.poll_event() {
                server.handle_event(cell, &event).ok();
            }
            let owned = Vec::from_iter(cell.owned().map(|(entity, _)| entity));
            if cell.advance(now).unwrap() == Status::Active && !owned.is_empty() {
                let world = cell.world_mut();
                play(server, world, &owned, input);
                let witness = world.witnesses().next();
                if let Some(witness) = witness.filter(|_| choices & 1 == 0) {
                    server.receive(world, witness, client.acknowledgement()).ok();
                }
                if let Some(me) = world.entity_by_key(0).filter(|_| choices & 6 == 6) {
                    world.set_position(me, if choices > 127 { 25.0 } else { -25.0 }, 0.0).ok();
                }
            }
            server.commit_cell(cell).unwrap();
            if choices & 56 == 56
                && let Some((entity, _)) = input.pick(&Vec::from_iter(cell.owned()))
            {
                let mut payload = cell.ghost_payload(entity).unwrap().1.to_vec();
                edit(&mut payload, input);
                cell.set_ghost_payload(entity, &payload).ok();
            }
            cell.begin_tick(now, &mut output).unwrap();
            cell.hand_off_with(&mut Vandal(server.host(&mut Nothing), input)).unwrap();
            cell.finish_tick(&mut output).unwrap();
            server.encode(cell.world_mut(), &output).unwrap();
            for datagram in server.datagrams().filter(|_| choices & 65 != 65) {
                client.receive(datagram.bytes()).ok();
            }
            while let Some(to) = cell.poll_transmit(&mut message) {
                mail.push((to, message.clone()));
            }
        }
        read_all(&mut client);
        coordinator.tick(now).unwrap();
        while let Some(to) = coordinator.poll_transmit(&mut message) {
            mail.push((to, message.clone()));
        }
        for (to, message) in mail.drain(..) {
            match to {
                Node::Coordinator => coordinator.handle_message(now, &message).unwrap(),
                Node::Cell(id) => cells[id.0 as usize].1.handle_message(now, &message).unwrap(),
            }
        }
    }
});

/// A game that keeps nothing of its own.
struct Nothing;

impl Host for Nothing {
    fn save(&mut self, _: EntityId, _: u64, _: &mut Vec<u8>) {}

    fn handle(&mut self, _: &mut Cell, _: handoff::Event) {}
}

/// Damages some of what another host saves.
struct Vandal<'a, 'b, H>(H, &'a mut Input<'b>);

impl<H: Host> Host for Vandal<'_, '_, H> {
    fn save(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>) {
        self.0.save_for_handoff(entity, key, payload);
        self.1.flag().then(|| edit(payload, self.1));
    }

    fn handed_off(&mut self, entity: EntityId, key: u64) {
        self.0.handed_off(entity, key);
    }

    fn handle(&mut self, _: &mut Cell, _: handoff::Event) {}
}
