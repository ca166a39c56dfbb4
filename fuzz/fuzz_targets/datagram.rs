//! A replica server and its client, with damage to datagrams and acknowledgements. Refused bytes
//! change nothing, and a new client gets the whole view afterwards.
#![no_main]

use std::time::Duration;

use worldcell::{Config, GroupId, TickOutput, Witness, World};
use worldcell_fuzz::{Input, Thing, edit, play, read_all, schema};
use worldcell_replica::{Client, Server};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (schema, input) = (schema(), &mut Input(bytes));
    let (mut world, mut output) = (World::new(Config::new()).unwrap(), TickOutput::new());
    let (mut server, mut client) =
        (Server::new(&schema, &mut world).unwrap(), Client::new(&schema));
    let me = server.spawn(&mut world, 0, &Thing::default()).unwrap();
    let budget = 12 + u32::from(input.byte());
    let witness = Witness::on(me).radius(40.0).budget_bytes(budget).sees_own_entity(true);
    let witness = server.connect(&mut world, witness).unwrap();
    server.set_group_member(&mut world, witness, GroupId(0), true).unwrap();

    let state = |client: &Client| {
        format!("{:?} {:?}", Vec::from_iter(client.entities()), client.acknowledgement())
    };
    let mut sent = Vec::new();
    while !input.is_empty() {
        match input.below(8) {
            0 => {
                let back = input.below(4);
                let mut datagram = sent.iter().nth_back(back).cloned().unwrap_or_default();
                edit(&mut datagram, input);
                let before = state(&client);
                assert!(client.receive(&datagram) == Ok(true) || state(&client) == before);
            }
            1 => {
                let mut answer = client.acknowledgement().to_vec();
                edit(&mut answer, input);
                server.receive(&mut world, witness, &answer).ok();
            }
            2 | 3 => {
                let owned = Vec::from_iter(world.entities());
                play(&mut server, &mut world, &owned, input);
            }
            fate => {
                server.tick(&mut world, Duration::ZERO, &mut output).unwrap();
                for datagram in server.datagrams() {
                    assert!(datagram.bytes().len() <= budget as usize);
                    sent.push(datagram.bytes().to_vec());
                    (fate > 4).then(|| client.receive(datagram.bytes()));
                }
                (fate > 5).then(|| server.receive(&mut world, witness, client.acknowledgement()));
            }
        }
        read_all(&mut client);
    }

    client = Client::new(&schema);
    server.set_budget_bytes(witness, 1200).unwrap();
    for _ in 0..60 {
        server.receive(&mut world, witness, client.acknowledgement()).unwrap();
        server.tick(&mut world, Duration::ZERO, &mut output).unwrap();
        server.datagrams().for_each(|datagram| _ = client.receive(datagram.bytes()).unwrap());
    }
    assert_eq!(client.len(), world.view(witness).unwrap().count());
    for entity in world.view(witness).unwrap() {
        let held = client.entity(world.key(entity).unwrap()).unwrap().get::<Thing>();
        let public = |thing: Thing| (thing.at, thing.is_lit, thing.heading, thing.name);
        assert_eq!(held.map(public), server.get(&world, entity).ok().map(public));
    }
});
