//! A game server and its clients, over real UDP sockets on loopback.
//!
//! ```sh
//! cargo run --example udp -- --bots 32 --loss 0.2
//! ```
//!
//! Bots walk among creatures for a few seconds while some datagrams are dropped. Then the game
//! pauses, and every bot must end up knowing exactly what is around it.
//!
//! Start reading at `server.rs`, which is the tick. `network.rs` feeds the world from another
//! thread, `wire.rs` is the encoding, `bot.rs` is the client, and `game.rs` stands in for your game.

mod bot;
mod game;
mod network;
mod server;
mod wire;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use clap::{Parser, value_parser};

use bot::Bot;
use network::MAX_PLAYERS;
use server::{ACK_TIMEOUT_TICKS, HYSTERESIS, Server, VIEW_RADIUS};

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How long to wait for the bots to join, and for them to catch up.
const PATIENCE_TICKS: u32 = 1000;

/// A worldcell server and bot clients over UDP on loopback.
#[derive(Parser)]
struct Options {
    /// The number of clients.
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u64).range(1..=MAX_PLAYERS as u64))]
    bots: u64,
    /// Ticks to play, at 30 a second.
    #[arg(long, default_value_t = 120)]
    ticks: u64,
    /// The share of datagrams to drop in each direction, up to 0.7.
    #[arg(long, default_value_t = 0.1, allow_negative_numbers = true)]
    loss: f64,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(&Options { bots, ticks, loss }: &Options) -> Fallible<(Server, Vec<Bot>)> {
    if !(0.0..=0.7).contains(&loss) {
        return Err(format!("--loss is {loss}, but must be from 0 to 0.7").into());
    }
    let mut server = Server::start()?;
    println!("Serving {} entities on {}.", server.world.entity_count(), server.address);

    let stop = Arc::new(AtomicBool::new(false));
    let mut threads = Vec::new();
    for seed in 1..=bots {
        let (bot, stop) = (Bot::connect(server.address, seed, loss)?, stop.clone());
        threads.push(thread::spawn(move || bot.run(ticks, &stop)));
    }
    let played = play(&mut server, threads.len(), ticks);
    stop.store(true, Ordering::Relaxed);
    let bots = threads.into_iter().map(|thread| thread.join().expect("a bot panicked"));
    let bots = bots.collect::<Fallible<Vec<_>>>()?;
    played?;

    let totals = server.totals;
    println!(
        "Sent {} datagrams of {} bytes on average; {} were cut short to fit, and {} were lost.",
        totals.datagrams,
        totals.bytes / totals.datagrams.max(1),
        totals.cut_short,
        totals.lost,
    );
    bots.iter().try_for_each(|bot| check(&server, bot))?;
    let in_view: usize = bots.iter().map(Bot::entities_in_view).sum();
    println!("Every bot agrees with the server, on {in_view} entities in all.");
    Ok((server, bots))
}

fn play(server: &mut Server, bots: usize, ticks: u64) -> Fallible {
    pause_until(server, "join", |server| server.players.len() == bots)?;
    println!("{bots} bots have joined. Playing {ticks} ticks.");
    for _ in 0..ticks {
        server.tick(false)?;
    }

    // An unanswered packet is sent again after the timeout, so a longer silence means all arrived.
    let mut quiet_ticks = 0;
    pause_until(server, "catch up", |server| {
        quiet_ticks = if server.output.stats().packets == 0 { quiet_ticks + 1 } else { 0 };
        quiet_ticks > ACK_TIMEOUT_TICKS + 2
    })
}

fn pause_until(server: &mut Server, goal: &str, mut done: impl FnMut(&Server) -> bool) -> Fallible {
    for _ in 0..PATIENCE_TICKS {
        server.tick(true)?;
        if done(server) {
            return Ok(());
        }
    }
    Err(format!("the bots did not {goal} within {PATIENCE_TICKS} ticks").into())
}

/// Compares what a bot knows with the game's state, by brute force.
fn check(server: &Server, bot: &Bot) -> Fallible {
    let Server { world, game, players, output, .. } = server;
    let player = players.values().find(|player| player.address == bot.address);
    let own = player.ok_or("a bot was dismissed")?.entity;
    let (own_x, own_y) = world.position(own)?;

    let mut agreed = 0;
    for entity in world.entities().filter(|&entity| entity != own) {
        let (key, (x, y)) = (world.key(entity)?, world.position(entity)?);
        let squared = (x - own_x).powi(2) + (y - own_y).powi(2);
        let truth = game.state(key, output.tick_number());
        match bot.state_of(key) {
            None if squared > VIEW_RADIUS.powi(2) => {}
            Some(held) if held == truth && squared <= (VIEW_RADIUS + HYSTERESIS).powi(2) => {
                agreed += 1
            }
            held => {
                let metres = squared.sqrt();
                return Err(format!("a bot holds {held:?} for {truth:?}, {metres} m away").into());
            }
        }
    }
    match bot.entities_in_view() - agreed {
        0 => Ok(()),
        dead => Err(format!("a bot still holds {dead} entities that are gone").into()),
    }
}

#[test]
fn every_bot_converges_though_three_datagrams_in_ten_are_dropped() {
    let (mut server, bots) = run(&Options { bots: 8, ticks: 60, loss: 0.3 }).unwrap();
    assert!(server.totals.lost > 0 && server.totals.cut_short > 0, "{:?}", server.totals);
    assert!(bots.iter().all(|bot| bot.changes_applied > 0 && bot.entities_in_view() > 10));

    // The check can fail: the bots have stopped listening, and miss this tick.
    server.tick(false).unwrap();
    assert!(bots.iter().all(|bot| check(&server, bot).is_err()));
}
