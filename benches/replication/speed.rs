//! The time to encode an update of a position and an angle, in a world as dense as `open-world`.

use std::f32::consts::TAU;
use std::time::Duration;

use cpu_time::ProcessTime;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell::{Config, Executor, TickOutput, Witness, World};
use worldcell_replica::{Client, Field, Schema, Server, replicated};

const ENTITIES_A_UNIT: f32 = 0.015;
const WARMUP_TICKS: usize = 40;
const TIMED_TICKS: usize = 41;

replicated! {
    struct Walker {
        position: [f32; 2] = Field::position(0.01).extrapolate(30),
        heading: f32 = Field::angle(10),
    }
}

/// Prints the median tick's CPU times. Everything turns a little on every tick, so all has changed.
pub(crate) fn report((entities, clients, threads): (u64, usize, usize)) {
    let half_side = (entities as f32 / ENTITIES_A_UNIT).sqrt() / 2.0;
    let (schema, mut dice) = (Schema::new().with::<Walker>().unwrap(), Pcg32::seed_from_u64(1));
    let mut world =
        World::new(Config::new().executor(Executor::with_threads(threads).unwrap())).unwrap();
    let (mut server, mut output) = (Server::new(&schema, &mut world).unwrap(), TickOutput::new());
    let mut walkers = Vec::from_iter((0..entities).map(|key| {
        let position = [(); 2].map(|()| dice.random_range(-half_side..half_side));
        let walker = Walker { position, heading: dice.random_range(0.0..TAU) };
        (server.spawn(&mut world, key, &walker).unwrap(), walker)
    }));
    let connect = |&(entity, _): &(_, _)| {
        (
            server.connect(&mut world, Witness::on(entity).hysteresis(10.0)).unwrap(),
            Client::new(&schema),
        )
    };
    let mut clients = Vec::from_iter(walkers[..clients].iter().map(connect));

    let mut rows = Vec::new();
    for _ in 0..WARMUP_TICKS + TIMED_TICKS {
        for (_, Walker { position: [x, y], heading }) in &mut walkers {
            *heading += dice.random_range(-0.1..0.1);
            (*x, *y) = (*x + 0.2 * heading.cos(), *y + 0.2 * heading.sin());
        }
        let mut started = ProcessTime::now();
        let mut lap =
            || std::mem::replace(&mut started, ProcessTime::now()).elapsed().as_secs_f64() * 1e9;
        walkers
            .iter()
            .for_each(|(entity, walker)| server.set(&mut world, *entity, walker).unwrap());
        server.commit(&mut world).unwrap();
        let writing = lap();
        world.tick(Duration::ZERO, &mut output).unwrap();
        let ticking = lap();
        server.encode(&mut world, &output).unwrap();
        let encoding = lap();
        let (mut items, mut bytes) = (0.0, 0.0);
        for datagram in server.datagrams() {
            clients[datagram.witness().index()].1.receive(datagram.bytes()).unwrap();
            (items, bytes) =
                (items + datagram.items() as f64, bytes + datagram.bytes().len() as f64);
        }
        let decoding = lap();
        clients.iter().for_each(|(witness, client)| {
            server.receive(&mut world, *witness, client.acknowledgement()).unwrap()
        });
        rows.push([
            (encoding + lap()) / items,
            ticking / items,
            decoding / items,
            writing / entities as f64,
            8.0 * bytes / items,
        ]);
    }
    let [encoding, ticking, decoding, writing, bits] = std::array::from_fn(|column| {
        let mut values = Vec::from_iter(rows[WARMUP_TICKS..].iter().map(|row| row[column]));
        *values.select_nth_unstable_by(TIMED_TICKS / 2, f64::total_cmp).1
    });
    println!(
        "{entities} entities, {} clients, {threads} threads: an update takes {bits:.0} bits, {encoding:.1} ns to encode and settle, \
         {ticking:.1} to select and {decoding:.1} to decode; writing an entity takes {writing:.1} ns",
        clients.len()
    );
}
