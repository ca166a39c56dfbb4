//! What a warm tick allocates.

use std::time::Duration;

use worldcell::{Config, TickOutput, Witness, World};
use worldcell_replica::{Client, Server};

use crate::game::{Thing, schema, thing};

#[test]
fn a_warm_server_and_client_allocate_nothing() {
    let (mut world, mut output) = (World::new(Config::new()).unwrap(), TickOutput::new());
    let (mut server, mut client) =
        (Server::new(&schema(), &mut world).unwrap(), Client::new(&schema()));
    let entities = Vec::from_iter(
        (0..100).map(|key| server.spawn(&mut world, key, &thing(0.0, 0.0)).unwrap()),
    );
    let witness = server.connect(&mut world, Witness::on(entities[0]).budget_bytes(300)).unwrap();
    let (mut state, mut bytes) = (Thing { name: vec![0; 8], ..Thing::default() }, 0);
    let mut run = |ticks| {
        for tick in 0..ticks {
            for (index, &entity) in entities.iter().enumerate() {
                let phase = (tick % 50 + index) as f32 / 50.0 * std::f32::consts::TAU;
                (state.at, state.heading, state.name[0]) =
                    ([phase.cos() * 9.0, phase.sin() * 9.0, 0.0], phase, (tick / 25) as u8);
                server.set(&mut world, entity, &state).unwrap();
            }
            server.tick(&mut world, Duration::ZERO, &mut output).unwrap();
            for datagram in server.datagrams().filter(|_| tick % 10 != 0) {
                bytes += datagram.bytes().len();
                client.receive(datagram.bytes()).unwrap();
            }
            server.receive(&mut world, witness, client.acknowledgement()).unwrap();
        }
    };
    run(1500);
    assert_eq!(allocation_counter::measure(|| run(100)).count_total, 0);
    assert!(bytes > 1400 * 250);
}
