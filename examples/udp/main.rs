//! A game server and its clients, over real UDP sockets on loopback.
//!
//! ```sh
//! cargo run --example udp -- --bots 32 --loss 0.2 --cells 2
//! ```
//!
//! Bots walk among creatures for a few seconds while some datagrams are dropped. Then the game
//! pauses, and every bot must end up knowing exactly what is around it.
//!
//! `game.rs` stands in for your game, `host.rs` is a server, `space.rs` its tick, and `bot.rs` a client.

mod bot;
mod game;
mod host;
mod space;

use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, value_parser};

use bot::Bot;
use game::{Being, PRECISION};
use host::Host;
use space::Space;

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

const TICK: Duration = Duration::from_millis(33);

/// A worldcell server and bot clients over UDP on loopback.
#[derive(Parser)]
struct Options {
    /// The number of bots.
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u64).range(..=200))]
    bots: u64,
    /// Ticks to play, at 30 a second.
    #[arg(long, default_value_t = 120)]
    ticks: u64,
    /// The share of the bots' datagrams to drop in each direction, up to 0.7.
    #[arg(long, default_value_t = 0.1, allow_negative_numbers = true)]
    loss: f64,
    /// 2 splits the world between two cells, each with a socket of its own.
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=2))]
    cells: u32,
    /// Clients of your own to wait for. What each should see is printed at the end.
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u64).range(..=50))]
    guests: u64,
}

fn main() -> ExitCode {
    let result = run(&Options::parse());
    result
        .map_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Fallible<(Space, Vec<Bot>)> {
    if !(0.0..=0.7).contains(&options.loss) {
        return Err(format!("--loss is {}, but must be from 0 to 0.7", options.loss).into());
    }
    let mut space = Space::new(options.cells)?;
    let address = space.hosts()[0].0.socket.local_addr()?;
    println!("Serving on {address}");
    let bots = (0..options.bots).map(|seed| Bot::new(address, seed, options.loss));
    let mut bots = bots.collect::<Fallible<Vec<_>>>()?;

    // Wait for everyone, play, and then pause until the servers have had nothing to say for a while.
    let (mut now, mut played, mut paused, mut quiet, mut sizes) =
        (Duration::ZERO, 0, 0, 0, Vec::new());
    while played < options.ticks || quiet < 30 {
        let have_joined =
            space.hosts()[0].0.addresses.len() as u64 >= options.bots + options.guests;
        let is_playing = have_joined && played < options.ticks;
        bots.iter_mut().try_for_each(|bot| bot.tick(is_playing))?;
        space.tick(now, is_playing)?;
        let earlier = sizes.len();
        for (host, _) in space.hosts() {
            sizes.extend(host.send()?);
        }
        quiet = if sizes.len() == earlier && have_joined && !is_playing { quiet + 1 } else { 0 };
        *if is_playing { &mut played } else { &mut paused } += 1;
        if paused > 2000 {
            return Err("the clients did not join, or did not catch up, within a minute".into());
        }
        std::thread::sleep(TICK);
        now += TICK;
    }
    let mean = sizes.iter().sum::<usize>() / sizes.len().max(1);
    println!("Sent {} datagrams of {mean} bytes on average.", sizes.len());
    check(&space, &bots)?;
    println!(
        "Every bot agrees with the server, on {} entities in all.",
        bots.iter().map(|bot| bot.client.len()).sum::<usize>()
    );
    Ok((space, bots))
}

/// Compares each bot's mirrors with what its witness sees, and prints what each guest's does.
fn check(space: &Space, bots: &[Bot]) -> Fallible {
    for (Host { server, addresses, .. }, world) in space.hosts() {
        for witness in world.witnesses() {
            let address = addresses[&world.key(world.entity_of(witness)?)?];
            let bot =
                bots.iter().find(|bot| bot.socket.local_addr().is_ok_and(|own| own == address));
            for entity in world.view(witness)? {
                let (key, truth) = (world.key(entity)?, server.get::<Being>(world, entity)?);
                let Being { position: [x, y], health, .. } = truth;
                let agrees = |held: &Being| {
                    (held.position[0] - x).hypot(held.position[1] - y) < PRECISION
                        && (held.heading, held.health) == (truth.heading, health)
                };
                match bot.map(|bot| bot.client.entity(key).and_then(|mirror| mirror.get())) {
                    None => println!("Guest {address} sees {key} at {x} {y} with health {health}"),
                    Some(Some(held)) if agrees(&held) => {}
                    Some(held) => {
                        return Err(format!("{address} holds {held:?} for {truth:?}").into());
                    }
                }
            }
            if bot.is_some_and(|bot| {
                bot.client.len() != world.view(witness).map_or(0, Iterator::count)
            }) {
                return Err(format!("{address} still holds entities that are gone").into());
            }
        }
    }
    Ok(())
}

#[test]
fn every_bot_converges_though_three_datagrams_in_ten_are_dropped() {
    for cells in [1, 2] {
        let (mut space, bots) =
            run(&Options { bots: 8, ticks: 60, loss: 0.3, cells, guests: 0 }).unwrap();
        assert!(bots.iter().all(|bot| bot.client.len() > 10));
        assert!(space.hosts().iter().all(|(_, world)| world.witness_count() > 0));

        // The check can fail: the bots have stopped listening, and miss this tick.
        let Space::Alone(_) = space else { continue };
        space.tick(Duration::from_secs(1000), true).unwrap();
        assert!(check(&space, &bots).is_err());
    }
}
