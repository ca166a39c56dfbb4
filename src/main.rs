//! The `worldcell` command.

mod arguments;
mod capacity;
mod capture;
mod cluster;
mod console;
mod error;
mod events;
mod json;
mod observer;
mod output_file;
mod play;
mod report;
mod session;
mod summary;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::arguments::{Replay, Simulate};
use crate::cluster::ClusterCommand;
use crate::error::Result;
use crate::session::Session;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Debug, Parser)]
#[command(name = "worldcell", version, about, propagate_version = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run a built-in world or a scenario file
    #[command(allow_negative_numbers = true, args_override_self = true)]
    #[command(
        after_help = "Flags override the scenario. The defaults shown are those of `replay`."
    )]
    Simulate(Simulate),
    /// Run a recording of times, ids and positions
    #[command(allow_negative_numbers = true, args_override_self = true)]
    Replay(Replay),
    #[command(flatten)]
    Cluster(ClusterCommand),
}

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            console::note("error", error);
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Simulate(simulate) => play::play(&Session::simulate(&simulate)?, &simulate.output),
        Command::Replay(replay) => play::play(&Session::replay(&replay)?, &replay.output),
        Command::Cluster(command) => cluster::run(&command),
    }
}
